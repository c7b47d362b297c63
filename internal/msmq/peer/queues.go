package peer

import (
	"strings"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// OnlyQueues returns an Options.Judge that knows only these queues, each a path such
// as private$\orders or a whole address. It returns nil, which takes everything, for none.
func OnlyQueues(plain, transactional []string) func(*msmq.UserMessage) msmq.Class {
	if len(plain)+len(transactional) == 0 {
		return nil
	}
	isTransactional := map[string]bool{}
	for i, name := range append(plain[:len(plain):len(plain)], transactional...) {
		if name = strings.ToLower(name); !strings.HasPrefix(name, `private$\`) {
			name = strings.ToLower(address.QueueOf(name))
		}
		isTransactional[name] = i >= len(plain)
	}
	return func(m *msmq.UserMessage) msmq.Class {
		wanted, exists := isTransactional[strings.ToLower(address.QueueOf(m.Destination.String()))]
		switch {
		case !exists:
			return msmq.NackBadQueue
		case wanted && !m.Transactional:
			return msmq.NackNotTransactionalMessage
		case m.Transactional && !wanted:
			return msmq.NackNotTransactionalQueue
		}
		return msmq.ClassNormal
	}
}
