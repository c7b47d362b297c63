package mqrt

import (
	"errors"
	"fmt"
	"strings"
)

// Access is what a queue is opened for. The values are those of MQOpenQueue.
type Access uint32

// Receive access includes peeking.
const (
	Receive Access = 0x01
	Send    Access = 0x02
	Peek    Access = 0x20
)

// Mode says how a queue is opened.
type Mode struct {
	Access Access
	// Outgoing adds MQ_ADMIN_ACCESS, which opens this machine's outgoing queue
	// for the name. Without it, the same name means the queue on the far machine.
	Outgoing bool
	// Exclusive is MQ_DENY_RECEIVE_SHARE: no other process may receive meanwhile.
	Exclusive bool
}

// Check refuses the combinations that MSMQ documents as impossible.
func (m Mode) Check(name string) error {
	switch {
	case m.Access != Peek && m.Access != Send && m.Access != Receive:
		return fmt.Errorf("access mode %#x is none of peek, send and receive", uint32(m.Access))
	case m.Exclusive && m.Access != Receive:
		return errors.New("exclusive access locks other receivers out, and MSMQ grants it only for receiving, not for peeking or sending")
	case m.Access != Send:
		return nil
	case m.Outgoing:
		return errors.New("an outgoing queue can only be read; send to its destination instead")
	}
	if kind := readOnlyKind(name); kind != "" {
		return fmt.Errorf("%s is %s, which MSMQ lets nobody send to; name an ordinary queue", name, kind)
	}
	return nil
}

func readOnlyKind(name string) string {
	name = strings.ToUpper(name)
	_, suffix, found := strings.Cut(name, ";")
	switch {
	case strings.HasPrefix(name, "CONNECTOR="):
		return "a connector queue"
	case !found:
		return ""
	case suffix == "JOURNAL":
		return "a journal queue"
	case suffix == "DEADLETTER" || suffix == "DEADXACT":
		return "a dead-letter queue"
	}
	return "a subqueue"
}

// Explain wraps the failure to open a queue, naming the right that the mode needs if access was denied.
func (m Mode) Explain(name string, err error) error {
	verb, right := "peeking", "the Peek Message right on the queue"
	switch m.Access {
	case Send:
		verb, right = "sending", "the Send Message right on the queue"
	case Receive:
		verb, right = "receiving", "the Receive Message right on the queue (Receive Journal Message for a journal)"
	}
	if m.Outgoing {
		right = "administrator rights, as it is an outgoing queue"
	}
	if errors.Is(err, ErrAccessDenied) {
		return fmt.Errorf("open %s: %s needs %s: %w", name, verb, right, err)
	}
	return fmt.Errorf("open %s for %s: %w", name, verb, err)
}
