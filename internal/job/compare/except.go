package compare

import (
	"bytes"
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
)

// Held is the messages of one input that another holds too. Nil holds none.
type Held struct {
	identities []dump.Identity
	// byContent are those that the other input holds only under another id.
	byContent []dump.Identity
	// LeftOut counts the messages that LeaveOut has removed, and copies those of them that are in byContent.
	LeftOut, copies int64
}

// FindHeld pairs the messages as [Diff] does, and returns those of a that have a partner in b. A pair
// that shares nothing but its id does not count, since b then holds another message.
// Damage in b goes to onDamage. That in a is left for the reading that follows.
func FindHeld(a, b iter.Seq2[*dump.Block, error], onDamage func(error)) (*Held, error) {
	reader, err := newReader(nil, false)
	if err != nil {
		return nil, err
	}
	var sides [2]side
	damaged := [...]func(error){func(error) {}, onDamage}
	for i, blocks := range [...]iter.Seq2[*dump.Block, error]{a, b} {
		err := reader.each(blocks, damaged[i], func(e entry) error {
			if sides[0].length+sides[1].length == maxPaired {
				return errTooMany
			}
			sides[i].add(e.record)
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	pair(&sides[0], &sides[1], false)
	held := new(Held)
	for _, r := range sides[0].all() {
		switch {
		case r.partner == unpaired:
		case r.id == sides[1].at(r.partner).id:
			held.identities = append(held.identities, r.identity)
		default:
			held.byContent = append(held.byContent, r.identity)
		}
	}
	slices.SortFunc(held.byContent, compareIdentities)
	slices.SortFunc(held.identities, compareIdentities)
	return held, nil
}

func compareIdentities(a, b dump.Identity) int { return bytes.Compare(a[:], b[:]) }

// LeaveOut narrows a block to the messages that are not held. The error may be a [dump.DamageError].
func (h *Held) LeaveOut(b *dump.Block) error {
	if h == nil {
		return nil
	}
	messages, err := b.Messages()
	if err != nil {
		return err
	}
	b.Keep(func(dump.Row) bool {
		identity := messages[0].Identity()
		messages = messages[1:]
		if _, held := slices.BinarySearchFunc(h.identities, identity, compareIdentities); !held {
			if _, held = slices.BinarySearchFunc(h.byContent, identity, compareIdentities); !held {
				return true
			}
			h.copies++
		}
		h.LeftOut++
		return false
	})
	return nil
}

// Findings tell of the messages that were left out for their content alone.
func (h *Held) Findings() []dump.Finding {
	if h == nil || h.copies == 0 {
		return nil
	}
	return []dump.Finding{{Code: "paired-by-content", Messages: int(h.copies), Text: "Some messages were left out because the other input holds " +
		"their content under another id, as it would after a replay. If the application sends equal messages, check that these are not different ones."}}
}
