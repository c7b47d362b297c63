package capfile

import (
	"bytes"
	"errors"
	"io"
)

const (
	firstWindow = 4 << 10 // enough to order rotated files by their first frame
	usualWindow = 128 << 10
)

// window is a read buffer that lends out its bytes and grows only as data arrives.
type window struct {
	source     io.Reader
	buffer     []byte
	start, end int
	// offset is the position in the file of buffer[start].
	offset int64
	err    error
	// deferred is damage to report after the frame that it cut short.
	deferred *DamageError
}

// peek returns the next n bytes, or fewer at the end of the file. They are
// valid until the next peek.
func (w *window) peek(n int) []byte {
	for w.end-w.start < n && w.err == nil {
		w.makeRoom()
		var read int
		read, w.err = w.source.Read(w.buffer[w.end:])
		w.end += read
	}
	return w.buffer[w.start:min(w.end, w.start+n)]
}

func (w *window) makeRoom() {
	if w.end < len(w.buffer) {
		return
	}
	held := w.buffer[w.start:w.end]
	if len(w.buffer) < usualWindow || len(held) > len(w.buffer)/2 {
		w.buffer = make([]byte, max(firstWindow, 2*len(w.buffer)))
	}
	w.start, w.end = 0, copy(w.buffer, held)
}

// advance consumes n bytes that peek has returned.
func (w *window) advance(n int) {
	w.start += n
	w.offset += int64(n)
}

// skip consumes n bytes and reports whether the file had them.
func (w *window) skip(n int64) bool {
	for n > 0 {
		got := len(w.peek(int(min(n, firstWindow))))
		if got == 0 {
			return false
		}
		w.advance(got)
		n -= int64(got)
	}
	return true
}

// failed reports whether reading stopped for another reason than the file's end.
func (w *window) failed() bool { return w.err != nil && !errors.Is(w.err, io.EOF) }

// cut consumes the rest of a file that ends inside what, which starts at offset.
func (w *window) cut(offset int64, what string) *DamageError {
	w.advance(w.end - w.start)
	d := damagef(offset, "the file is cut short: it ends at byte %d, inside %s", w.offset, what)
	if w.failed() {
		d = damagef(offset, "cannot read past byte %d: %v", w.offset, w.err)
		d.Cause = w.err
	}
	w.err = io.EOF
	d.Reason += "; what comes before was read; copy the file again if the original is whole"
	return d
}

// resync steps over damage to the next place where atRecord holds.
func (w *window) resync(cause string, atRecord func() bool) *DamageError {
	start := w.offset
	for w.skip(1) {
		w.skipZeros()
		if atRecord() {
			return damagef(start, "%s; skipped %d bytes to the next intact record, so later frame numbers may be low; "+
				"copy the file again if the original is whole", cause, w.offset-start)
		}
	}
	return damagef(start, "%s; the remaining %d bytes hold no intact record; "+
		"copy the file again, in binary mode, if the original is whole", cause, w.offset-start)
}

// skipZeros hurries through the zeros that a crash leaves. No record starts with 64 of them.
func (w *window) skipZeros() {
	var zeros [256]byte
	for w.start < w.end && w.buffer[w.start] == 0 && bytes.Equal(w.peek(len(zeros)), zeros[:]) {
		w.advance(len(zeros) - 64)
	}
}
