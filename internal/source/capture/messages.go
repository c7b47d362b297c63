package capture

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
)

// A batch stays within both bounds, which keep it in the processor's cache.
const (
	batchBytes    = 1 << 20
	batchMessages = 1024
)

// Messages yields each whole message once, in the order in which the capture
// completes them. The caller owns them. It does not repeat [Capture.Damage].
func (c *Capture) Messages(ctx context.Context) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		var decoder mqmessage.Decoder
		var m dump.Message
		err := c.scanMessages(ctx, func(o *observation, status dump.Acknowledgment) bool {
			c.fill(&m, &decoder, o, status)
			m.Body, m.Extension = bytes.Clone(m.Body), bytes.Clone(m.Extension)
			return yield(m, nil)
		})
		if err != nil {
			yield(dump.Message{}, err)
		}
	}
}

// batcher collects messages for [Read] in memory that it reuses.
type batcher struct {
	capture *Capture
	use     func([]dump.Message) error
	decoder mqmessage.Decoder
	batch   []dump.Message
	content []byte
	size    int
	err     error
}

func (b *batcher) add(o *observation) {
	if b.size+o.size() > batchBytes || len(b.batch) == batchMessages {
		b.flush()
	}
	b.batch = slices.Grow(b.batch, 1)[:len(b.batch)+1] // fill overwrites it all
	m := &b.batch[len(b.batch)-1]
	b.capture.fill(m, &b.decoder, o, dump.AckUnknown)
	m.Body, m.Extension = b.keep(m.Body), b.keep(m.Extension)
	b.size += o.size()
}

func (b *batcher) keep(data []byte) []byte {
	if len(data) == 0 {
		return nil
	}
	if need := len(b.content) + len(data); need > cap(b.content) {
		// Earlier messages keep the old memory. Few steps lead to the full size.
		b.content = make([]byte, 0, max(len(data), min(16*need, batchBytes)))
	}
	b.content = append(b.content, data...)
	return slices.Clip(b.content[len(b.content)-len(data):])
}

func (b *batcher) flush() {
	if len(b.batch) > 0 && b.err == nil {
		b.err = b.use(b.batch)
	}
	b.batch, b.content, b.size = b.batch[:0], b.content[:0], 0
}

// size returns about how much memory a message takes.
func (o *observation) size() int {
	if o.head != nil {
		return o.head.Size
	}
	return int(o.user.PacketSize)
}

// scanMessages calls each with the first copy of every message. Once that returns false, there is no error.
func (c *Capture) scanMessages(ctx context.Context, each func(*observation, dump.Acknowledgment) bool) error {
	if c.Len() == 0 {
		return nil
	}
	var s *scan
	copies := c.firstPass.table.newCopies()
	s = c.newScan(func(o *observation) {
		if o.kind != Message {
			return
		}
		if status, first := copies.next(o); first && !each(o, status) {
			s.stop()
		}
	})
	err := s.run(ctx)
	if missing := c.Len() - copies.distinct; err == nil && missing > 0 && !s.stopped {
		return &dump.DamageError{File: c.files[0].Name, Offset: -1, Lost: missing,
			Err: errors.New("the capture changed while it was read; stop the capturing program or copy the files, then try again")}
	}
	return err
}

// fill makes m the observed message. Its body and extension alias the capture's buffers.
func (c *Capture) fill(m *dump.Message, d *mqmessage.Decoder, o *observation, status dump.Acknowledgment) {
	if o.post != nil {
		*m = o.post.Message(d)
	} else {
		*m = d.Message(o.user)
	}
	names := o.session.names()
	m.Acknowledged = status
	m.Origin.File, m.Origin.Frame, m.Origin.Time = c.fileOf(o.at).Name, frameNumber(o.at), timeOf(o.at)
	m.Origin.Sender, m.Origin.Receiver = names[o.from], names[o.from.Peer()]
	if o.unproven {
		m.Origin.Carved, m.Origin.Suspect = true, "it follows a gap in the capture, and may be the end of another message's body"
	}
}
