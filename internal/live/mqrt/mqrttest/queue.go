package mqrttest

import (
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
)

type handle struct {
	service *Service
	name    string
	mode    mqrt.Mode
	store   *Store
}

// Open implements [mqrt.Service].
func (s *Service) Open(name string, mode mqrt.Mode) (mqrt.Queue, error) {
	if err := mode.Check(name); err != nil {
		return nil, err
	}
	h := &handle{service: s, name: name, mode: mode}
	if err := s.do("Open", h.open); err != nil {
		_ = h.Close()
		return nil, mode.Explain(name, err)
	}
	return h, nil
}

func (h *handle) open() error {
	h.name = h.service.direct(h.name)
	q := h.service.far[key(h.name)]
	switch {
	case h.mode.Outgoing || isLocal(h.name):
		q = h.service.here[key(h.name)]
	case h.mode.Access == mqrt.Send:
		return nil
	}
	if q == nil {
		return mqrt.ErrQueueNotFound
	}
	if h.mode.Access == mqrt.Receive {
		if q.exclusive || h.mode.Exclusive && q.receivers > 0 {
			return mqrt.ErrSharingViolation
		}
		q.receivers++
		q.exclusive = h.mode.Exclusive
	}
	h.store = q
	return nil
}

func (h *handle) Close() error {
	h.service.mutex.Lock()
	defer h.service.mutex.Unlock()
	if h.store != nil && h.mode.Access == mqrt.Receive {
		h.store.receivers--
		h.store.exclusive = false
	}
	h.store = nil
	return nil
}

// at runs use on the position that is offset places after id, or after the start if id is zero.
func (h *handle) at(call string, id uint64, offset int, use func(int)) error {
	return h.service.do(call, func() error {
		if h.mode.Access == mqrt.Send || call == "Remove" && h.mode.Access != mqrt.Receive {
			return mqrt.ErrAccessDenied
		}
		i := slices.IndexFunc(h.store.Messages, func(m *mqrt.Message) bool { return id == 0 || m.LookupID == id })
		if i < 0 || i+offset >= len(h.store.Messages) {
			return mqrt.ErrMessageNotFound
		}
		use(i + offset)
		return nil
	})
}

func (h *handle) First() (id uint64, err error) {
	err = h.at("First", 0, 0, func(i int) { id = h.store.Messages[i].LookupID })
	return id, err
}

func (h *handle) Next(anchor uint64) (id uint64, err error) {
	err = h.at("Next", anchor, 1, func(i int) { id = h.store.Messages[i].LookupID })
	return id, err
}

func (h *handle) Has(id uint64) error { return h.at("Has", id, 0, func(int) {}) }

func (h *handle) Peek(id uint64) (m *mqrt.Message, err error) {
	err = h.at("Peek", id, 0, func(i int) { m = clone(h.store.Messages[i]) })
	if m != nil && m.SentTime != 0 && !h.service.TimersFromSending {
		age := uint32(max(0, time.Now().Unix()-int64(m.SentTime)))
		for _, timer := range []*uint32{&m.TimeToReachQueue, &m.TimeToBeReceived} {
			if mqrt.Finite(*timer) {
				*timer -= min(*timer, age)
			}
		}
	}
	return m, err
}

func (h *handle) Remove(id uint64) error {
	return h.at("Remove", id, 0, func(i int) { h.store.Messages = slices.Delete(h.store.Messages, i, i+1) })
}

func (h *handle) Send(m *mqrt.Message, transactional bool) (mqrt.ID, error) {
	return h.send(m, transactional, func(m *mqrt.Message) { h.service.route(h.name, m) })
}

func (h *handle) Begin() (mqrt.Transaction, error) {
	return &transaction{handle: h}, h.service.do("Begin", func() error { return nil })
}

type transaction struct {
	handle   *handle
	messages []*mqrt.Message
}

func (t *transaction) Send(m *mqrt.Message) (mqrt.ID, error) {
	return t.handle.send(m, true, func(m *mqrt.Message) { t.messages = append(t.messages, m) })
}

func (t *transaction) Abort() { t.messages = nil }

func (t *transaction) Commit() error {
	return t.handle.service.do("Commit", func() error {
		for i, m := range t.messages {
			m.XactID = t.messages[0].ID
			if i > 0 {
				m.FirstInXact = 0
			}
			if i < len(t.messages)-1 {
				m.LastInXact = 0
			}
			t.handle.service.route(t.handle.name, m)
		}
		return nil
	})
}

func (h *handle) send(m *mqrt.Message, transactional bool, take func(*mqrt.Message)) (id mqrt.ID, err error) {
	err = h.service.do("Send", func() error {
		switch {
		case h.mode.Access != mqrt.Send:
			return mqrt.ErrAccessDenied
		case h.store != nil && transactional != (h.store.Status.Transactional == "YES"):
			return mqrt.ErrTransactionUsage
		}
		id = h.service.newID()
		m = clone(m)
		m.ID, m.DestQueue, m.SentTime = id, h.name, uint32(time.Now().Unix())
		m.SenderID, m.Signature, m.SenderCert = nil, nil, nil
		if m.SenderIDType == mqrt.SenderSID {
			m.SenderID = []byte(UserSID)
		}
		if m.AuthLevel != 0 {
			sign(m)
		}
		if transactional {
			m.XactID, m.FirstInXact, m.LastInXact, m.Priority, m.Delivery = id, 1, 1, 0, mqrt.DeliveryRecoverable
		}
		take(m)
		return nil
	})
	if err != nil {
		return mqrt.ID{}, err
	}
	return id, nil
}

func clone(m *mqrt.Message) *mqrt.Message {
	c := *m
	c.Body, c.Extension = slices.Clone(m.Body), slices.Clone(m.Extension)
	return &c
}
