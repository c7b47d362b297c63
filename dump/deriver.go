package dump

import (
	"github.com/mqrescue/mqrescue/internal/body/inspect"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

// deriver finds the traits of messages. It remembers recent ones, so that blocks share them. The zero value is ready.
type deriver struct {
	inspector inspect.Inspector
	key       []byte
	known     map[string]*Traits
	knownSize int
}

// maxDerivedSize is small, since each processor keeps a deriver.
const maxDerivedSize = 1 << 20

var derivers parallel.Pool[deriver]

// stored returns the stored form of m's traits. It is valid until the deriver is used again.
func (d *deriver) stored(m *Message) []byte {
	d.key = appendTraits(d.key[:0], m, inspectMessage(&d.inspector, m))
	return d.key
}

func (d *deriver) traits(m *Message) *Traits {
	t := d.known[string(d.stored(m))]
	if t == nil {
		if d.known == nil || d.knownSize > maxDerivedSize {
			d.known, d.knownSize = map[string]*Traits{}, 0
		}
		t, _ = parseTraits(d.key) // These bytes were written a moment ago.
		d.known[t.stored] = t
		d.knownSize += 2*len(t.stored) + 256 + 32*len(t.Addresses)
	}
	return t
}

// deriveTraits returns the stored form of each distinct set of traits, and
// which of them each message has. It inspects only the messages for which known has none.
func deriveTraits(messages []Message, known []*Traits) (distinct []string, slots []uint16) {
	d := derivers.Get()
	defer derivers.Put(d, 0)
	seen := map[string]uint16{}
	slots = make([]uint16, len(messages))
	for i := range messages {
		if i < len(known) && known[i] != nil {
			d.key = append(d.key[:0], known[i].stored...)
		} else {
			d.stored(&messages[i])
		}
		slot, ok := seen[string(d.key)]
		if !ok {
			slot = uint16(len(distinct))
			distinct = append(distinct, string(d.key))
			seen[distinct[slot]] = slot
		}
		slots[i] = slot
	}
	return distinct, slots
}

// deriveRows inspects only the messages for which known has no traits.
func deriveRows(messages []Message, known ...*Traits) []Row {
	d := derivers.Get()
	defer derivers.Put(d, 0)
	rows := newRows(len(messages))
	for i := range messages {
		m := &messages[i]
		rows[i] = Row{nil, int32(i), int32(len(m.Body)), milliseconds(m.Sent), milliseconds(m.Deadline()), milliseconds(m.Expires)}
		if i < len(known) && known[i] != nil {
			rows[i].Traits = known[i]
		} else {
			rows[i].Traits = d.traits(m)
		}
	}
	return rows
}
