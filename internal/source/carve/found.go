package carve

import (
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
)

// maxQueues bounds the destinations that are told apart, since a disk image can hold any number.
const maxQueues = 10_000

// Queue is a destination, with its name from the LQS files if it has one.
type Queue struct{ Destination, Name string }

// Found sums up the messages that go into the archive.
type Found struct {
	Messages, Suspect int
	Queues            map[Queue]int
	Suspicions        []Suspicion
}

// Suspicion counts the messages that are suspect for the same reason as the first.
type Suspicion struct {
	First    dump.Origin
	Messages int
}

// Add counts the messages of a block.
func (f *Found) Add(b *dump.Block) {
	if f.Queues == nil {
		f.Queues = map[Queue]int{}
	}
	messages, _ := b.Headers() // a block in memory cannot fail
	for i := range messages {
		m := &messages[i]
		queue := Queue{Destination: m.Destination}
		if m.MSMQ != nil && m.MSMQ.Stored != nil {
			queue.Name = m.MSMQ.Stored.QueueName
		}
		if f.Queues[queue] == 0 && len(f.Queues) >= maxQueues {
			queue = Queue{Destination: "others"}
		}
		f.Queues[queue]++
		f.Messages++
		if m.Origin.Suspect == "" {
			continue
		}
		f.Suspect++
		if at := slices.IndexFunc(f.Suspicions, func(s Suspicion) bool { return s.First.Suspect == m.Origin.Suspect }); at >= 0 {
			f.Suspicions[at].Messages++
		} else {
			f.Suspicions = append(f.Suspicions, Suspicion{m.Origin, 1})
		}
	}
}

// NamedManagers counts the queue managers whose private queues got a name.
func (f *Found) NamedManagers() int {
	managers := map[string]bool{}
	for queue := range f.Queues {
		if manager, _, _ := strings.Cut(queue.Destination, `\`); queue.Name != "" {
			managers[manager] = true
		}
	}
	return len(managers)
}

// Findings say what carving cannot know of these messages, and what it left out.
func (f *Found) Findings(t Tally) (findings []dump.Finding) {
	add := func(applies bool, code string, messages int, text string) {
		if applies {
			findings = append(findings, dump.Finding{Code: code, Messages: messages, Text: text})
		}
	}
	add(t.Messages+t.Excepted == 0, "nothing-recognised", 0,
		"No archive was written: nothing recognised. There may still be messages in these bytes: carving is unproven on real storage, "+
			"and cannot see into compressed or encrypted files. Expand those first, and keep the originals.")
	add(f.Messages > 0, "carved", f.Messages,
		"Any of these messages may already have been consumed, purged or rolled back, and others may have been missed: carving is unproven on real storage. "+
			"Subtract what was processed and what came back in the queue, and only then replay with --include-carved.")
	add(f.Suspect > 0, "carved-suspect", f.Suspect,
		"These may be partly overwritten. Read their bodies before you send any: 'mqrescue export' gives each one's reason as origin.suspect.")
	add(t.Remains > 0, "carved-remains", t.Remains,
		"Only the damaged start of these was found, and they are not in the archive. Reused space leaves such remains of old messages, but so does damage to waiting ones.")
	add(t.Nested > 0, "carved-nested", t.Nested,
		"These lie wholly inside another message, and count as its content. To get them too, write the bodies out with 'mqrescue export --as bodies' and carve those.")
	add(f.NamedManagers() > 1, "carved-names", 0,
		"The named queues belong to more than one queue manager, and the LQS files describe only one. The names are wrong for messages that were on their way to another machine.")
	return findings
}
