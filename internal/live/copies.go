package live

import (
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
)

// Copy is an archived message with what the ledger says of it.
type Copy struct {
	ID       string
	Origin   dump.Origin
	Delivery ledger.Delivery
	// Confirmed permits removing the original. Doubtful means that a real
	// receiver may hold the copy, though nothing proves it.
	Confirmed, Doubtful bool
}

// Delivered yields the messages of an archive, confirmed if the query about that archive shows them
// as delivered. With a nil query none counts as sent. narrow, if not nil, may leave some of each
// block out. Any error is the last.
func Delivered(archivePath string, query *ledger.Query, narrow func(*dump.Block) error) iter.Seq2[Copy, error] {
	return copiesOf(archivePath, narrow, (*dump.Block).Headers, func(c *Copy, _ *dump.Message, position int) {
		if query != nil {
			c.Delivery = query.Of(position).Delivery
		}
		c.Confirmed = c.Delivery.Delivered()
		c.Doubtful = !c.Confirmed && c.Delivery.MayHaveArrived()
	})
}

// Preserved is [Delivered] for originals that are to be discarded. A message is
// confirmed if the archive holds the very body that was dumped.
func Preserved(archivePath string, narrow func(*dump.Block) error) iter.Seq2[Copy, error] {
	return copiesOf(archivePath, narrow, (*dump.Block).Messages, func(c *Copy, m *dump.Message, _ int) {
		c.Confirmed = bodyHash(m.Body) == m.Origin.BodySHA256
	})
}

func copiesOf(archivePath string, narrow func(*dump.Block) error, read func(*dump.Block) ([]dump.Message, error),
	judge func(c *Copy, m *dump.Message, position int)) iter.Seq2[Copy, error] {
	return func(yield func(Copy, error) bool) {
		archive, err := dump.Open(archivePath)
		if err != nil {
			yield(Copy{}, err)
			return
		}
		defer archive.Close()
		for block, err := range archive.Blocks() {
			var messages []dump.Message
			if err == nil && narrow != nil {
				err = narrow(block)
			}
			if err == nil {
				messages, err = read(block)
			}
			if err != nil {
				yield(Copy{}, err)
				return
			}
			for i, row := range block.Rows() {
				c := Copy{ID: messages[i].ID, Origin: messages[i].Origin}
				judge(&c, &messages[i], int(block.First())+int(row.Index))
				if !yield(c, nil) {
					return
				}
			}
		}
	}
}
