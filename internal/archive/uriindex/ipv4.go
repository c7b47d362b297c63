package uriindex

import (
	"math/bits"
	"slices"

	"github.com/mqrescue/mqrescue/internal/text/bytemask"
)

// OtherIPs is the entry of the groups that hold an IP address for which the index had no room.
const OtherIPs = "*"

// maxIPs keeps bodies that each name a client of their own from crowding out the URIs.
const maxIPs = 48

var dot = bytemask.Of(".")

// spelling reads the ASCII around a place in a text. Its stride is 1 for UTF-8, and 2 for UTF-16 of either byte order.
type spelling struct {
	text       []byte
	at, stride int
}

// char returns the character n places on, or 0.
func (s spelling) char(n int) byte {
	i, inner := s.at+n*s.stride, -1
	if n < 0 {
		inner = 1
	}
	if i < 0 || i >= len(s.text) || s.stride == 2 && n != 0 && s.text[i+inner] != 0 {
		return 0
	}
	return s.text[i]
}

// digits counts up to three, from n on in the direction of step.
func (s spelling) digits(n, step int) (count int) {
	for count < 3 && s.char(n+count*step)-'0' <= 9 {
		count++
	}
	return count
}

// appendIP appends the IPv4 address whose first dot s stands at: three dots with digits between
// them, and the digits on either side. So a part of a text has a part of that text's entry.
func (s spelling) appendIP(entry []byte) []byte {
	end := 0
	for range 2 {
		count := s.digits(end+1, 1)
		end += count + 1
		if count == 0 || s.char(end) != '.' {
			return entry
		}
	}
	end += s.digits(end+1, 1)
	for n := -s.digits(-1, -1); n <= end; n++ {
		entry = append(entry, s.char(n))
	}
	return entry
}

// beginsURI reports whether the digits before the dot follow the mark.
func (s spelling) beginsURI() bool {
	start := -s.digits(-1, -1)
	return s.char(start-1) == '/' && s.char(start-2) == '/' && s.char(start-3) == ':'
}

// ipKey returns the longest entry that a pattern has for an IP address, or "".
func ipKey(pattern string) (key string) {
	text := []byte(pattern)
	for at, c := range text {
		if c != '.' {
			continue
		}
		if entry := (spelling{text, at, 1}).appendIP(nil); len(entry) > len(key) {
			key = string(entry)
		}
	}
	return key
}

func (b *Builder) addIPs(body []byte, group int) {
	b.marks = dot.Mark(b.marks, body)
	dots := b.marks
	// Few dots have another as near as in an address, and that one a third.
	for range 2 {
		if !keepFollowed(dots) {
			return
		}
	}
	for i, starts := range dots {
		for ; starts != 0 && !b.overflowed(); starts &= starts - 1 {
			s := spelling{body, 64*i + bits.TrailingZeros64(starts), 1}
			if next := body[s.at+1]; next == 0 {
				s.stride = 2
			} else if next-'0' > 9 {
				continue
			}
			if s.beginsURI() {
				continue
			}
			b.scratch = s.appendIP(b.scratch[:0])
			if len(b.scratch) > 0 {
				b.note(b.scratch, group)
			}
		}
	}
}

// keepFollowed leaves the marks that have room for one to three characters before the next, and reports whether there are any.
func keepFollowed(m bytemask.Mask) bool {
	var left uint64
	for i := range len(m) - 1 {
		if m[i] != 0 {
			m[i] &= m.Ahead(i, 2) | m.Ahead(i, 3) | m.Ahead(i, 4) | m.Ahead(i, 6) | m.Ahead(i, 8)
			left |= m[i]
		}
	}
	return left != 0
}

// makeRoom returns the entry under which a new one is listed.
func (b *Builder) makeRoom(text []byte) []byte {
	if !slices.Contains(text, '.') || text[0] == mark[0] {
		return text
	}
	if b.ips == maxIPs {
		return []byte(OtherIPs)
	}
	b.ips++
	return text
}
