package dump

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"time"
)

// DefaultPriority is the priority of an MSMQ message that states none.
const DefaultPriority = 3

// MaxMessageSize bounds a message's body and properties together. It is eight
// times MSMQ's own limit.
const MaxMessageSize = 32 << 20

// Message is one MSMQ or JMS message with every property that its source had.
//
// The JSON tags of the types that it holds are the JSON Lines record and part
// of the archive format: keys may be added, never renamed or dropped.
type Message struct {
	// ID is GUID\number for MSMQ or the JMS message id. It may be empty.
	ID    string
	Label string

	// Destination, ResponseQueue and AdminQueue are format names in the
	// source's own spelling. JMS messages hold destination names here.
	Destination   string
	ResponseQueue string
	AdminQueue    string

	// Sent is zero when unknown. Expires is zero when the message never expires.
	Sent    time.Time
	Expires time.Time

	Priority      uint8
	Recoverable   bool
	Transactional bool

	// CorrelationID is 40 hex digits for MSMQ and free text for JMS.
	CorrelationID string
	AppSpecific   uint32
	BodyType      uint32
	Class         uint16

	// State is the JMS state in lower case, and empty when unknown.
	State        string
	Acknowledged Acknowledgment

	Extension []byte
	Body      []byte

	// MSMQ holds the less common MSMQ properties and may be nil. JMS is nil
	// for every message that is not a JMS message. Messages may share these
	// values: replace them, do not change them.
	MSMQ *MSMQ
	JMS  *JMS

	Origin Origin

	// Unknown keeps the JSON Lines keys that this version does not understand.
	Unknown map[string]json.RawMessage
}

// size estimates the memory and the archive space that m takes.
func (m *Message) size() int {
	size := len(m.Body) + len(m.Extension) + len(m.ID) + len(m.Label) + len(m.CorrelationID) + len(m.State) +
		len(m.Destination) + len(m.ResponseQueue) + len(m.AdminQueue) + len(m.Origin.File) + len(m.Origin.Queue) + len(m.Origin.Suspect)
	for key, value := range m.Unknown {
		size += len(key) + len(value)
	}
	if q := m.MSMQ; q != nil {
		// These are stored as JSON, which takes more room than they do.
		size += 2 * (len(q.Trailing) + len(q.CompoundMessage) + len(q.SOAPEnvelope) + len(q.SOAPHeader) + len(q.SOAPBody) +
			len(q.SenderCertificate) + len(q.Signature) + len(q.EncryptionKey))
	}
	if j := m.JMS; j != nil {
		for _, p := range j.Properties {
			size += len(p.Name) + len(p.Value) + 48
		}
		for _, markup := range j.Unknown {
			size += len(markup.Attributes) + len(markup.XML) + 48
		}
	}
	return size
}

// CheckSize returns an error if m is too large for an archive.
func (m *Message) CheckSize() error {
	if size := m.size(); size > MaxMessageSize {
		return fmt.Errorf("the message takes %d bytes, and the limit is %d MiB", size, MaxMessageSize>>20)
	}
	return nil
}

// Acknowledgment says whether a capture shows the receiver acknowledging a message.
type Acknowledgment uint8

// The values are stored in archives.
const (
	// AckUnknown means that the source says nothing either way.
	AckUnknown Acknowledgment = iota
	// AckSeen means that the receiving queue manager acknowledged the message.
	AckSeen
	// AckMissing means that the capture holds no acknowledgment of it.
	AckMissing
	// AckRejected means that the capture shows the receiver refusing the message.
	AckRejected
)

// String returns unknown, yes, no or rejected.
func (a Acknowledgment) String() string {
	return [...]string{"unknown", "yes", "no", "rejected"}[a%4]
}

// Origin says where a message was first read. It survives rewriting and JSON Lines.
type Origin struct {
	// File is the capture, export or body file, and Line a line in it.
	File string `json:"file,omitempty"`
	Line int64  `json:"line,omitempty"`

	// Frame, Time, Sender and Receiver locate a message on the wire.
	// The endpoints are written ADDRESS:PORT.
	Frame    int64     `json:"frame,omitempty"`
	Time     time.Time `json:"time,omitzero"`
	Sender   string    `json:"sender,omitempty"`
	Receiver string    `json:"receiver,omitempty"`

	// Machine, Queue, LookupID and BodySHA256 (hex, of the body as it was
	// read) identify the original in a live queue. Outgoing is set when that
	// is an outgoing queue, which Queue then names by its destination.
	Machine    string `json:"machine,omitempty"`
	Queue      string `json:"queue,omitempty"`
	Outgoing   bool   `json:"outgoing,omitempty"`
	LookupID   uint64 `json:"lookup_id,omitempty,string"`
	BodySHA256 string `json:"body_sha256,omitempty"`
	// Unacknowledged is set if that outgoing queue had sent the message and had no answer, so it may have arrived.
	Unacknowledged bool `json:"unacknowledged,omitempty"`

	// Carved is set for a message that was told by its shape alone: among the bytes
	// of File at Offset, or after a gap in a capture. It may have been consumed, or
	// never sent. Suspect says why it may not even be whole.
	Carved  bool   `json:"carved,omitempty"`
	Offset  int64  `json:"offset,omitempty"`
	Suspect string `json:"suspect,omitempty"`

	// Fingerprint keeps the message's [Identity]. It is set once the message has been
	// changed, and from its first reading on if it has no id.
	Fingerprint Fingerprint `json:"fingerprint,omitzero"`

	// Redacted is set when content has been withheld. Such a message is never sent.
	Redacted bool `json:"redacted,omitempty"`
}

// SendingMachine returns the sender's address in a capture, or else the machine of a live export.
func (o *Origin) SendingMachine() string {
	if o.Sender == "" {
		return o.Machine
	}
	if end, err := netip.ParseAddrPort(o.Sender); err == nil {
		return end.Addr().String()
	}
	return o.Sender
}
