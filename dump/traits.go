package dump

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/body/withheld"
)

// Traits are the properties that many messages have in common. An archive
// stores each set once a block, so they are known without reading a body.
// They are shared: do not change them.
type Traits struct {
	// Via and To are the first of their field; a sessiongram may hold more.
	Destination, Via, To, Action string
	// Addresses holds every distinct field and address, those above included.
	Addresses []Address

	// WCF is set for a body with WCF's framing. Undecodable says why a body in a
	// known format, or a service bus's headers, cannot be read to the end.
	WCF         bool
	Undecodable string
	// Poison is set for a WCF or BinaryFormatter body that is cut short or malformed.
	// A default service faults on it, and stays down until the message is removed.
	Poison bool
	// BodySigned is set for a WCF body with an XML signature, which an edit would break.
	// TransportSigned is that of [Message.TransportSigned].
	BodySigned, TransportSigned bool
	// Encrypted covers both WCF's message security and MSMQ's own.
	// A body that MSMQ encrypted cannot be read, so WCF is never set for it.
	Encrypted bool

	JMS, Transactional, Recoverable bool
	Priority                        uint8
	Class                           uint16
	State, UnitOfOrder              string
	Acknowledged                    Acknowledgment

	// Source is the live queue or the file that the message was first read from.
	Source string
	// Carved and Redacted are those of the message's [Origin].
	Carved, Redacted bool

	responseQueue, adminQueue string
	// stored is what these were parsed from.
	stored string
}

const (
	flagRecoverable = 1 << iota
	flagTransactional
	flagJMS
	flagWCF
	flagSigned
	flagEncrypted
	flagCarved
	flagRedacted
	flagBodySigned
	flagTransportSigned
)

func bit(set bool, flag uint64) uint64 {
	if set {
		return flag
	}
	return 0
}

// TransportSigned reports whether m carries MSMQ's own signature, as every message
// of a default WCF sender does. It lies outside the body, and no copy can keep it.
func (m *Message) TransportSigned() bool {
	q := m.MSMQ
	return q != nil && (len(q.Signature) > 0 || q.MultiQueue != nil && len(q.MultiQueue.Signature) > 0)
}

func (m *Message) transportEncrypted() bool { return m.MSMQ != nil && m.MSMQ.Encrypted }

func (m *Message) readableBody() readable.Body {
	body := readable.Body{Data: m.Body, Type: m.BodyType}
	if m.JMS != nil {
		body.JMSKind = m.JMS.BodyKind
	}
	return body
}

// inspectMessage adds, to what m's content says, the queues that the fixed part of the traits has no place for.
func inspectMessage(in *inspect.Inspector, m *Message) *inspect.Result {
	if m.Origin.Redacted {
		if summary, ok := withheld.Read(m.Extension); ok {
			return inspectionOf(summary)
		}
	}
	body := m.readableBody()
	if m.transportEncrypted() {
		body.Data = nil
	}
	found := in.Inspect(m.Label, body.Data, m.Extension)
	in.CheckBody(body)
	if m.MSMQ.namesQueues() {
		fixed := [...]Address{{addrfield.Destination, m.Destination}, {addrfield.Response, m.ResponseQueue}, {addrfield.Admin, m.AdminQueue}}
		listed := Message{MSMQ: m.MSMQ}
		listed.MapQueues(func(a Address) string {
			if !slices.Contains(fixed[:], a) {
				in.Add(inspect.Address{Field: a.Field, Value: []byte(a.Value)})
			}
			return a.Value
		})
	}
	return found
}

// inspectionOf returns what a redacted message's content said before it was withheld.
func inspectionOf(s withheld.Summary) *inspect.Result {
	found := &inspect.Result{WCF: s.WCF, Signed: s.Signed, Encrypted: s.Encrypted, Undecodable: s.Undecodable, Action: []byte(s.Action)}
	for _, a := range s.Addresses {
		found.Addresses = append(found.Addresses, inspect.Address{Field: a.Name, Value: []byte(a.Value)})
	}
	return found
}

// appendTraits appends the stored form of m's traits, which is also the key
// that tells equal traits.
func appendTraits(b []byte, m *Message, found *inspect.Result) []byte {
	b = binary.AppendUvarint(b, bit(m.Recoverable, flagRecoverable)|bit(m.Transactional, flagTransactional)|
		bit(m.JMS != nil, flagJMS)|bit(found.WCF, flagWCF)|bit(m.Origin.Carved, flagCarved)|bit(m.Origin.Redacted, flagRedacted)|
		bit(found.Signed, flagSigned|flagBodySigned)|bit(m.TransportSigned(), flagSigned|flagTransportSigned)|
		bit(found.Encrypted || m.transportEncrypted(), flagEncrypted))
	for _, number := range [...]uint64{uint64(m.Priority), uint64(m.Class), uint64(m.Acknowledged)} {
		b = binary.AppendUvarint(b, number)
	}
	for _, text := range [...]string{m.Destination, m.ResponseQueue, m.AdminQueue, m.State, m.JMS.UnitOfOrder(), m.Origin.source()} {
		b = archive.AppendBytes(b, text)
	}
	return appendInspection(b, found, len(m.Body)+len(m.Extension)+m.MSMQ.listedSize())
}

func appendInspection(b []byte, found *inspect.Result, messageSize int) []byte {
	// A compressed body can hold far more text than its own size, and must not swell the block.
	budget := min(6<<10+2*messageSize, 1<<20) - len(found.Action)
	for _, a := range found.Addresses {
		budget -= len(a.Field) + len(a.Value) + 4
	}
	if budget < 0 {
		found = &inspect.Result{Undecodable: inspect.TooManyAddresses}
	}
	b = archive.AppendBytes(archive.AppendBytes(b, found.Undecodable), found.Action)
	b = binary.AppendUvarint(b, uint64(len(found.Addresses)))
	var previous []byte
	for _, a := range found.Addresses {
		b = archive.AppendBytes(b, a.Field)
		// To mostly repeats Via.
		if string(a.Value) == string(previous) {
			b = append(b, 0)
		} else {
			b = append(binary.AppendUvarint(b, uint64(len(a.Value))+1), a.Value...)
		}
		previous = a.Value
	}
	return b
}

func parseTraits(stored []byte) (*Traits, error) {
	c := archive.Cursor{Rest: stored}
	flags := c.Uint()
	t := &Traits{
		Recoverable: flags&flagRecoverable != 0, Transactional: flags&flagTransactional != 0, JMS: flags&flagJMS != 0,
		WCF: flags&flagWCF != 0, Encrypted: flags&flagEncrypted != 0,
		BodySigned: flags&flagBodySigned != 0, TransportSigned: flags&flagTransportSigned != 0,
		Carved: flags&flagCarved != 0, Redacted: flags&flagRedacted != 0,
		Priority: uint8(c.Uint()), Class: uint16(c.Uint()), Acknowledged: Acknowledgment(c.Uint()),
		Destination: c.Text(), responseQueue: c.Text(), adminQueue: c.Text(),
		State: c.Text(), UnitOfOrder: c.Text(), Source: c.Text(), Undecodable: c.Text(), Action: c.Text(),
		Addresses: make([]Address, 0, 3), stored: string(stored),
	}
	t.Poison = inspect.IsPoison(t.WCF, t.Undecodable)
	named := Message{Destination: t.Destination, ResponseQueue: t.responseQueue, AdminQueue: t.adminQueue}
	named.MapQueues(func(a Address) string {
		t.Addresses = append(t.Addresses, a)
		return a.Value
	})
	count := c.Uint()
	if count > 1<<18 {
		c.Fail()
	}
	var a Address
	for ; count > 0 && c.Err() == nil; count-- {
		a.Field = c.Text()
		if size := c.Uint(); size > 0 {
			a.Value = string(c.Take(size - 1))
		}
		t.Addresses = append(t.Addresses, a)
		if a.Field == addrfield.Via && t.Via == "" {
			t.Via = a.Value
		} else if a.Field == addrfield.To && t.To == "" {
			t.To = a.Value
		}
	}
	return t, c.Err()
}

func (o *Origin) source() string {
	switch {
	case o.Queue == "" && o.Machine == "":
		return o.File
	case o.Machine == "":
		return o.Queue
	}
	return strings.TrimSuffix(o.Machine+": "+o.Queue, ": ")
}
