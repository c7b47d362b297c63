package proof

import (
	"slices"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// hearing is the reading of one journal.
type hearing struct {
	inquiry *Inquiry
	journal Journal
	link    Link
	told    []bool
	known   int
	// repeats holds the lane of each live message that the journal has skipped as a repeat.
	repeats map[int]journal.LaneID
	// queues has the key of each lane's destination.
	queues []string
	// inEarnest is set if the journal has never met a rehearsal.
	inEarnest bool
	// steps caches the new answer for each earlier answer and word, since most messages have the same history.
	steps map[step]uint32
}

// word is what a journal says of one message.
type word struct {
	entry journal.Entry
	// wanted takes the place of entry for a run that wanted the message on that lane, and did not send it.
	wanted journal.LaneID
	// repeat is as in Delivery, and unsure as in testimony. overtaken means that the journal has a later word.
	repeat, unsure, overtaken bool
}

type step struct {
	from uint32
	word word
}

func (q *Inquiry) newHearing(j Journal, link Link) *hearing {
	if q.messages.sort(); q.old != nil {
		q.old.sort()
	}
	queues := make([]string, j.Lanes()+1)
	for id := range j.Lanes() {
		queues[id+1] = address.KeyOf(j.Lane(id + 1).Destination)
	}
	return &hearing{
		inquiry: q, journal: j, link: link, queues: queues, told: make([]bool, len(q.answers)),
		steps: map[step]uint32{}, repeats: map[int]journal.LaneID{}, inEarnest: !j.HasMetRehearsal(),
	}
}

func (h *hearing) linked(position int) int {
	if h.link == nil {
		return -1
	}
	if n := h.link(position); n < len(h.told) {
		return n
	}
	return -1
}

// hear records one sending for every message that was, or may have been, the one sent.
func (h *hearing) hear(s journal.Sent) {
	if s.Position < len(h.journal.fingerprints) {
		s.Fingerprint, s.OldFingerprint = h.journal.fingerprints[s.Position], false
	}
	linked := h.linked(s.Position)
	group, unsure := h.identify(s, linked)
	source := sourceOf(s.Fingerprint)
	if linked >= 0 && slices.Contains(group, uint32(linked)) {
		source = sourceOf(h.inquiry.messages.prints[linked])
	} else if s.OldFingerprint {
		source = 0
	}
	if len(group) > 1 && !unsure && linked < 0 {
		group = h.boundFor(group, s.Entry.Lane)
	}
	wanted := h.journal.Wanted(s.Position)
	for _, n := range group {
		if h.awaitsOwnCopy(int(n), source, s.Entry.Lane) {
			continue
		}
		repeat := len(group) > 1 && !unsure && (linked >= 0 && int(n) != linked || linked < 0 && n != group[0])
		h.tell(int(n), word{entry: s.Entry, repeat: repeat, unsure: unsure, overtaken: s.Superseded || wanted != 0})
		if wanted != 0 && !s.Superseded {
			h.tell(int(n), word{wanted: wanted, repeat: repeat})
		}
	}
}

// boundFor narrows equal messages to those meant for a lane's queue, if there are any. One message
// that was addressed to several queues has a copy for each, and a sending concerns only one of them.
func (h *hearing) boundFor(group []uint32, lane journal.LaneID) []uint32 {
	isForAnother := func(n uint32) bool { return h.inquiry.answerOf(int(n)).meant != h.queues[lane] }
	if bound := slices.DeleteFunc(slices.Clone(group), isForAnother); len(bound) > 0 {
		return bound
	}
	return group
}

// awaitsOwnCopy reports whether the copy that was sent came from another live queue than message n, and so proves
// nothing about n. The copy does count if the caller named the queue that n is meant for, or if the journal
// skipped n as a repeat for the same queue.
func (h *hearing) awaitsOwnCopy(n int, source uint16, sentOn journal.LaneID) bool {
	q := h.inquiry
	if own := sourceOf(q.messages.prints[n]); own == 0 || source == 0 || own == source || q.answerOf(n).meant != "" {
		return false
	}
	return h.queues[h.repeats[n]] != h.queues[sentOn]
}

// identify returns the messages that a sending is about. It is unsure if they differ, and only one was sent.
func (h *hearing) identify(s journal.Sent, linked int) (group []uint32, unsure bool) {
	messages, old := &h.inquiry.messages, h.inquiry.old
	if !s.OldFingerprint {
		group = messages.matching(s.Fingerprint)
	}
	switch {
	case len(group) > 0 && hasID(s.Fingerprint):
		return group, false
	case linked >= 0 && hasID(messages.prints[linked]):
		return messages.matching(messages.prints[linked]), false
	case linked >= 0:
		return []uint32{uint32(linked)}, false
	case s.OldFingerprint && old != nil:
		group = old.matching(s.Fingerprint)
		return group, slices.ContainsFunc(group, func(n uint32) bool { return messages.prints[n] != messages.prints[group[0]] })
	}
	return group, len(group) > 1
}

func (h *hearing) tell(n int, w word) {
	q := h.inquiry
	if !h.told[n] {
		h.told[n] = true
		h.known++
	}
	w.entry.ID = 0
	s := step{q.answers[n], w}
	next, seen := h.steps[s]
	if !seen {
		next = q.number(answer{meant: q.answerOf(n).meant, before: s.from, heard: new(h.testimonyOf(w))})
		h.steps[s] = next
	}
	q.answers[n] = next
}

// testimonyOf spells a word out, so that it outlives the journal's ledger.
func (h *hearing) testimonyOf(w word) testimony {
	j, e := h.journal, w.entry
	t := testimony{
		Delivery: Delivery{State: e.State(), Reason: j.Reason(e), Journal: j.Path, Rehearsal: e.Rehearsed(), Repeat: w.repeat},
		by:       j.GUID, unsure: w.unsure, inEarnest: h.inEarnest,
	}
	if w.unsure && t.State.MayHaveArrived() {
		t.State = journal.InDoubt
	}
	if w.wanted != 0 {
		t.State, t.inEarnest = journal.NotSent, j.Lane(w.wanted).Receiver != journal.Rehearsal
	}
	if id := max(e.Lane, w.wanted); id != 0 {
		lane := j.Lane(id)
		t.Destination, t.queue = lane.Destination, h.queues[id]
		t.inEarnest = t.inEarnest || lane.Receiver == journal.Real
		if t.inEarnest && !t.Rehearsal && !w.overtaken && t.Reason.Code != NotAllowedCode {
			t.asked = lane.Asked
		}
	}
	return t
}
