package ticket

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

func (t *Ticket) closingSentence() string {
	c, total := t.closing, t.closing.all.total()
	if c.isRehearsal() {
		return "Rehearsal only: 'mqrescue listen' took " + phrase.Number(c.rehearsed) + " of " + phrase.Count(total, "message") + ", and none has reached a real queue."
	}
	if c.all[journal.Confirmed] == total && total > 1 && len(t.unmappedFinding()) == 0 {
		return "All " + phrase.Count(total, "message") + " are confirmed to have reached their queues."
	}
	var items []string
	for _, state := range ledgerStates() {
		messages := c.all[state]
		if state == journal.NotSent {
			messages -= c.elsewhere
		}
		if messages > 0 || state == journal.Confirmed {
			items = append(items, phrase.Number(messages)+" "+stateName(state))
		}
	}
	if c.elsewhere > 0 {
		items = append(items, phrase.Number(c.elsewhere)+" sent to the wrong queue")
	}
	return "Of " + phrase.Count(total, "message") + ": " + strings.Join(items, ", ") + "."
}

func (t *Ticket) closingVerdict(l Layout) string {
	c := t.closing
	var verdict []string
	switch {
	case c.isRehearsal():
	case !t.Settled() || l.Damaged:
		verdict = []string{"Not finished."}
	case c.all[journal.Accepted] > 0:
		verdict = []string{"Sent, but not proven."}
	default:
		verdict = []string{"Delivered."}
	}
	verdict = append(verdict, t.closingSentence())
	if len(t.doubts()) > 0 {
		verdict = append(verdict, "The findings say what else stands in the way.")
	}
	if l.Damaged {
		verdict = append(verdict, damagedSentence)
	}
	switch o := t.originals(); {
	case o.exported == 0 || c.isRehearsal():
	case o.stillThere() == 0:
		verdict = append(verdict, "No original is left on the senders.")
	default:
		verdict = append(verdict, "Originals still on the senders: "+phrase.Number(o.stillThere())+".")
	}
	return strings.Join(verdict, " ")
}

// closingFindings starts with what keeps the record open. It leaves out those of the inputs, which were advice for before the change.
func (t *Ticket) closingFindings(Layout) []dump.Finding {
	c := t.closing
	var findings []dump.Finding
	add := func(code string, messages int64, text string) {
		if messages > 0 {
			findings = append(findings, dump.Finding{Code: code, Messages: int(messages), Text: text})
		}
	}
	if c.isRehearsal() {
		add("rehearsal", c.rehearsed, "These went to 'mqrescue listen'. That tries the commands out, delivers nothing, and permits no removal.")
	}
	for _, f := range c.reasons() {
		add(cmp.Or(f.reason.Code, f.state.String()), c.byReason[f], stateTitle(f.state)+": "+f.reason.Text+".")
	}
	findings = append(findings, t.doubts()...)
	add("sent-twice", c.doubled, "These messages were sent more than once, and each time arrived or may have. "+
		"The ledger counts each message once. Look for duplicates at the receiver.")
	if !c.isRehearsal() {
		add("originals-remain", t.originals().stillThere(), "No receipt shows that these originals have left their queues, and MSMQ may yet deliver them. "+
			"Run 'mqrescue remove' on each sender, and put its receipt beside the exports.")
	}
	var others, leftOut int64
	for _, j := range c.journals {
		others += int64(max(j.Messages-j.covers, 0))
	}
	add("other-messages", others, "The journals also cover these messages, which are not among this ticket's and are not counted.")
	for _, in := range t.counted() {
		if in.isRewritten() {
			leftOut += max(sumMessages(in.Manifest.Inputs)-in.Manifest.Messages, 0)
		}
	}
	add("left-out-by-rewrite", leftOut, "These messages were exported, but a filter or damage kept them out of the rewritten inputs, "+
		"so they are not in the ledger. To count them, give the original exports as input.")
	return slices.Concat(findings, t.otherMapFinding(), t.mapFindings(findings), t.inputFindings())
}

// reasons returns the fates other than confirmed, with the most messages first.
func (c *closing) reasons() []fate {
	return slices.SortedFunc(maps.Keys(c.byReason), func(a, b fate) int {
		return cmp.Or(cmp.Compare(c.byReason[b], c.byReason[a]), cmp.Compare(a.state, b.state), cmp.Compare(a.reason.Text, b.reason.Text))
	})
}

func sumMessages(inputs []dump.Input) (sum int64) {
	for _, in := range inputs {
		sum += in.Messages
	}
	return sum
}

// doubts are the findings that keep a record open although every message may be confirmed.
func (t *Ticket) doubts() []dump.Finding {
	return slices.Concat(t.closing.unrelated, t.unapprovedFinding(), t.unmappedFinding())
}

// unapprovedFinding names the journals that never ran under the ticket's approval code.
func (t *Ticket) unapprovedFinding() []dump.Finding {
	code := t.options.Replay.Approved
	var unapproved []string
	for _, j := range t.closing.journals {
		if code != "" && j.inEarnest && !slices.ContainsFunc(j.history, func(r journal.Run) bool { return r.Approval == code }) {
			unapproved = append(unapproved, j.path)
		}
	}
	if len(unapproved) == 0 {
		return nil
	}
	return []dump.Finding{{Code: "not-approved", Text: "No run of " + some(unapproved) + " had the approval code " + code +
		", so what it sent may not be what was approved. The table of runs has the codes that were used."}}
}

// unmappedFinding is for inputs that are rewritten already, perhaps with another map. This one cannot
// be applied to them again, but they must not have gone to a host that it does not name.
func (t *Ticket) unmappedFinding() []dump.Finding {
	if !t.alreadyRewritten || t.closing.to != "" || !slices.ContainsFunc(t.counted(), t.isOfAnotherMap) {
		return nil
	}
	var destinations []string
	var messages int64
	for destination, n := range t.closing.byDestination {
		if arrived := n[journal.Confirmed] + n[journal.Accepted]; arrived > 0 && !t.rules.names(address.HostOf(destination)) {
			destinations, messages = append(destinations, destination), messages+arrived
		}
	}
	if slices.Sort(destinations); messages == 0 {
		return nil
	}
	return []dump.Finding{{Code: "not-in-map", Messages: int(messages), Text: "These went to hosts that no rule of this map names: " + some(destinations) +
		". The inputs may have been rewritten with another map. To check each message, give the original exports as input."}}
}

// isOfAnotherMap reports whether the manifest of a rewritten input lacks one of the ticket's map files or rules.
func (t *Ticket) isOfAnotherMap(in Input) bool {
	for _, sheet := range t.options.Sheets {
		if !slices.ContainsFunc(in.Manifest.Inputs, func(used dump.Input) bool { return used.SHA256 == sheet.File.SHA256 }) {
			return true
		}
	}
	flags := t.options.Command.MapFlags
	for i := 1; i < len(flags); i++ {
		if flags[i-1] == "--map" && !slices.Contains(in.Manifest.Command, flags[i]) && !slices.Contains(in.Manifest.Command, "--map="+flags[i]) {
			return true
		}
	}
	return false
}

func (t *Ticket) otherMapFinding() []dump.Finding {
	var otherMap []string
	for _, j := range t.closing.journals {
		if t.summary != nil && slices.ContainsFunc(t.options.Sheets, func(s rewrite.Sheet) bool { return !slices.Contains(j.InputSHA256, s.File.SHA256) }) {
			otherMap = append(otherMap, j.ArchiveName)
		}
	}
	if len(otherMap) == 0 {
		return nil
	}
	return []dump.Finding{{Code: "map-differs", Text: "These replayed archives do not record this ticket's map file among their inputs: " +
		some(otherMap) + ". A message counts as confirmed only in the queue that this map gives it."}}
}
