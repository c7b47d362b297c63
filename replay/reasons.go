package replay

import (
	"fmt"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// skip is a reason not to send a message.
type skip uint8

const (
	noSkip skip = iota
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
	skipAcknowledged
	skipExpired
	skipMismatch
	skipRepeat
	skipRepeatSent
	skipRepeatConfirmed
)

func (s skip) reason() journal.Reason {
	r := [...][2]string{
		skipJMS:           {"jms", "JMS messages go back through WebLogic's own import; write the file with 'mqrescue export --as weblogic'"},
		skipNoDestination: {"no-destination", "the destination is missing or is not a queue's address; name the queue with --to"},
		skipSystemQueue:   {"system-queue", "nothing can be sent to a journal, a dead-letter queue or a subqueue; name the queue itself with --to"},
		skipNotOneQueue:   {"not-one-queue", `the destination is not one queue; name one with --to 'DIRECT=TCP:ADDRESS\private$\QUEUE'`},
		skipNotDirect: {"not-direct", `MSMQ's binary protocol needs a host and a queue name, as in 'DIRECT=TCP:ADDRESS\private$\QUEUE'; ` +
			"give that to --to, or use --transport local on Windows"},
		skipNotAllowed: {"not-allowed", "no --allow covers the destination's host; add one, or change the address with 'mqrescue rewrite'"},
		skipEncrypted:  {"encrypted", "MSMQ encrypted the body, and only the original receiver can read it; have the application send it again"},
		skipTooLarge:   {"too-large", "the message and its headers exceed MSMQ's limit of 4 MiB; deliver it another way, from 'mqrescue export --as bodies'"},
		skipProperty: {"bad-property", "MSMQ cannot carry the priority (0 to 7), correlation id (40 hex digits), class or response queue (one format name); " +
			"correct it in the output of 'mqrescue export'"},
		skipOrderAck:     {"order-ack", "the message is one of MSMQ's own order acknowledgments, which no application reads"},
		skipAcknowledged: {"acknowledged", "the capture shows the receiver acknowledging it, so it may have arrived; send it anyway with --include-acknowledged"},
		skipExpired:      {"expired", "the message has expired; send it with a new lifetime with --renew"},
		skipMismatch: {"address-mismatch", "neither Via nor To names the target's queue path, so a WCF service would refuse it; " +
			"change them with 'mqrescue rewrite', or send it anyway with --allow-mismatch"},
		skipRepeat: {"repeat", "this archive holds the same id and body once more for the same destination, and only one is sent"},
		skipRepeatSent: {"repeat-sent", "another journal in the folder has sent the same id and body to this destination, without confirmation so far; " +
			"finish that replay, or use --resend repeated"},
		skipRepeatConfirmed: {journal.RepeatOfConfirmedCode, "another journal in the folder has confirmed the same id and body at this destination"},
	}[s]
	return journal.Reason{Code: r[0], Text: r[1]}
}

func rejection(c msmq.Class) journal.Reason {
	return journal.Reason{Code: fmt.Sprintf("nack-%04x", uint16(c)), Text: c.String() + "; " + c.Fix()}
}

// change is a way in which a sent message differs from the archived one. Its id and sent time always do.
type change uint8

const (
	changeSignature change = iota
	changeAdminQueue
	changeTransactionSplit
	changeSender
	changeKind
	changePriority
	changeRecoverable
	changeRenewed
	changeLabel
	changeClass
	changeHeaders
	// changeWithheld is no change: a message that was sent before would go again, but for a reason to skip it.
	changeWithheld
	changeKinds
)

type changeSet uint16

func (s *changeSet) add(c change, happens bool) {
	if happens {
		*s |= 1 << c
	}
}

type changeCounts [changeKinds]int

func (n *changeCounts) add(s changeSet) {
	for c := 0; s != 0; c, s = c+1, s>>1 {
		n[c] += int(s & 1)
	}
}

func (c change) describe() (code, text string) {
	d := [...][2]string{
		changeSignature:        {"signature-stripped", "The transport signature is stripped, as it covers the old sender and destination. A queue that demands authentication refuses such messages."},
		changeAdminQueue:       {"admin-queue-replaced", "The admin queue is replaced, so the original sender gets no acknowledgments."},
		changeTransactionSplit: {"transaction-split", "Transactions of several messages are split: each message is sent as its own transaction."},
		changeSender:           {"sender-removed", "The sender SID is left out, so the queue must admit ANONYMOUS LOGON. Send it with --keep-sender."},
		changeKind:             {"kind-changed", "--transactional changes the kind of message."},
		changePriority:         {"priority-dropped", "The priority becomes 0, as MSMQ demands of transactional messages."},
		changeRecoverable:      {"made-recoverable", "Express messages are sent as recoverable, so that a restart of the receiver cannot lose them."},
		changeRenewed:          {"renewed", "Expired messages start their original lifetime again, or one hour if that is longer."},
		changeLabel:            {"label-changed", "The label is cut to MSMQ's 249 characters, or has NUL characters replaced."},
		changeClass:            {"class-reset", "Dead letters are sent as normal messages, without the class that says why they failed."},
		changeHeaders:          {"headers-dropped", "Source journaling, tracing, multi-queue lists and unknown headers are left out, as they concern the old sender."},
		changeWithheld:         {"not-sent-again", "Messages that were sent before are not sent again, for a reason that would skip a new message. A dry run with a new --journal in another folder names it."},
	}[c]
	return d[0], d[1]
}
