// Package msmq decodes and encodes the packets of MSMQ's binary protocol
// (MS-MQMQ 2.2.18 to 2.2.20 and MS-MQQB 2.2). It holds no session state.
//
// Decoding checks every size against the packet but does not enforce the rules
// for senders, which Microsoft's own example message breaks.
package msmq

import (
	"encoding/binary"
	"errors"
	"fmt"
)

const (
	// Port is where a queue manager listens on TCP.
	Port = 1801
	// PingPort is where it listens on UDP.
	PingPort = 3527

	// BaseHeaderSize is the number of bytes that PacketSize needs.
	BaseHeaderSize = 16
	// Version is the first byte of every packet.
	Version = 0x10
	// Signature stands at offset 4.
	Signature = "LIOR"
	// MaxPacketSize bounds a packet with all its headers but a piggybacked SessionHeader.
	MaxPacketSize = 4 << 20
	// Infinite is the lifetime of a message that never expires.
	Infinite = 0xFFFFFFFF

	sessionHeaderSize = 16
	sessionAckSize    = 36
	parametersSize    = 32
	establishSize     = 572
	minUserSize       = BaseHeaderSize + 48 + 56
)

// BaseHeader.Flags, MS-MQMQ 2.2.19.1.
const (
	basePriority = 0x0007
	baseInternal = 0x0008
	baseSession  = 0x0010
	baseDebug    = 0x0020
	baseTrace    = 0x0100
)

// ErrTruncated means that the bytes end before the packet does. ErrMalformed,
// which other errors wrap, means that no further bytes could make them a packet.
var (
	ErrTruncated = errors.New("truncated MSMQ packet")
	ErrMalformed = errors.New("malformed MSMQ packet")

	// Resynchronising meets these at nearly every offset, so they are not built each time.
	errNoSignature error = malformed("no version byte and signature")
	errSize        error = malformed("impossible packet size")
)

type malformed string

func (m malformed) Error() string { return "malformed MSMQ packet: " + string(m) }
func (malformed) Unwrap() error   { return ErrMalformed }

// Kind tells packets apart. The internal kinds have the values of InternalHeader.Flags.PT.
type Kind uint8

// The kinds of packet on a TCP connection.
const (
	KindUser Kind = iota
	KindSessionAck
	KindEstablish
	KindParameters
)

// Packet is any packet of a session. Kind says which of its fields are set.
type Packet struct {
	Kind Kind

	// Refused is set in the answer to a handshake packet that the acceptor turns down.
	Refused    bool
	Establish  Establish
	Parameters Parameters

	// HasSession is set for a SessionAck and for a user message that carries one.
	HasSession bool
	Session    SessionHeader

	User UserMessage
}

// Establish is the EstablishConnectionHeader, MS-MQQB 2.2.3.1.
type Establish struct {
	Client, Server  GUID
	TimeStamp       uint32
	OperatingSystem uint16
}

// ServerWithoutPing is the OperatingSystem value of a server that sent no ping first.
const ServerWithoutPing = 0x0310

// Parameters is the ConnectionParametersHeader, MS-MQQB 2.2.2.1. Times are in milliseconds.
type Parameters struct {
	RecoverableAckTimeout uint32
	AckTimeout            uint32
	WindowSize            uint16
}

// SessionHeader acknowledges messages by their position in the session, MS-MQMQ 2.2.20.4.
type SessionHeader struct {
	// AckSequenceNumber counts the messages received.
	AckSequenceNumber uint16
	// Bit k of RecoverableMsgAckFlags says that recoverable message
	// RecoverableMsgAckSeqNumber+k is on disk.
	RecoverableMsgAckSeqNumber uint16
	RecoverableMsgAckFlags     uint32
	// UserMsgSequenceNumber and RecoverableMsgSeqNumber count what the header's author has sent.
	UserMsgSequenceNumber   uint16
	RecoverableMsgSeqNumber uint16
	WindowSize              uint16
}

// PacketSize returns the size that the packet starting at b states in its first BaseHeaderSize bytes.
// A reader may safely wait for that many bytes, and then asks [FrameSize]. It does not allocate.
func PacketSize(b []byte) (int, error) {
	if len(b) > 0 && b[0] != Version || len(b) >= 8 && string(b[4:8]) != Signature {
		return 0, errNoSignature
	}
	if len(b) < BaseHeaderSize {
		return 0, ErrTruncated
	}
	size := binary.LittleEndian.Uint32(b[8:])
	if baseFlags(b)&baseInternal != 0 {
		// A SessionAck counts its SessionHeader (MS-MQQB 4.1.8), whatever MS-MQMQ 2.2.19.1 says.
		if size != sessionAckSize && size != parametersSize && size != establishSize {
			return 0, errSize
		}
	} else if size < minUserSize || size > MaxPacketSize {
		return 0, errSize
	}
	return int(size), nil
}

// FrameSize returns the number of bytes that the packet starting at b takes on the wire: its
// [PacketSize], and 16 more if a piggybacked SessionHeader follows. The answer is certain once b
// holds PacketSize bytes. Where b is too short to tell, it assumes that the header follows.
func FrameSize(b []byte) (int, error) {
	size, err := PacketSize(b)
	if err != nil || baseFlags(b)&(baseInternal|baseSession) != baseSession {
		return size, err
	}
	c := cursor{data: b, size: size}
	new(UserMessage).decode(&c)
	if endsInSession(&c) {
		return size, nil
	}
	return size + sessionHeaderSize, nil
}

func baseFlags(packet []byte) uint16 { return binary.LittleEndian.Uint16(packet[2:]) }

// endsInSession reports whether what is left of a packet after its headers is a SessionHeader.
// MS-MQMQ 2.2.19.1 puts a piggybacked one outside PacketSize, but no example shows that, and the
// example of a SessionAck counts its own. Sixteen bytes that state a window of zero are padding.
func endsInSession(c *cursor) bool {
	const windowSizeAt = 12
	if c.size-c.offset != sessionHeaderSize {
		return false
	}
	return len(c.data) < c.size || binary.LittleEndian.Uint16(c.data[c.offset+windowSizeAt:]) != 0
}

// Decode reads the packet at the start of b and ignores the bytes after it.
// The slices in p alias b. On ErrTruncated, p holds the headers that b does,
// and as much of the body as is there.
func (p *Packet) Decode(b []byte) error {
	*p = Packet{}
	size, err := PacketSize(b)
	if err != nil {
		return err
	}
	c := cursor{data: b, size: size}
	if baseFlags(b)&baseInternal != 0 {
		p.decodeInternal(&c)
	} else {
		p.decodeUser(&c)
	}
	if c.err == nil && len(b) < c.size {
		return ErrTruncated
	}
	return c.err
}

// decodeUser leaves c.size at the end of the frame.
func (p *Packet) decodeUser(c *cursor) {
	p.User.decode(c)
	piggybacked := baseFlags(c.data)&baseSession != 0
	if !piggybacked || !endsInSession(c) {
		p.User.Trailing = c.bytes(uint64(c.size - c.offset))
		if piggybacked {
			c.size += sessionHeaderSize
		}
	}
	if piggybacked && c.err == nil {
		p.decodeSession(c)
	}
}

func (p *Packet) decodeInternal(c *cursor) {
	c.offset = BaseHeaderSize
	c.uint16()
	flags := c.uint16()
	if c.err != nil {
		return
	}
	p.Kind, p.Refused = Kind(flags&0x0F), flags&0x10 != 0
	switch {
	case p.Kind == KindSessionAck && c.size == sessionAckSize:
		p.decodeSession(c)
	case p.Kind == KindEstablish && c.size == establishSize:
		p.Establish = Establish{c.guid(), c.guid(), c.uint32(), c.uint16()}
	case p.Kind == KindParameters && c.size == parametersSize:
		p.Parameters = Parameters{c.uint32(), c.uint32(), uint16(c.uint32() >> 16)}
	default:
		c.fail(fmt.Sprintf("internal packet of type %d and %d bytes", p.Kind, c.size))
	}
}

func (p *Packet) decodeSession(c *cursor) {
	p.Session = SessionHeader{c.uint16(), c.uint16(), c.uint32(), c.uint16(), c.uint16(), c.uint16()}
	p.HasSession = c.err == nil
}

// Append appends the packet to b. It fails only for a user message, as [UserMessage.Append] does.
func (p *Packet) Append(b []byte) ([]byte, error) {
	switch p.Kind {
	case KindSessionAck:
		return p.Session.AppendAck(b), nil
	case KindEstablish:
		return p.Establish.Append(b, p.Refused), nil
	case KindParameters:
		return p.Parameters.Append(b, p.Refused), nil
	}
	start := len(b)
	b, err := p.User.Append(b)
	if err == nil && p.HasSession {
		b[start+2] |= baseSession
		b = p.Session.append(b)
	}
	return b, err
}

// Append appends an EstablishConnection packet, which serves as request and as answer.
func (e Establish) Append(b []byte, refused bool) []byte {
	end := len(b) + establishSize
	b = appendInternal(b, KindEstablish, establishSize, refused)
	b = append(append(b, e.Client[:]...), e.Server[:]...)
	b = append32(b, e.TimeStamp, uint32(e.OperatingSystem))
	for len(b) < end {
		b = append(b, 0x5A)
	}
	return b
}

// Append appends a ConnectionParameters packet.
func (p Parameters) Append(b []byte, refused bool) []byte {
	b = appendInternal(b, KindParameters, parametersSize, refused)
	return append32(b, p.RecoverableAckTimeout, p.AckTimeout, uint32(p.WindowSize)<<16)
}

// AppendAck appends a SessionAck packet.
func (s SessionHeader) AppendAck(b []byte) []byte {
	return s.append(appendInternal(b, KindSessionAck, sessionAckSize, false))
}

func (s SessionHeader) append(b []byte) []byte {
	b = append16(b, s.AckSequenceNumber, s.RecoverableMsgAckSeqNumber)
	b = append32(b, s.RecoverableMsgAckFlags)
	return append16(b, s.UserMsgSequenceNumber, s.RecoverableMsgSeqNumber, s.WindowSize, 0)
}

func appendInternal(b []byte, kind Kind, size uint32, refused bool) []byte {
	// Priority 3 is what Windows sends in MS-MQQB 4.1.
	flags := 3 | baseInternal | flag[uint16](kind == KindSessionAck, baseSession)
	b = appendBase(b, flags, size, Infinite)
	return append16(b, 0, uint16(kind)|flag[uint16](refused, 0x10))
}

func appendBase(b []byte, flags uint16, size, timeToReachQueue uint32) []byte {
	b = append(append16(b, Version, flags), Signature...)
	return append32(b, size, timeToReachQueue)
}
