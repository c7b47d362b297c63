package msmq

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
)

const (
	// MaxLabelLength is in UTF-16 units, without the NUL.
	MaxLabelLength = 249
	// MaxPriority is the highest priority. Transactional messages have priority 0.
	MaxPriority = 7

	// Both fields must name an algorithm even when none is used. These are the values of MS-MQQB 4.1.7.
	defaultHash       = 0x8004
	defaultEncryption = 0x6801
)

// The administration acknowledgments that a message can ask for, MS-MQMQ 2.2.19.3.
const (
	AckArrival  = 0x01
	AckReceive  = 0x02
	NackArrival = 0x04
	NackReceive = 0x08
)

// UserHeader.Flags, MS-MQMQ 2.2.19.2.
const (
	userHops             = 0x1F
	userRecoverable      = 1 << 5
	userDeadLetter       = 1 << 8
	userJournal          = 1 << 9
	userDestinationShift = 10
	userAdminShift       = 13
	userResponseShift    = 16
	userSecurity         = 1 << 19
	userTransaction      = 1 << 20
	userProperties       = 1 << 21
	userConnector        = 1 << 22
	userMultiQueue       = 1 << 23
	userHTTP             = 1 << 25
	userSOAP             = 1 << 28
)

// ErrTooLarge means that a message with its headers exceeds MaxPacketSize.
var ErrTooLarge = errors.New("the message and its headers exceed MSMQ's limit of 4 MiB")

// UserMessage is the packet of MS-MQMQ 2.2.20, with its headers laid flat.
// Mind that zero lifetimes mean "expired at once": the usual value is Infinite.
type UserMessage struct {
	// BaseHeader, 2.2.19.1. Append works PacketSize out for itself.
	PacketSize       uint32
	Priority         uint8
	Trace            bool
	TimeToReachQueue uint32

	// UserHeader, 2.2.19.2. A private Destination sets QueueManagerAddress when encoded.
	ID                           MessageID
	QueueManagerAddress          GUID
	TimeToBeReceived             uint32
	SentTime                     uint32
	Hops                         uint8
	Recoverable                  bool
	DeadLetter, Journal          bool
	Destination, Admin, Response Queue
	ConnectorType                GUID

	// Transactional says whether Transaction is present. Security is present unless it is empty.
	Transactional bool
	Transaction   Transaction
	Security      Security

	// MessagePropertiesHeader, 2.2.19.3.
	Acknowledge         uint8
	Class               Class
	CorrelationID       [20]byte
	BodyType            uint32
	ApplicationTag      uint32
	PrivacyLevel        uint32
	HashAlgorithm       uint32
	EncryptionAlgorithm uint32
	Label               Text
	Extension, Body     []byte

	// The rare headers that follow the body. Each may be nil.
	Debug      *Debug
	SOAP       *SOAP
	MultiQueue *MultiQueue
	// Trailing is whatever follows the last header that could be read.
	Trailing []byte
}

// decode reads every header that it can but a SessionHeader, and leaves c after the last.
func (m *UserMessage) decode(c *cursor) {
	flags := m.decodeThroughBody(c)
	if c.err == nil && c.offset < c.size {
		// The padding of the later headers is partly unspecified, so one that
		// cannot be read is left to Trailing and costs no message.
		ahead := *c
		m.decodeDebug(c, &ahead)
		m.decodeLastHeaders(c, &ahead, flags)
	}
}

// decodeThroughBody reads from the BaseHeader, which c must hold, to the end of the body. It returns UserHeader.Flags.
func (m *UserMessage) decodeThroughBody(c *cursor) uint32 {
	base := baseFlags(c.data)
	m.Priority, m.Trace = uint8(base&basePriority), base&baseTrace != 0
	m.PacketSize, m.TimeToReachQueue = uint32(c.size), binary.LittleEndian.Uint32(c.data[12:])
	c.offset = BaseHeaderSize
	m.ID.Source, m.QueueManagerAddress = c.guid(), c.guid()
	m.TimeToBeReceived, m.SentTime, m.ID.Number = c.uint32(), c.uint32(), c.uint32()
	flags := c.uint32()
	if flags&userProperties == 0 || flags&(userRecoverable<<1) != 0 {
		c.fail("invalid UserHeader flags")
	}
	m.Hops = uint8(flags & userHops)
	m.Recoverable, m.Transactional = flags&userRecoverable != 0, flags&userTransaction != 0
	m.DeadLetter, m.Journal = flags&userDeadLetter != 0, flags&userJournal != 0
	m.Destination = m.decodeQueue(c, flags>>userDestinationShift&7, destinationLayouts)
	m.Admin = m.decodeQueue(c, flags>>userAdminShift&7, adminLayouts)
	m.Response = m.decodeQueue(c, flags>>userResponseShift&7, responseLayouts)
	if flags&userConnector != 0 {
		m.ConnectorType = c.guid()
	}
	if m.Transactional {
		m.Transaction.decode(c)
	}
	if flags&userSecurity != 0 {
		m.Security.decode(c)
	}
	m.decodeProperties(c)
	return flags
}

func (m *UserMessage) decodeProperties(c *cursor) {
	first := c.uint16()
	m.Acknowledge, m.Class = uint8(first&0x0F), Class(c.uint16())
	labelLength := uint64(first >> 8)
	if labelLength > MaxLabelLength+1 {
		c.fail("label longer than 249 characters")
	}
	copy(m.CorrelationID[:], c.bytes(20))
	m.BodyType, m.ApplicationTag = c.uint32(), c.uint32()
	bodySize, allocated := uint64(c.uint32()), uint64(c.uint32())
	m.PrivacyLevel, m.HashAlgorithm, m.EncryptionAlgorithm = c.uint32(), c.uint32(), c.uint32()
	extensionSize := uint64(c.uint32())
	// Checked at once, so that a false packet is known from its first bytes.
	if 2*labelLength+extensionSize+bodySize > uint64(c.size-c.offset) {
		c.fail("label, extension and body exceed the packet")
	}
	m.Label = c.text(2 * labelLength)
	m.Extension = c.bytes(extensionSize)
	m.Body = c.bytes(bodySize)
	// Inferred: later headers follow the space allocated for the body, if the packet has that much.
	if allocated > bodySize && allocated-bodySize <= uint64(c.size-c.offset) {
		c.offset += int(allocated - bodySize)
	}
	c.align()
}

// Append appends the packet to b. If a field does not fit, it returns b as it was and an error.
func (m *UserMessage) Append(b []byte) ([]byte, error) {
	if err := m.check(); err != nil {
		return b, err
	}
	start := len(b)
	flags := uint16(m.Priority) | flag[uint16](m.Debug != nil, baseDebug) | flag[uint16](m.Trace, baseTrace)
	b = appendBase(b, flags, 0, m.TimeToReachQueue)
	b = m.appendUserHeader(b, start)
	if m.Transactional {
		b = m.Transaction.append(b)
	}
	if m.Security.present() {
		b = m.Security.append(b, start)
	}
	b = m.appendTrailers(m.appendProperties(b, start), start)
	if len(b)-start > MaxPacketSize {
		return b[:start], ErrTooLarge
	}
	binary.LittleEndian.PutUint32(b[start+8:], uint32(len(b)-start))
	return b, nil
}

func (m *UserMessage) check() error {
	switch {
	case len(m.Body)+len(m.Extension) > MaxPacketSize:
		return ErrTooLarge
	case m.Priority > MaxPriority:
		return fmt.Errorf("priority %d is above MSMQ's highest, %d", m.Priority, MaxPriority)
	case len(m.Label) > 2*MaxLabelLength || len(m.Label)%2 != 0:
		return fmt.Errorf("the label is not text of at most %d UTF-16 units", MaxLabelLength)
	case max(len(m.Security.SenderID), len(m.Security.EncryptionKey), len(m.Security.Signature)) > math.MaxUint16:
		return errors.New("the sender id, key or signature is longer than 65,535 bytes")
	}
	for _, q := range [...]*Queue{&m.Destination, &m.Admin, &m.Response} {
		if q.Kind == DistributionList || len(q.Direct)+2 > math.MaxUint16 {
			return fmt.Errorf("a packet cannot carry the queue name %.80q", q.String())
		}
	}
	return nil
}

func (m *UserMessage) appendUserHeader(b []byte, start int) []byte {
	destination, manager := m.Destination.layout(), m.QueueManagerAddress
	if destination == layoutPrivate {
		destination, manager = layoutOnDestination, m.Destination.GUID
	}
	admin, response := m.Admin.layout(), m.Response.layout()
	flags := uint32(m.Hops)&userHops | userProperties |
		destination<<userDestinationShift | admin<<userAdminShift | response<<userResponseShift |
		flag[uint32](m.Recoverable, userRecoverable) | flag[uint32](m.Transactional, userTransaction) |
		flag[uint32](m.DeadLetter, userDeadLetter) | flag[uint32](m.Journal, userJournal) |
		flag[uint32](m.Security.present(), userSecurity) | flag[uint32](!m.ConnectorType.IsZero(), userConnector) |
		flag[uint32](m.SOAP != nil, userSOAP) | flag[uint32](m.MultiQueue != nil, userMultiQueue)

	b = append(append(b, m.ID.Source[:]...), manager[:]...)
	b = append32(b, m.TimeToBeReceived, m.SentTime, m.ID.Number, flags)
	b = m.Destination.append(b, start, destination)
	b = m.Admin.append(b, start, admin)
	b = m.Response.append(b, start, response)
	if !m.ConnectorType.IsZero() {
		b = append(b, m.ConnectorType[:]...)
	}
	return b
}

func (m *UserMessage) appendProperties(b []byte, start int) []byte {
	labelLength := 0
	if len(m.Label) > 0 {
		labelLength = len(m.Label)/2 + 1
	}
	b = append16(append(b, m.Acknowledge&0x0F, byte(labelLength)), uint16(m.Class))
	b = append(b, m.CorrelationID[:]...)
	size := uint32(len(m.Body))
	b = append32(b, m.BodyType, m.ApplicationTag, size, size,
		m.PrivacyLevel, cmp.Or(m.HashAlgorithm, defaultHash), cmp.Or(m.EncryptionAlgorithm, defaultEncryption), uint32(len(m.Extension)))
	if labelLength > 0 {
		b = m.Label.appendTerminated(b)
	}
	return pad(append(append(b, m.Extension...), m.Body...), start)
}
