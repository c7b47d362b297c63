package input

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"math"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

// File is one input.
type File struct {
	// Name is what reports and errors call it.
	Name string
	Kind Kind

	ctx    context.Context
	path   string
	size   int64
	stored *handle
	// document is set for JSON that is not one record a line.
	document bool
	queue    Queue
	findings []dump.Finding
	// pipe is set for an input that can be read only once. Its content then
	// waits in peeked, behind the bytes that told its kind.
	pipe   *pipe
	peeked io.ReadCloser

	// hashes has each reading hash the file, and hashed is the result of the last that reached its end.
	hashes bool
	hashed atomic.Pointer[dump.Input]

	archive         *dump.Reader
	position, count atomic.Int64
	cleanup         []func()
}

// Archive returns the reader of an input of that kind.
func (f *File) Archive() *dump.Reader { return f.archive }

// Open returns the file's content with any gzip or zstd compression undone.
// Reading returns a *dump.DamageError where the compressed stream is damaged.
func (f *File) Open() (io.ReadCloser, error) {
	if content := f.peeked; content != nil {
		f.peeked = nil
		return content, nil
	}
	stored, err := f.openStored()
	if err != nil {
		return nil, err
	}
	return decompress(f.Name, stored)
}

// readCloser reads from one thing and closes another.
type readCloser struct {
	io.Reader
	close func() error
}

func (r readCloser) Close() error { return r.close() }

func (f *File) openStored() (io.ReadCloser, error) {
	if f.pipe != nil {
		if f.pipe.taken {
			return nil, fmt.Errorf("%s can be read only once, and this command needs it twice; save it with 'mqrescue dump' first", f.Name)
		}
		f.pipe.taken = true
		return io.NopCloser(&counter{Reader: f.pipe, position: &f.position}), nil
	}
	var content io.Reader = io.NewSectionReader(f.stored, 0, math.MaxInt64)
	if f.hashes {
		content = &hashingReader{Reader: content, file: f, hash: sha256.New()}
	}
	return readCloser{&counter{Reader: content, ctx: f.ctx, position: &f.position}, f.stored.Close}, nil
}

func (f *File) label() string {
	if f.path == "" {
		return "-"
	}
	return strings.ToValidUTF8(filepath.Base(f.path), "\ufffd")
}

// identify tells the kind from the first bytes.
func (f *File) identify() error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	buffered := bufio.NewReaderSize(content, sniffSize)
	if err = f.sniff(buffered); err != nil {
		return errors.Join(err, content.Close())
	}
	_, compressed := content.(*decompressor)
	switch {
	case f.Kind == Archive && (f.pipe != nil || compressed):
		return errors.Join(f.spoolArchive(buffered), content.Close())
	case f.Kind == Archive:
		f.openArchive()
		return content.Close()
	case f.pipe != nil:
		f.peeked = readCloser{buffered, content.Close}
		return nil
	}
	f.position.Store(0)
	return content.Close()
}

func (f *File) openArchive() { f.archive = dump.NewReader(f.Name, f.stored, f.size) }

// spoolArchive copies an archive to a private file, since reading one takes seeks.
func (f *File) spoolArchive(content io.Reader) error {
	spool, err := safefile.CreateScratch()
	if err != nil {
		return err
	}
	f.cleanup = append(f.cleanup, func() { _ = spool.Close() })
	size, err := io.Copy(spool, content)
	// The archive's own checksums show what a damaged outer stream has cost.
	if err != nil && !dump.IsDamage(err) {
		return fmt.Errorf("cannot copy %s to a temporary file: %w", f.Name, err)
	}
	f.archive = dump.NewReader(f.Name, spool, size)
	return nil
}

func (f *File) digest(buffer []byte) (dump.Input, error) {
	if f.pipe != nil {
		return dump.Input{Name: f.Name, Size: f.pipe.size, SHA256: hex.EncodeToString(f.pipe.hash.Sum(nil))}, nil
	}
	if f.Kind == LiveQueue {
		return dump.Input{Name: f.Name}, nil
	}
	if known := f.hashed.Load(); known != nil {
		return *known, nil
	}
	f.hashes = false
	content, err := f.openStored()
	if err != nil {
		return dump.Input{}, err
	}
	defer content.Close()
	sum := sha256.New()
	size, err := io.CopyBuffer(sum, content, buffer)
	return dump.Input{Name: f.Name, Size: size, SHA256: hex.EncodeToString(sum.Sum(nil))}, err
}

// hashingReader gives its file a digest once all of it has been read.
type hashingReader struct {
	io.Reader
	file *File
	hash hash.Hash
	size int64
}

func (r *hashingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.hash.Write(p[:n])
	r.size += int64(n)
	if errors.Is(err, io.EOF) {
		r.file.hashed.Store(&dump.Input{Name: r.file.Name, Size: r.size, SHA256: hex.EncodeToString(r.hash.Sum(nil))})
	}
	return n, err
}

func (f *File) close() {
	if f.peeked != nil {
		_ = f.peeked.Close()
	}
	if f.stored != nil {
		_ = f.stored.Close()
	}
	for _, cleanup := range f.cleanup {
		cleanup()
	}
	f.peeked, f.cleanup = nil, nil
}

// counter notes how far a file has been read.
type counter struct {
	io.Reader
	ctx      context.Context
	read     int64
	position *atomic.Int64
}

func (c *counter) Read(p []byte) (int, error) {
	if c.ctx != nil && c.ctx.Err() != nil {
		return 0, context.Cause(c.ctx)
	}
	n, err := c.Reader.Read(p)
	c.read += int64(n)
	c.position.Store(c.read)
	return n, err
}
