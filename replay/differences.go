package replay

import (
	"net/netip"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// difference is a way in which a copy differs from its original, or will fare worse than one would expect.
// The id and the sent time always differ, and are not listed. Those that can stop a service come first.
type difference uint8

const (
	differsPoison difference = iota
	differsNoSender
	differsCertificate
	differsEncryption
	differsAcknowledgment
	differsLink
	differsLittleLife
	differsDeadLetter
	differsDeadLetterQueue
	differsSignatureStripped
	differsSignatureReplaced
	differsSenderRemoved
	differsSenderReplaced
	differsAdminQueue
	differsTransactionSplit
	differsCorrelation
	differsKind
	differsPriority
	differsRecoverable
	differsRenewed
	differsLabel
	differsClass
	differsHeaders
	differenceKinds
)

func (d difference) finding(messages int) dump.Finding {
	f := [differenceKinds][2]string{
		differsPoison: {"poison", "These bodies are cut short or malformed. MSMQ will confirm them, but their application cannot read them, " +
			"and a default WCF service faults on the first and stays down until it is removed."},
		differsAcknowledgment: {"acknowledgment", "These acknowledgments and reports of MSMQ's own arrive as ordinary messages."},
		differsNoSender: {"no-sender", "These WCF messages go without a sender SID. A service with the default transport security faults on the first " +
			"and stays down until it is removed, although MSMQ confirms it. Keep the SID, or use --sign; a service with security mode None needs neither."},
		differsCertificate: {"certificate-dropped", "The sender's certificate is not sent. A WCF service in Certificate mode faults on the first such message " +
			"and stays down, although MSMQ confirms it. Let the service take other messages meanwhile, or have the application send these again."},
		differsEncryption: {"encryption-dropped", "The originals asked MSMQ for encryption, which is not applied again. The copies cross the network readable, " +
			"and a queue that demands privacy refuses them."},
		differsLink:       {"link-broken", "The correlation id names another message of the archive, and stays as it is although that one's copy has a new id, or is not sent."},
		differsLittleLife: {"little-life", "These messages have under an hour left, and expire unless they are read by then. --renew gives them a new lifetime."},
		differsDeadLetter: {"dead-letter-dropped", "Dead-lettering is lost: for transactional messages it is the sending service's work, and replay does not stay to do it. " +
			"A copy that expires unread vanishes, so keep the archive until all are read, or use --transport local."},
		differsDeadLetterQueue: {"dead-letter-queue-changed", "The originals name a dead-letter queue of their own. Copies that fail go to the system's instead, " +
			"unless they are sent by --transport local on the machine that has that queue."},
		differsSignatureStripped: {"signature-stripped", "MSMQ's transport signature and its certificate are stripped, as they cover the old sender and destination. " +
			"A queue that demands authentication refuses such messages; --sign signs them anew."},
		differsSignatureReplaced: {"signature-replaced", "The local service signs the copies as the user who runs replay, in place of the original signer."},
		differsSenderRemoved:     {"sender-removed", "The sender SID is left out, so the queue must admit ANONYMOUS LOGON. It is sent unless --keep-sender=false is given, or the local transport runs under a local account."},
		differsSenderReplaced: {"sender-replaced", "The local service sends the SID of the user who runs replay, and takes no other. " +
			"That user needs the Send Message right, and is whom the receiving application sees."},
		differsAdminQueue:       {"admin-queue-replaced", "The admin queue is replaced, so the original sender gets no acknowledgments."},
		differsTransactionSplit: {"transaction-split", "These messages belong to transactions that do not go whole, so each is sent as a transaction of its own."},
		differsCorrelation:      {"correlation-changed", "The correlation id names an earlier message for the same queue, and is changed to name that one's copy."},
		differsKind:             {"kind-changed", "--transactional changes the kind of message."},
		differsPriority:         {"priority-dropped", "The priority becomes 0, as MSMQ demands of transactional messages."},
		differsRecoverable:      {"made-recoverable", "Express messages are sent as recoverable, so that a restart of the receiver cannot lose them."},
		differsRenewed: {"renewed", "Messages that have expired, or have under an hour left, start their original lifetime again, or one hour if that is longer. " +
			"A lifetime in NServiceBus's headers is removed."},
		differsLabel: {"label-changed", "The label is cut to MSMQ's 249 characters, or has NUL characters replaced."},
		differsClass: {"class-reset", "Copies are sent as normal messages, without the class that says what became of the original, such as why a dead letter failed."},
		differsHeaders: {"headers-dropped", "Source journaling, tracing, multi-queue lists, a sender id that is no SID and unknown headers are left out, as they concern the old sender. " +
			"The local service also takes no connector type and no SOAP elements."},
	}[d]
	return dump.Finding{Code: f[0], Messages: messages, Text: f[1]}
}

type differenceSet uint32

func (s *differenceSet) add(d difference, happens bool) {
	if happens {
		*s |= 1 << d
	}
}

func (s differenceSet) has(d difference) bool { return s&(1<<d) != 0 }

// holds returns the holds that follow from the differences.
func (s differenceSet) holds() hold.Set {
	return hold.Poison.If(s.has(differsPoison)) |
		// A message that never had a SID is for a service that needs none.
		hold.NoSender.If(s.has(differsNoSender) && s.has(differsSenderRemoved)) |
		hold.CertificateDropped.If(s.has(differsCertificate)) |
		hold.EncryptionDropped.If(s.has(differsEncryption)) |
		hold.Acknowledgment.If(s.has(differsAcknowledgment)) |
		hold.LinkBroken.If(s.has(differsLink)) |
		hold.LittleLife.If(s.has(differsLittleLife) && s.has(differsDeadLetter))
}

// differenceCounts holds the number of messages with each difference.
type differenceCounts [differenceKinds]int

func (n *differenceCounts) add(s differenceSet) {
	for d := 0; s != 0; d, s = d+1, s>>1 {
		n[d] += int(s & 1)
	}
}

func (n *differenceCounts) findings() (list []dump.Finding) {
	for d, messages := range n {
		if messages > 0 {
			list = append(list, difference(d).finding(messages))
		}
	}
	return list
}

// preview is the memory that foresee uses again for each message. The zero value is ready.
type preview struct {
	out    outgoing
	packet []byte
	// longestAdmin makes sure that a packet fits whichever address it is sent from.
	longestAdmin msmq.Queue
}

// foresee makes the copy that would be sent to a queue, and returns how it would differ from m.
// wcf says that m has a WCF body. The error says why MSMQ cannot carry the copy.
func (o *Options) foresee(p *preview, m *dump.Message, wcf bool, to msmq.Queue, now time.Time) (differenceSet, error) {
	if p.longestAdmin.Kind == msmq.NoQueue {
		p.longestAdmin = adminQueue(netip.MustParseAddr("ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff"))
	}
	p.out.prepare(m, o, o.isTransactional(m), now)
	differences := p.out.differences
	hasSID := p.out.properties.SenderIDType == senderSID
	if hasSID && o.Local != nil && !o.Local.SendsSID(to.String()) {
		hasSID = false
		differences.add(differsSenderRemoved, differences.has(differsSenderReplaced))
		differences &^= 1 << differsSenderReplaced
	}
	// A sender that shows a certificate and no SID is in Certificate mode, where the service asks for no SID.
	differences.add(differsNoSender, wcf && !hasSID && !differences.has(differsCertificate))
	var err error
	p.packet, err = p.out.appendPacket(p.packet[:0], to, p.longestAdmin, msmq.MessageID{}, msmq.Transaction{})
	return differences, err
}
