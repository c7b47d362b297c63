package dump

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
)

// releasedInspector is the inspector's version in the first release. Its traits
// do not tell an XML signature from MSMQ's, and lack some addresses.
const releasedInspector = 1

// traitsUpgrader derives the traits of a first-release block again, but only for
// the messages whose traits can differ. Most blocks need no body read.
type traitsUpgrader struct {
	deriver deriver

	properties                 []byte
	labels, extensions, bodies Column
}

// upgrade corrects the rows of b. If messages that shared their traits no
// longer do, the block's indexes do not apply, and b.stored.traits becomes nil.
func (u *traitsUpgrader) upgrade(b *Block) error {
	needed, err := u.readHeaders(b.stored)
	if err != nil || !needed {
		return err
	}
	properties, bodiesRead := archive.Cursor{Rest: u.properties}, false
	successors := map[*Traits]*Traits{}
	for i := range b.all {
		old := b.all[i].Traits
		m := Message{MSMQ: u.nextMSMQ(&properties), Extension: u.extensions.At(i)}
		var label []byte
		if !old.WCF {
			label = u.labels.At(i)
		}
		if !old.JMS && (old.Signed || m.TransportSigned() || m.MSMQ.namesQueues() || inspect.MayFindHeaders(label, m.Extension)) {
			if !bodiesRead {
				if err := b.stored.readColumn(Bodies, b.all, &u.bodies); err != nil {
					return err
				}
				bodiesRead = true
			}
			m.Label, m.Body = string(label), u.bodies.At(i)
			b.all[i].Traits = u.derive(&m, old)
		}
		if earlier := successors[old]; earlier == nil {
			successors[old] = b.all[i].Traits
		} else if earlier != b.all[i].Traits {
			b.stored.traits = nil
		}
	}
	for slot, old := range b.stored.traits {
		if successor := successors[old]; successor != nil {
			b.stored.traits[slot] = successor
		}
	}
	return properties.Err()
}

// readHeaders reads the sections that show which messages to look at, and reports whether there may be any.
func (u *traitsUpgrader) readHeaders(s *storedBlock) (needed bool, err error) {
	if u.properties, err = s.read(archive.Properties, u.properties); err != nil {
		return false, err
	}
	needed = s.record.Section(archive.Extensions) != nil ||
		slices.ContainsFunc(s.traits, func(t *Traits) bool { return t.Signed }) || namesQueuesInJSON(u.properties)
	if slices.ContainsFunc(s.traits, func(t *Traits) bool { return !t.WCF }) {
		if err := s.readValues(archive.Labels, &u.labels); err != nil {
			return false, err
		}
		needed = needed || inspect.MayFindHeaders(u.labels.Data, nil)
	}
	if !needed {
		return false, nil
	}
	return true, s.readValues(archive.Extensions, &u.extensions)
}

// namesQueuesInJSON looks for the keys dead_letter_queue and multi_queue, by
// their rare underscore. Inside a JSON string every quote is escaped, so only a key can match.
func namesQueuesInJSON(text []byte) bool {
	return bytes.Contains(text, []byte(`_letter_queue":`)) || bytes.Contains(text, []byte(`_queue":{`))
}

// nextMSMQ reads one entry of the properties section, and returns as much of
// its MSMQ properties as traits depend on. Decoding them all would take ten times as long.
func (u *traitsUpgrader) nextMSMQ(c *archive.Cursor) *MSMQ {
	if len(u.properties) == 0 {
		return nil
	}
	var text []byte
	for mask, field := c.Uint(), uint64(1); field <= hasUnknown; field <<= 1 {
		switch {
		case mask&field == 0:
		case field == hasMSMQ:
			text = c.Bytes()
		case field == hasCorrelationID || field > hasMSMQ:
			c.Bytes()
		default:
			c.Uint()
		}
	}
	q := new(MSMQ)
	if namesQueuesInJSON(text) {
		if json.Unmarshal(text, q) != nil {
			c.Fail()
		}
		return q
	}
	if bytes.Contains(text, []byte(`"signature":`)) {
		q.Signature = text // Only its presence counts.
	}
	return q
}

// derive returns the traits of m, after giving it the properties that old holds.
func (u *traitsUpgrader) derive(m *Message, old *Traits) *Traits {
	m.Destination, m.ResponseQueue, m.AdminQueue = old.Destination, old.responseQueue, old.adminQueue
	m.Priority, m.Recoverable, m.Transactional = old.Priority, old.Recoverable, old.Transactional
	m.Class, m.State, m.Acknowledged = old.Class, old.State, old.Acknowledged
	if m.MSMQ != nil {
		m.MSMQ.Encrypted = old.Encrypted && !old.WCF
	}
	m.Origin = Origin{File: old.Source, Carved: old.Carved, Redacted: old.Redacted}
	if t := u.deriver.traits(m); t.stored != old.stored {
		return t
	}
	return old
}
