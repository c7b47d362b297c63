package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path/filepath"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/source/capture"
	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// captureAdvice returns the rest of a sentence that starts with name, for a
// capture that must be converted first, or "".
func captureAdvice(name string, head []byte) string {
	extension := filepath.Ext(name)
	converted := strings.TrimSuffix(name, extension) + ".pcapng"
	switch {
	case capfile.IsETL(head) || strings.EqualFold(extension, ".etl"):
		return fmt.Sprintf("is a Windows event trace (ETL), which must be converted first. If pktmon wrote it, run: %s ; if 'netsh trace' did, "+
			"get etl2pcapng from github.com/microsoft/etl2pcapng and run: %s",
			safetext.Command([]string{"pktmon", "etl2pcap", name, "--out", converted}), safetext.Command([]string{"etl2pcapng", name, converted}))
	case strings.HasPrefix(string(head), "RTSS"):
		return "is a Network Monitor 1 capture; convert it with: " + safetext.Command([]string{"editcap", "-F", "pcapng", name, converted})
	}
	return ""
}

// ReadCaptures reads captures as one, and returns the context under which to read it further.
//
// Ctrl-C ends a pipe and with it the capture, of which that is the only copy: what came is then still read.
func ReadCaptures(captures []*File) (*capture.Capture, context.Context, error) {
	return readCaptures(captures, nil)
}

func readCaptures(captures []*File, use func([]dump.Message) error) (*capture.Capture, context.Context, error) {
	ctx := captures[0].ctx
	sources := make([]capture.Source, len(captures))
	for i, f := range captures {
		sources[i] = capture.Source{Name: f.Name, Open: f.Open}
		if f.pipe != nil {
			var err error
			if sources[i].Open, err = f.spoolCapture(); err != nil {
				return nil, nil, err
			}
			if ctx.Err() != nil {
				ctx = context.WithoutCancel(ctx)
			}
		}
	}
	c, err := capture.Read(ctx, use, sources...)
	return c, ctx, err
}

// spoolCapture copies a pipe to a private file, since a capture is read twice.
func (f *File) spoolCapture() (open func() (io.ReadCloser, error), err error) {
	content, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	spool, err := safefile.CreateScratch()
	if err != nil {
		return nil, err
	}
	f.cleanup = append(f.cleanup, func() { _ = spool.Close() })
	size, err := io.Copy(spool, content)
	end := failingReader{io.EOF}
	if dump.IsDamage(err) {
		end.err = err
	} else if err != nil && !errors.Is(err, context.Cause(f.ctx)) {
		return nil, fmt.Errorf("cannot copy %s to a temporary file: %w; save the capture as a file, or point TMPDIR (TMP on Windows) at a folder with room", f.Name, err)
	}
	return func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(io.NewSectionReader(spool, 0, size), end)), nil
	}, nil
}

type failingReader struct{ err error }

func (r failingReader) Read([]byte) (int, error) { return 0, r.err }

var errAbandoned = errors.New("no more blocks are wanted")

// captureBlocks yields the damage and the messages of all captures, and keeps their findings.
func (s *Set) captureBlocks(captures []*File) iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		var use func([]dump.Message) error
		if s.CountsOnly {
			use = yieldBatches(captures[0].Name, yield)
		}
		c, ctx, err := readCaptures(captures, use)
		if err != nil {
			if !errors.Is(err, errAbandoned) {
				yield(nil, err)
			}
			return
		}
		s.captureFindings = c.Findings()
		for _, damage := range c.Damage() {
			if !yield(nil, damage) {
				return
			}
		}
		if !s.CountsOnly {
			countedByOrigin(captures, dump.Blocks(captures[0].Name, c.Messages(ctx)))(yield)
		}
	}
}

func yieldBatches(name string, yield func(*dump.Block, error) bool) func([]dump.Message) error {
	var first int64
	return func(batch []dump.Message) error {
		if !yield(dump.NewBlock(name, first, batch), nil) {
			return errAbandoned
		}
		first += int64(len(batch))
		return nil
	}
}

// countedByOrigin counts each message for the file in which it starts.
func countedByOrigin(captures []*File, blocks iter.Seq2[*dump.Block, error]) iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		byName := map[string]*File{}
		for _, f := range captures {
			byName[f.Name] = f
			f.count.Store(0)
		}
		for b, err := range blocks {
			if b != nil {
				messages, _ := b.Headers() // a block in memory cannot fail
				for i := range messages {
					byName[messages[i].Origin.File].count.Add(1)
				}
			}
			if !yield(b, err) {
				return
			}
		}
	}
}
