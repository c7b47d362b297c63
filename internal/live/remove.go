package live

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// maxOpenQueues bounds the handles kept while an archive of many queues is worked through.
const maxOpenQueues = 32

// RemoveOptions say how originals are removed. The zero value only checks them.
type RemoveOptions struct {
	Execute bool
	// Exclusive locks other receivers out meanwhile.
	Exclusive bool
	// Remote allows originals that were read from another machine's queue.
	Remote bool
	// Observe, which may be nil, is told the fate of each original.
	Observe func(Copy, Fate)
}

// Fate is what became of one original.
type Fate uint8

const (
	// Removed means, in a dry run, that it would be.
	Removed Fate = iota
	// Gone means that it was no longer in its queue.
	Gone
	// Unconfirmed originals stay, as their copies are not known to have arrived.
	Unconfirmed
	// Different means that the lookup id now names another message, which stays.
	Different
	// NoOrigin copies did not come from a live queue.
	NoOrigin
	// NotGenuine copies were carved or redacted, so they cannot vouch for any original.
	NotGenuine
	// Elsewhere originals were read on another machine, and can be removed only there.
	Elsewhere
)

// IsHere reports whether the original is this machine's to remove.
func (f Fate) IsHere() bool { return f < NoOrigin }

// Removal counts the originals by their [Fate].
type Removal struct {
	Removed, Gone, Unconfirmed, Different, NoOrigin, NotGenuine, Elsewhere int
}

// byFate returns the counts in the order of the fates.
func (r *Removal) byFate() []*int {
	return []*int{&r.Removed, &r.Gone, &r.Unconfirmed, &r.Different, &r.NoOrigin, &r.NotGenuine, &r.Elsewhere}
}

// Add adds the counts of another removal.
func (r *Removal) Add(more Removal) {
	for fate, n := range more.byFate() {
		*r.byFate()[fate] += *n
	}
}

// Kept is the number of copies whose originals were left alone.
func (r *Removal) Kept() int {
	return r.Unconfirmed + r.Different + r.NoOrigin + r.NotGenuine + r.Elsewhere
}

// Total is the number of copies.
func (r *Removal) Total() int { return r.Removed + r.Gone + r.Kept() }

// Remove removes the original of each confirmed copy by its lookup id, once its
// id and body prove it to be the message that was archived. It can be repeated.
func Remove(ctx context.Context, service mqrt.Service, copies iter.Seq2[Copy, error], o RemoveOptions) (Removal, error) {
	machine, err := service.Machine()
	if err != nil && !errors.Is(err, mqrt.ErrAccessDenied) {
		return Removal{}, err
	}
	r := remover{service: service, options: o, computer: machine.Name, queues: map[Target]mqrt.Queue{}}
	defer r.close()
	var removal Removal
	counts := removal.byFate()
	for c, err := range copies {
		if err := errors.Join(err, context.Cause(ctx)); err != nil {
			return removal, err
		}
		fate, err := r.decide(c)
		if err != nil {
			return removal, err
		}
		*counts[fate]++
		if o.Observe != nil {
			o.Observe(c, fate)
		}
	}
	return removal, nil
}

type remover struct {
	service  mqrt.Service
	options  RemoveOptions
	computer string
	// queues holds nil for a queue that no longer exists.
	queues map[Target]mqrt.Queue
}

// NamesOriginal reports whether an origin identifies a message in a live queue.
func NamesOriginal(o dump.Origin) bool { return o.Queue != "" && o.LookupID != 0 && o.BodySHA256 != "" }

func (r *remover) decide(c Copy) (Fate, error) {
	switch {
	case c.Origin.Carved || c.Origin.Redacted:
		return NotGenuine, nil
	case !NamesOriginal(c.Origin):
		return NoOrigin, nil
	case r.isElsewhere(c.Origin):
		return Elsewhere, nil
	case !c.Confirmed:
		return Unconfirmed, nil
	}
	return r.remove(c)
}

func (r *remover) remove(c Copy) (Fate, error) {
	queue, err := r.open(Target{Name: c.Origin.Queue, Machine: c.Origin.Machine, Outgoing: c.Origin.Outgoing})
	if err != nil || queue == nil {
		return Gone, err
	}
	original, err := queue.Peek(c.Origin.LookupID)
	if err == nil && (idText(original.ID) != c.ID || bodyHash(original.Body) != c.Origin.BodySHA256) {
		return Different, nil
	}
	if err == nil && r.options.Execute {
		err = queue.Remove(c.Origin.LookupID)
	}
	switch {
	case err == nil:
		return Removed, nil
	case mqrt.IsGone(err):
		return Gone, nil
	}
	return Unconfirmed, fmt.Errorf("remove lookup id %d from %s: %w", c.Origin.LookupID, c.Origin.Queue, err)
}

func (r *remover) open(t Target) (mqrt.Queue, error) {
	if queue, known := r.queues[t]; known {
		return queue, nil
	}
	// An archive must not steer removal to a machine that the user did not mean.
	if isRemote(t, r.computer) && !r.options.Remote {
		return nil, option.Errorf("the originals are in %s, on another machine; add %s to remove them there", t.Name, option.Name("Remote"))
	}
	if len(r.queues) == maxOpenQueues {
		r.close()
	}
	mode := mqrt.Mode{Access: mqrt.Peek, Outgoing: t.Outgoing}
	if r.options.Execute {
		mode.Access, mode.Exclusive = mqrt.Receive, r.options.Exclusive
	}
	queue, err := r.service.Open(t.Name, mode)
	if err != nil && !errors.Is(err, mqrt.ErrQueueNotFound) && !errors.Is(err, mqrt.ErrQueueNotActive) {
		return nil, err
	}
	r.queues[t] = queue
	return queue, nil
}

// isElsewhere reports whether an original was read by another machine. One read remotely has its queue's host as its machine.
func (r *remover) isElsewhere(o dump.Origin) bool {
	return !strings.EqualFold(o.Machine, r.computer) && (!r.options.Remote || o.Outgoing || o.Machine != address.HostOf(o.Queue))
}

func isRemote(t Target, computer string) bool {
	a, err := address.Parse(t.Name)
	return !t.Outgoing && (err != nil || a.Host != "" && !isOwnHost(a, computer))
}

func (r *remover) close() {
	for _, queue := range r.queues {
		if queue != nil {
			_ = queue.Close() // Removals are final already.
		}
	}
	clear(r.queues)
}
