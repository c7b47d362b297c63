// Package mqrt binds the Message Queuing runtime, mqrt.dll, without cgo.
//
// Callers use the [Service] interface, which [Load] implements on 64-bit
// Windows. It has no way to purge a queue. The binding follows Microsoft's
// documentation and is tested against a stand-in, not against a real service.
package mqrt

import (
	"errors"
	"time"
)

// ErrNeedsWindows is what [Load] returns on every system but 64-bit Windows.
var ErrNeedsWindows = errors.New("live MSMQ queues need 64-bit Windows")

// Manager is the management interface of one machine's service (MS-MQMR).
type Manager interface {
	Machine() (Machine, error)
	// Status fails with [ErrQueueNotActive] for a queue that is empty and not open.
	Status(name string) (Status, error)
}

// Service is the Message Queuing service of this machine. Names are format
// names unless they are called paths. Failures of the service wrap a [Code].
type Service interface {
	Manager
	// At returns the manager of another machine. Its calls go by RPC, and have no timeout.
	At(host string) Manager
	// GUID returns the id of the queue manager.
	GUID() ([16]byte, error)
	// Storage answers even while the service is stopped.
	Storage() (Storage, error)
	// LastFailure says why the latest connection for an outgoing queue
	// failed. It is empty if it did not, or if the service keeps no history.
	LastFailure(name string) string
	Pause(name string) error
	Resume(name string) error
	FormatName(path string) (string, error)
	// Create makes a private queue to which anyone may send, as
	// acknowledgments arrive anonymously, and returns its format name. In a domain
	// that is PRIVATE=GUID\number, which only machines of the same forest can send to.
	Create(path, label string, transactional bool) (string, error)
	Delete(name string) error
	Open(name string, mode Mode) (Queue, error)
}

// Queue is an open queue, for one goroutine at a time. Messages are named by
// their lookup ids. [IsGone] recognises the error for a message that is absent.
type Queue interface {
	First() (uint64, error)
	// Next fails alike at the end of the queue and when id itself has gone (MS-MQDMPR 3.1.7.3.3).
	Next(id uint64) (uint64, error)
	// Has fails when the message is absent, and reads none of it.
	Has(id uint64) error
	// Peek returns every property that the service knows. The caller owns the result.
	Peek(id uint64) (*Message, error)
	Remove(id uint64) error
	// Send hands m to the service and returns its new id. That proves nothing about arrival.
	Send(m *Message, transactional bool) (ID, error)
	// Begin starts a transaction of MSMQ's own, for several messages to this queue.
	Begin() (Transaction, error)
	Close() error
}

// Transaction keeps its messages from the queue until it is committed. Commit or Abort ends it, and so does the end of the process.
type Transaction interface {
	Send(m *Message) (ID, error)
	Commit() error
	Abort()
}

// Machine describes the service as a whole (MS-MQMQ 2.3.11).
type Machine struct {
	// Name is the computer's NetBIOS name. It is empty for another machine.
	Name string
	// Active holds the format names of queues that are open or hold messages, outgoing ones included.
	Active []string
	// Private holds the paths of all private queues.
	Private []string
	// Offline is set when an administrator has disconnected the service from the network.
	Offline bool
	Version string
	// Bytes is the size of the messages in all queues, or -1 if the service does not say.
	Bytes int64
	// NodeOfCluster is set when this is the own service of a failover cluster's node, and not that of a role.
	NodeOfCluster bool
}

// Storage describes the folder of the service's message files.
type Storage struct {
	Folder string
	Free   int64
	// Writable says whether this account may add a file. None is added to find out.
	Writable bool
}

// Status describes an active queue (MS-MQMQ 2.3.12).
type Status struct {
	Path     string
	Outgoing bool
	// Transactional is YES, NO or UNKNOWN.
	Transactional string
	State         string
	NextHops      []string
	Subqueues     []string

	Messages, Bytes, JournalMessages uint32
	// Unacknowledged messages were sent, and may have arrived. Unread ones
	// have arrived, and stay hidden in the outgoing queue until they are read.
	Unacknowledged, Unread uint32
}

// States of an outgoing queue.
const (
	StateConnected      = "CONNECTED"
	StateDisconnected   = "DISCONNECTED"
	StateInactive       = "INACTIVE"
	StateLocked         = "LOCKED"
	StateNeedValidation = "NEED VALIDATION"
	StatePaused         = "ONHOLD"
	StateWaiting        = "WAITING"
)

// Finite reports whether a message timer is set, as opposed to INFINITE or LONG_LIVED.
func Finite(seconds uint32) bool { return seconds < longLived }

// Timer converts a duration to a message timer, rounding up.
func Timer(d time.Duration) uint32 {
	seconds := d / time.Second
	if d%time.Second > 0 {
		seconds++
	}
	return uint32(min(max(seconds, 0), longLived-1))
}
