package capture

import (
	"bytes"
	"context"
	"errors"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/mqmessage"
)

// A batch ends when it reaches either bound.
const (
	batchBytes    = 4 << 20
	batchMessages = 4096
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

// Batches is a faster [Capture.Messages] for callers that keep nothing: each
// batch, with its bodies and extensions, is overwritten by the next.
func (c *Capture) Batches(ctx context.Context) iter.Seq2[[]dump.Message, error] {
	return func(yield func([]dump.Message, error) bool) {
		var decoder mqmessage.Decoder
		var batch []dump.Message
		content := make([]byte, 0, min(batchBytes+batchBytes/8, c.Len()<<11))
		keep := func(data []byte) []byte {
			if len(data) == 0 {
				return nil
			}
			content = append(content, data...)
			return content[len(content)-len(data) : len(content) : len(content)]
		}
		more, size := true, 0
		err := c.scanMessages(ctx, func(o *observation, status dump.Acknowledgment) bool {
			batch = append(batch, dump.Message{})
			m := &batch[len(batch)-1]
			c.fill(m, &decoder, o, status)
			m.Body, m.Extension = keep(m.Body), keep(m.Extension)
			if size += o.size(); size >= batchBytes || len(batch) == batchMessages {
				more = yield(batch, nil)
				batch, content, size = batch[:0], content[:0], 0
			}
			return more
		})
		if len(batch) > 0 {
			more = yield(batch, nil)
		}
		if err != nil && more {
			yield(nil, err)
		}
	}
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
	copies := c.survey.ledger.newCopies()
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
}
