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
)

// maxOpenQueues bounds the handles kept while an archive of many queues is worked through.
const maxOpenQueues = 32

// Copy is an archived message with what a journal says of it.
type Copy struct {
	ID     string
	Origin dump.Origin
	// Confirmed means that the receiver proved the copy's arrival. Doubtful
	// means that it was sent, and neither confirmed nor rejected.
	Confirmed, Doubtful bool
}

// RemoveOptions say how originals are removed. The zero value only checks them.
type RemoveOptions struct {
	Execute bool
	// Exclusive locks other receivers out meanwhile.
	Exclusive bool
	// Remote allows originals that were read from another machine's queue.
	Remote bool
}

// Removal counts what became of the originals. The counts add up to the number of copies.
type Removal struct {
	// Removed counts, in a dry run, those that would be.
	Removed int
	// Gone originals were no longer in their queue.
	Gone int
	// Unconfirmed originals stay, as their copies are not known to have arrived.
	Unconfirmed int
	// Different means that the lookup id now names another message, which stays.
	Different int
	// NoOrigin copies did not come from a live queue.
	NoOrigin int
	// Elsewhere originals were read on another machine, and can be removed only there.
	Elsewhere int
}

// Kept is the number of copies whose originals were left alone.
func (r Removal) Kept() int { return r.Unconfirmed + r.Different + r.NoOrigin + r.Elsewhere }

// Remove removes the original of each confirmed copy by its lookup id, once its
// id and body prove it to be the message that was archived. It can be repeated.
func Remove(ctx context.Context, service mqrt.Service, copies iter.Seq2[Copy, error], o RemoveOptions) (Removal, error) {
	machine, err := service.Machine()
	if err != nil && !errors.Is(err, mqrt.ErrAccessDenied) {
		return Removal{}, err
	}
	r := remover{service: service, options: o, computer: machine.Name, queues: map[Target]mqrt.Queue{}}
	defer r.close()
	for c, err := range copies {
		if err := errors.Join(err, context.Cause(ctx)); err != nil {
			return r.Removal, err
		}
		switch {
		case c.Origin.Queue == "" || c.Origin.LookupID == 0 || c.Origin.BodySHA256 == "":
			r.NoOrigin++
		case r.isElsewhere(c.Origin):
			r.Elsewhere++
		case !c.Confirmed:
			r.Unconfirmed++
		default:
			if err := r.remove(c); err != nil {
				return r.Removal, err
			}
		}
	}
	return r.Removal, nil
}

type remover struct {
	Removal
	service  mqrt.Service
	options  RemoveOptions
	computer string
	// queues holds nil for a queue that no longer exists.
	queues map[Target]mqrt.Queue
}

func (r *remover) remove(c Copy) error {
	queue, err := r.open(Target{Name: c.Origin.Queue, Machine: c.Origin.Machine, Outgoing: c.Origin.Outgoing})
	if err != nil {
		return err
	}
	if queue == nil {
		r.Gone++
		return nil
	}
	original, err := queue.Peek(c.Origin.LookupID)
	if err == nil && (idText(original.ID) != c.ID || bodyHash(original.Body) != c.Origin.BodySHA256) {
		r.Different++
		return nil
	}
	if err == nil && r.options.Execute {
		err = queue.Remove(c.Origin.LookupID)
	}
	switch {
	case err == nil:
		r.Removed++
	case mqrt.IsGone(err):
		r.Gone++
	default:
		return fmt.Errorf("remove lookup id %d from %s: %w", c.Origin.LookupID, c.Origin.Queue, err)
	}
	return nil
}

func (r *remover) open(t Target) (mqrt.Queue, error) {
	if queue, known := r.queues[t]; known {
		return queue, nil
	}
	// An archive must not steer removal to a machine that the user did not mean.
	if isRemote(t, r.computer) && !r.options.Remote {
		return nil, fmt.Errorf("the originals are in %s, on another machine; add --remote to remove them there", t.Name)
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

// isElsewhere reports whether an original was read by another machine. One read with --remote has its queue's host as its machine.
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
