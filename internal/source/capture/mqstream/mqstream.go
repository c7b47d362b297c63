// Package mqstream cuts one direction of a TCP connection into MSMQ packets or
// HTTP messages, finds its place again after a gap, and says what was lost.
package mqstream

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/srmp"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

// Sink receives what a Stream finds. Its arguments are valid during the call only.
type Sink interface {
	Packet(from tcpstream.Side, p *msmq.Packet, at tcpstream.Stamp)
	// HTTP reports every request and response. Post is nil unless head.MSMQ is set.
	HTTP(from tcpstream.Side, head *srmp.Head, post *srmp.Post, at tcpstream.Stamp)
	Loss(from tcpstream.Side, loss Loss)
	// Expected reports whether there is other reason to think that the connection carries MSMQ.
	Expected() bool
}

// LossKind says how much is known about lost bytes.
type LossKind uint8

const (
	// Partial is one message whose start was captured.
	Partial LossKind = iota
	// Unreadable is one message that was captured whole and cannot be decoded.
	Unreadable
	// Stretch is a run of bytes, captured or not, in which no packet could be placed.
	Stretch
)

// Cause says why bytes were lost.
type Cause uint8

// The causes of a Loss.
const (
	CauseGap Cause = iota
	CauseStart
	CauseEnd
	CauseMemory
	CauseJunk
)

// Loss is a part of a stream that yields no message.
type Loss struct {
	Kind  LossKind
	Cause Cause
	At    tcpstream.Stamp
	// Position counts the stream's bytes before the loss.
	Position int64
	// Size is zero when unknown. Have counts a Partial's bytes before the first missing one.
	Size, Have int64
	// User holds the headers of a binary message, if they were captured at least up to its flags.
	User *msmq.UserMessage
	HTTP bool
	// Err is why a message is Unreadable.
	Err error
}

type mode uint8

const (
	modeOpening mode = iota // at the connection's first byte
	modeAligned             // at the start of a packet or HTTP message
	modeHunting
	modeIgnored
)

// The offsets after a packet's signature and size, and after a user message's id and flags.
const (
	baseHeaderEnd = 16
	userHeaderEnd = 64
)

// Stream reads one direction of a connection.
type Stream struct {
	pool *Pool
	sink Sink
	name streamName
	buffer
	mode mode
	// web is set when the last thing read was HTTP.
	web bool
	// size is that of the packet or HTTP message at hand, once known.
	size int
	head *srmp.Head
	// skip counts bytes still to come of something that is already dealt with.
	skip    int64
	hunt    *hunt
	history history
	// proven is the position from which on items are known to be no part of a body.
	proven  int64
	spilled *spilled
}

// Ignored reports whether the stream has turned out to be something else.
func (s *Stream) Ignored() bool { return s.mode == modeIgnored }

// Behind reports whether packets may be waiting for proof that they are real.
func (s *Stream) Behind() bool { return s.mode == modeHunting }

// Data takes the stream's next bytes.
func (s *Stream) Data(data []byte, at tcpstream.Stamp) {
	if s.spilled != nil && s.spillMore(data) {
		return
	}
	s.unspill()
	skipped := min(s.skip, int64(len(data)))
	s.skip -= skipped
	s.position += skipped
	if data = data[skipped:]; len(data) == 0 || s.mode == modeIgnored {
		return
	}
	if s.store != nil {
		s.push(data, at, s.size, s.mode == modeHunting)
		s.advance(false)
	} else { // read in place, and copy only what is left over
		s.borrow(data, at)
		s.advance(false)
		rest := s.bytes()
		s.store, s.start = nil, 0
		if len(rest) > 0 {
			s.store, s.pool.spare = s.pool.spare, nil
			s.store = append(s.store, rest...)
		}
	}
	s.pool.account(s)
	s.pool.shed()
}

// Gap takes the news that the next size bytes are missing, or tcpstream.Unknown ones before the first.
func (s *Stream) Gap(size int64, at tcpstream.Stamp) {
	if s.mode == modeIgnored {
		return
	}
	if size == tcpstream.Unknown {
		s.beginHunt(CauseStart, at)
		return
	}
	s.interrupt(CauseGap)
	explained := min(size, s.skip)
	s.skip -= explained
	s.position += explained
	if explained < size && s.mode != modeHunting {
		s.beginHunt(CauseGap, at)
	}
	s.position += size - explained
	if s.mode == modeHunting {
		s.beginRun()
	}
}

// Close takes the end of the stream.
func (s *Stream) Close() {
	s.interrupt(CauseEnd)
	if s.mode == modeHunting {
		s.reportStretch()
	}
	s.mode = modeIgnored
}

// advance reads as far as the buffer allows. Final means that no byte will follow directly.
func (s *Stream) advance(final bool) {
	for progress := true; progress && len(s.bytes()) > 0; {
		switch b := s.bytes(); {
		case s.mode == modeHunting:
			progress = s.search(final)
		case b[0] == msmq.Version:
			progress = s.readPacket(b)
		case s.web && isLineBreak(b[0]):
			s.consume(1)
		default:
			progress = s.readHTTP(b)
		}
	}
}

// isLineBreak reports a byte that HTTP allows between messages (RFC 9112 2.2).
func isLineBreak(c byte) bool { return c == '\r' || c == '\n' }

func (s *Stream) readPacket(b []byte) (progress bool) {
	size, err := msmq.PacketSize(b)
	if err != nil {
		return s.misread(errors.Is(err, msmq.ErrTruncated))
	}
	s.size, s.mode, s.web = size, modeAligned, false
	if len(b) >= size {
		s.size, _ = msmq.FrameSize(b) // it cannot fail where PacketSize did not
	}
	if len(b) < s.size {
		return false
	}
	p := &s.pool.packet
	if err := p.Decode(b[:s.size]); err == nil {
		s.emitPacket(p)
	} else if !isInternal(b) {
		s.sink.Loss(s.name.side, Loss{Kind: Unreadable, At: s.stamp(), Size: int64(s.size), Err: err})
	}
	s.finish()
	return true
}

func (s *Stream) emitPacket(p *msmq.Packet) {
	if p.Kind == msmq.KindUser && !s.Unproven() {
		s.history.add(p.User.ID)
	}
	s.sink.Packet(s.name.side, p, s.stamp())
}

func isInternal(packet []byte) bool { return len(packet) > 2 && packet[2]&0x08 != 0 }

func (s *Stream) readHTTP(b []byte) (progress bool) {
	if s.head == nil {
		head, err := srmp.ParseHead(b)
		if err != nil {
			return s.misread(errors.Is(err, srmp.ErrIncomplete))
		}
		s.head, s.mode, s.web = &head, modeAligned, true
		if !head.MSMQ {
			s.sink.HTTP(s.name.side, s.head, nil, s.stamp())
		}
	}
	if err := s.head.Measure(b); err != nil {
		return s.misread(errors.Is(err, srmp.ErrIncomplete))
	}
	s.size = s.head.Size
	switch {
	case !s.head.MSMQ:
	case s.size > srmp.MaxSize:
		s.unreadablePost(fmt.Errorf("the post is longer than %d bytes, which is more than MSMQ carries", srmp.MaxSize))
	case len(b) < s.size:
		return false
	default:
		if post, err := srmp.ParsePost(s.head, b[:s.size]); err != nil {
			s.unreadablePost(err)
		} else {
			s.sink.HTTP(s.name.side, s.head, post, s.stamp())
		}
	}
	s.finish()
	return true
}

func (s *Stream) unreadablePost(err error) {
	s.sink.Loss(s.name.side, Loss{Kind: Unreadable, At: s.stamp(), Size: int64(s.size), HTTP: true, Err: err})
}

// finish steps over the item at hand, of which the end may be still to come.
func (s *Stream) finish() {
	have := min(s.size, len(s.bytes()))
	s.consume(have)
	s.skip, s.size, s.head = int64(s.size-have), 0, nil
}

// misread handles bytes that are too few to tell, or else not what must stand here.
func (s *Stream) misread(tooFew bool) (progress bool) {
	switch {
	case tooFew:
		return false
	case s.mode == modeOpening && !s.sink.Expected():
		// Another protocol, which may well carry packets as its content.
		s.mode = modeIgnored
		s.consume(len(s.bytes()))
	default:
		if s.head != nil && s.head.MSMQ {
			s.unreadablePost(errors.New("its chunked encoding is broken or too long"))
		}
		s.size, s.head = 0, nil
		s.beginHunt(CauseJunk, s.stamp())
		s.consume(1)
	}
	return true
}

// interrupt empties the buffer, because the bytes that follow it will not be seen.
func (s *Stream) interrupt(cause Cause) {
	s.unspill()
	s.advance(true)
	if b := s.bytes(); len(b) > 0 {
		if s.mode != modeHunting {
			s.cutShort(b, cause)
		}
		s.consume(len(s.bytes()))
	}
	s.pool.account(s)
}

// cutShort deals with the unfinished item in b.
func (s *Stream) cutShort(b []byte, cause Cause) {
	if s.size == 0 { // where the next item starts is unknown
		if cause == CauseEnd && (s.mode == modeAligned || s.sink.Expected()) || s.head != nil || srmp.StartsMSMQPost(b, false) {
			s.reportPartial(b, cause)
			s.consume(len(b))
		}
		s.head = nil
		s.mode = modeAligned
		if cause != CauseEnd {
			s.beginHunt(cause, s.stamp())
		}
		return
	}
	p := &s.pool.packet
	if !s.web {
		s.size, _ = msmq.FrameSize(b) // readPacket has checked the header
	}
	// A piggybacked session header is no part of the message.
	if !s.web && !isInternal(b) && len(b) >= int(binary.LittleEndian.Uint32(b[8:])) && errors.Is(p.Decode(b), msmq.ErrTruncated) {
		s.emitPacket(p)
	} else {
		s.reportPartial(b, cause)
	}
	s.finish()
}

// reportPartial reports the item that b begins, unless that is known to be no message.
func (s *Stream) reportPartial(b []byte, cause Cause) {
	loss := Loss{Kind: Partial, Cause: cause, At: s.stamp(), Position: s.position, Size: int64(s.size), Have: int64(len(b))}
	switch p := &s.pool.packet; {
	case b[0] != msmq.Version:
		loss.HTTP = true
		if !srmp.StartsMSMQPost(b, s.sink.Expected()) {
			return
		}
	case isInternal(b), len(b) <= 2 && s.history.count == 0:
		return
	case len(b) >= userHeaderEnd && errors.Is(p.Decode(b), msmq.ErrTruncated):
		loss.User = &p.User
		s.history.add(p.User.ID)
	}
	s.sink.Loss(s.name.side, loss)
}

// Unproven reports whether the item at hand may be the end of a body whose start a gap took.
func (s *Stream) Unproven() bool { return s.position < s.proven }

// Position returns how many bytes of the stream come before the item at hand.
func (s *Stream) Position() int64 { return s.position }
