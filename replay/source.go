package replay

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"sync"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
)

// maxCached bounds the decoded blocks that destinations share.
const maxCached = 24 << 20

// maxPasses is how often the archive's blocks are decoded for sending, on average, before a spool takes over.
const maxPasses = 2

// source gives each destination the archive's messages at its own pace. Destinations that have reached the same
// block decode it once between them.
type source struct {
	path     string
	file     *os.File
	reader   *dump.Reader
	archive  ledger.Archive
	messages int
	blocks   []blockPlace
	// needed marks the messages that the run may send or repeat.
	needed []bool
	// scattered is set if the plan shows that more than maxPasses would be needed without a cache.
	scattered bool

	mu sync.Mutex
	// cache has the most recently used block last.
	cache     []cachedBlock
	cacheSize int
	// wanted holds the positions that callers wait for.
	wanted   []int
	decoding bool
	changed  sync.Cond
	// decoded counts the blocks so far. spool is nil until it is worth its cost, and if it cannot be written.
	decoded    int
	spool      *spool
	triedSpool bool
}

type blockPlace struct {
	first  int
	offset int64
}

type cachedBlock struct {
	first, size int
	messages    []dump.Message
}

func openSource(path string) (*source, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && path != "-":
		return nil, fmt.Errorf("%s does not exist; check the name", path)
	case path == "-" || err == nil && !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file, and replay needs one to resume from; write an archive with 'mqrescue dump' first", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &source{path: path, file: f}
	s.changed.L = &s.mu
	if err := s.identify(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *source) identify() error {
	info, err := s.file.Stat()
	if err != nil {
		return err
	}
	s.reader = dump.NewReader(s.path, s.file, info.Size())
	manifest := s.reader.Manifest()
	if manifest.Finished.IsZero() {
		for _, err := range s.reader.Blocks() {
			if dump.IsDamage(err) {
				return refuseDamage(err)
			}
		}
		return fmt.Errorf("%s is not an archive; write one from it with 'mqrescue dump', and replay that", s.path)
	}
	if manifest.Messages < 0 || manifest.Messages > ledger.MaxMessages {
		return fmt.Errorf("%s holds %d messages, and one replay takes %d; split it into smaller archives", s.path, manifest.Messages, ledger.MaxMessages)
	}
	if manifest.Redacted {
		return fmt.Errorf("%s was written by 'mqrescue redact', which withholds content, and is never replayed; replay the archive that it was made from", s.path)
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, io.NewSectionReader(s.file, 0, info.Size())); err != nil {
		return fmt.Errorf("cannot read %s: %w", s.path, err)
	}
	s.messages = int(manifest.Messages)
	s.archive = ledger.Archive{Name: filepath.Base(s.path), SHA256: [sha256.Size]byte(hash.Sum(nil)), Messages: s.messages, Inputs: manifest.Inputs}
	return nil
}

// blocksInOrder yields every block once, and notes where each lies. An error is the last.
func (s *source) blocksInOrder() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		next := 0
		for b, err := range s.reader.Blocks() {
			if err != nil {
				yield(nil, err)
				return
			}
			first := next
			if next += b.Len(); int64(first) != b.First() || next > s.messages {
				next = -1
				break
			}
			s.blocks = append(s.blocks, blockPlace{first, b.Offset()})
			if !yield(b, nil) {
				return
			}
		}
		if next != s.messages {
			yield(nil, fmt.Errorf("%s does not hold the %d messages that its index states; save what it has with 'mqrescue recover'", s.path, s.messages))
		}
	}
}

// refuseDamage turns damage into a final error. It does not wrap it: a DamageError would tell the caller that it
// may go on.
func refuseDamage(err error) error {
	if !dump.IsDamage(err) {
		return err
	}
	return errors.New("a damaged archive is not replayed: " + err.Error())
}

func (s *source) close() {
	_ = s.file.Close()
	if s.spool != nil {
		_ = s.spool.file.Close()
	}
}

// cached returns the message at a position if no block has to be decoded for it. The caller must not change it.
func (s *source) cached(position int) *dump.Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.lookUp(position)
}

func (s *source) blockOf(position int) int {
	return sort.Search(len(s.blocks), func(i int) bool { return s.blocks[i].first > position }) - 1
}

func (s *source) lookUp(position int) *dump.Message {
	if s.spool != nil {
		block := s.blockOf(position)
		if offset, size := s.spool.span(block, s.blocks[block].first, position); size > 0 {
			// If the spool fails, the archive is still there.
			if m, err := s.spool.read(offset, size); err == nil {
				return m
			}
		}
	}
	for i := len(s.cache) - 1; i >= 0; i-- {
		if b := s.cache[i]; position >= b.first && position < b.first+len(b.messages) {
			s.cache = append(slices.Delete(s.cache, i, i+1), b)
			return &b.messages[position-b.first]
		}
	}
	return nil
}

// message returns the message at a position. Blocks are decoded one at a time, the earliest wanted first. When
// decoding is the bottleneck, destinations that are behind thus catch up and share blocks with the others.
func (s *source) message(position int) (*dump.Message, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wanted = append(s.wanted, position)
	defer func() {
		i := slices.Index(s.wanted, position)
		s.wanted = slices.Delete(s.wanted, i, i+1)
		s.changed.Broadcast()
	}()
	for {
		if m := s.lookUp(position); m != nil {
			return m, nil
		}
		if !s.decoding && position == slices.Min(s.wanted) {
			return s.fetch(position)
		}
		s.changed.Wait()
	}
}

// fetch lets go of mu while it decodes.
func (s *source) fetch(position int) (*dump.Message, error) {
	s.decoding = true
	s.decoded++
	overflows := s.decoded > len(s.cache)+1
	startsSpool := !s.triedSpool && (s.scattered && overflows || s.decoded > maxPasses*len(s.blocks))
	s.triedSpool = s.triedSpool || startsSpool
	s.mu.Unlock()
	b, err := s.load(s.blocks[s.blockOf(position)])
	var spooled *spool
	if startsSpool {
		spooled, _ = newSpool(s) // Without room for it the run is only slower.
	}
	s.mu.Lock()
	s.decoding = false
	if spooled != nil {
		s.spool, s.cache, s.cacheSize = spooled, nil, 0
	}
	if err == nil && position >= b.first+len(b.messages) {
		err = errors.New("a block has changed")
	}
	if err != nil {
		return nil, fmt.Errorf("%s can no longer be read as it was at the start: %s", s.path, err.Error())
	}
	s.cache, s.cacheSize = append(s.cache, b), s.cacheSize+b.size
	for s.cacheSize > maxCached && len(s.cache) > 1 {
		s.cacheSize -= s.cache[0].size
		s.cache = slices.Delete(s.cache, 0, 1)
	}
	return &b.messages[position-b.first], nil
}

func (s *source) load(place blockPlace) (b cachedBlock, err error) {
	block, err := s.reader.BlockAt(place.offset)
	if err != nil {
		return b, err
	}
	b.first = place.first
	b.messages, err = block.Messages()
	for i := range b.messages {
		b.size += weight(&b.messages[i])
	}
	return b, err
}

// weight is about the memory that a message takes.
func weight(m *dump.Message) int {
	n := 512 + len(m.Body) + len(m.Extension)
	if q := m.MSMQ; q != nil {
		n += len(q.CompoundMessage) + len(q.SOAPEnvelope) + len(q.SOAPHeader) + len(q.SOAPBody) + len(q.Trailing)
	}
	return n
}
