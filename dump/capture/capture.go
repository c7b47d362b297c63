// Package capture reads MSMQ traffic from packet captures: the binary protocol
// on any port, and MSMQ over HTTP.
//
// Whether a message was acknowledged shows only later in a capture, perhaps on
// another connection. So [Read] goes through the files once and keeps some 20
// bytes for each message, and [Capture.Messages] and [Capture.Events] read them again.
package capture

import (
	"context"
	"io"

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
