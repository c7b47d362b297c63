package mqstream

import (
	"cmp"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

const (
	// MaxBuffered bounds the unfinished messages of all streams together. Beyond
	// it, those that have waited longest for their next byte go to disk, or else are given up.
	MaxBuffered = 96 << 20
	markSize    = 32
	maxResumes  = 1 << 18
)

// mark says in which frame the bytes from a position on arrived.
type mark struct {
	position int64
	at       tcpstream.Stamp
}

// buffer holds the bytes of a stream that are not yet dealt with.
type buffer struct {
	store []byte
	start int
	// position is that of store[start] in the stream.
	position int64
	marks    []mark
	first    int
	// slot is the place in Pool.holders, from 1, and charged the memory counted there.
	slot, charged int
}

func (b *buffer) bytes() []byte { return b.store[b.start:] }

// stamp returns the frame of the first byte at hand, or else of the last one consumed.
func (b *buffer) stamp() tcpstream.Stamp { return b.marks[b.first].at }

// borrow makes data the content of an empty buffer, without copying it.
func (b *buffer) borrow(data []byte, at tcpstream.Stamp) {
	b.store, b.marks, b.first = data, append(b.marks[:0], mark{b.position, at}), 0
}

// push appends data to a buffer that is not empty. Size is that of the item at hand, if known.
// Unless an item may start anywhere, only the first and the last frame matter.
func (b *buffer) push(data []byte, at tcpstream.Stamp, size int, markAll bool) {
	held := len(b.bytes())
	if full := len(b.store)+len(data) > cap(b.store); b.start > 0 && (b.start >= held || full && b.start >= len(data) && !markAll) {
		b.store, b.start = b.store[:copy(b.store, b.bytes())], 0
		b.marks, b.first = b.marks[:copy(b.marks, b.marks[b.first:])], 0
	}
	if !markAll {
		b.marks = b.marks[:min(len(b.marks), b.first+1)]
	}
	b.marks = append(b.marks, mark{b.position + int64(held), at})
	if need := len(b.store) + len(data); need > cap(b.store) && size > need {
		// Faster than append's growth, yet in step with what has come: the size is only a claim.
		b.store = append(make([]byte, 0, min(4*need, b.start+size+len(data))), b.store...)
	}
	b.store = append(b.store, data...)
}

func (b *buffer) consume(n int) {
	b.start += n
	b.position += int64(n)
	for b.first+1 < len(b.marks) && b.marks[b.first+1].position <= b.position {
		b.first++
	}
}

// startsSegment reports whether a byte, counted from the one at hand, was the first of its segment.
func (b *buffer) startsSegment(offset int) bool {
	_, found := slices.BinarySearchFunc(b.marks[b.first:], b.position+int64(offset), func(m mark, position int64) int { return cmp.Compare(m.position, position) })
	return found
}

// streamName tells the streams of a capture apart, in the same way on each reading.
type streamName struct {
	firstFrame int64
	side       tcpstream.Side
}

type run struct {
	stream   streamName
	position int64
}

// Resumes says where the first real packet stands in each run of bytes after a
// gap. Proving that takes megabytes of lookahead, so one reading of a capture
// notes the answers and the next keeps the wire's order by using them.
type Resumes map[run]resume

// resume is where reading goes on. The packets from there to proven may still be the end of a body.
type resume struct{ at, proven int64 }

// Pool makes the streams of one reading of a capture and bounds their memory.
type Pool struct {
	resumes Resumes
	holders []*Stream
	memory  int
	spare   []byte
	packet  msmq.Packet
	disk    disk
}

// NewPool returns a Pool that reads resumes and adds to them.
func NewPool(resumes Resumes) *Pool { return &Pool{resumes: resumes} }

// NewStream returns the stream that one side sends on the connection that began in firstFrame.
func (p *Pool) NewStream(sink Sink, firstFrame int64, side tcpstream.Side) *Stream {
	return &Stream{pool: p, sink: sink, name: streamName{firstFrame, side}}
}

// account takes back the memory of an empty buffer, and counts that of any other.
func (p *Pool) account(s *Stream) {
	p.memory -= s.charged
	if len(s.bytes()) > 0 {
		s.charged = cap(s.store) + markSize*cap(s.marks)
		p.memory += s.charged
		if s.slot == 0 {
			p.holders = append(p.holders, s)
			s.slot = len(p.holders)
		}
		return
	}
	if cap(s.store) > cap(p.spare) {
		p.spare = s.store[:0]
	}
	s.store, s.start, s.charged = nil, 0, 0
	if cap(s.marks) > 4 {
		s.marks, s.first = nil, 0
	}
	if s.slot != 0 {
		last := len(p.holders) - 1
		p.holders[s.slot-1] = p.holders[last]
		p.holders[s.slot-1].slot = s.slot
		p.holders[last], p.holders, s.slot = nil, p.holders[:last], 0
	}
}

// shed frees a quarter of the budget when it is used up, by the least harmful means first.
func (p *Pool) shed() {
	if p.memory <= MaxBuffered {
		return
	}
	holders := slices.Clone(p.holders)
	slices.SortFunc(holders, func(a, b *Stream) int {
		return cmp.Compare(a.marks[len(a.marks)-1].at.Time, b.marks[len(b.marks)-1].at.Time)
	})
	for _, free := range []func(*Stream){(*Stream).shrink, (*Stream).decide, (*Stream).spill, (*Stream).abandon} {
		for _, s := range holders {
			if p.memory <= MaxBuffered/4*3 {
				return
			}
			free(s)
			p.account(s)
		}
	}
}

func (s *Stream) shrink() {
	if cap(s.store) > 2*len(s.bytes()) {
		s.store, s.start = slices.Clone(s.bytes()), 0
	}
}

func (s *Stream) decide() {
	if s.mode == modeHunting {
		s.hunt.tryAt = 0
		s.advance(false)
		s.shrink()
	}
}

func (s *Stream) abandon() {
	if s.spilled == nil {
		s.interrupt(CauseMemory)
	}
}
