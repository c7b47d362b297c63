// Package mqrttest is an in-memory stand-in for the MSMQ service, for tests.
// It follows our reading of the documentation and is never shipped.
package mqrttest

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// Computer is the stand-in's machine name.
const Computer = "APP01"

const (
	localPrefix   = `DIRECT=OS:.\`
	privatePrefix = `PRIVATE=0000B2A1-0000-0000-0000-000000000000\`
)

// Service is an [mqrt.Service]. Its network has the far queues that a test
// adds. Messages for any other name wait in an outgoing queue.
type Service struct {
	// Before and After run around each call, without the lock. An error from
	// Before fails the call. One from After is returned though the call took effect.
	Before, After func(call string) error
	// Domain makes Create and FormatName give PRIVATE= names, to which far queues cannot answer.
	Domain bool
	// NodeOfCluster and Offline are reported by Machine.
	NodeOfCluster, Offline bool
	// TimersFromSending makes Peek give timers as they were sent, and not as the time left.
	TimersFromSending bool
	// Others are the machines whose management interface answers, by host.
	Others map[string]*Service
	// ID, Bytes and Disk are reported by GUID, Machine and Storage.
	ID    [16]byte
	Bytes int64
	Disk  mqrt.Storage

	mutex  sync.Mutex
	serial uint32
	// here holds local and outgoing queues, and far those of other machines.
	here, far map[string]*Store
	// numbered holds the direct name of each queue that has been given a PRIVATE= name.
	numbered []string
}

// Store is one queue. Change its fields only between calls, or from a hook.
type Store struct {
	Name     string
	Messages []*mqrt.Message
	// Status is reported as it is, but for Messages, to which the visible ones are added.
	Status mqrt.Status
	Paused bool
	// Refuse is the class with which a far queue rejects messages. Silent ones send no acknowledgment.
	Refuse uint16
	Silent bool
	// NeedSID and NeedSignature make the queue drop other messages without a word, as Windows does by default.
	NeedSID, NeedSignature bool

	receivers int
	exclusive bool
}

// New returns a service without queues.
func New() *Service {
	return &Service{here: map[string]*Store{}, far: map[string]*Store{}, Disk: mqrt.Storage{Folder: `C:\storage`, Free: 1 << 40, Writable: true}}
}

func key(name string) string {
	name = strings.ToUpper(name)
	for _, host := range []string{"OS:" + Computer, "OS:LOCALHOST", "TCP:127.0.0.1"} {
		if path, found := strings.CutPrefix(name, "DIRECT="+host+`\`); found {
			return localPrefix + path
		}
	}
	return name
}

// direct turns a PRIVATE= name that this service gave out back into a direct one.
func (s *Service) direct(name string) string {
	if digits, found := strings.CutPrefix(strings.ToUpper(name), privatePrefix); found {
		if n, err := strconv.ParseUint(digits, 16, 16); err == nil && 0 < n && int(n) <= len(s.numbered) {
			return s.numbered[n-1]
		}
	}
	return name
}

// ownName is the format name that the service gives for one of its private queues.
func (s *Service) ownName(direct string) string {
	if !s.Domain {
		return direct
	}
	if !slices.Contains(s.numbered, key(direct)) {
		s.numbered = append(s.numbered, key(direct))
	}
	return fmt.Sprintf("%s%08x", privatePrefix, slices.Index(s.numbered, key(direct))+1)
}

func isLocal(name string) bool { return strings.HasPrefix(key(name), localPrefix) }

// Queue returns the local or outgoing queue with this format name, making it if need be.
func (s *Service) Queue(name string) *Store {
	if s.here[key(name)] == nil {
		q := &Store{Name: name, Status: mqrt.Status{Outgoing: true, State: mqrt.StateWaiting, Transactional: "UNKNOWN"}}
		if isLocal(name) {
			q.Status = mqrt.Status{Path: Computer + name[strings.IndexByte(name, '\\'):], State: "LOCAL CONNECTION", Transactional: "NO"}
		}
		s.here[key(name)] = q
	}
	return s.here[key(name)]
}

// Far returns the queue with this format name on another machine, making it, and so reachable, if need be.
func (s *Service) Far(name string) *Store {
	if s.far[key(name)] == nil {
		s.far[key(name)] = &Store{Name: name}
	}
	return s.far[key(name)]
}

// Put gives m a lookup id, and an id if it has none, and inserts it by priority.
func (s *Service) Put(q *Store, m *mqrt.Message) {
	s.serial++
	if m.ID == (mqrt.ID{}) {
		m.ID = s.newID()
	}
	m.LookupID = uint64(7-m.Priority)<<56 | uint64(s.serial)
	at := slices.IndexFunc(q.Messages, func(other *mqrt.Message) bool { return other.LookupID > m.LookupID })
	if at < 0 {
		at = len(q.Messages)
	}
	q.Messages = slices.Insert(q.Messages, at, m)
}

func (s *Service) newID() mqrt.ID {
	s.serial++
	id := mqrt.ID{0xA1, 0xB2}
	binary.LittleEndian.PutUint32(id[16:], s.serial)
	return id
}

// Deliver tries again to send what an outgoing queue holds.
func (s *Service) Deliver(q *Store) {
	waiting := q.Messages
	q.Messages = nil
	for _, m := range waiting {
		s.route(q.Name, m)
	}
}

func (s *Service) route(name string, m *mqrt.Message) {
	q, class := s.Queue(name), uint16(mqrt.ClassReachedQueue)
	admin := s.here[key(s.direct(m.AdminQueue))]
	if q.Status.Outgoing {
		if q.Paused || s.far[key(name)] == nil {
			s.Put(q, m)
			return
		}
		q, admin = s.far[key(name)], s.here[key(m.AdminQueue)]
	}
	silent := q.Silent
	switch {
	case q.Refuse != 0:
		class = q.Refuse
	case q.NeedSID && len(m.SenderID) == 0:
		class, silent = mqrt.ClassAccessDenied, true
	case q.NeedSignature && len(m.Signature) == 0:
		class, silent = mqrt.ClassBadSignature, true
	default:
		s.Put(q, m)
	}
	if admin != nil && m.Acknowledge != 0 && !silent {
		s.Put(admin, &mqrt.Message{Class: class, CorrelationID: m.ID, Label: m.Label, SentTime: uint32(time.Now().Unix())})
	}
	if class != mqrt.ClassReachedQueue && m.Journal&mqrt.JournalDeadLetter != 0 {
		s.deadLetter(m, class)
	}
}

func (s *Service) deadLetter(m *mqrt.Message, class uint16) {
	name := localPrefix + "SYSTEM$;DEADLETTER"
	switch {
	case m.DeadLetterQueue != "":
		name = "DIRECT=OS:" + m.DeadLetterQueue
	case m.FirstInXact != 0:
		name = localPrefix + "SYSTEM$;DEADXACT"
	}
	m.Class = class
	s.Put(s.Queue(name), m)
}

func (s *Service) do(call string, effect func() error) error {
	if s.Before != nil {
		if err := s.Before(call); err != nil {
			return err
		}
	}
	s.mutex.Lock()
	err := effect()
	s.mutex.Unlock()
	if s.After != nil {
		if err := s.After(call); err != nil {
			return err
		}
	}
	return err
}

func (q *Store) active() bool { return q != nil && (q.Status.Outgoing || len(q.Messages) > 0) }

// Machine implements [mqrt.Service].
func (s *Service) Machine() (mqrt.Machine, error) {
	m := mqrt.Machine{Name: Computer, Version: "in-memory stand-in", NodeOfCluster: s.NodeOfCluster, Offline: s.Offline, Bytes: s.Bytes}
	err := s.do("Machine", func() error {
		for _, name := range slices.Sorted(maps.Keys(s.here)) {
			q := s.here[name]
			if q.active() {
				m.Active = append(m.Active, q.Name)
			}
			if !q.Status.Outgoing && !strings.Contains(name, ";") {
				m.Private = append(m.Private, q.Status.Path)
			}
		}
		return nil
	})
	return m, err
}

// At implements [mqrt.Service].
func (s *Service) At(host string) mqrt.Manager {
	if isLocal("DIRECT=TCP:" + host + `\`) {
		return s
	}
	return cmp.Or(s.Others[host], &Service{Before: func(string) error { return mqrt.ErrMachineNotAvailable }})
}

// GUID implements [mqrt.Service].
func (s *Service) GUID() ([16]byte, error) { return s.ID, s.do("GUID", func() error { return nil }) }

// Storage implements [mqrt.Service].
func (s *Service) Storage() (mqrt.Storage, error) {
	return s.Disk, s.do("Storage", func() error { return nil })
}

// Status implements [mqrt.Service].
func (s *Service) Status(name string) (status mqrt.Status, err error) {
	err = s.do("Status", func() error {
		q := s.here[key(s.direct(name))]
		if !q.active() {
			return mqrt.ErrQueueNotActive
		}
		status = q.Status
		status.Messages += uint32(len(q.Messages))
		if q.Paused {
			status.State = mqrt.StatePaused
		}
		return nil
	})
	return status, err
}

// LastFailure implements [mqrt.Service], without any history.
func (s *Service) LastFailure(string) string { return "" }

// Pause implements [mqrt.Service].
func (s *Service) Pause(name string) error { return s.hold("Pause", name, true) }

// Resume implements [mqrt.Service]. It does not call Deliver.
func (s *Service) Resume(name string) error { return s.hold("Resume", name, false) }

func (s *Service) hold(call, name string, paused bool) error {
	return s.do(call, func() error {
		q := s.here[key(name)]
		if q == nil || !q.Status.Outgoing {
			return mqrt.ErrQueueNotActive
		}
		q.Paused = paused
		return nil
	})
}

// FormatName implements [mqrt.Service].
func (s *Service) FormatName(path string) (string, error) {
	name := "DIRECT=OS:" + path
	err := s.do("FormatName", func() error {
		if !isLocal(name) || s.here[key(name)] == nil {
			return mqrt.ErrQueueNotFound
		}
		name = s.ownName(name)
		return nil
	})
	return name, err
}

// Create implements [mqrt.Service].
func (s *Service) Create(path, _ string, transactional bool) (string, error) {
	name := "DIRECT=OS:" + path
	err := s.do("Create", func() error {
		if s.here[key(name)] != nil {
			return mqrt.ErrQueueExists
		}
		if q := s.Queue(name); transactional {
			q.Status.Transactional = "YES"
		}
		name = s.ownName(name)
		return nil
	})
	return name, err
}

// Delete implements [mqrt.Service].
func (s *Service) Delete(name string) error {
	return s.do("Delete", func() error {
		name = s.direct(name)
		if s.here[key(name)] == nil {
			return mqrt.ErrQueueNotFound
		}
		for _, m := range s.here[key(name)].Messages {
			if m.Journal&mqrt.JournalDeadLetter != 0 && m.Class == 0 {
				s.deadLetter(m, uint16(msmq.NackQueueDeleted))
			}
		}
		delete(s.here, key(name))
		return nil
	})
}
