package tcpstream

import (
	"cmp"
	"encoding/binary"
	"math/bits"
)

const (
	digestBlock = 32
	// digestedBytes is how much of each stream is covered. A connection that repeats
	// another's sequence numbers nearly always repeats them from the start.
	digestedBytes = 256 << 10
	// maxDigested bounds the memory of all streams' digests together. The oldest give way.
	maxDigested     = 8 << 20
	digestsOverhead = 56
)

// digests remember what a stream's first bytes were, well enough to tell a retransmission from other content.
type digests struct {
	// first is the position of the first block.
	first int64
	// blocks has 16 bits for each block, which are zero unless it came whole in one segment.
	blocks  []uint16
	dropped bool
}

func (d *digests) size() int { return digestsOverhead + 2*cap(d.blocks) }

// each calls visit with the index and digest of every covered block that lies wholly in data, until it returns false.
func (d *digests) each(position int64, data []byte, visit func(index int, digest uint16) bool) {
	offset := position - d.first
	for at := max(-offset, -offset&(digestBlock-1)); at+digestBlock <= int64(len(data)) && offset+at < int64(len(d.blocks))*digestBlock; at += digestBlock {
		if !visit(int((offset+at)/digestBlock), digestOf(data[at:at+digestBlock])) {
			return
		}
	}
}

// digest notes a segment's data as it arrives, so that every reading of a capture knows the same at each frame.
func (a *Assembler[S]) digest(s *stream, position int64, data []byte) {
	if s.digests == nil {
		s.digests = &digests{first: s.start}
		a.digests, a.digested = append(a.digests, s.digests), a.digested+digestsOverhead
	}
	d := s.digests
	end := min(position+int64(len(data))-d.first, digestedBytes)
	if d.dropped || position-d.first >= digestedBytes || end <= 0 {
		return
	}
	a.digested -= d.size()
	d.blocks = append(d.blocks, make([]uint16, max(0, int(end/digestBlock)-len(d.blocks)))...)
	d.each(position, data, func(index int, digest uint16) bool {
		d.blocks[index] = cmp.Or(d.blocks[index], digest)
		return true
	})
	for a.digested += d.size(); a.digested > maxDigested; a.digests = a.digests[1:] {
		oldest := a.digests[0]
		a.digested -= oldest.size()
		*oldest = digests{dropped: true}
	}
}

// contradict reports whether data differs from what came at its position before. It works on nil.
func (d *digests) contradict(position int64, data []byte) (differs bool) {
	if d != nil {
		d.each(position, data, func(index int, digest uint16) bool {
			differs = d.blocks[index] != 0 && d.blocks[index] != digest
			return !differs
		})
	}
	return differs
}

// digestOf is the same on every reading of a capture, and never zero.
func digestOf(block []byte) uint16 {
	const golden = 0x9E3779B97F4A7C15
	var sum uint64
	for at := 0; at < digestBlock; at += 8 {
		high, low := bits.Mul64(sum^binary.LittleEndian.Uint64(block[at:]), golden)
		sum = high ^ low
	}
	return max(1, uint16(sum*golden>>48))
}
