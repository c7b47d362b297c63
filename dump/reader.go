package dump

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"sync"

	"github.com/mqrescue/mqrescue/internal/archive"
)

// Reader reads an archive, whole or damaged.
type Reader struct {
	name   string
	file   archive.File
	closer io.Closer
	// manifest reads it on first use.
	manifest func() (Manifest, bool)
	// unnumbered is nil for the reader that finds its result.
	unnumbered func() (repeats, error)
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
	return &Reader{
		name: name, file: file,
		manifest:   sync.OnceValues(func() (Manifest, bool) { return findManifest(file) }),
		unnumbered: sync.OnceValues((&Reader{name: name, file: file}).findRepeats),
	}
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

// Blocks is like [Reader.Messages], but reads only each block's rows and
// indexes: damage to its other parts shows when they are asked for. A block
// whose indexes are damaged comes whole, after a [DamageError] that loses nothing.
func (r *Reader) Blocks() iter.Seq2[*Block, error] { return r.blocks(false) }

// Verify is like [Reader.Blocks], but checks every stored byte and decodes
// every message of a block before yielding it.
func (r *Reader) Verify() iter.Seq2[*Block, error] { return r.blocks(true) }

// BlockAt reads again the block whose [Block.Offset] is offset. It is safe for concurrent use.
func (r *Reader) BlockAt(offset int64) (*Block, error) {
	record, err := r.file.RecordAt(offset)
	if err == nil && (record.Kind != archive.Block || record.Version > archive.Version) {
		err = errors.New("another kind of record stands here")
	}
	if err != nil {
		return nil, fmt.Errorf("%s has no block at offset %d: %w", r.name, offset, err)
	}
	b, _, err := (&blockLoader{Reader: r}).load(record)
	return b, err
}

func (r *Reader) blocks(verify bool) iter.Seq2[*Block, error] {
	return func(yield func(*Block, error) bool) {
		loader := blockLoader{Reader: r, verify: verify}
		for record, err := range r.file.Records() {
			var b *Block
			var harmless *DamageError
			if damage, ok := errors.AsType[*archive.DamageError](err); ok {
				err = archiveDamage(r.name, damage)
			} else if err != nil {
				err = fmt.Errorf("cannot read %s as an archive: %w", r.name, err)
			} else if b, harmless, err = loader.load(record); b == nil && err == nil {
				continue
			}
			if harmless != nil && !yield(nil, harmless) || !yield(b, err) || err != nil && !IsDamage(err) {
				return
			}
		}
	}
}
