package mqrt

// Values of message properties, as mq.h defines them.
const (
	Infinite  = 0xFFFFFFFF
	longLived = 0xFFFFFFFE

	DeliveryRecoverable = 1

	// AckFullReachQueue asks for word of arrival, and of failure to arrive.
	AckFullReachQueue = 0x05
	// ClassReachedQueue marks the acknowledgment of arrival. Refusals have ClassNegative set.
	ClassReachedQueue = 0x0002
	ClassNegative     = 0x8000

	JournalDeadLetter = 1
	JournalSent       = 2

	// SenderSID has the service attach the SID of the sending account. It takes no other.
	SenderSID = 1
	// AuthAlways has the service sign a message with the certificate that the sending account has registered.
	AuthAlways = 1
	// HashSHA256 is CALG_SHA_256, with which WCF has its messages signed.
	HashSHA256 = 0x800C

	// The refusals that a queue's settings cause.
	ClassAccessDenied = 0x8004
	ClassBadSignature = 0x8006

	// MaxLabel is the longest label in UTF-16 units, without its terminator.
	MaxLabel = 249
)

// ID is a message, correlation or transaction id: a GUID as Windows lays it
// out, then a little-endian number.
type ID [20]byte

// Message holds the PROPID_M properties under the names that mq.h gives them.
// Those that a service does not know keep the values of [NewMessage].
// On a peeked message, Microsoft documents the two timers as the seconds left.
type Message struct {
	LookupID                 uint64
	ID, CorrelationID        ID
	Label                    string
	Body, Extension          []byte
	BodyType, AppSpecific    uint32
	Class                    uint16
	Priority, Delivery       uint8
	Acknowledge              uint8
	Journal, Trace           uint8
	Version                  uint32
	SentTime, ArrivedTime    uint32
	TimeToReachQueue         uint32
	TimeToBeReceived         uint32
	SourceMachine, Connector [16]byte

	DestQueue, DestFormatName string
	RespQueue, RespFormatName string
	AdminQueue                string
	XactStatusQueue           string
	DeadLetterQueue           string

	XactID                  ID
	FirstInXact, LastInXact uint8
	AbortCount, MoveCount   uint32

	SenderID, SenderCert    []byte
	Signature, DestSymmKey  []byte
	SenderIDType, PrivLevel uint32
	HashAlg, EncryptionAlg  uint32
	ProvType                uint32
	ProvName                string
	Authenticated           uint8
	// AuthLevel can only be sent. With AuthAlways, a HashAlg other than zero is sent too.
	AuthLevel uint32

	// RawLabel is the label in UTF-16LE, only when it is not valid UTF-16.
	RawLabel []byte

	SOAPEnvelope    string
	CompoundMessage []byte

	// Withheld holds the PROPID_M numbers of the properties that the service would not give.
	Withheld []uint32
}

// NewMessage returns a message with the service's default priority and timers.
func NewMessage() *Message {
	return &Message{Priority: 3, TimeToReachQueue: Infinite, TimeToBeReceived: Infinite}
}

// CopyNeeds reports whether a copy without the property with this PROPID_M number could fare differently from its original.
func CopyNeeds(property uint32) bool {
	const class, correlationID, priority, appSpecific, timeToReachQueue, timeToBeReceived, senderID, privLevel, bodyType = 1, 3, 4, 8, 13, 14, 20, 23, 42
	switch property {
	case class, correlationID, priority, appSpecific, timeToReachQueue, timeToBeReceived, senderID, privLevel, bodyType:
		return true
	}
	return false
}
