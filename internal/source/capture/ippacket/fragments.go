package ippacket

import (
	"bytes"
	"net/netip"
	"time"

	"github.com/google/gopacket/layers"
)

const (
	maxDatagram = 1<<16 - 1
	// maxFragmentMemory bounds all datagrams in the making. The oldest gives way,
	// and TCP then shows its bytes as a gap.
	maxFragmentMemory = 16 << 20
	// fragmentLifetime is RFC 8200's. Later, the same id means another datagram.
	fragmentLifetime = int64(60 * time.Second)
	fragmentUnit     = 8
	assemblyOverhead = 1280
)

type fragment struct {
	id     uint32
	offset int
	more   bool
	time   int64
}

type fragmentKey struct {
	source, destination netip.Addr
	id                  uint32
	protocol            layers.IPProtocol
}

// assembly is a datagram in the making. It outlives its completion, so that a
// second copy of a fragment cannot become part of a later datagram with its id.
type assembly struct {
	key   fragmentKey
	began int64
	data  []byte
	// have has a bit for each unit of data that has arrived.
	have  [(maxDatagram + 1) / fragmentUnit / 64]uint64
	units int
	// total is known from the last fragment, and captured from the first one that the snap length cut.
	total, captured int
}

type fragments struct {
	byKey  map[fragmentKey]*assembly
	oldest []*assembly
	memory int
}

// add takes g as a fragment. When that completes a datagram, it makes g the whole and returns true.
func (s *fragments) add(g *datagram, f fragment) bool {
	size := len(g.data) + g.missing
	end := f.offset + size
	if size == 0 || end > maxDatagram || f.more && size%fragmentUnit != 0 {
		return false
	}
	key := fragmentKey{g.source, g.destination, f.id, g.protocol}
	a := s.byKey[key]
	if a == nil || f.time-a.began > fragmentLifetime || a.contradicts(g.data, f, end) {
		a = s.begin(key, f.time)
	}
	s.memory -= cap(a.data)
	grew := a.insert(g.data, f, end)
	s.memory += cap(a.data)
	s.shed()
	if !grew || a.total == 0 || a.units*fragmentUnit < a.total {
		return false
	}
	g.data = a.data[:min(a.total, a.captured)]
	g.missing = a.total - len(g.data)
	return true
}

func (s *fragments) begin(key fragmentKey, now int64) *assembly {
	if s.byKey == nil {
		s.byKey = map[fragmentKey]*assembly{}
	}
	a := &assembly{key: key, began: now, captured: maxDatagram}
	s.byKey[key] = a
	s.oldest = append(s.oldest, a)
	s.memory += assemblyOverhead
	return a
}

func (s *fragments) shed() {
	for s.memory > maxFragmentMemory {
		a := s.oldest[0]
		s.oldest[0], s.oldest = nil, s.oldest[1:]
		s.memory -= assemblyOverhead + cap(a.data)
		if s.byKey[a.key] == a {
			delete(s.byKey, a.key)
		}
	}
}

func (a *assembly) has(unit int) bool { return a.have[unit/64]>>(unit%64)&1 != 0 }

// contradicts reports whether a fragment must belong to another datagram with the same id.
func (a *assembly) contradicts(data []byte, f fragment, end int) bool {
	if a.total != 0 && end > a.total || !f.more && end < len(a.data) {
		return true
	}
	limit := min(f.offset+len(data), len(a.data), a.captured)
	for at := f.offset; at < limit; at += fragmentUnit {
		stop := min(at+fragmentUnit, limit)
		if a.has(at/fragmentUnit) && !bytes.Equal(a.data[at:stop], data[at-f.offset:stop-f.offset]) {
			return true
		}
	}
	return false
}

// insert reports whether the fragment brought anything new.
func (a *assembly) insert(data []byte, f fragment, end int) bool {
	units, total := a.units, a.total
	if end > len(a.data) {
		a.data = append(a.data, make([]byte, end-len(a.data))...)
	}
	copy(a.data[f.offset:], data)
	for unit := f.offset / fragmentUnit; unit*fragmentUnit < end; unit++ {
		if !a.has(unit) {
			a.have[unit/64] |= 1 << (unit % 64)
			a.units++
		}
	}
	if f.offset+len(data) < end && a.units > units {
		a.captured = min(a.captured, f.offset+len(data))
	}
	if !f.more {
		a.total = end
	}
	return a.units > units || a.total != total
}
