package dump

import (
	"slices"

	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
)

// Address is one place where a message names a queue.
type Address struct {
	// Field is destination, via, to, response, admin, dead-letter, reply-to, fault-to, from or header.
	Field string
	// Value keeps the message's own spelling.
	Value string
}

// MapQueues replaces each queue that m's properties name with what change
// returns for it: the destination, the response, admin and dead-letter queues,
// and the lists of a message that was sent to several queues. It reads neither
// the body nor the extension, and changes nothing that m points to.
func (m *Message) MapQueues(change func(Address) string) {
	one := func(field, name string) string {
		if name == "" {
			return ""
		}
		return change(Address{field, name})
	}
	m.Destination = one(addrfield.Destination, m.Destination)
	m.ResponseQueue = one(addrfield.Response, m.ResponseQueue)
	m.AdminQueue = one(addrfield.Admin, m.AdminQueue)
	if !m.MSMQ.namesQueues() {
		return
	}
	each := func(field string, names []string) []string {
		names = slices.Clone(names)
		for i, name := range names {
			names[i] = one(field, name)
		}
		return names
	}
	properties := *m.MSMQ
	properties.DeadLetterQueue = one(addrfield.DeadLetter, properties.DeadLetterQueue)
	if properties.MultiQueue != nil {
		lists := *properties.MultiQueue
		lists.Destinations = each(addrfield.Destination, lists.Destinations)
		lists.ResponseQueues = each(addrfield.Response, lists.ResponseQueues)
		lists.AdminQueues = each(addrfield.Admin, lists.AdminQueues)
		properties.MultiQueue = &lists
	}
	m.MSMQ = &properties
}

func (q *MSMQ) namesQueues() bool {
	return q != nil && (q.DeadLetterQueue != "" || q.MultiQueue != nil)
}

// listedSize returns the bytes of the queue names that q holds.
func (q *MSMQ) listedSize() (size int) {
	if q.namesQueues() {
		listed := Message{MSMQ: q}
		listed.MapQueues(func(a Address) string {
			size += len(a.Value)
			return a.Value
		})
	}
	return size
}
