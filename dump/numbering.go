package dump

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/archive/seen"
)

// numbering tells apart the equal messages without an id that one input holds.
type numbering struct{ seen.Table }

func (m *Message) needsNumber() bool { return m.Origin.Fingerprint.IsZero() && !m.hasID() }

// identify gives m its fingerprint, if it has neither that nor an id.
func (n *numbering) identify(m *Message) error {
	if !m.needsNumber() {
		return nil
	}
	f := m.fingerprint()
	equal, err := n.count(f, m)
	m.Origin.Fingerprint = f.after(equal)
	return err
}

// count returns how many messages with fingerprint f came before m. Each text file was an
// input of its own, while captures, and files that each held one body, were read as one.
func (n *numbering) count(f Fingerprint, m *Message) (uint32, error) {
	var input uint64
	if m.Origin.Line != 0 {
		input = xxh3.HashString(m.Origin.File)
	}
	return n.Update(xxh3.Hash128Seed(f[:], input).Bytes(), func(old uint32) uint32 { return old + 1 })
}

// firstNumberedVersion is the first format in which a message without an id has a fingerprint.
const firstNumberedVersion = 3

// repeats says of an earlier archive how many equal messages came before each one, by the
// offset of its block and its index there. It lacks the blocks in which all are zero.
type repeats map[int64][]uint32

// findRepeats reads the whole archive, so that a number does not depend on which blocks are asked for.
func (r *Reader) findRepeats() (repeats, error) {
	var n numbering
	defer n.Close()
	found := repeats{}
	for b, err := range r.Blocks() {
		var messages []Message
		if err == nil {
			messages, err = b.Messages()
		}
		if err != nil && !IsDamage(err) {
			return nil, err
		}
		for i := range messages {
			m := &messages[i]
			if !m.needsNumber() {
				continue
			}
			equal, err := n.count(m.fingerprint(), m)
			if err != nil {
				return nil, err
			}
			if equal > 0 {
				if found[b.offset] == nil {
					found[b.offset] = make([]uint32, len(messages))
				}
				found[b.offset][i] = equal
			}
		}
	}
	return found, nil
}

// readIdentified is readHeaders with the fingerprints that an earlier format lacks.
func (s *storedBlock) readIdentified(rows []Row) ([]Message, error) {
	messages, err := s.readHeaders(rows)
	if err != nil || s.record.Version >= firstNumberedVersion || s.unnumbered == nil ||
		!slices.ContainsFunc(messages, func(m Message) bool { return m.needsNumber() }) {
		return messages, err
	}
	all, err := s.unnumbered()
	if err != nil {
		return nil, err
	}
	bodies := scratchColumns.Get()
	defer bodies.recycle()
	if err := s.readColumn(Bodies, rows, bodies); err != nil {
		return nil, err
	}
	equal := all[s.record.Offset]
	for i, m := range messages {
		if !m.needsNumber() {
			continue
		}
		m.Body = bodies.At(i)
		f := m.fingerprint()
		if equal != nil {
			f = f.after(equal[i])
		}
		messages[i].Origin.Fingerprint = f
	}
	return messages, nil
}

// isIdentified reports whether the block says who each message is without the blocks before it.
func (s *storedBlock) isIdentified() bool {
	if s.record.Version >= firstNumberedVersion {
		return true
	}
	withID := 0
	err := s.readTexts(archive.IDs, func(_ int, id string) {
		if (&Message{ID: id}).hasID() {
			withID++
		}
	})
	return err == nil && withID == s.record.Count
}
