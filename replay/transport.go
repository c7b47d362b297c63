package replay

import (
	"context"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// transport is a way to the queues: [wire] or [service].
type transport interface {
	// reaches reports whether it can send to the one queue that an address names.
	reaches(a address.Address) bool
	// probe sends nothing, and finds out whether 'mqrescue listen' answers for a host, if it can.
	probe(ctx context.Context, o *Options, host string) (rehearsal, known bool)
	// deliver collects what earlier runs are still owed, and sends the routes' queues.
	deliver(ctx context.Context, r *run)
	// hasTaken reports whether the receiver is believed to have a message, so that only its acknowledgment is missing.
	hasTaken(e ledger.Entry) bool
	// explainSilence says why a route's first message may have got no answer.
	explainSilence(rt *route, e ledger.Entry) error
}

func (o *Options) transport() transport {
	if o.Local != nil {
		return service{}
	}
	return wire{}
}
