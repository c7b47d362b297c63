package carve

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"sync"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
)

const (
	// windowStep is how many bytes are read at a time, and stripeSize how many of them one processor searches.
	windowStep = 8 << 20
	stripeSize = 1 << 20
)

// hit is a place where a packet starts. Its offsets count from the start of the file.
type hit struct {
	start, end int64
	state      hitState
}

type hitState uint8

const (
	whole hitState = iota
	// cutOff has sound headers, and the file ends before the packet does.
	cutOff
	// broken has a signature and a possible size, and headers that do not fit.
	broken
)

// window slides over one file. It holds each hit with its bytes until every packet that starts inside it is known.
type window struct {
	step int

	source io.Reader
	hash   hash.Hash
	err    error
	// isCapture is set for a packet capture, whose frames cut through the packets.
	isCapture bool

	data []byte
	// base is the offset of data in the file. Every hit that starts before searched has been found.
	base, searched int64
	hits           []hit
}

func (w *window) reset(source io.Reader) {
	if w.data == nil {
		// An unjudged packet, the longest one that can start inside it, and the new bytes.
		w.data = make([]byte, 0, 2*msmq.MaxStoredSize+w.step)
	}
	*w = window{step: w.step, source: source, hash: sha256.New(), data: w.data[:0]}
}

func (w *window) end() int64 { return w.base + int64(len(w.data)) }

// from returns the bytes from an offset on. They are valid until the next advance.
func (w *window) from(offset int64) []byte { return w.data[offset-w.base:] }

func (w *window) digest() dump.Input {
	return dump.Input{Size: w.end(), SHA256: hex.EncodeToString(w.hash.Sum(nil))}
}

// advance reads and searches the next bytes, and reports whether more may follow.
func (w *window) advance() (more bool) {
	keep := w.searched
	if len(w.hits) > 0 {
		keep = w.hits[0].start
	}
	if keep > w.base {
		w.data, w.base = w.data[:copy(w.data, w.from(keep))], keep
	}
	fresh := w.data[len(w.data):][:w.step]
	n, err := io.ReadFull(w.source, fresh)
	if w.end() == 0 {
		w.isCapture = capfile.Sniff(fresh[:n])
	}
	w.data = w.data[:len(w.data)+n]
	limit := w.end()
	if more = err == nil; more {
		limit = max(w.searched, limit-msmq.MaxStoredSize)
	} else if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		w.err = err
	}
	var hashing sync.WaitGroup
	hashing.Go(func() { w.hash.Write(fresh[:n]) })
	w.search(limit)
	hashing.Wait()
	return more
}

// search finds the hits that start before limit, on all processors.
func (w *window) search(limit int64) {
	stripes := func(yield func(int64, error) bool) {
		for at := w.searched; at < limit && yield(at, nil); at += stripeSize {
			continue
		}
	}
	searchStripe := func(at int64) ([]hit, error) { return findHits(w.from(at), int(min(stripeSize, limit-at)), at), nil }
	for hits := range parallel.Map(stripes, parallel.Budget, func(int64) int64 { return stripeSize }, searchStripe) {
		w.hits = append(w.hits, hits...)
	}
	w.searched = limit
}

// findHits returns the hits that start in the first size bytes of b, which stands at base in its file.
func findHits(b []byte, size int, base int64) (hits []hit) {
	var packet msmq.Stored
	for at := 0; at < size; at++ {
		// The version is the only byte that every packet shares. IndexByte looks for it with vector instructions.
		if b[at] != msmq.Version {
			skip := bytes.IndexByte(b[at:size], msmq.Version)
			if skip < 0 {
				break
			}
			at += skip
		}
		if !msmq.MayBeStored(b[at:]) {
			continue
		}
		err := packet.Decode(b[at:])
		h := hit{start: base + int64(at), end: base + int64(at) + int64(packet.User.PacketSize)}
		switch {
		case err == nil:
		case !packet.Signed:
			continue
		case errors.Is(err, msmq.ErrTruncated):
			h.state = cutOff
		default:
			h.state = broken
		}
		hits = append(hits, h)
	}
	return hits
}

// ready reports whether there is a hit inside which everything has been searched.
func (w *window) ready(more bool) bool {
	return len(w.hits) > 0 && (!more || w.hits[0].end <= w.searched)
}

// pop removes the first hit, and returns it with those after it.
func (w *window) pop() (first hit, rest []hit) {
	first, w.hits = w.hits[0], w.hits[1:]
	return first, w.hits
}

func unreadable(cause error) error {
	return fmt.Errorf("the rest cannot be read: %w; carve a copy, and make it with a tool that passes over bad sectors if the disk is failing", cause)
}
