package live

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// Listed is one line of the list of queues.
type Listed struct {
	// Name is a private queue's path, or else a format name.
	Name string
	// Kind is outgoing, private, public or system.
	Kind string
	mqrt.Status
	// Cause says why an outgoing queue probably holds its messages, and what to do.
	Cause string
	// Err is set when the queue's state could not be read.
	Err error
}

// List returns the private queues and all active ones: outgoing queues first, then by size.
func List(service mqrt.Service) ([]Listed, error) {
	machine, err := service.Machine()
	if err != nil {
		return nil, err
	}
	var list []Listed
	seen := map[string]bool{}
	for _, name := range machine.Active {
		status, err := service.Status(name)
		if errors.Is(err, mqrt.ErrQueueNotActive) {
			continue
		}
		q := Listed{Name: name, Kind: kindOf(name, status), Status: status, Err: err}
		if q.Kind == "private" && q.Path != "" && !strings.Contains(name, ";") {
			q.Name = q.Path
		}
		if q.Outgoing {
			q.Cause = likelyCause(status, machine.Offline, service.LastFailure(name))
		} else {
			seen[strings.ToLower(address.QueueOf(q.Name))] = true
		}
		list = append(list, q)
	}
	for _, path := range machine.Private {
		if !seen[strings.ToLower(address.QueueOf(path))] {
			list = append(list, idle(service, path))
		}
	}
	slices.SortFunc(list, func(a, b Listed) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Messages, a.Messages), cmp.Compare(a.Name, b.Name))
	})
	return list, nil
}

// idle describes a private queue that was not among the active ones, and so is normally empty.
func idle(service mqrt.Service, path string) Listed {
	q := Listed{Name: path, Kind: "private"}
	name, err := service.FormatName(path)
	if err != nil {
		name = "DIRECT=OS:" + path
	}
	if q.Status, q.Err = service.Status(name); errors.Is(q.Err, mqrt.ErrQueueNotActive) {
		q.State, q.Err = mqrt.StateInactive, nil
	}
	return q
}

func rank(q Listed) int {
	if q.Outgoing {
		return 0
	}
	return 1
}

func kindOf(name string, status mqrt.Status) string {
	a, _ := address.Parse(name)
	switch {
	case status.Outgoing:
		return "outgoing"
	case a.IsSystem || a.Form == address.Machine:
		return "system"
	case a.IsPrivate || a.Form == address.Private:
		return "private"
	}
	return "public"
}

func likelyCause(s mqrt.Status, offline bool, lastFailure string) string {
	switch {
	case s.State == mqrt.StatePaused:
		return "It is paused, and its messages' timers keep running. 'mqrescue queues resume' lets it send again."
	case s.Messages == 0:
		return ""
	case offline:
		return "The service has been taken offline. Bring it online under Message Queuing in Computer Management."
	case s.Unread >= s.Messages:
		return "These messages have arrived, and are kept here only until they are read. Check the program that reads the far queue, and do not send them again."
	case s.State == mqrt.StateConnected && s.Unacknowledged > 0:
		return "Messages are sent but not acknowledged, so they may have arrived. Check that the far machine can reach port 1801 here, and that the two do not share a queue manager GUID, as clones do."
	case s.State == mqrt.StateConnected:
		return "It is connected. If the count does not fall, the far machine's quota or disk may be full."
	case s.State == mqrt.StateLocked:
		return "The service is in hardened mode, which sends only over HTTP."
	case s.State == mqrt.StateNeedValidation:
		return "The service cannot look the queue up in Active Directory. Check that a domain controller can be reached."
	}
	return notConnected(s, lastFailure)
}

func notConnected(s mqrt.Status, lastFailure string) string {
	cause := "It has no next hop, so the host name probably does not resolve. Check the name and DNS, or use 'mqrescue move'."
	if len(s.NextHops) > 0 {
		cause = fmt.Sprintf("It is not connected to %s: the address is wrong, that machine or its MSMQ is down, or a firewall blocks port 1801. "+
			"If the address is wrong, use 'mqrescue move'.", strings.Join(s.NextHops, " or "))
	}
	if lastFailure != "" {
		cause += " On the last attempt " + lastFailure + "."
	}
	return cause
}
