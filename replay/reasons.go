package replay

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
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
	skipCarved
	skipAcknowledged
	skipExpired
	skipMismatch
	skipSealedMismatch
	skipPoison
	skipLosesCertificate
	skipLosesSender
	skipElsewhere
	skipRepeat
	skipRepeatSent
	skipRepeatConfirmed
)

func (s skip) reason() journal.Reason {
	r := [...][2]string{
		skipRedacted:      {"redacted", "the message comes from 'mqrescue redact', which has withheld its content; replay the archive that it was made from"},
		skipJMS:           {"jms", "JMS messages go back through WebLogic's own import; write the file with 'mqrescue export --as weblogic'"},
		skipNoDestination: {"no-destination", "the destination is missing or is not a queue's address; name the queue with --to"},
		skipSystemQueue:   {"system-queue", "nothing can be sent to a journal, a dead-letter queue or a subqueue; name the queue itself with --to"},
		skipNotOneQueue:   {"not-one-queue", `the destination is not one queue; name one with --to 'DIRECT=TCP:ADDRESS\private$\QUEUE'`},
		skipNotDirect: {"not-direct", `MSMQ's binary protocol needs a host and a queue name, as in 'DIRECT=TCP:ADDRESS\private$\QUEUE'; ` +
			"give that to --to, or use --transport local on Windows"},
		skipNotAllowed: {proof.NotAllowedCode, "no --allow covers the destination's host; add one, or change the address with 'mqrescue rewrite'"},
		skipEncrypted:  {"encrypted", "MSMQ encrypted the body, and only the original receiver can read it; have the application send it again"},
		skipTooLarge:   {"too-large", "the message and its headers exceed MSMQ's limit of 4 MiB; deliver it another way, from 'mqrescue export --as bodies'"},
		skipProperty: {"bad-property", "MSMQ cannot carry the priority (0 to 7), correlation id (40 hex digits) or response queue (one format name); " +
			"correct it in the output of 'mqrescue export'"},
		skipOrderAck:     {"order-ack", "the message is one of MSMQ's own order acknowledgments, which no application reads"},
		skipCarved:       {"carved", "the message was found by its shape alone, so it may have been read already, or not be whole; look at it, then send it with --include-carved"},
		skipAcknowledged: {"acknowledged", "the capture shows the receiver acknowledging it, so it may have arrived; send it anyway with --include-acknowledged"},
		skipExpired:      {"expired", "the message has expired; send it with a new lifetime with --renew"},
		skipMismatch: {"address-mismatch", "neither Via nor To names the target's queue path, so a WCF service would refuse it; " +
			"change them with 'mqrescue rewrite', or send it anyway with --allow-mismatch"},
		skipSealedMismatch: {"address-mismatch", "neither Via nor To names the target's queue path, so a WCF service would refuse it, and the body cannot be " +
			"rewritten, as it is signed, encrypted or undecodable; send it to a queue with the old name, or with --allow-mismatch to a service with AddressFilterMode.Any"},
		skipPoison:           {"poison", "the WCF body is cut short or malformed, and a service with the default settings would fault on it and stay down"},
		skipLosesCertificate: {"certificate-dropped", "the copy would lose the sender's certificate, and a WCF service in Certificate mode would fault on it and stay down"},
		skipLosesSender:      {"no-sender", "the copy would lose the sender's SID, and a WCF service with the default security would fault on it and stay down"},
		skipElsewhere: {"sent-elsewhere", "an earlier run on this journal sent it to another queue, so it is not in this one; " +
			"to send it here as well, add --resend all or name a new --journal"},
		skipRepeat: {proof.RepeatCode, "this archive holds the same id and content once more for the same destination, and only one is sent"},
		skipRepeatSent: {"repeat-sent", "a journal in the folder has sent the same message to this destination, without confirmation so far; " +
			"finish that replay, or use --resend repeated"},
		skipRepeatConfirmed: {"repeat-confirmed", "a journal in the folder has confirmed the same message at this destination"},
	}[s]
	return journal.Reason{Code: r[0], Text: r[1]}
}

func rejection(c msmq.Class) journal.Reason {
	return journal.Reason{Code: fmt.Sprintf("nack-%04x", uint16(c)), Text: c.String() + "; " + c.Fix()}
}

// cause returns a reason's text without the advice, which names flags.
func (s skip) cause() string {
	cause, _, _ := strings.Cut(s.reason().Text, ";")
	return cause
}

func skipFinding(r journal.Reason, messages int) dump.Finding {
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
