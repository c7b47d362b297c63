package msmq

import (
	"bytes"
	"encoding/binary"
	"net/netip"
)

const (
	// MaxStoredSize bounds a packet with the headers that may follow it in the stored form.
	MaxStoredSize = MaxPacketSize + sessionHeaderSize + extensionHeaderSize + maxRemainingHeaders

	userFlagsAt = 60
	// userHeaderEnd is the offset after UserHeader.Flags.
	userHeaderEnd = 64

	extensionHeaderSize = 12
	subqueueHeaderSize  = 148
	addressHeaderSize   = 28
	// maxRemainingHeaders leaves room for the longest queue name in a DeadLetterHeader.
	maxRemainingHeaders = 1 << 16
)

// ExtensionHeader.Flags, MS-MQRR 2.2.5.2.
const (
	extensionDeadLetter = 1 << 0
	extensionSubqueue   = 1 << 1
	extensionAddress    = 1 << 4
)

// Trailers says where the headers of MS-MQRR 2.2.5.2 to 2.2.5.5 stand. That section does not say whether PacketSize counts them.
type Trailers uint8

// The places of a stored packet's trailers.
const (
	NoTrailers Trailers = iota
	TrailersInside
	TrailersOutside
)

// Stored is a user message that was found outside any session. It is in the wire
// form, or in the form in which a queue hands it to a remote reader (MS-MQRR 2.2.5).
type Stored struct {
	// User has its timers as they were found, and the Body that Compound points to, if any.
	User UserMessage
	// Signed says whether the BaseHeader has its signature.
	Signed   bool
	Trailers Trailers

	// From is the address from which the message came, if it is given.
	From netip.Addr
	// Envelope and Compound are set for a message that came over HTTP.
	Envelope Text
	Compound []byte

	Subqueue, DeadLetterQueue Text
	AbortCount, MoveCount     uint32
}

var errNotStored error = malformed("not the start of a user message")

// MayBeStored is the quick first test of [Stored.Decode]. One in two million random offsets passes it.
func MayBeStored(b []byte) bool {
	if len(b) < userHeaderEnd {
		return false
	}
	size, flags := binary.LittleEndian.Uint32(b[8:]), binary.LittleEndian.Uint32(b[userFlagsAt:])
	return size >= minUserSize && size <= MaxPacketSize && b[0] == Version && baseFlags(b)&baseInternal == 0 &&
		flags&(userProperties|userRecoverable<<1) == userProperties
}

// Decode reads the message at the start of b. The slices in s alias b.
//
// Nothing around such a packet vouches for it, so the test is stricter than on the wire: every header must be
// readable, and the last must end exactly where the packet does. The signature is not required.
// If b passes [MayBeStored], Signed and User.PacketSize are set even after an error.
func (s *Stored) Decode(b []byte) error {
	*s = (Stored{})
	if !MayBeStored(b) {
		return errNotStored
	}
	s.Signed = string(b[4:8]) == Signature
	c := cursor{data: b, size: int(binary.LittleEndian.Uint32(b[8:])), strict: true}
	flags := s.User.decodeThroughBody(&c)
	if c.err == nil && !s.plausible(flags) {
		return errNotStored
	}
	s.User.decodeDebug(&c, &c)
	if c.err != nil {
		return c.err
	}
	if len(b) < c.size {
		return ErrTruncated
	}
	s.readSourceAddress()
	if flags&userHTTP == 0 {
		return s.decodeRest(c, flags)
	}
	// MS-MQRR 2.2.5.1.2 gives neither the unit of the envelope's length nor any padding.
	var failure error
	for _, layout := range [...]httpLayout{{2, true}, {1, true}, {2, false}, {1, false}} {
		attempt, rest := *s, c
		attempt.decodeHTTP(&rest, layout)
		if failure = attempt.decodeRest(rest, flags); failure == nil {
			*s = attempt
			break
		}
	}
	return failure
}

// plausible turns down tables of small numbers, whose lengths can add up by chance.
func (s *Stored) plausible(flags uint32) bool {
	m := &s.User
	switch m.PrivacyLevel {
	case 0, 1, 3, 5:
	default:
		return false
	}
	namesHash := m.HashAlgorithm&^0xF == defaultHash&^0xF
	if s.Signed || namesHash || m.Destination.Kind == DirectQueue {
		return true
	}
	addressed := m.Destination.Kind != NoQueue || flags&userMultiQueue != 0
	return addressed && bytes.Count(m.ID.Source[:], []byte{0}) < len(m.ID.Source)/2
}

// readSourceAddress reads what takes the place of QueueManagerAddress when the destination is a direct name (MS-MQRR 2.2.5.1).
func (s *Stored) readSourceAddress() {
	m := &s.User
	if m.Destination.Kind != DirectQueue {
		return
	}
	c := cursor{data: m.QueueManagerAddress[:], size: len(m.QueueManagerAddress)}
	s.From = decodeAddress(&c)
	m.QueueManagerAddress = GUID{}
}

// decodeAddress reads a length, a type, a scope and an address that fills the rest of c. Half an IPv6 address is none.
func decodeAddress(c *cursor) (address netip.Addr) {
	const ipv4, ipv6 = 1, 6
	_, kind, _ := c.uint16(), c.uint16(), c.uint32()
	switch kind {
	case ipv4:
		address, _ = netip.AddrFromSlice(c.bytes(4))
	case ipv6:
		address, _ = netip.AddrFromSlice(c.bytes(16))
	}
	return address
}

type httpLayout struct {
	lengthUnit uint64
	padded     bool
}

// decodeHTTP reads the SRMPEnvelopeHeader and the CompoundMessageHeader.
func (s *Stored) decodeHTTP(c *cursor, layout httpLayout) {
	c.uint32()
	s.Envelope = c.text(layout.lengthUnit * uint64(c.uint32()))
	if layout.padded {
		c.align()
	}
	c.uint32()
	size, bodySize, bodyAt := uint64(c.uint32()), uint64(c.uint32()), uint64(c.uint32())
	s.Compound = c.bytes(size)
	if layout.padded {
		c.align()
	}
	if bodyAt+bodySize > uint64(len(s.Compound)) {
		c.fail("the body lies outside the compound message")
	} else if len(s.User.Body) == 0 {
		s.User.Body = s.Compound[bodyAt : bodyAt+bodySize]
	}
}

// decodeRest reads the last headers of the message, and then the trailers.
func (s *Stored) decodeRest(c cursor, flags uint32) error {
	s.User.decodeLastHeaders(&c, &c, flags)
	if c.err != nil {
		return c.err
	}
	c.align()
	session := 0
	if baseFlags(c.data)&baseSession != 0 {
		session = sessionHeaderSize
	}
	// A session header says nothing about the message, and may be inside PacketSize, outside it, or gone.
	switch left := c.data[c.offset:c.size]; len(left) {
	case 0, session:
		after := c.data[c.size:]
		if s.readTrailers(after, false) || len(after) > session && s.readTrailers(after[session:], false) {
			s.Trailers = TrailersOutside
		}
	default:
		if !s.readTrailers(left, true) && (len(left) < session || !s.readTrailers(left[session:], true)) {
			return errNotStored
		}
		s.Trailers = TrailersInside
	}
	return nil
}

// readTrailers reads an ExtensionHeader and the headers that it announces, and reports whether b starts with them.
// If whole is set, they must also fill b.
func (s *Stored) readTrailers(b []byte, whole bool) bool {
	c := cursor{data: b, size: len(b)}
	size, remaining, flags := c.uint32(), c.uint32(), c.uint32()
	end := extensionHeaderSize + int(min(remaining, maxRemainingHeaders))
	if size != extensionHeaderSize || remaining > maxRemainingHeaders || end > len(b) || whole && end != len(b) {
		return false
	}
	c.size = end
	read := *s
	if flags&extensionSubqueue != 0 {
		h := c.sizedHeader(subqueueHeaderSize)
		h.uint32()
		read.AbortCount, read.MoveCount = h.uint32(), h.uint32()
		h.uint32()
		read.Subqueue = beforeNUL(h.bytes(64))
	}
	if flags&extensionDeadLetter != 0 {
		h := c.sizedHeader(4)
		read.DeadLetterQueue = beforeNUL(h.data)
	}
	if flags&extensionAddress != 0 {
		h := c.sizedHeader(addressHeaderSize)
		if from := decodeAddress(&h); from.IsValid() {
			read.From = from
		}
	}
	// Later versions may add headers, which RemainingHeadersSize then covers.
	if c.err == nil {
		*s = read
	}
	return c.err == nil
}

// sizedHeader returns a cursor over the rest of a header that starts with its own size.
func (c *cursor) sizedHeader(least uint32) cursor {
	size := c.uint32()
	if size < least {
		c.fail("a header is too short")
	}
	content := c.bytes(uint64(size - 4))
	return cursor{data: content, size: len(content)}
}

// beforeNUL returns the UTF-16 text up to its first NUL.
func beforeNUL(b []byte) Text {
	for at := 0; at+1 < len(b); at += 2 {
		if b[at] == 0 && b[at+1] == 0 {
			return b[:at:at]
		}
	}
	return b
}
