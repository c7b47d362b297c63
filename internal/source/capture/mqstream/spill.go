package mqstream

import (
	"fmt"

	"github.com/mqrescue/mqrescue/internal/safefile"
)

// leastSpilledShare is the part of a message that must have come before room is made for all
// of it. A size is only a claim, and must not fill the disk.
const leastSpilledShare = 16

// disk is the temporary file for the unfinished messages that memory cannot hold.
type disk struct {
	file *safefile.Scratch
	// end is where the next message goes, and users is how many are there.
	end   int64
	users int
}

// spilled stands for the buffer of a stream whose unfinished message is on disk.
type spilled struct {
	offset int64
	have   int
	first  mark
}

// Close removes the pool's temporary file, if it needed one.
func (p *Pool) Close() {
	if p.disk.file != nil {
		_ = p.disk.file.Close() // nothing in it is wanted any more
	}
}

// spill moves the buffer to disk, if it can.
func (s *Stream) spill() {
	b, d := s.bytes(), &s.pool.disk
	if s.mode != modeAligned || s.size == 0 || len(b) < s.size/leastSpilledShare || len(b) == 0 {
		return
	}
	if d.file == nil {
		file, err := safefile.CreateScratch()
		if err != nil {
			return
		}
		d.file = file
	}
	if _, err := d.file.WriteAt(b, d.end); err != nil {
		return
	}
	s.spilled, s.store, s.start = &spilled{d.end, len(b), s.marks[s.first]}, nil, 0
	d.end, d.users = d.end+int64(s.size), d.users+1
}

// spillMore reports whether it has added data to the message on disk, which it does unless that completes it.
func (s *Stream) spillMore(data []byte) bool {
	m := s.spilled
	if m.have+len(data) >= s.size {
		return false
	}
	if _, err := s.pool.disk.file.WriteAt(data, m.offset+int64(m.have)); err != nil {
		return false
	}
	m.have += len(data)
	return true
}

// unspill brings the buffer back. If it cannot, the message is reported and the rest of it is to be skipped.
func (s *Stream) unspill() {
	m, d := s.spilled, &s.pool.disk
	if m == nil {
		return
	}
	d.users--
	if d.users == 0 {
		d.end = 0
	}
	s.spilled, s.store, s.marks, s.first = nil, make([]byte, m.have, s.size), []mark{m.first}, 0
	if _, err := d.file.ReadAt(s.store, m.offset); err != nil {
		err = fmt.Errorf("its temporary copy cannot be read: %w", err)
		s.sink.Loss(s.name.side, Loss{Kind: Unreadable, At: s.stamp(), Size: int64(s.size), HTTP: s.web, Err: err})
		s.finish()
		s.pool.account(s)
	}
}
