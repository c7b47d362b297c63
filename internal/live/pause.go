package live

import (
	"errors"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/mqrt"
	"github.com/mqrescue/mqrescue/internal/safetext"
)

// IsPaused reports whether an outgoing queue is paused, and refuses any other queue.
func IsPaused(service mqrt.Service, t Target) (bool, error) {
	if !t.Outgoing {
		return false, fmt.Errorf("%s is not an outgoing queue, and MSMQ can pause only those; stop the program that reads it instead", t.Name)
	}
	status, err := service.Status(t.Name)
	return status.State == mqrt.StatePaused, err
}

// Hold pauses an outgoing queue, and returns the function that puts it back as it was.
func Hold(service mqrt.Service, t Target) (restore func() error, err error) {
	switch paused, err := IsPaused(service, t); {
	case err != nil:
		return nil, err
	case paused:
		return func() error { return nil }, nil
	}
	if err := service.Pause(t.Name); err != nil {
		return nil, err
	}
	return func() error { return Release(service, t.Name) }, nil
}

// Release resumes a queue that this program paused.
func Release(service mqrt.Service, name string) error {
	err := service.Resume(name)
	if err == nil || errors.Is(err, mqrt.ErrQueueNotActive) {
		return nil
	}
	return fmt.Errorf("%w; the queue may still be paused, so run: %s", err, safetext.Command([]string{"mqrescue", "queues", "resume", name}))
}
