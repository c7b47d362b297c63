// Package capture reads MSMQ traffic from packet captures: the binary protocol
// on any port, and MSMQ over HTTP.
//
// Whether a message was acknowledged shows only later in a capture, perhaps on
// another connection. So [Read] goes through the files once and keeps some 20
// bytes for each message, and [Capture.Messages] and [Capture.Events] read them again.
package capture

import (
	"bytes"
	"context"
	"errors"
	"io"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/mqmessage"
	"github.com/mqrescue/mqrescue/internal/mqstream"
	"github.com/mqrescue/mqrescue/internal/tcpstream"
)

// Source is one pcap, pcapng or Network Monitor file.
type Source struct {
	Name string
	// Open returns the file's uncompressed bytes from the start. It is called several times.
	Open func() (io.ReadCloser, error)
}

// Capture is a set of files that has been read once. It is not safe for concurrent use.
type Capture struct {
	files   []*file
	holes   tcpstream.Holes
	resumes mqstream.Resumes
	survey  *survey
}

// Read surveys the sources as one capture, in the order of their frames' times.
// Damage does not make it fail: [Capture.Damage] lists that.
func Read(ctx context.Context, sources ...Source) (*Capture, error) {
	files, err := orderFiles(sources)
	if err != nil {
		return nil, err
	}
	c := &Capture{files: files, holes: tcpstream.Holes{}, resumes: mqstream.Resumes{}}
	c.survey = newSurvey(c)
	s := c.newScan(c.survey.observe)
	s.damaged = c.survey.addDamage
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	c.survey.finish(s)
	return c, nil
}

// Frames returns the number of frames in all files.
func (c *Capture) Frames() int64 { return c.survey.frames.all }

// Len returns the number of messages that [Capture.Messages] yields.
func (c *Capture) Len() int { return c.survey.ledger.messages }

// Messages yields each whole message once, in the order in which the capture
// completes them. The caller owns them. It does not repeat [Capture.Damage].
func (c *Capture) Messages(ctx context.Context) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		if c.Len() == 0 {
			return
		}
		builder := messageBuilder{capture: c}
		var s *scan
		copies := c.survey.ledger.newCopies()
		s = c.newScan(func(o *observation) {
			if o.kind != Message {
				return
			}
			if status, first := copies.next(o); first && !yield(builder.message(o, status), nil) {
				s.stop()
			}
		})
		err := s.run(ctx)
		if missing := c.Len() - copies.distinct; err == nil && missing > 0 {
			err = &dump.DamageError{File: c.files[0].Name, Offset: -1, Lost: missing,
				Err: errors.New("the capture changed while it was read; stop the capturing program or copy the files, then try again")}
		}
		if err != nil && !s.stopped {
			yield(dump.Message{}, err)
		}
	}
}

type messageBuilder struct {
	capture *Capture
	decoder mqmessage.Decoder
	slab    []byte
}

func (b *messageBuilder) message(o *observation, status dump.Acknowledgment) (m dump.Message) {
	if o.post != nil {
		m = o.post.Message(&b.decoder)
	} else {
		m = b.decoder.Message(o.user)
	}
	m.Body, m.Extension, m.Acknowledged = b.keep(m.Body), b.keep(m.Extension), status
	names := o.session.names()
	m.Origin.File, m.Origin.Frame, m.Origin.Time = b.capture.fileOf(o.at).Name, frameNumber(o.at), timeOf(o.at)
	m.Origin.Sender, m.Origin.Receiver = names[o.from], names[o.from.Peer()]
	return m
}

// keep copies data. Small bodies share an allocation, which halves the allocator's work.
func (b *messageBuilder) keep(data []byte) []byte {
	const slabSize = 128 << 10
	if len(data) == 0 || len(data) > slabSize/8 {
		return bytes.Clone(data)
	}
	if len(data) > len(b.slab) {
		b.slab = make([]byte, slabSize)
	}
	n := copy(b.slab, data)
	data, b.slab = b.slab[:n:n], b.slab[n:]
	return data
}
