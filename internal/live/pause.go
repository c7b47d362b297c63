package live

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// IsPaused reports whether an outgoing queue is paused, and refuses any other queue.
func IsPaused(service mqrt.Service, t Target) (bool, error) {
	if !t.Outgoing {
		return false, fmt.Errorf("%s is not an outgoing queue, and MSMQ can pause only those; stop the program that reads it instead", t.Name)
	}
	status, err := service.Status(t.Name)
	return status.State == mqrt.StatePaused, err
}

// OutgoingTo returns the outgoing queues for any queue on a host. The host is compared as it is spelled, and never resolved.
func OutgoingTo(service mqrt.Service, host string) ([]Target, error) {
	targets, err := Outgoing(service)
	if err != nil {
		return nil, err
	}
	targets = slices.DeleteFunc(targets, func(t Target) bool { return address.HostKey(address.HostOf(t.Name)) != address.HostKey(host) })
	if len(targets) == 0 {
		return nil, fmt.Errorf("this machine has no outgoing queue for the host %s; 'mqrescue queues' lists the names", host)
	}
	return targets, nil
}

// Pause pauses an outgoing queue, and returns the function that puts it back as it was.
func Pause(service mqrt.Service, t Target) (restore func() error, err error) {
	switch paused, err := IsPaused(service, t); {
	case err != nil:
		return nil, err
	case paused:
		return func() error { return nil }, nil
	}
	if err := service.Pause(t.Name); NotPaused(err) {
		return nil, err
	} else if err != nil {
		return nil, errors.Join(err, Resume(service, t.Name))
	}
	return func() error { return Resume(service, t.Name) }, nil
}

// NotPaused reports whether a failure to pause is certain to have changed nothing. After any other, only the answer may have been lost.
func NotPaused(err error) bool {
	code, reachedService := errors.AsType[mqrt.Code](err)
	return err != nil && (!reachedService || code == mqrt.ErrAccessDenied || code == mqrt.ErrQueueNotActive)
}

// Resume resumes a queue that this program paused.
func Resume(service mqrt.Service, name string) error {
	err := service.Resume(name)
	if errors.Is(err, mqrt.ErrQueueNotActive) {
		// A queue that has emptied takes no orders, but may still be paused when it next fills. Opening it makes it active.
		if queue, openErr := service.Open(name, mqrt.Mode{Access: mqrt.Peek, Outgoing: true}); openErr == nil {
			defer queue.Close()
			err = service.Resume(name)
		}
	}
	if err == nil || errors.Is(err, mqrt.ErrQueueNotActive) {
		return nil
	}
	return fmt.Errorf("%w; the queue may still be paused, so run: %s", err, safetext.Command([]string{"mqrescue", "queues", "resume", name}))
}
