package live

import (
	"context"
	"errors"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
)

const (
	// maxPasses bounds the passes over a queue that keeps changing.
	maxPasses = 20
	// maxAnchors is how many earlier ids a pass remembers, to go on from if the latest has left the queue.
	maxAnchors = 64
	// maxRestarts bounds how often one pass may lose its place without finding anything new.
	maxRestarts = 100
)

// errUnsettled ends a walk over a queue that changes faster than it can be read.
var errUnsettled = errors.New("the queue keeps changing")

// walker visits each lookup id of a queue once, while others add and remove messages.
type walker struct {
	queue mqrt.Queue
	visit func(id uint64) error
	seen  IDSet
	found int
}

// walk repeats its pass until one finds nothing new, as a message of higher
// priority is inserted ahead of the place that a pass has reached.
func walk(ctx context.Context, queue mqrt.Queue, visit func(id uint64) error) error {
	w := walker{queue: queue, visit: visit, seen: IDSet{}}
	for range maxPasses {
		before := w.found
		if err := w.pass(ctx); err != nil || w.found == before {
			return err
		}
	}
	return errUnsettled
}

func (w *walker) pass(ctx context.Context) error {
	var anchors []uint64
	for restarts := 0; restarts < maxRestarts; {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		id, end, err := w.after(anchors)
		switch {
		case mqrt.IsGone(err):
			if anchors = anchors[:len(anchors)-1]; len(anchors) == 0 {
				restarts++
			}
			continue
		case err != nil || end:
			return err
		case len(anchors) == 2*maxAnchors:
			anchors = append(anchors[:0], anchors[maxAnchors:]...)
		}
		anchors = append(anchors, id)
		if w.seen.Has(id) {
			continue
		}
		w.seen.Add(id)
		w.found, restarts = w.found+1, 0
		if err := w.visit(id); err != nil {
			return err
		}
	}
	return errUnsettled
}

// after returns the id that follows the last anchor. If that anchor has gone, the error says so.
func (w *walker) after(anchors []uint64) (id uint64, end bool, err error) {
	if len(anchors) == 0 {
		if id, err = w.queue.First(); mqrt.IsGone(err) {
			return 0, true, nil
		}
		return id, false, err
	}
	anchor := anchors[len(anchors)-1]
	if id, err = w.queue.Next(anchor); !mqrt.IsGone(err) {
		return id, false, err
	}
	err = w.queue.Has(anchor)
	return 0, err == nil, err
}
