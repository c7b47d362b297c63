package compare

import (
	"bytes"
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
)

// Partnered is the messages of one input that another holds too. Nil holds none.
type Partnered struct {
	identities []dump.Identity
	// byContent are those that the other input holds only under another id.
	byContent []dump.Identity
	// LeftOut counts the messages that LeaveOut has removed, and copies those of them that are in byContent.
	LeftOut, copies int64
}

// FindPartners pairs the messages as [Diff] does, and returns those of a that have a partner in b. A pair
// that shares nothing but its id does not count, since b then holds another message.
// Damage in b goes to onDamage. That in a is left for the reading that follows.
func FindPartners(a, b iter.Seq2[*dump.Block, error], onDamage func(error)) (*Partnered, error) {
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
	partnered := new(Partnered)
	for _, r := range sides[0].all() {
		switch {
		case r.partner == unpaired:
		case r.id == sides[1].at(r.partner).id:
			partnered.identities = append(partnered.identities, r.identity)
		default:
			partnered.byContent = append(partnered.byContent, r.identity)
		}
	}
	slices.SortFunc(partnered.byContent, compareIdentities)
	slices.SortFunc(partnered.identities, compareIdentities)
	return partnered, nil
}

func compareIdentities(a, b dump.Identity) int { return bytes.Compare(a[:], b[:]) }

// LeaveOut narrows a block to the messages that have no partner. The error may be a [dump.DamageError].
func (p *Partnered) LeaveOut(b *dump.Block) error {
	if p == nil {
		return nil
	}
	messages, err := b.Messages()
	if err != nil {
		return err
	}
	b.Keep(func(dump.Row) bool {
		identity := messages[0].Identity()
		messages = messages[1:]
		if _, found := slices.BinarySearchFunc(p.identities, identity, compareIdentities); !found {
			if _, found = slices.BinarySearchFunc(p.byContent, identity, compareIdentities); !found {
				return true
			}
			p.copies++
		}
		p.LeftOut++
		return false
	})
	return nil
}

// Findings tell of the messages that were left out for their content alone.
func (p *Partnered) Findings() []dump.Finding {
	if p == nil || p.copies == 0 {
		return nil
	}
	return []dump.Finding{{Code: "paired-by-content", Messages: int(p.copies), Text: "Some messages were left out because the other input holds " +
		"their content under another id, as it would after a replay. If the application sends equal messages, check that these are not different ones."}}
}
