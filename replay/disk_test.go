package replay

import (
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// slowSync is the only thing that takes time in the simulation, so the time taken counts the syncs that were waited for.
const slowSync = 10 * time.Millisecond

type slowJournal struct{ ledger.File }

func (slowJournal) Sync() error {
	time.Sleep(slowSync)
	return nil
}

type slowQueues struct{ *queues }

func (q slowQueues) Sync() error {
	time.Sleep(slowSync)
	return q.queues.Sync()
}

func TestAWindowOfMessagesWaitsForFewSyncs(t *testing.T) {
	simulate(t, func(w *world) {
		const windows = 10
		messages, body := numbered(windows*mqqb.MaxWindow, false), make([]byte, 1024)
		for i := range messages {
			messages[i].Body = body
		}
		listener := w.listener(hostA)
		w.serving.Go(func() { _, _ = peer.Serve(w.ctx, listener, slowQueues{&queues{}}, peer.Options{}) })
		slow := Options{wrapFile: func(f ledger.File) ledger.File { return slowJournal{f} }}
		report := w.send(w.archive("a.mqa", messages), slow, Counts{Confirmed: len(messages)})
		if waited := int(report.Elapsed / slowSync); waited > 8*windows {
			w.Errorf("%d windows waited for %d syncs", windows, waited)
		}
	})
}
