package carve

import (
	"encoding/binary"
	"hash/maphash"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

// copies remembers the messages so far by their hashes. The zero value is ready.
type copies struct {
	seed maphash.Seed
	// first holds the first message with each hash of an id.
	first map[[7]byte]contentHash
	// others holds the hashes of id and content for each message that differs from the first with its id.
	others  map[[2]uint64]struct{}
	headers []byte
}

// contentHash tells apart messages that have the same id. Hashes are cut
// short, so that five million messages are remembered in 130 MB.
type contentHash struct {
	body [3]byte
	all  [4]byte
}

func bytesOf(hash uint64) []byte { return binary.LittleEndian.AppendUint64(make([]byte, 0, 8), hash) }

// add reports whether an equal message came before, or else one with the same id and another body.
// How a packet was padded or framed does not count, nor does the way it took.
func (c *copies) add(p *msmq.Stored) (repeated, differs bool) {
	if c.first == nil {
		c.seed, c.first, c.others = maphash.MakeSeed(), map[[7]byte]contentHash{}, map[[2]uint64]struct{}{}
	}
	body, all, ok := c.hash(p)
	if !ok {
		return false, false
	}
	id := maphash.Comparable(c.seed, p.User.ID)
	key, mine := [7]byte(bytesOf(id)), contentHash{[3]byte(bytesOf(body)), [4]byte(bytesOf(all))}
	first, known := c.first[key]
	if !known {
		c.first[key] = mine
		return false, false
	}
	if _, repeated = c.others[[2]uint64{id, all}]; repeated || first == mine {
		return true, false
	}
	c.others[[2]uint64{id, all}] = struct{}{}
	return false, first.body != mine.body && p.User.ID != msmq.MessageID{}
}

// hash returns a hash of the body and one of the whole message, unless its headers cannot be written out again.
func (c *copies) hash(p *msmq.Stored) (body, all uint64, ok bool) {
	headers := p.User
	headers.Body, headers.Hops = nil, 0
	var err error
	c.headers, err = headers.Append(c.headers[:0])
	body = maphash.Bytes(c.seed, p.User.Body)
	return body, maphash.Comparable(c.seed, [...]uint64{
		body, maphash.Bytes(c.seed, c.headers), maphash.Bytes(c.seed, p.Compound), maphash.Bytes(c.seed, p.Envelope),
		maphash.Bytes(c.seed, p.Subqueue), maphash.Bytes(c.seed, p.DeadLetterQueue), uint64(p.AbortCount), uint64(p.MoveCount),
	}), err == nil
}
