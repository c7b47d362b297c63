package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/mqrescue/mqrescue/dump"
)

// maxZstdWindow is what "zstd --long" uses, and the most that zstd itself reads unasked.
const maxZstdWindow = 128 << 20

// Past freeSize, content may be maxRatio times its compressed size. Real messages
// stay far below that, and a bomb would take hours or fill the temporary folder.
const (
	freeSize = 256 << 20
	maxRatio = 500
)

// decompressor tells a damaged stream from a failure of what lies under it.
type decompressor struct {
	name    string
	stored  io.ReadCloser
	source  watchedReader
	content io.Reader
	release func()
	size    int64
	failure error
}

type watchedReader struct {
	io.Reader
	size    int64
	failure error
}

func (w *watchedReader) Read(p []byte) (int, error) {
	n, err := w.Reader.Read(p)
	w.size += int64(n)
	if err != nil && !errors.Is(err, io.EOF) {
		w.failure = err
	}
	return n, err
}

func decompress(name string, stored io.ReadCloser) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(stored, 4096)
	head, _ := buffered.Peek(4) // A read error shows again later.
	d := &decompressor{name: name, stored: stored, source: watchedReader{Reader: buffered}, release: func() {}}
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b\x08")):
		content, err := gzip.NewReader(bufio.NewReaderSize(&d.source, 64<<10))
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%s: its gzip header is damaged (%w); use another copy", name, err), stored.Close())
		}
		d.content = content
	// pzstd opens with the first kind of skippable frame.
	case bytes.Equal(head, []byte("\x28\xb5\x2f\xfd")), bytes.Equal(head, []byte("\x50\x2a\x4d\x18")):
		content, err := zstd.NewReader(&d.source, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, errors.Join(err, stored.Close())
		}
		d.content, d.release = content, content.Close
	default:
		return readCloser{buffered, stored.Close}, nil
	}
	return d, nil
}

func (d *decompressor) Read(p []byte) (int, error) {
	if d.failure != nil {
		return 0, d.failure
	}
	n, err := d.content.Read(p)
	d.size += int64(n)
	switch {
	case d.size > max(freeSize, maxRatio*d.source.size):
		d.failure = fmt.Errorf("%s expands to over %d MiB and %d times its size, as a decompression bomb does; "+
			"if you trust it, unpack it with gzip -d or zstd -d and give the result", d.name, freeSize>>20, maxRatio)
	case err == nil || err == io.EOF:
		return n, err
	case d.source.failure != nil:
		d.failure = d.source.failure
	case errors.Is(err, io.ErrUnexpectedEOF):
		d.failure = d.damage("the compressed stream is cut short, and what followed is missing; copy the file again")
	default:
		d.failure = d.damage(fmt.Sprintf("the compressed stream is damaged (%v); what followed is missing and "+
			"the messages before may be wrong, so use another copy", err))
	}
	return n, d.failure
}

func (d *decompressor) damage(reason string) error {
	return &dump.DamageError{File: d.name, Offset: d.size, Place: "decompressed", Err: errors.New(reason)}
}

func (d *decompressor) Close() error {
	d.release()
	return d.stored.Close()
}
