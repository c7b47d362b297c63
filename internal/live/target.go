// Package live finds, lists, pauses and reads the queues of this machine's MSMQ
// service, and removes originals whose copies have arrived. It works on any
// [mqrt.Service], so all of it is tested on every system.
package live

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// Target is a queue that can be opened.
type Target struct {
	// Name is a format name: for an active queue, the one that the service lists.
	Name string
	// Machine holds the messages. For an outgoing queue it is this machine.
	Machine string
	// Outgoing is this machine's queue of messages on their way to Name.
	// Remote is the queue of that name on another machine.
	Outgoing, Remote bool
}

// ErrNotHere means that a name is neither a queue of this machine nor an outgoing queue on it.
var ErrNotHere = errors.New("this machine has no outgoing queue for it, so no messages for it wait here")

// IsQueue reports whether an argument names a queue. An existing file or folder comes first.
func IsQueue(argument string) bool {
	_, err := os.Lstat(argument)
	return err != nil && IsQueueName(argument)
}

// IsQueueName reports whether an argument that is not a file was meant as a queue.
func IsQueueName(text string) bool {
	a, err := parseName(text)
	if err != nil {
		upper := strings.ToUpper(text)
		return strings.HasPrefix(upper, "DIRECT=") || strings.HasPrefix(upper, "FORMATNAME:") || strings.Contains(upper, `\PRIVATE$`)
	}
	// host\queue is also how a relative file name looks, so it must not have an extension.
	if a.Form == address.Path {
		return a.IsPrivate || a.IsSystem || a.Suffix != "" || !strings.Contains(a.Name, ".")
	}
	return a.Form.IsFormatName() || a.Form == address.NetMsmq
}

// parseName also reads the paths that System.Messaging has for journals and dead letters.
func parseName(text string) (address.Address, error) {
	if i := strings.LastIndexByte(text, '\\'); i > 0 {
		parent, last := text[:i], strings.ToUpper(text[i+1:])
		switch ofQueue := strings.Contains(parent, `\`); {
		case last == "JOURNAL$" && ofQueue:
			text = parent + ";JOURNAL"
		case last == "JOURNAL$":
			text = parent + `\SYSTEM$;JOURNAL`
		case last == "DEADLETTER$" && !ofQueue:
			text = parent + `\SYSTEM$;DEADLETTER`
		case last == "XACTDEADLETTER$" && !ofQueue:
			text = parent + `\SYSTEM$;DEADXACT`
		}
	}
	return address.Parse(text)
}

// Find works out which queue a format name, path or net.msmq URI means. The name
// of another machine's queue means the outgoing queue for it, unless remote is set.
// Nothing is dialled or resolved without remote.
func Find(service mqrt.Service, name string, remote bool) (Target, error) {
	a, err := parseName(name)
	if err != nil {
		return Target{}, err
	}
	formatName, err := a.FormatName()
	if err != nil {
		return Target{}, err
	}
	// A user who may not list the queues may still be allowed to read one.
	machine, listErr := service.Machine()
	if listErr != nil && !errors.Is(listErr, mqrt.ErrAccessDenied) {
		return Target{}, listErr
	}
	if !remote {
		if t, found, err := findActive(service, machine, a, formatName); found || err != nil {
			return t, err
		}
	}
	t := Target{Name: formatName, Machine: machine.Name}
	switch {
	case isOwnHost(a, machine.Name):
		t.Name, err = localName(service, a, formatName)
	case isOwnNumber(service, machine, a):
	case remote:
		t.Machine, t.Remote = a.Host, true
	case listErr != nil:
		t.Outgoing = true
	default:
		err = fmt.Errorf("%s: %w; 'mqrescue queues' lists the names, and 'mqrescue dump --remote' reads the queue on its own machine", name, ErrNotHere)
	}
	if hint := machine.ClusterHint(); hint != "" && err != nil {
		err = fmt.Errorf("%w. %s", err, hint)
	}
	return t, err
}

// findActive prefers the very spelling that was asked for: the service keeps one
// outgoing queue for each, so TCP: and HTTP: to one queue are two of them.
func findActive(service mqrt.Service, machine mqrt.Machine, a address.Address, formatName string) (Target, bool, error) {
	var matches []string
	for _, active := range machine.Active {
		if strings.EqualFold(active, formatName) && a.Form.IsFormatName() {
			matches = []string{active}
			break
		}
		if address.KeyOf(active) == a.Key() {
			matches = append(matches, active)
		}
	}
	if len(matches) == 0 {
		return Target{}, false, nil
	}
	status, err := service.Status(matches[0])
	switch {
	case errors.Is(err, mqrt.ErrQueueNotActive):
		return Target{}, false, nil
	case errors.Is(err, mqrt.ErrAccessDenied):
		status.Outgoing = a.Host != "" && !isOwnHost(a, machine.Name)
	case err != nil:
		return Target{}, false, err
	}
	if status.Outgoing && len(matches) > 1 {
		return Target{}, false, fmt.Errorf("%s matches several outgoing queues; name one of %s", a, strings.Join(matches, " and "))
	}
	return Target{Name: matches[0], Machine: machine.Name, Outgoing: status.Outgoing}, true, nil
}

// localName asks the service about a plain path. Journals and subqueues need a direct name.
func localName(service mqrt.Service, a address.Address, direct string) (string, error) {
	if a.Form != address.Path || a.IsSystem || a.Suffix != "" {
		return direct, nil
	}
	name, err := service.FormatName(`.\` + a.Queue())
	if errors.Is(err, mqrt.ErrQueueNotFound) {
		return "", err
	} else if err != nil {
		return direct, nil //nolint:nilerr // A direct name works without the directory service.
	}
	return name, nil
}

func isOwnHost(a address.Address, computer string) bool {
	ip, isIP := a.IP()
	if !isIP {
		short, _, _ := strings.Cut(a.Host, ".")
		return a.IsLocal() || short != "" && strings.EqualFold(short, computer)
	}
	if ip.IsLoopback() {
		return true
	}
	own, _ := net.InterfaceAddrs() // Without them the name counts as another machine's.
	return slices.ContainsFunc(own, func(addr net.Addr) bool {
		prefix, err := netip.ParsePrefix(addr.String())
		return err == nil && prefix.Addr() == ip
	})
}

// isOwnNumber reports whether a PRIVATE= or MACHINE= name has this machine's GUID, which shows in its queues' names.
func isOwnNumber(service mqrt.Service, machine mqrt.Machine, a address.Address) bool {
	if a.Form != address.Private && a.Form != address.Machine || len(machine.Private) == 0 {
		return false
	}
	name, err := service.FormatName(machine.Private[0])
	if err != nil {
		return false
	}
	own, err := address.Parse(name)
	return err == nil && own.GUID == a.GUID
}

// Outgoing returns every outgoing queue of this machine.
func Outgoing(service mqrt.Service) ([]Target, error) {
	machine, err := service.Machine()
	if err != nil {
		return nil, err
	}
	var targets []Target
	for _, name := range machine.Active {
		switch status, err := service.Status(name); {
		case errors.Is(err, mqrt.ErrQueueNotActive):
		case err != nil:
			return nil, err
		case status.Outgoing:
			targets = append(targets, Target{Name: name, Machine: machine.Name, Outgoing: true})
		}
	}
	return targets, nil
}

// SendName returns the format name for sending to a queue, and refuses a queue that takes no messages.
func SendName(name string) (string, error) {
	a, err := parseName(name)
	if err != nil {
		return "", err
	}
	if name, err = a.FormatName(); err != nil {
		return "", err
	}
	return name, mqrt.Mode{Access: mqrt.Send}.Check(name)
}
