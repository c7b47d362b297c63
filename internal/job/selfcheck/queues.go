package selfcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
)

// create makes a private queue and returns its path.
func (t *test) create(role string, transactional bool) (string, error) {
	path := `.\private$\` + t.prefix + "-" + role
	name, err := t.service.Create(path, "mqrescue selftest; safe to delete", transactional)
	if err == nil {
		t.created[path] = name
	}
	return path, err
}

func (t *test) send(name string, transactional bool, messages ...*mqrt.Message) error {
	queue, err := t.service.Open(name, mqrt.Mode{Access: mqrt.Send})
	if err != nil {
		return err
	}
	defer queue.Close()
	for _, m := range messages {
		if _, err := queue.Send(m, transactional); err != nil {
			return fmt.Errorf("send %q: %w", m.Label, err)
		}
	}
	return nil
}

// roundTrip sends m to a new queue, and returns the queue's path and the message as it arrived.
func (t *test) roundTrip(ctx context.Context, role string, transactional bool, m *mqrt.Message) (path string, got *mqrt.Message, err error) {
	if path, err = t.create(role, transactional); err != nil {
		return "", nil, err
	}
	if err := t.send(t.created[path], transactional, m); err != nil {
		return "", nil, err
	}
	if got, err = t.awaitLabel(ctx, path, m.Label, t.Timeout); err == nil && got == nil {
		err = errors.New("a message sent through the service did not arrive")
	}
	return path, got, err
}

// peek returns the messages of a queue made by create, with their properties as the service gives them.
func (t *test) peek(path string) ([]*mqrt.Message, error) {
	return t.read(t.created[path], mqrt.Mode{Access: mqrt.Peek})
}

// takeBack empties an outgoing queue whose name is this test's own.
func (t *test) takeBack(name string) error {
	_, err := t.read(name, mqrt.Mode{Access: mqrt.Receive, Outgoing: true})
	return err
}

// read returns a queue's messages. With receive access it also removes them.
func (t *test) read(name string, mode mqrt.Mode) (messages []*mqrt.Message, err error) {
	queue, err := t.service.Open(name, mode)
	if err != nil {
		return nil, err
	}
	defer queue.Close()
	id, err := queue.First()
	for err == nil {
		var m *mqrt.Message
		if m, err = queue.Peek(id); err == nil {
			messages = append(messages, m)
			id, err = queue.Next(id)
		}
	}
	if !mqrt.IsGone(err) {
		return nil, err
	}
	if mode.Access == mqrt.Receive {
		for _, m := range messages {
			if err := queue.Remove(m.LookupID); err != nil && !mqrt.IsGone(err) {
				return nil, err
			}
		}
	}
	return messages, nil
}

// awaitLabel returns the message with a label, or nil if it does not come in time.
func (t *test) awaitLabel(ctx context.Context, path, label string, limit time.Duration) (found *mqrt.Message, err error) {
	_, err = poll(ctx, limit, func() (bool, error) {
		messages, err := t.peek(path)
		if i := slices.IndexFunc(messages, func(m *mqrt.Message) bool { return m.Label == label }); i >= 0 {
			found = messages[i]
		}
		return found != nil, err
	})
	return found, err
}

// poll calls try until it is done or fails. It returns false when the time is up.
func poll(ctx context.Context, limit time.Duration, try func() (done bool, err error)) (bool, error) {
	for deadline := time.Now().Add(limit); ; {
		if done, err := try(); done || err != nil || time.Now().After(deadline) {
			return done, err
		}
		select {
		case <-ctx.Done():
			return false, context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
		}
	}
}
