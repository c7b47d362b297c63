package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
)

// maxArrivals bounds the messages taken that were sent after an export began, so that it ends on a busy queue.
const maxArrivals = 100_000

// Export is the account of reading one queue.
type Export struct {
	Target Target
	// Read counts the messages delivered, and Left those that went between being seen and being read.
	Read, Left int
	// Unsettled means that reading stopped while the queue was still changing.
	Unsettled bool
	// Counted says that the service gave Before and After, its own figures at the start and the end.
	Counted       bool
	Before, After mqrt.Status

	// withheld holds the properties that the service would not give, and lacking counts the messages concerned.
	withheld []uint32
	lacking  int
}

// Peek passes every message of a queue to each, which then owns it. It removes nothing.
func Peek(ctx context.Context, service mqrt.Service, t Target, each func(dump.Message) error) (Export, error) {
	e := Export{Target: t}
	queue, err := service.Open(t.Name, mqrt.Mode{Access: mqrt.Peek, Outgoing: t.Outgoing})
	if err != nil {
		return e, err
	}
	defer queue.Close()

	e.Before, e.Counted = count(service, t)
	c := converter{target: t, queue: queue, transactional: e.Before.Transactional == "YES"}
	start, arrivals := time.Now(), 0
	err = walk(ctx, queue, func(id uint64) error {
		native, err := queue.Peek(id)
		if mqrt.IsGone(err) {
			e.Left++
			return nil
		} else if err != nil {
			return fmt.Errorf("lookup id %d: %w", id, err)
		}
		if int64(native.SentTime) > start.Unix() {
			if arrivals++; arrivals > maxArrivals {
				return errUnsettled
			}
		}
		e.Read++
		e.noteWithheld(native.Withheld)
		m := c.message(native)
		// A transactional queue is sent in its order, so those without an answer are the first.
		m.Origin.Unacknowledged = e.Read <= int(e.Before.Unacknowledged)
		return each(m)
	})
	if e.Unsettled = errors.Is(err, errUnsettled); err != nil && !e.Unsettled {
		return e, fmt.Errorf("read %s: %w", t.Name, err)
	}
	if after, counted := count(service, t); counted {
		e.After = after
	} else {
		e.After = e.Before
	}
	return e, nil
}

func (e *Export) noteWithheld(ids []uint32) {
	if len(ids) > 0 {
		e.lacking++
	}
	for _, id := range ids {
		if i, known := slices.BinarySearch(e.withheld, id); !known {
			e.withheld = slices.Insert(e.withheld, i, id)
		}
	}
}

// count returns the service's figures for a queue. It has none for another machine's.
func count(service mqrt.Service, t Target) (mqrt.Status, bool) {
	if t.Remote {
		return mqrt.Status{}, false
	}
	const suffix = ";JOURNAL"
	upper := strings.ToUpper(t.Name)
	if strings.HasSuffix(upper, suffix) && !strings.Contains(upper, "SYSTEM$;") && !strings.HasPrefix(upper, "MACHINE=") {
		status, err := service.Status(t.Name[:len(t.Name)-len(suffix)])
		return mqrt.Status{Messages: status.JournalMessages}, err == nil
	}
	status, err := service.Status(t.Name)
	return status, err == nil
}

// Missing is the number of messages that the queue counted throughout, and that neither were read nor are explained.
func (e *Export) Missing() int {
	return max(0, int(min(e.Before.Messages, e.After.Messages))-e.Read-e.Left-e.hidden())
}

// Complete reports whether every message that could be read was read, with all that its copy depends on.
func (e *Export) Complete() bool {
	return !e.Unsettled && e.Missing() == 0 && !slices.ContainsFunc(e.withheld, mqrt.CopyNeeds)
}

func (e *Export) hidden() int { return int(max(e.Before.Unread, e.After.Unread)) }

// Findings explain any gap between what the queue holds and what was read.
func (e *Export) Findings() []dump.Finding {
	var findings []dump.Finding
	add := func(code string, messages int, format string, args ...any) {
		findings = append(findings, dump.Finding{Code: code, Messages: messages, Text: e.Target.Name + ": " + fmt.Sprintf(format, args...)})
	}
	before, after := int(e.Before.Messages), int(e.After.Messages)
	if n := e.hidden(); n > 0 {
		add("delivered-unread", n, "the queue counts %d that were delivered and wait to be read at the destination. MSMQ hides those from an export, and they need no rescue.", n)
	}
	if n := int(max(e.Before.Unacknowledged, e.After.Unacknowledged)); n > 0 {
		add("sent-unacknowledged", n, "%d were sent but not acknowledged, so they may have arrived. 'mqrescue replay' holds them back; look in the destination before you release them.", n)
	}
	if n := max(e.Left, before-e.hidden()-e.Read-e.Missing()); n > 0 {
		add("left-meanwhile", n, "%d left the queue before they could be read: they were sent, received or expired. Pause an outgoing queue, or stop the program that reads a local one.", n)
	}
	if n := e.Read + e.hidden() - before; e.Counted && n > 0 && after > before {
		add("arrived-meanwhile", n, "%d arrived while the queue was being read, and are included. Something is still sending to it.", n)
	}
	if n := e.Missing(); n > 0 {
		add("count-gap", n, "the queue counts %d, but only %d could be read. MSMQ hides messages that are in an open transaction, in a subqueue or being sent, and expired ones that it has not yet removed.", min(before, after), e.Read)
	}
	if e.lacking > 0 {
		add("properties-withheld", e.lacking, "the service would not give the properties with the PROPID_M numbers %v, so the archive lacks them. "+
			"Ids, labels, bodies and extensions are whole. MSMQ before 4.0 has none from 67 on.", e.withheld)
	}
	if e.Unsettled {
		add("queue-changing", e.Read, "the queue changed faster than it could be read, so some messages may be missing. Stop its senders and readers, then read it again.")
	}
	return findings
}
