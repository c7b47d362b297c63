package filter

import (
	"context"
	"fmt"
	"sync"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/ledger"
)

const deliveryName = "delivery"

// deliveries are the ledger as it was when it was first asked, so that a replay selects the same messages from start to end.
type deliveries struct {
	once  sync.Once
	query *ledger.Query
	// err says why the ledger could not be read, and unread why a journal may be missing from it.
	err, unread error
}

// read takes in the journals beside the inputs too, as replay does.
func (d *deliveries) read(ctx context.Context, inputs []string) error {
	d.once.Do(func() {
		l, err := ledger.Open(ledger.Options{Beside: inputs})
		if err == nil {
			d.unread = l.Unread
			d.query, err = l.All(ctx)
		}
		if err != nil {
			d.err = fmt.Errorf("the name %s needs the ledger: %w", deliveryName, err)
		}
	})
	return d.err
}

func deliverySource(scope Scope) source {
	return source{needs: needContent | needBody, each: func(s *subject) selector.Value { return scope.deliveries.stateOf(s.message) }}
}

// stateOf is null for a message that was only rehearsed, since it has gone nowhere.
func (d *deliveries) stateOf(m *dump.Message) selector.Value {
	if err := d.read(context.Background(), nil); err != nil {
		return selector.Value{}.Incomplete(err)
	}
	switch delivery := d.query.Find(m).Delivery; {
	case d.unread != nil && !delivery.Delivered():
		return selector.Value{}.Incomplete(d.unread)
	case delivery.State == ledger.Unselected, delivery.Rehearsal:
		return selector.Value{}
	default:
		return selector.StringValue(delivery.State.String())
	}
}

func deliveryStates() (states []string) {
	for s := ledger.NotSent; s <= ledger.Confirmed; s++ {
		states = append(states, s.String())
	}
	return states
}
