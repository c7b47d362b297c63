package input

import (
	"iter"

	"github.com/mqrescue/mqrescue/dump"
)

// Queue is a live queue that is read by peeking.
type Queue struct {
	Name string
	// Messages undoes whatever it did to the queue before it returns.
	Messages iter.Seq2[dump.Message, error]
	// Findings is called only once all the messages have been read. It may be nil.
	Findings func() []dump.Finding
}

// maxQueueBlock keeps a block of MSMQ's largest messages within the memory bound.
const maxQueueBlock = 1 << 20

// queueBlocks starts with a block of one message and doubles it, so that a
// command that wants only the first few does not wait for thousands of peeks.
func (f *File) queueBlocks() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		var pending []dump.Message
		first, size := int64(0), 0
		flush := func() bool {
			b := dump.NewBlock(f.Name, first, pending)
			f.position.Add(int64(size))
			first, pending, size = first+int64(len(pending)), nil, 0
			return b.Len() == 0 || yield(b, nil)
		}
		for m, err := range f.queue.Messages {
			if err != nil {
				if !flush() || !yield(nil, err) || !dump.IsDamage(err) {
					return
				}
				continue
			}
			pending, size = append(pending, m), size+len(m.Body)+len(m.Extension)
			if (int64(len(pending)) > min(first, 1024) || size >= maxQueueBlock) && !flush() {
				return
			}
		}
		if flush() && f.queue.Findings != nil {
			f.findings = f.queue.Findings()
		}
	}
}
