package change

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

// Digest stands for exactly some messages, with their content, going to their queues. Their order does not
// count. Tickets and journals keep codes that are made from it, so it must never change. The zero value is empty.
type Digest struct {
	// sums has the sum of the messages' hashes for each spelling of a destination.
	sums map[string]sum
	// rest covers what the codes of earlier releases left out.
	rest sum
}

// sum is a number of 256 bits, the lowest first.
type sum [4]uint64

func (s sum) plus(more sum) sum {
	var carry uint64
	for i := range s {
		s[i], carry = bits.Add64(s[i], more[i], carry)
	}
	return s
}

// DigestOf takes messages with their bodies.
func DigestOf(messages []dump.Message) *Digest {
	d, hash := &Digest{sums: map[string]sum{}}, sha256.New()
	var fields, hashed []byte
	hashOf := func(body []byte) (s sum) {
		hash.Reset()
		hash.Write(fields)
		hash.Write(body)
		hashed = hash.Sum(hashed[:0])
		for i := range s {
			s[i] = binary.LittleEndian.Uint64(hashed[8*i:])
		}
		return s
	}
	for i := range messages {
		m := &messages[i]
		fields = appendProperties(fields[:0], m)
		d.sums[m.Destination] = d.sums[m.Destination].plus(hashOf(m.Body))
		if rest := restOf(m); len(rest) > 0 {
			d.rest = d.rest.plus(hashOf(rest))
		}
	}
	return d
}

// appendProperties appends the id and what an application reads beside the body, in one spelling for all sources.
func appendProperties(b []byte, m *dump.Message) []byte {
	start := len(b)
	b = append(b, 0, 0, 0, 0)
	if id, err := msmq.ParseMessageID(m.ID); err == nil {
		b = binary.LittleEndian.AppendUint32(append(b, id.Source[:]...), id.Number)
	} else {
		b = append(b, m.ID...)
	}
	binary.LittleEndian.PutUint32(b[start:], uint32(len(b)-start))

	correlation, priority := m.CorrelationID, m.Priority
	if m.JMS == nil {
		correlation = strings.TrimLeft(strings.ToLower(correlation), "0")
	}
	if m.Transactional && priority == dump.DefaultPriority {
		priority = 0 // MSMQ makes it so.
	}
	b = archive.AppendUints(archive.AppendBytes(archive.AppendBytes(b, m.Label), correlation), uint64(priority), uint64(m.AppSpecific), uint64(m.BodyType))
	b = archive.AppendBytes(archive.AppendBytes(b, m.Extension), m.ResponseQueue)
	b = archive.AppendUints(b, uint64(m.Class), uint64(m.Expires.Unix()), bit(m.Transactional), bit(m.JMS != nil))
	if m.MSMQ == nil {
		return append(b, 0, 0, 0)
	}
	return archive.AppendBytes(archive.AppendBytes(archive.AppendBytes(b, m.MSMQ.SenderID), m.MSMQ.SOAPHeader), m.MSMQ.SOAPBody)
}

// restOf returns what else a rewrite or a repair can change in a copy.
func restOf(m *dump.Message) []byte {
	switch {
	case m.JMS != nil && (m.JMS.Type != "" || len(m.JMS.Properties) > 0):
		properties, _ := json.Marshal(m.JMS.Properties) // They hold only text.
		return archive.AppendBytes(properties, m.JMS.Type)
	case m.MSMQ != nil:
		return []byte(m.MSMQ.DeadLetterQueue)
	}
	return nil
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// Add takes in more messages.
func (d *Digest) Add(more *Digest) {
	if d.sums == nil {
		d.sums = map[string]sum{}
	}
	for destination, s := range more.sums {
		d.sums[destination] = d.sums[destination].plus(s)
	}
	d.rest = d.rest.plus(more.rest)
}

// Hosts returns the hosts of the messages' destinations.
func (d *Digest) Hosts() (hosts []string) {
	for destination := range d.sums {
		if host := address.HostOf(destination); address.CheckHost(host) == nil {
			hosts = append(hosts, address.HostKey(host))
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// appendQueues appends the sum for each queue. Unless to is empty, every message goes there.
func (d *Digest) appendQueues(b []byte, to string) []byte {
	byQueue := map[string]sum{}
	for destination, s := range d.sums {
		if to != "" {
			destination = to
		}
		key := address.KeyOf(destination)
		byQueue[key] = byQueue[key].plus(s)
	}
	for _, key := range slices.Sorted(maps.Keys(byQueue)) {
		s := byQueue[key]
		b = archive.AppendUints(archive.AppendBytes(b, key), s[:]...)
	}
	return b
}

// ReadDigest reads every message of an archive. Damage ends it.
func ReadDigest(ctx context.Context, r *dump.Reader) (*Digest, error) {
	var whole Digest
	for part, err := range parallel.Map(r.Blocks(), parallel.Budget, (*dump.Block).Size, func(b *dump.Block) (*Digest, error) {
		messages, err := b.Messages()
		return DigestOf(messages), err
	}) {
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, err
		}
		whole.Add(part)
	}
	return &whole, nil
}
