// Package capture reads MSMQ traffic from packet captures: the binary protocol
// on any port, and MSMQ over HTTP.
//
// Whether a message was acknowledged shows only later in a capture, perhaps on
// another connection. So [Read] goes through the files once and keeps some 20
// bytes for each message, and [Capture.Messages] and [Capture.Events] read them again.
package capture

import (
	"cmp"
	"context"
	"io"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/capture/mqstream"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

// Source is one pcap, pcapng or Network Monitor file.
type Source struct {
	Name string
	// Open returns the file's uncompressed bytes from the start. It is called several times.
	Open func() (io.ReadCloser, error)
}

// Capture is a set of files that has been read once. It is not safe for concurrent use.
type Capture struct {
	files     []*file
	holes     tcpstream.Holes
	resumes   mqstream.Resumes
	firstPass *firstPass
	// keep is nil unless [Capture.KeepEvents] set it.
	keep func(dump.Message) bool
}

// Read goes through the sources as one capture, in the order of their frames' times.
// Damage does not make it fail: [Capture.Damage] lists that.
//
// use, unless nil, saves a caller that only counts messages the second reading.
// It is given each message once, but with no acknowledgment status and not always
// in order. A batch and its bodies are overwritten by the next. An error from use ends the reading.
func Read(ctx context.Context, use func(batch []dump.Message) error, sources ...Source) (*Capture, error) {
	files, err := orderFiles(sources)
	if err != nil {
		return nil, err
	}
	c := &Capture{files: files, holes: tcpstream.Holes{}, resumes: mqstream.Resumes{}}
	c.firstPass = newFirstPass(c)
	batches := batcher{capture: c, use: use}
	var s *scan
	s = c.newScan(func(o *observation) {
		known := c.Len()
		c.firstPass.observe(o)
		if use != nil && c.Len() > known {
			batches.add(o)
			if batches.err != nil {
				s.stop()
			}
		}
	})
	s.damaged = c.firstPass.addDamage
	err = s.run(ctx)
	batches.flush()
	if err != nil || batches.err != nil {
		return nil, cmp.Or(batches.err, err)
	}
	c.firstPass.finish(s)
	return c, nil
}

// Frames returns the number of frames in all files.
func (c *Capture) Frames() int64 { return c.firstPass.frames.all }

// TCPFrames returns the number of frames in which a TCP segment was found.
func (c *Capture) TCPFrames() int64 { return c.firstPass.frames.tcp }

// Len returns the number of messages that [Capture.Messages] yields.
func (c *Capture) Len() int { return c.firstPass.table.messages }
