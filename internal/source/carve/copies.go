package carve

import (
	"hash/maphash"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

// copies remembers the messages so far by two 64-bit hashes each. The zero value is ready.
type copies struct {
	seed maphash.Seed
	// first maps the hash of an id to that of the first message with it.
	first map[uint64]fingerprint
	// others holds the messages that differ from the first with their id.
	others  map[[2]uint64]struct{}
	headers []byte
}

// fingerprint has 24 bits of the body's hash above 40 of the whole message's.
type fingerprint uint64

// add reports whether an equal message came before, or else one with the same id and another body.
// How a packet was padded or framed does not count, nor does the way it took.
func (c *copies) add(p *msmq.Stored) (repeated, differs bool) {
	if c.first == nil {
		c.seed, c.first, c.others = maphash.MakeSeed(), map[uint64]fingerprint{}, map[[2]uint64]struct{}{}
	}
	headers := p.User
	headers.Body, headers.Hops = nil, 0
	var err error
	if c.headers, err = headers.Append(c.headers[:0]); err != nil {
		return false, false // what cannot be compared is kept
	}
	body := maphash.Bytes(c.seed, p.User.Body)
	all := maphash.Comparable(c.seed, [...]uint64{
		body, maphash.Bytes(c.seed, c.headers), maphash.Bytes(c.seed, p.Compound), maphash.Bytes(c.seed, p.Envelope),
		maphash.Bytes(c.seed, p.Subqueue), maphash.Bytes(c.seed, p.DeadLetterQueue), uint64(p.AbortCount), uint64(p.MoveCount),
	})
	const bodyShift = 40
	id, mine := maphash.Comparable(c.seed, p.User.ID), fingerprint(body<<bodyShift|all>>(64-bodyShift))
	first, known := c.first[id]
	if !known {
		c.first[id] = mine
		return false, false
	}
	if _, repeated = c.others[[2]uint64{id, all}]; repeated || first == mine {
		return true, false
	}
	c.others[[2]uint64{id, all}] = struct{}{}
	return false, first>>bodyShift != mine>>bodyShift && p.User.ID != msmq.MessageID{}
}
