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
	"github.com/mqrescue/mqrescue/dump/capture"
	"github.com/mqrescue/mqrescue/internal/capfile"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/safetext"
)

func isCapture(head []byte) bool { return capfile.Sniff(head) }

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

// ReadCaptures surveys captures as one, and returns the context under which to read it further.
//
// Ctrl-C ends a pipe and with it the capture, of which that is the only copy: what came is then still read.
func ReadCaptures(captures []*File) (*capture.Capture, context.Context, error) {
	ctx := captures[0].ctx
	sources := make([]capture.Source, len(captures))
	for i, f := range captures {
		sources[i] = capture.Source{Name: f.Name, Open: f.Open}
		if f.OneShot() {
			var err error
			if sources[i].Open, err = f.spoolCapture(); err != nil {
				return nil, nil, err
			}
			if ctx.Err() != nil {
				ctx = context.WithoutCancel(ctx)
			}
		}
	}
	c, err := capture.Read(ctx, sources...)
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

// readCaptures sets findings, then yields the damage and the messages of all captures.
func readCaptures(captures []*File, findings *[]dump.Finding) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		c, ctx, err := ReadCaptures(captures)
		if err != nil {
			yield(dump.Message{}, err)
			return
		}
		*findings = c.Findings()
		for _, damage := range c.Damage() {
			if !yield(dump.Message{}, damage) {
				return
			}
		}
		others := map[string]*File{}
		for _, f := range captures[1:] {
			others[f.Name] = f
			f.count.Store(0)
		}
		for m, err := range c.Messages(ctx) {
			// The caller counts every message for the first file.
			if f := others[m.Origin.File]; f != nil {
				f.count.Add(1)
				captures[0].count.Add(-1)
			}
			if !yield(m, err) {
				return
			}
		}
	}
}
