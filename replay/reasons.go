package replay

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// skip is a reason not to send a message.
type skip uint8

const (
	noSkip skip = iota
	skipRedacted
	skipJMS
	skipNoDestination
	skipSystemQueue
	skipNotOneQueue
	skipNotDirect
	skipNotAllowed
	skipEncrypted
	skipTooLarge
	skipProperty
	skipOrderAck
	skipDeferred
	skipRepeat
	skipElsewhere
	skipElsewhereUnproven
	skipRepeatSent
	skipRepeatConfirmed
)

// The skips from firstHold on stand for the holds, which a decision can release.
const firstHold skip = 64

var skipMismatch = skipFor(hold.Mismatch)

// skipFor returns the skip for the first of some holds.
func skipFor(holds hold.Set) skip {
	if holds == 0 {
		return noSkip
	}
	return firstHold + skip(bits.TrailingZeros16(uint16(holds)))
}

func (s skip) reason() ledger.Reason {
	if s >= firstHold {
		h := hold.Set(1) << (s - firstHold)
		return ledger.Reason{Code: h.Code(), Text: h.Text()}
	}
	r := [...][2]string{
		skipRedacted:      {"redacted", "the message comes from 'mqrescue redact', which has withheld its content; replay the archive that it was made from"},
		skipJMS:           {"jms", "JMS messages go back through WebLogic's own import; write the file with 'mqrescue export --as weblogic'"},
		skipNoDestination: {"no-destination", "the destination is missing or is not a queue's address; name the queue with --to"},
		skipSystemQueue:   {"system-queue", "nothing can be sent to a journal, a dead-letter queue or a subqueue; name the queue itself with --to"},
		skipNotOneQueue:   {"not-one-queue", `the destination is not one queue; name one with --to 'DIRECT=TCP:ADDRESS\private$\QUEUE'`},
		skipNotDirect: {"not-direct", `MSMQ's binary protocol needs a host and a queue name, as in 'DIRECT=TCP:ADDRESS\private$\QUEUE'; ` +
			"give that to --to, or use --transport local on Windows"},
		skipNotAllowed: {ledger.NotAllowedCode, "no --allow covers the destination's host; add one, or change the address with 'mqrescue rewrite'"},
		skipEncrypted:  {"encrypted", "MSMQ encrypted the body, and only the original receiver can read it; have the application send it again"},
		skipTooLarge:   {"too-large", "the message and its headers exceed MSMQ's limit of 4 MiB; deliver it another way, from 'mqrescue export --as bodies'"},
		skipProperty: {"bad-property", "MSMQ cannot carry the priority (0 to 7), correlation id (40 hex digits) or response queue (one format name); " +
			"correct it in the output of 'mqrescue export'"},
		skipOrderAck:  {"order-ack", "the message is one of MSMQ's own order acknowledgments, which no application reads"},
		skipDeferred:  {ledger.DeferredCode, "left for a later run"},
		skipElsewhere: {ledger.ElsewhereCode, "an earlier run sent it to another queue; --resend sends it to this one as well"},
		skipElsewhereUnproven: {ledger.ElsewhereCode, "an earlier run sent it to another queue, without confirmation so far; " +
			"if it is not there, --resend in-doubt,accepted sends it to this one"},
		skipRepeat: {ledger.RepeatCode, "this archive holds the same message once more, and only one is sent"},
		skipRepeatSent: {"repeat-sent", "an earlier run sent it to this queue, without confirmation so far; " +
			"finish that replay, or use --resend in-doubt,accepted at the risk of doubling"},
		skipRepeatConfirmed: {"repeat-confirmed", "an earlier run delivered it to this queue; --resend sends it a second time"},
	}[s]
	return ledger.Reason{Code: r[0], Text: r[1]}
}

// wasSent reports whether the reason is a copy that the ledger knows of.
func (s skip) wasSent() bool { return s >= skipElsewhere && s <= skipRepeatConfirmed }

func rejection(c msmq.Class) ledger.Reason {
	return ledger.Reason{Code: fmt.Sprintf("nack-%04x", uint16(c)), Text: c.String() + "; " + c.Fix()}
}

// cause returns a reason's text without the advice, which names flags.
func (s skip) cause() string {
	cause, _, _ := strings.Cut(s.reason().Text, ";")
	return cause
}

func skipFinding(r ledger.Reason, messages int) dump.Finding {
	return dump.Finding{Code: r.Code, Messages: messages, Text: "Skipped: " + r.Text + "."}
}

// renameAdvice returns a command that makes a message's Via and To name a target's queue.
func renameAdvice(archive string, t *dump.Traits, to *target) string {
	args := []string{"mqrescue", "rewrite", archive}
	for _, old := range slices.Compact([]string{t.Via, t.To}) {
		if a, err := address.Parse(old); err == nil && a.HasQueue() {
			args = append(args, "--map", old+"="+to.formatName)
		}
	}
	return safetext.Command(append(args, "-o", "renamed.mqa"))
}
