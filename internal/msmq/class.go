package msmq

import "fmt"

// Class is a message class, MS-MQMQ 2.2.18.1.6.
type Class uint16

// The predefined classes.
const (
	ClassNormal     Class = 0x0000
	ClassReport     Class = 0x0001
	ClassReachQueue Class = 0x0002
	ClassOrderAck   Class = 0x00FF
	ClassReceived   Class = 0x4000

	NackBadQueue                Class = 0x8000
	NackDeleted                 Class = 0x8001
	NackReachQueueTimeout       Class = 0x8002
	NackQuota                   Class = 0x8003
	NackAccessDenied            Class = 0x8004
	NackHopCount                Class = 0x8005
	NackBadSignature            Class = 0x8006
	NackBadEncryption           Class = 0x8007
	NackNotTransactionalQueue   Class = 0x8009
	NackNotTransactionalMessage Class = 0x800A
	NackCryptoProvider          Class = 0x800B

	NackQueueDeleted    Class = 0xC000
	NackQueuePurged     Class = 0xC001
	NackReceiveTimeout  Class = 0xC002
	NackReceiveRejected Class = 0xC004
)

// Negative reports whether the class tells of a failure.
func (c Class) Negative() bool { return c&0x8000 != 0 }

// Arrived reports whether the class is positive proof that a message reached its queue.
func (c Class) Arrived() bool { return c == ClassReachQueue || c == ClassReceived }

// String says in plain words what the class means.
func (c Class) String() string {
	meaning, _ := c.explain()
	return meaning
}

// Fix returns the likely remedy for a negative class, and "" for any other.
func (c Class) Fix() string {
	_, fix := c.explain()
	return fix
}

func (c Class) explain() (meaning, fix string) {
	switch c {
	case ClassNormal:
		return "normal", ""
	case ClassReport:
		return "trace report", ""
	case ClassReachQueue:
		return "reached the queue", ""
	case ClassOrderAck:
		return "order acknowledgment", ""
	case ClassReceived:
		return "read from the queue", ""
	case NackBadQueue:
		return "the queue does not exist", "check the queue's name, or create it"
	case NackDeleted:
		return "deleted before it reached the queue", "ask who purged the outgoing queue, then send it again"
	case NackReachQueueTimeout:
		return "expired before it reached the queue", "compare both machines' clocks, or replay with --renew"
	case NackQuota:
		return "the queue is over its quota", "drain the queue or raise its quota"
	case NackAccessDenied:
		return "access denied", "give the sender's account the Send Message right on the queue, or ANONYMOUS LOGON if the message has no sender SID. " +
			// MS-MQQB 3.1.5.8.3 looks the account up before it looks at the queue's rights.
			"No right helps if the receiver cannot look the SID up, as with a deleted or local account, or one of another forest: " +
			"then replay with --transport local under a domain account or, unless a default WCF service reads the queue, with --keep-sender=false"
	case NackHopCount:
		return "passed too many routing servers", "use a direct format name"
	case NackBadSignature:
		return "the signature is missing or invalid", "replay with --sign, or turn off the queue's Authenticated setting meanwhile"
	case NackBadEncryption:
		return "the encryption does not suit the queue", "set the queue's privacy level to Optional while replaying"
	case NackNotTransactionalQueue:
		return "the queue is not transactional, but the message is", "use a transactional queue, or replay with --transactional=no"
	case NackNotTransactionalMessage:
		return "the queue is transactional, but the message is not", "use a non-transactional queue, or replay with --transactional=yes"
	case NackCryptoProvider:
		return "the receiver lacks the encryption provider", "send the message unencrypted"
	case NackQueueDeleted:
		return "the queue was deleted before the message was read", "create the queue again"
	case NackQueuePurged:
		return "the queue was purged before the message was read", "ask who purged it, then send the message again"
	case NackReceiveTimeout:
		return "expired in the queue, unread", "start the service that reads the queue, then replay with --renew"
	case NackReceiveRejected:
		return "the receiving application rejected it", "read that application's log"
	}
	if c.Negative() {
		return fmt.Sprintf("negative acknowledgment 0x%04X", uint16(c)), "read the receiver's MSMQ event log"
	}
	return fmt.Sprintf("class 0x%04X", uint16(c)), ""
}
