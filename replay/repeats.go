package replay

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// repeatTable finds messages with the same id and body. It is a sorted slice,
// as a map of five million would not fit the memory bound.
type repeatTable struct {
	prints []printAt
	// twins pairs each repeat within the archive with the message that it repeats, in archive order.
	twins [][2]uint32
}

type printAt struct {
	print    journal.Fingerprint
	position uint32
}

func (t *repeatTable) add(f journal.Fingerprint, position, total int) {
	if f == (journal.Fingerprint{}) {
		return
	}
	if t.prints == nil {
		t.prints = make([]printAt, 0, total-position)
	}
	t.prints = append(t.prints, printAt{f, uint32(position)})
}

// matching returns the messages with a fingerprint, in archive order.
func (t *repeatTable) matching(f journal.Fingerprint) []printAt {
	start, _ := slices.BinarySearchFunc(t.prints, f, func(p printAt, f journal.Fingerprint) int { return bytes.Compare(p.print[:], f[:]) })
	return leadingGroup(t.prints[start:], f)
}

func leadingGroup(prints []printAt, f journal.Fingerprint) []printAt {
	n := 0
	for n < len(prints) && prints[n].print == f {
		n++
	}
	return prints[:n]
}

// twin returns the position of the message that one repeats, or -1. Ask in archive order.
func (t *repeatTable) twin(position int) int {
	if len(t.twins) == 0 || int(t.twins[0][0]) != position {
		return -1
	}
	twin := t.twins[0][1]
	t.twins = t.twins[1:]
	return int(twin)
}

func (p *plan) sendable(position uint32) bool {
	return p.intents[position].due && p.intents[position].skip == noSkip
}

func (p *plan) markRepeats() error {
	t := &p.repeats
	defer func() { t.prints = nil }()
	slices.SortFunc(t.prints, func(a, b printAt) int {
		if order := bytes.Compare(a.print[:], b.print[:]); order != 0 {
			return order
		}
		return cmp.Compare(a.position, b.position)
	})
	laneTargets := p.laneTargets(p.journal.Ledger)
	for rest := t.prints; len(rest) > 0; {
		group := leadingGroup(rest, rest[0].print)
		if rest = rest[len(group):]; len(group) > 1 {
			p.markTwins(group, laneTargets)
		}
	}
	slices.SortFunc(t.twins, func(a, b [2]uint32) int { return cmp.Compare(a[0], b[0]) })
	if p.Resend.Repeated || !slices.ContainsFunc(t.prints, func(at printAt) bool { return p.sendable(at.position) }) {
		return nil
	}
	return p.readNeighbours()
}

// laneTargets returns, for each lane of a ledger, the number of the target that is the same queue, or 0.
func (p *plan) laneTargets(l *journal.Ledger) []uint16 {
	numbers := make([]uint16, l.Lanes()+1)
	for id := journal.LaneID(1); id <= l.Lanes(); id++ {
		if t := p.targets.byKey[address.KeyOf(l.Lane(id).Destination)]; t != nil {
			numbers[id] = t.number
		}
	}
	return numbers
}

// markTwins lets one of a group go to each target: the one sent already, or else the first.
func (p *plan) markTwins(group []printAt, laneTargets []uint16) {
	chosen := map[uint16]uint32{}
	for _, at := range group {
		if !p.sendable(at.position) {
			chosen[laneTargets[p.journal.Entry(int(at.position)).Lane]] = at.position
		}
	}
	for _, at := range group {
		if !p.sendable(at.position) {
			continue
		}
		in := &p.intents[at.position]
		twin, taken := chosen[in.target]
		if !taken {
			chosen[in.target] = at.position
			continue
		}
		in.skip = skipRepeat
		if p.journal.Entry(int(at.position)).State() < journal.InDoubt {
			p.repeats.twins = append(p.repeats.twins, [2]uint32{at.position, twin})
		}
	}
}
