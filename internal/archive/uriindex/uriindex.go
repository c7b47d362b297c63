// Package uriindex lists the URIs and IPv4 addresses in a block's bodies, so that a search for an
// address need not decompress a block that cannot hold it.
//
// An entry is "://" and the URI characters after it, as the body has them in
// UTF-8 or UTF-16. Every occurrence has one, so a text that holds "://" can
// only occur in a body with an entry that holds the text's [Key]. An IPv4
// address is an entry too, unless it follows "://" and so is part of one.
package uriindex

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/text/bytemask"
)

// These, and isURICharacter, are part of the archive format.
const (
	mark         = "://"
	maxEntrySize = 128
)

// wideMark is in the mark's UTF-16 of either byte order, and so is a zero before each later character.
const wideMark = ":\x00/\x00/"

var endsEntry = func() (ends [256]bool) {
	for c := range ends {
		ends[c] = c <= ' ' || c >= 0x7f || c == '"' || c == '<' || c == '>'
	}
	return ends
}()

func isURICharacter(c byte) bool { return !endsEntry[c] }

// appendEntry appends the entry for the mark that text starts with, if it does.
func appendEntry(entry, text []byte) []byte {
	switch {
	case bytes.HasPrefix(text, []byte(mark)):
		end := len(mark)
		for end < min(len(text), maxEntrySize) && isURICharacter(text[end]) {
			end++
		}
		return append(entry, text[:end]...)
	case bytes.HasPrefix(text, []byte(wideMark)):
		entry = append(entry, mark...)
		for text = text[len(wideMark):]; len(entry) < maxEntrySize && len(text) >= 2 && text[0] == 0 && isURICharacter(text[1]); text = text[2:] {
			entry = append(entry, text[1])
		}
	}
	return entry
}

// IsIP reports whether a key may also stand behind [OtherIPs].
func IsIP(key string) bool { return !strings.HasPrefix(key, mark) }

// Key returns what some entry of a body must hold if the body holds pattern,
// or "" if entries say nothing of it. Keys differ in case as their patterns do.
func Key(pattern string) string {
	var longest []byte
	for {
		at := strings.Index(pattern, mark)
		if at < 0 && longest == nil {
			return ipKey(pattern)
		} else if at < 0 {
			return string(longest)
		}
		if entry := appendEntry(nil, []byte(pattern[at:min(at+maxEntrySize, len(pattern))])); len(entry) > len(longest) {
			longest = entry
		}
		pattern = pattern[at+len(mark):]
	}
}

// Builder makes the index of one block. Bodies come in groups, and an entry
// records the groups that hold it. The zero value is ready.
type Builder struct {
	places  map[string]int
	entries []entry
	// work counts the bytes of every entry found, repeats included, and size those of the index.
	work, size int
	ips        int

	scratch          []byte
	marks, followers bytemask.Mask
}

type entry struct {
	text   string
	groups bitset
}

// Bodies that are mostly URIs, or have new ones in every message, are not worth listing.
const (
	maxWork = 1 << 20
	maxSize = 64 << 10
)

func (b *Builder) overflowed() bool { return b.work > maxWork || b.size > maxSize }

var colon, afterColon = bytemask.Of(":"), bytemask.Of("/\x00")

// Add lists the addresses of a body.
func (b *Builder) Add(body []byte, group int) {
	if len(body) < len(mark) || b.overflowed() {
		return
	}
	b.addIPs(body, group)
	b.marks, b.followers = colon.Mark(b.marks, body), afterColon.Mark(b.followers, body)
	for i, colons := range b.marks[:len(b.marks)-1] {
		for starts := colons & b.followers.Ahead(i, 1) & b.followers.Ahead(i, 2); starts != 0 && !b.overflowed(); starts &= starts - 1 {
			if b.scratch = appendEntry(b.scratch[:0], body[64*i+bits.TrailingZeros64(starts):]); len(b.scratch) > 0 {
				b.note(b.scratch, group)
			}
		}
	}
}

// Inherit lists the entries of an earlier index. successors holds, for each of
// its groups, the new one, or a negative number if the group is gone.
func (b *Builder) Inherit(index []byte, successors []int) error {
	return eachEntry(index, len(successors), func(text []byte, groups bitset) {
		for i, members := range groups {
			for ; members != 0; members &= members - 1 {
				if old := 8*i + bits.TrailingZeros8(members); old < len(successors) && successors[old] >= 0 {
					b.note(text, successors[old])
				}
			}
		}
	})
}

func (b *Builder) note(text []byte, group int) {
	b.work += len(text)
	place, known := b.places[string(text)]
	if !known {
		text = b.makeRoom(text)
		place, known = b.places[string(text)]
	}
	if !known {
		if b.places == nil {
			b.places = map[string]int{}
		}
		place, b.entries = len(b.entries), append(b.entries, entry{text: string(text)})
		b.places[b.entries[place].text] = place
		b.size += len(text)
	}
	groups := &b.entries[place].groups
	b.size -= len(*groups)
	groups.add(group)
	b.size += len(*groups)
}

// Encode returns the index, or nil if the bodies hold too many URIs for one.
func (b *Builder) Encode() []byte {
	if b.overflowed() {
		return nil
	}
	index := binary.AppendUvarint(nil, uint64(len(b.entries)))
	for _, e := range b.entries {
		index = archive.AppendBytes(archive.AppendBytes(index, e.text), []byte(e.groups))
	}
	return index
}

// Holders returns, in order, the groups with an entry that wanted accepts. There were count groups.
func Holders(index []byte, count int, wanted func(entry []byte) bool) (holders []int, err error) {
	held := make(bitset, (count+7)/8)
	err = eachEntry(index, count, func(text []byte, groups bitset) {
		if wanted(text) {
			for i, members := range groups {
				held[i] |= members
			}
		}
	})
	for group := range count {
		if held.has(group) {
			holders = append(holders, group)
		}
	}
	return holders, err
}

func eachEntry(index []byte, count int, visit func(text []byte, groups bitset)) error {
	c := archive.Cursor{Rest: index}
	for n := c.Uint(); n > 0 && c.Err() == nil; n-- {
		if text, groups := c.Bytes(), c.Bytes(); len(groups) > (count+7)/8 {
			c.Fail()
		} else {
			visit(text, groups)
		}
	}
	return c.Err()
}

// bitset has member n as bit n%8 of byte n/8.
type bitset []byte

func (s *bitset) add(n int) {
	for len(*s) <= n/8 {
		*s = append(*s, 0)
	}
	(*s)[n/8] |= 1 << (n % 8)
}

func (s bitset) has(n int) bool { return s[n/8]&(1<<(n%8)) != 0 }
