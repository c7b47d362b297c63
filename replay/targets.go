package replay

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// maxDestinations bounds those of a run.
const maxDestinations = 10_000

// maxBarred bounds the destinations that a report names although no Allow covers them.
const maxBarred = 500

// target is a queue that messages are meant for. Nothing else is ever dialled or resolved.
type target struct {
	address.Address
	formatName string
	// queue is its form in a packet. A name that only the local service can reach has none.
	queue msmq.Queue
	// number counts from 1.
	number uint16
	// barred is set if no --allow covers it. It is then only named in the ledger, and never dialled.
	barred bool
	// rehearsal is set if 'mqrescue listen' is known to stand in for it.
	rehearsal bool
	// piloted is set once it has had a message, or this run plans one for it.
	piloted bool

	// route takes the new messages, and earlier are the routes of its former lanes. A barred target may have none.
	route   *route
	earlier []*route
	// lastTaken is the highest position that the queue has taken, in any run.
	lastTaken uint32
}

// take notes that the queue has a message. It may be called on nil.
func (t *target) take(position uint32) {
	if t != nil {
		t.lastTaken = max(t.lastTaken, position)
	}
}

// lane returns 0 if there is no target or it has no route.
func (t *target) lane() ledger.LaneID {
	if t == nil || t.route == nil {
		return 0
	}
	return t.route.id
}

// targets decides where each message goes.
type targets struct {
	transport transport
	only      *target
	hosts     map[string]bool
	ranges    []netip.Prefix
	// anyHost is set if neither To nor Allow is. unbounded lifts a journal's limit on destinations.
	anyHost, unbounded bool

	list   []*target
	byKey  map[string]*target
	barred int
}

func newTargets(o *Options) (*targets, error) {
	t := &targets{transport: o.transport(), hosts: map[string]bool{}, byKey: map[string]*target{}, anyHost: o.To == "" && len(o.Allow) == 0}
	for _, text := range o.Allow {
		if err := t.allow(strings.TrimSpace(text)); err != nil {
			return nil, err
		}
	}
	if o.To == "" {
		return t, nil
	}
	a, err := address.Parse(o.To)
	if err != nil {
		return nil, option.Errorf("%s: %w", option.Name("To"), err)
	}
	if why := t.unusable(a); why != noSkip {
		return nil, option.Errorf(`%s %s: %s; name the queue like 'DIRECT=TCP:ADDRESS\private$\QUEUE'`, option.Name("To"), address.Quote(o.To), why.cause())
	}
	t.only, err = t.add(a)
	return t, err
}

func (t *targets) allow(text string) error {
	if strings.Contains(text, "/") {
		prefix, err := netip.ParsePrefix(text)
		if err != nil {
			return option.Errorf("%s %s is not a range; write it like 192.0.2.0/24", option.Name("Allow"), address.Quote(text))
		}
		t.ranges = append(t.ranges, prefix)
		return nil
	}
	if err := address.CheckHost(text); err != nil {
		return option.Errorf("%s: %w", option.Name("Allow"), err)
	}
	t.hosts[address.HostKey(text)] = true
	return nil
}

func (t *targets) unusable(a address.Address) skip {
	_, err := a.FormatName()
	switch {
	case a.Suffix != "" || a.IsSystem:
		return skipSystemQueue
	case err != nil || a.Form == address.Multiple || a.Form == address.Multicast || a.Form == address.DistributionList:
		return skipNotOneQueue
	case !t.transport.reaches(a):
		return skipNotDirect
	}
	return noSkip
}

// find returns the target of a message that names a destination, and why it cannot go there.
func (t *targets) find(destination string) (*target, skip, error) {
	if t.only != nil {
		return t.only, noSkip, nil
	}
	a, err := address.Parse(destination)
	if err != nil {
		return nil, skipNoDestination, nil //nolint:nilerr // The message is skipped, and the run goes on.
	}
	if why := t.unusable(a); why != noSkip {
		return nil, why, nil
	}
	ip, isIP := a.IP()
	inRange := isIP && slices.ContainsFunc(t.ranges, func(p netip.Prefix) bool { return p.Contains(ip.Unmap().WithZone("")) })
	if a.Host == "" || !t.anyHost && !inRange && !t.hosts[address.HostKey(a.Host)] {
		return t.bar(a), skipNotAllowed, nil
	}
	found, err := t.add(a)
	return found, noSkip, err
}

// bar returns a target for a destination that no Allow covers, so that the report can name it. It is nil past
// maxBarred.
func (t *targets) bar(a address.Address) *target {
	if known := t.byKey[a.Key()]; known != nil || t.barred >= maxBarred {
		return known
	}
	added, err := t.add(a)
	if err == nil {
		added.barred = true
		t.barred++
	}
	return added
}

// add lets all spellings of a queue share a target, and so keep their order.
func (t *targets) add(a address.Address) (*target, error) {
	key := a.Key()
	if known := t.byKey[key]; known != nil {
		return known, nil
	}
	if len(t.list) >= maxDestinations && !t.unbounded {
		return nil, errTooManyDestinations
	}
	name, err := a.FormatName()
	if err != nil {
		return nil, err
	}
	added := &target{Address: a, formatName: name, number: uint16(len(t.list) + 1)}
	added.queue, _ = msmq.ParseQueue(name)
	t.list, t.byKey[key] = append(t.list, added), added
	return added, nil
}

var errTooManyDestinations = option.Errorf("one journal takes %d destinations; narrow the run with %s or %s, and give each part its own %s",
	maxDestinations, option.Name("Select"), option.Name("Allow"), option.Name("Journal"))

// numbered returns the target with a number, or nil for 0.
func (t *targets) numbered(number uint16) *target {
	if number == 0 {
		return nil
	}
	return t.list[number-1]
}

// ofLanes returns, for each lane of a journal by its id, the target that is the same queue, or nil.
func (t *targets) ofLanes(l *ledger.Journal) []*target {
	found := make([]*target, l.Lanes()+1)
	for id := ledger.LaneID(1); id <= l.Lanes(); id++ {
		found[id] = t.byKey[address.KeyOf(l.Lane(id).Destination)]
	}
	return found
}

// laneKey is equal for the spellings that can share a lane. A change from OS: to TCP: is a correction, and cannot.
func laneKey(formatName string, local bool) string {
	a, _ := address.Parse(formatName)
	return fmt.Sprint(local, " ", a.Protocol, " ", a.Key())
}
