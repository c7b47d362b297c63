package move

import (
	"strings"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
)

// heldOpen lends out one handle for the source queue, so that exclusive access lasts for the whole move.
type heldOpen struct {
	mqrt.Service
	name  string
	queue mqrt.Queue
}

func (h heldOpen) Open(name string, mode mqrt.Mode) (mqrt.Queue, error) {
	if !strings.EqualFold(name, h.name) || mode.Access == mqrt.Send {
		return h.Service.Open(name, mode)
	}
	return lent{h.queue}, nil
}

type lent struct{ mqrt.Queue }

func (lent) Close() error { return nil }
