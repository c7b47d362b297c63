package ticket

import (
	"cmp"
	"context"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/receipt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// record is the ledger's and the receipts' account of a ticket's messages.
type record struct {
	ticket *Ticket
	// saved is set for a saved change, and sha256 is then its hash. code is what runs should have been given, if that is known.
	saved        bool
	sha256, code string
	// ownQueues means that each message belongs in the queue of its course, and not where a run last wanted it.
	ownQueues bool

	ledger       *ledger.Ledger
	query        *ledger.Query
	receipts     *receipt.Set
	receiptFiles []receipt.File
	// kinds has each message's group and, in the lowest bits, one more than the fate of its original, if it has one.
	kinds []uint32

	// started is set once a run has tried a real queue. rehearsalOnly makes a rehearsal's confirmations count.
	started, rehearsalOnly bool
	// damaged is set if some of the messages could not be read.
	damaged bool
	// lines has one for each group, and all adds them up.
	lines    []line
	all      counts
	byQueue  map[string]*counts
	byReason map[fate]int64
	failures map[failure]int64
	runs     []*ledger.Run
	// unrelated are the named journals that know none of the messages.
	unrelated []string
}

const originalBits = 2

type line struct {
	change.Course
	counts
}

// counts are numbers of messages.
type counts struct {
	states [ledger.Confirmed + 1]int64
	// left were not to be sent, and backedOut were confirmed elsewhere under another ticket. Both are among the skipped.
	left, backedOut int64
	// elsewhere went to a real queue that they were not meant for, and doubled perhaps twice.
	rehearsed, elsewhere, doubled, unapproved int64
	// originals has those of live queues by their fate. Of those still there, toRemove keep the record open, and removable can go now.
	originals           [receipt.Gone + 1]int64
	toRemove, removable int64
}

func (n *counts) add(more counts) {
	for i := range n.states {
		n.states[i] += more.states[i]
	}
	for i := range n.originals {
		n.originals[i] += more.originals[i]
	}
	n.left, n.backedOut, n.rehearsed, n.elsewhere = n.left+more.left, n.backedOut+more.backedOut, n.rehearsed+more.rehearsed, n.elsewhere+more.elsewhere
	n.doubled, n.unapproved = n.doubled+more.doubled, n.unapproved+more.unapproved
	n.toRemove, n.removable = n.toRemove+more.toRemove, n.removable+more.removable
}

func (n *counts) total() (sum int64) {
	for _, messages := range n.states {
		sum += messages
	}
	return sum
}

func (n *counts) exported() int64 {
	return n.originals[receipt.There] + n.originals[receipt.Removed] + n.originals[receipt.Gone]
}

// undelivered counts the messages that should be confirmed, and are not.
func (n *counts) undelivered() int64 {
	return n.total() - n.states[ledger.Confirmed] - n.left - n.backedOut
}

// fate is where a message stands, and why. left is set if that is as the plan decided.
type fate struct {
	state  ledger.State
	reason change.Reason
	left   bool
}

// failure is an attempt that a receiver rejected, or that had to give up.
type failure struct {
	run          *ledger.Run
	host, reason string
}

const backedOutCode = "backed-out"

func newRecord(t *Ticket, in Inputs) (r *record, err error) {
	o := t.options
	r = &record{
		ticket: t, saved: t.path != "", code: cmp.Or(t.Code, o.Replay.Approved),
		byQueue: map[string]*counts{}, byReason: map[fate]int64{}, failures: map[failure]int64{},
	}
	r.ownQueues = r.code != "" || t.To != "" || o.Rewriter != nil
	where := ledger.Options{Journals: o.Journals}
	if r.saved {
		where.Beside = in.Paths()
	}
	if r.ledger, err = ledger.Open(where); err != nil || r.ledger.Unread != nil {
		return nil, cmp.Or(err, r.ledger.Unread)
	}
	if r.receipts, err = receipt.Find(o.Receipts, slices.Concat(t.ExportFolders(t.path), foldersOf(in.Paths()), foldersOf(r.ledger.Journals()))); err != nil {
		return nil, err
	}
	expected := expectedMessages(in)
	r.query, r.kinds, r.receiptFiles = r.ledger.Query(), make([]uint32, 0, expected), r.receipts.Files
	r.query.Grow(expected)
	return r, nil
}

func (r *record) add(it item) {
	r.query.Add(it.message, it.kind.source, it.position)
	kind := it.kind.group << originalBits
	if live.NamesOriginal(it.message.Origin) {
		kind |= uint32(r.receipts.Of(it.message)) + 1
	}
	r.kinds = append(r.kinds, kind)
}

// standing is all that a message's fate depends on.
type standing struct {
	kind    uint32
	history *ledger.History
	repeat  bool
}

func (r *record) standingOf(n int) standing {
	return standing{r.kinds[n], r.query.Of(n), r.query.First(n) != n}
}

// finish reads the ledger, once the ticket has its groups.
func (r *record) finish(ctx context.Context, in Inputs) error {
	r.receipts = nil // Its keys make room for the reading.
	r.damaged = in.IsDamaged()
	if r.saved {
		digests, err := in.Digests()
		if err != nil {
			return err
		}
		r.sha256 = digests[0].SHA256
	}
	if err := r.query.Read(ctx); err != nil {
		return err
	}
	for _, g := range r.ticket.Groups {
		r.lines = append(r.lines, line{Course: g.Course})
	}
	standings := map[standing]int64{}
	for n := range r.kinds {
		standings[r.standingOf(n)]++
	}
	rehearsed := false
	for s := range standings {
		c := r.lines[s.kind>>originalBits].Course
		for _, a := range s.history.Attempts {
			rehearsed, r.started = rehearsed || a.Rehearsal, r.started || r.starts(c, a)
		}
	}
	r.rehearsalOnly = rehearsed && !r.started && !r.saved
	for s, messages := range standings {
		r.count(s, messages)
	}
	for i, g := range r.ticket.Groups {
		if g.Left.Code == leftOutCode && g.InWave(r.ticket.options.Wave) {
			r.addUp(&r.lines[i], fate{ledger.Skipped, g.Left, r.saved}, g.Queue, counts{}, g.Messages)
		}
	}
	r.runs = r.query.Runs()
	return r.checkJournals()
}

// starts reports whether an attempt shows that the change has begun.
func (r *record) starts(c change.Course, a ledger.Attempt) bool {
	switch {
	case a.Rehearsal || a.LeftOut():
		return false
	case !r.saved:
		return a.State != ledger.Skipped
	}
	return r.isUnapproved(c, a) || c.Replayed() && (a.Run.Approval == r.code || a.Run.Started.After(r.ticket.Written))
}

// isUnapproved reports whether a copy may have arrived that no ticket stands for.
func (r *record) isUnapproved(c change.Course, a ledger.Attempt) bool {
	switch {
	case r.code == "" || a.Run.Approval == r.code || !a.MayHaveArrived():
		return false
	case !r.saved:
		return true
	case r.isEarlier(a):
		// The plan has taken it into account, unless it was written where the ledger was not at hand.
		return c.Replayed() && !slices.ContainsFunc(r.ticket.Decisions, func(word string) bool { return strings.HasPrefix(word, "resend") })
	}
	// Another ticket may send what this one leaves, back it out, or be made from it.
	fromThis := slices.ContainsFunc(a.Run.Archive.Inputs, func(in dump.Input) bool { return in.SHA256 == r.sha256 })
	return a.Run.Approval == "" || c.Replayed() && !fromThis && address.KeyOf(a.Queue) == address.KeyOf(c.Queue)
}

func (r *record) count(s standing, messages int64) {
	l := &r.lines[s.kind>>originalBits]
	f, d := r.judge(s)
	when := func(applies bool) int64 {
		if applies {
			return messages
		}
		return 0
	}
	more := counts{
		backedOut: when(f.reason.Code == backedOutCode), rehearsed: when(d.Rehearsal && d.State.MayHaveArrived() && !f.left),
		elsewhere: when(f.reason.Code == elsewhereCode), doubled: when(d.Doubled && !s.repeat), unapproved: when(r.wasSentUnapproved(s)),
	}
	if original := s.kind & (1<<originalBits - 1); original > 0 {
		there := receipt.Fate(original-1) == receipt.There
		more.originals[original-1] = messages
		// The original of a message that is left makes no double, unless a copy has gone all the same.
		more.toRemove = when(there && !r.rehearsalOnly && (!f.left || d.MayHaveArrived()))
		more.removable = when(there && s.history.Delivery.Delivered())
	}
	r.addUp(l, f, cmp.Or(d.Queue, l.Queue), more, messages)
	for _, a := range s.history.Attempts {
		if !a.Rehearsal && !s.repeat && (a.State == ledger.Rejected || a.Reason.Code == ledger.StoppedCode) {
			r.failures[failure{a.Run, hostOf(a.Queue), a.Reason.Text}] += messages
		}
	}
}

func (r *record) wasSentUnapproved(s standing) bool {
	c := r.lines[s.kind>>originalBits].Course
	return slices.ContainsFunc(s.history.Attempts, func(a ledger.Attempt) bool { return r.isUnapproved(c, a) })
}

func (r *record) addUp(l *line, f fate, queue string, more counts, messages int64) {
	more.states[f.state] = messages
	if f.left {
		more.left = messages
	}
	if r.byQueue[queue] == nil {
		r.byQueue[queue] = &counts{}
	}
	for _, n := range []*counts{&l.counts, &r.all, r.byQueue[queue]} {
		n.add(more)
	}
	if f.state != ledger.Confirmed {
		r.byReason[f] += messages
	}
}

const elsewhereCode = "sent-elsewhere"

// isEarlier reports whether an attempt came before the saved change. None from its own file did, whatever the clocks said.
func (r *record) isEarlier(a ledger.Attempt) bool {
	return a.Run.Started.Before(r.ticket.Written) && hex.EncodeToString(a.Run.Archive.SHA256[:]) != r.sha256
}

// deliveryAt lets no earlier copy stand for one that the plan sends although that was confirmed.
func (r *record) deliveryAt(h *ledger.History, c change.Course) ledger.Delivery {
	d, decisions := h.At(c.Queue), r.ticket.Decisions
	resends := slices.Contains(decisions, "resend=confirmed") || slices.Contains(decisions, "resend=repeated")
	if !r.saved || !resends || !c.Replayed() {
		return d
	}
	since := ledger.History{Attempts: slices.DeleteFunc(slices.Clone(h.Attempts), r.isEarlier)}
	anew := since.At(c.Queue)
	anew.Doubled = d.Doubled
	return anew
}

// judge puts a message under one of the six states.
func (r *record) judge(s standing) (fate, ledger.Delivery) {
	c, d := r.lines[s.kind>>originalBits].Course, s.history.Delivery
	if r.ownQueues {
		d = r.deliveryAt(s.history, c)
	}
	state, code, text := d.State, d.Reason.Code, d.Reason.Text
	switch {
	case r.saved && !c.Replayed() && (s.repeat || !r.wasSentUnapproved(s)):
		return fate{ledger.Skipped, cmp.Or(c.Left, change.Reason{Code: "jms", Text: "These go through WebLogic's import, which the ledger does not see."}), true}, d
	case d.State == ledger.Unselected && r.saved:
		state, code, text = ledger.NotSent, "not-selected", "no replay has been asked to send them yet"
	case d.State == ledger.Unselected:
		state, code, text = ledger.NotSent, "no-journal", "neither the ledger nor these journals show a replay of them"
	case d.Rehearsal && (d.Wanted != "" || !r.rehearsalOnly):
		state, code, text = ledger.NotSent, "only-rehearsed", "they went only to 'mqrescue listen', which is a rehearsal; replay them to the real receiver"
	case r.saved && d.Wanted != "" && d.State == ledger.Confirmed && d.Run.Approval != "" && d.Run.Approval != r.code:
		state, code, text = ledger.Skipped, backedOutCode, "they are confirmed in another queue, under the approval code "+d.Run.Approval
	case d.Wanted != "" && d.MayHaveArrived() && !r.ownQueues:
		state, code, text = ledger.NotSent, elsewhereCode, "a later replay wanted them in "+d.Wanted+", and they went to "+d.Queue+
			"; finish that replay or, if it was the slip, run the right one again"
	case d.Wanted != "" && d.MayHaveArrived():
		state, code, text = ledger.NotSent, elsewhereCode, "they went to a queue on "+hostOf(d.Queue)+" that this ticket does not give them, and may be there"
	case s.repeat && !r.saved && d.State.MayHaveArrived():
		state, code, text = ledger.Skipped, ledger.RepeatCode, "each repeats another message, so only that one was sent"
	case d.State == ledger.Accepted:
		code, text = "no-proof", "the far queue manager took them, with no proof that they reached the queue"
	case d.State == ledger.InDoubt && code == "":
		code, text = "no-answer", "they may have been sent, and nothing more is known; run the same replay again, or look in the queue. "+
			"To send them anew, at the risk of doubling, write a ticket with --resend in-doubt"
	case d.State == ledger.NotSent && (code == "" || code == ledger.DeferredCode):
		code, text = "stopped", "the replay stopped before them; run it again"
	}
	return fate{state: state, reason: change.Reason{Code: cmp.Or(code, state.String()), Text: stateTitle(state) + ": " + text + "."}}, d
}

// outcomeOf returns the state of a message, and the code of its reason unless it is confirmed.
func (r *record) outcomeOf(n int) (code, state string) {
	f, _ := r.judge(r.standingOf(n))
	if f.state == ledger.Confirmed || !r.started && !f.left {
		f.reason.Code = ""
	}
	return f.reason.Code, f.state.String()
}

// checkJournals fails if no named journal is about the messages, since that means that the wrong file was given.
func (r *record) checkJournals() error {
	if r.saved {
		return nil
	}
	names, related := r.ledger.Journals(), false
	for _, run := range r.ledger.Runs() {
		switch {
		case !slices.Contains(names, run.Journal):
		case slices.Contains(r.runs, run) || slices.ContainsFunc(run.Archive.Inputs, r.ticket.hasInput):
			related = true
		case !slices.Contains(r.unrelated, run.Journal):
			r.unrelated = append(r.unrelated, run.Journal)
		}
	}
	if related {
		return nil
	}
	return fmt.Errorf("%s records no replay of these messages; name the journal that 'replay --execute' wrote for them, "+
		"or give the archive that it sent as input", some(r.ticket.options.Journals))
}

// HasOriginal returns a test of whether a message of an archive has an original that no receipt nearby shows to have left its queue.
func HasOriginal(archive string) func(*dump.Message) bool {
	receipts := sync.OnceValue(func() *receipt.Set {
		folders := []string{filepath.Dir(archive)}
		if r, err := dump.Open(archive); err == nil {
			defer r.Close()
			if plan, _ := change.Read(archive, r.Manifest()); plan != nil {
				folders = append(folders, plan.ExportFolders(archive)...)
			}
		}
		found, _ := receipt.Find(nil, folders) // A damaged receipt shows nothing.
		return cmp.Or(found, &receipt.Set{})
	})
	return func(m *dump.Message) bool { return live.NamesOriginal(m.Origin) && receipts().Of(m) == receipt.There }
}
