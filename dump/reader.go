package dump

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"sync"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
)

// Reader reads an archive, whole or damaged.
type Reader struct {
	name   string
	file   archive.File
	closer io.Closer
	// manifest reads it on first use.
	manifest func() (Manifest, bool)
}

// Open opens the archive at path. Damage shows when its messages are read.
func Open(path string) (*Reader, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	r := NewReader(path, f, info.Size())
	r.closer = f
	return r, nil
}

// NewReader reads an archive of size bytes from content. Errors call it name.
func NewReader(name string, content io.ReaderAt, size int64) *Reader {
	file := archive.File{ReaderAt: content, Size: size}
	return &Reader{name: name, file: file, manifest: sync.OnceValues(func() (Manifest, bool) { return findManifest(file) })}
}

// Close closes the file that [Open] opened.
func (r *Reader) Close() error {
	if r.closer == nil {
		return nil
	}
	return r.closer.Close()
}

// Manifest returns as much of the archive's manifest as is intact. Its slices are shared: do not change them.
func (r *Reader) Manifest() Manifest {
	m, _ := r.manifest()
	return m
}

// Messages yields every intact message in order, and a [DamageError] for each
// damaged stretch. Any other error is the last. The messages are the caller's to keep.
func (r *Reader) Messages() iter.Seq2[Message, error] { return Messages(r.Blocks()) }

// Blocks is like [Reader.Messages], but reads only each block's rows: damage
// to its other parts shows when they are asked for.
func (r *Reader) Blocks() iter.Seq2[*Block, error] { return r.blocks(false) }

// Verify is like [Reader.Blocks], but checks every stored byte and decodes
// every message of a block before yielding it.
func (r *Reader) Verify() iter.Seq2[*Block, error] { return r.blocks(true) }

func (r *Reader) blocks(verify bool) iter.Seq2[*Block, error] {
	return func(yield func(*Block, error) bool) {
		loader := blockLoader{Reader: r, verify: verify}
		for record, err := range r.file.Records() {
			var b *Block
			if damage, ok := errors.AsType[*archive.DamageError](err); ok {
				err = archiveDamage(r.name, damage)
			} else if err != nil {
				err = fmt.Errorf("cannot read %s as an archive: %w", r.name, err)
			} else if b, err = loader.load(record); b == nil && err == nil {
				continue
			}
			if !yield(b, err) || err != nil && !IsDamage(err) {
				return
			}
		}
	}
}

// blockLoader keeps the buffers that one pass over an archive reuses.
type blockLoader struct {
	*Reader
	verify     bool
	dictionary traitsDictionary
	section    []byte
	numbers    []int64
	bodies     Column
}

// load returns neither a block nor an error for an intact record of another kind.
func (l *blockLoader) load(record *archive.Record) (*Block, error) {
	b := &Block{file: l.name, first: record.First, stored: &storedBlock{file: l.file, record: record}}
	if record.Kind != archive.Block {
		return nil, b.failure(l.file.Check(record))
	}
	version, err := l.loadRows(b)
	if err == nil && l.verify {
		err = l.check(b)
	}
	if err != nil {
		return nil, b.failure(err)
	}
	if version >= inspect.Version {
		return b, nil
	}
	// This release finds things in bodies that the archive's writer did not.
	messages, err := b.Messages()
	if err != nil {
		return nil, err
	}
	return NewBlock(l.name, record.First, messages), nil
}

func (l *blockLoader) loadRows(b *Block) (version uint64, err error) {
	if l.section, err = b.stored.read(archive.Rows, l.section); err != nil {
		return 0, err
	}
	c := archive.Cursor{Rest: l.section}
	version = c.Uint()
	if l.verify {
		clear(l.dictionary.known) // So that every block's own copy is decoded.
	}
	if b.stored.traits, err = l.dictionary.lookUp(c.Bytes(), b.stored); err != nil {
		return 0, err
	}
	count := b.stored.record.Count
	l.numbers = slices.Grow(l.numbers[:0], 4*count)[:4*count]
	b.all, err = decodeRows(&c, count, b.stored.traits, l.numbers)
	return version, err
}

func (l *blockLoader) check(b *Block) (err error) {
	if err := l.file.Check(b.stored.record); err != nil {
		return err
	}
	if b.messages, err = b.stored.readHeaders(b.all); err != nil {
		return err
	}
	if b.stored.record.Section(archive.URIs) != nil {
		if _, err = b.stored.uriHolders(func([]byte) bool { return false }); err != nil {
			return err
		}
	}
	return b.stored.readColumn(Bodies, b.all, &l.bodies)
}
