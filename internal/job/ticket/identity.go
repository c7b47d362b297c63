package ticket

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
)

// identities returns, for each message, a hash of the properties that tell a
// message from others and that rewriting leaves alone.
func identities(headers []dump.Message) []uint64 {
	hashes := make([]uint64, len(headers))
	hash := fnv.New64a()
	var fields []byte
	for i := range headers {
		m, origin := &headers[i], &headers[i].Origin
		// The same file may have been named by another path, on another system.
		file := origin.File[strings.LastIndexAny(origin.File, `/\`)+1:]
		fields = fields[:0]
		for _, text := range [...]string{m.ID, m.Label, m.CorrelationID, file, origin.Machine, origin.Queue, origin.BodySHA256} {
			fields = append(binary.AppendUvarint(fields, uint64(len(text))), text...)
		}
		for _, number := range [...]int64{m.Sent.UnixMilli(), origin.Line, origin.Frame, int64(origin.LookupID), int64(m.AppSpecific)} {
			fields = binary.AppendVarint(fields, number)
		}
		hash.Reset()
		_, _ = hash.Write(fields) // A hash never fails.
		hashes[i] = hash.Sum64()
	}
	return hashes
}

// identityIndex finds the messages of some sources by identity, each one once.
type identityIndex struct {
	sources []*source
	// messages is sorted by identity, and then in the order of reading.
	messages []messageRef
	// taken counts, at the first message of each identity, how many have been found.
	taken map[int]int
	once  []bool
}

type messageRef struct{ source, index uint32 }

func newIdentityIndex(sources []*source) *identityIndex {
	x := &identityIndex{sources: sources, taken: map[int]int{}}
	total := 0
	for _, from := range sources {
		total += len(from.identities)
	}
	x.messages, x.once = make([]messageRef, 0, total), make([]bool, total)
	for s, from := range sources {
		for i := range from.identities {
			x.messages = append(x.messages, messageRef{uint32(s), uint32(i)})
		}
	}
	slices.SortFunc(x.messages, func(a, b messageRef) int {
		return cmp.Or(cmp.Compare(x.identity(a), x.identity(b)), cmp.Compare(a.source, b.source), cmp.Compare(a.index, b.index))
	})
	return x
}

func (x *identityIndex) identity(m messageRef) uint64 { return x.sources[m.source].identities[m.index] }

// take returns the first message with an identity that has not been taken yet.
func (x *identityIndex) take(identity uint64) (from *source, index int, found bool) {
	first, found := slices.BinarySearchFunc(x.messages, identity, func(m messageRef, wanted uint64) int {
		return cmp.Compare(x.identity(m), wanted)
	})
	if !found {
		return nil, 0, false
	}
	next := first
	if x.once[first] {
		// Nearly every identity is single, so only repeats cost an entry in the map.
		x.taken[first]++
		next += x.taken[first]
	}
	x.once[first] = true
	if next >= len(x.messages) || x.identity(x.messages[next]) != identity {
		return nil, 0, false
	}
	m := x.messages[next]
	return x.sources[m.source], int(m.index), true
}
