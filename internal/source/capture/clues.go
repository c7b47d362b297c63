package capture

import (
	"bytes"
	"net/netip"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

const (
	// maxClues bounds each table of clues, and maxHostsPerManager the hosts remembered for one GUID.
	maxClues           = 1 << 14
	maxHostsPerManager = 8
)

// clues are the observations from which findings are made, apart from those of a conversation.
type clues struct {
	managers    map[msmq.GUID]*managerClue
	misdirected map[misdirection]*tally
	nacks       map[msmq.Class]*tally
	statuses    map[int]*tally
	// hosts remembers the address in each direct format name, if it has one.
	hosts map[string]netip.Addr
}

type managerClue struct {
	hosts []netip.Addr
	// shared is set from the first sight of a second host.
	shared tally
}

type misdirection struct{ named, dialled netip.Addr }

// checkedMessage spares the messages that are like the one before them the checks.
type checkedMessage struct {
	destination msmq.Text
	misdirected *tally
	source      msmq.GUID
}

func newClues() clues {
	return clues{map[msmq.GUID]*managerClue{}, map[misdirection]*tally{}, map[msmq.Class]*tally{}, map[int]*tally{}, map[string]netip.Addr{}}
}

// clue returns the entry for key, or one that nothing keeps when the table is full.
func clue[K comparable, V any](table map[K]*V, key K) *V {
	v := table[key]
	if v == nil {
		v = new(V)
		if len(table) < maxClues {
			table[key] = v
		}
	}
	return v
}

func (c *clues) noteNack(o *observation, class msmq.Class) { clue(c.nacks, class).add(o.at) }

func (c *clues) noteStatus(o *observation) {
	if o.head.Status >= 300 {
		clue(c.statuses, o.head.Status).add(o.at)
	}
}

// noteManager notes that the sender of o calls itself by that GUID.
func (c *clues) noteManager(id msmq.GUID, o *observation) {
	if id.IsZero() {
		return
	}
	m, host := clue(c.managers, id), o.sender().Addr()
	if len(m.hosts) == maxHostsPerManager || slices.Contains(m.hosts, host) {
		return
	}
	// One machine often has an address of each family, and loopback besides.
	if slices.ContainsFunc(m.hosts, func(other netip.Addr) bool {
		return other.Is4() == host.Is4() && other.IsLoopback() == host.IsLoopback()
	}) {
		m.shared.add(o.at)
	}
	m.hosts = append(m.hosts, host)
}

func (c *clues) checkMessage(o *observation) {
	u, last := o.user, &o.session.checked[o.from]
	// A message that has passed a routing server or proxy does not come from its source.
	if u.ID.Source != last.source && u.Hops == 0 && o.post == nil && o.session.managers[o.from].IsZero() {
		last.source = u.ID.Source
		c.noteManager(u.ID.Source, o)
	}
	if !bytes.Equal(u.Destination.Direct, last.destination) {
		last.destination, last.misdirected = append(last.destination[:0], u.Destination.Direct...), nil
		if named, ok := c.namedHost(u.Destination); ok && named != o.receiver().Addr() {
			last.misdirected = clue(c.misdirected, misdirection{named, o.receiver().Addr()})
		}
	}
	if last.misdirected != nil {
		last.misdirected.add(o.at)
	}
}

// namedHost returns the IP address in a destination. A host name cannot be judged from a capture.
func (c *clues) namedHost(q msmq.Queue) (netip.Addr, bool) {
	host, known := c.hosts[string(q.Direct)]
	if !known {
		if a, err := address.Parse(q.String()); err == nil {
			host, _ = a.IP()
		}
		const longestRemembered = 512
		host = host.Unmap().WithZone("")
		if len(c.hosts) < maxClues && len(q.Direct) <= longestRemembered {
			c.hosts[string(q.Direct)] = host
		}
	}
	return host, host.IsValid()
}
