package ticket

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

const (
	// Beyond these limits a table counts further addresses as "other".
	maxRows, maxTableBytes = 50_000, 8 << 20
	otherName              = "other"

	expiringWithin = 24 * time.Hour
)

// figures describe some messages.
type figures struct {
	messages, bytes   int64
	expired, expiring int64
	oldest            time.Time
}

func (f *figures) add(more figures) {
	f.messages, f.bytes = f.messages+more.messages, f.bytes+more.bytes
	f.expired, f.expiring = f.expired+more.expired, f.expiring+more.expiring
	if f.oldest.IsZero() || !more.oldest.IsZero() && more.oldest.Before(f.oldest) {
		f.oldest = more.oldest
	}
}

func figuresOf(row dump.Row, now time.Time) figures {
	f := figures{messages: 1, bytes: int64(row.Size)}
	if row.Sent != dump.NoTime {
		f.oldest = time.UnixMilli(row.Sent)
	}
	switch {
	case row.Expires == dump.NoTime:
	case row.Expires <= now.UnixMilli():
		f.expired = 1
	case row.Expires <= now.Add(expiringWithin).UnixMilli():
		f.expiring = 1
	}
	return f
}

// treatment is what the messages of a kind have in common. Its outcome is nil without a map.
type treatment struct {
	traits  *dump.Traits
	outcome *rewrite.Outcome
}

// kind is the messages of a block that fare alike.
type kind struct {
	treatment
	figures
}

func sortIntoKinds(rows []dump.Row, outcomes []*rewrite.Outcome, now time.Time) []*kind {
	var kinds []*kind
	known := map[treatment]*kind{}
	for i, row := range rows {
		t := treatment{row.Traits, outcomes[i]}
		k := known[t]
		if k == nil {
			k = &kind{treatment: t}
			known[t], kinds = k, append(kinds, k)
		}
		k.add(figuresOf(row, now))
	}
	return kinds
}

// after returns the address that a field will hold, and whether a rule changed it.
func (t treatment) after(field, old string) (string, bool) {
	if t.outcome != nil {
		for _, c := range t.outcome.Changes {
			if c.Field == field && c.Old == old {
				return c.New, true
			}
		}
	}
	return old, false
}

// key names a row of any of the plan's tables.
type key struct{ source, field, old, new string }

type entry struct {
	key
	figures
}

// tally adds figures up in bounded memory.
type tally struct {
	rows  map[key]*figures
	bytes int
	// cut is set once a row has been counted as "other".
	cut bool
}

func (t *tally) add(k key, f figures) {
	if t.rows == nil {
		t.rows = map[key]*figures{}
	}
	if t.rows[k] == nil && (len(t.rows) >= maxRows || t.bytes >= maxTableBytes) {
		t.cut, k = true, key{source: otherName, field: k.field, old: otherName}
	}
	if t.rows[k] == nil {
		t.rows[k] = &figures{}
		t.bytes += len(k.old) + len(k.new)
	}
	t.rows[k].add(f)
}

// entries returns the rows with the most messages first.
func (t *tally) entries() []entry {
	entries := make([]entry, 0, len(t.rows))
	for k, f := range t.rows {
		entries = append(entries, entry{k, *f})
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(b.messages, a.messages), a.compare(b.key)) })
	return entries
}

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.source, other.source), cmp.Compare(fieldRank(k.field), fieldRank(other.field)),
		cmp.Compare(k.field, other.field), cmp.Compare(k.old, other.old), cmp.Compare(k.new, other.new))
}

// fieldRank puts the three main fields first, in the order that a message passes them.
func fieldRank(field string) int { return -slices.Index([]string{"to", "via", "destination"}, field) }

// plan is what the map does to the addresses.
type plan struct {
	all figures
	jms int64
	// changes has every field of key, and unmapped no new address. Without a
	// map, unmapped holds the destinations.
	changes, unmapped tally
	// refusals has, by source, the reason as old.
	refusals tally
	// moves has the old and new hosts of the destinations that the map covers. Its field holds the sheet's other columns.
	moves tally
	// stays has, as old, the hosts of the other destinations.
	stays tally
	// vias has, as old, where the messages without a destination were going.
	vias tally
	// queue is the path of a queue that messages go to, and severalQueues is set if there is another.
	queue         string
	severalQueues bool
}

func (p *plan) add(source string, k *kind, r *rules) {
	p.all.add(k.figures)
	if k.outcome != nil {
		for _, c := range k.outcome.Changes {
			p.changes.add(key{source, c.Field, c.Old, c.New}, k.figures)
		}
		for _, a := range k.outcome.Unmapped {
			p.unmapped.add(key{source: source, field: a.Field, old: a.Value}, k.figures)
		}
		if k.outcome.Status == rewrite.Refused {
			p.refusals.add(key{source: source, old: k.outcome.Reason}, k.figures)
		}
	} else if k.traits.Destination != "" {
		p.unmapped.add(key{source: source, field: "destination", old: k.traits.Destination}, k.figures)
	}
	if k.traits.JMS {
		p.jms += k.messages
	} else {
		p.addRoute(k, r)
	}
}

func (p *plan) addRoute(k *kind, r *rules) {
	old := k.traits.Destination
	destination, changed := k.after("destination", old)
	if destination == "" {
		via, _ := k.after("via", k.traits.Via)
		p.vias.add(key{old: formatName(via)}, k.figures)
		return
	}
	queue, _, _ := strings.Cut(address.QueueOf(destination), ";")
	p.queue = cmp.Or(p.queue, queue)
	p.severalQueues = p.severalQueues || !strings.EqualFold(queue, p.queue)
	host := address.HostOf(destination)
	// With a map, the commands allow only hosts that the map names.
	if address.CheckHost(host) == nil && (changed || r == nil || r.names(host)) {
		p.moves.add(key{field: r.otherColumns(old), old: address.HostKey(address.HostOf(old)), new: address.HostKey(host)}, k.figures)
	} else {
		p.stays.add(key{old: address.HostKey(host)}, k.figures)
	}
}

func (p *plan) isCut() bool {
	return p.changes.cut || p.unmapped.cut || p.refusals.cut || p.moves.cut || p.stays.cut
}

// formatName returns the format name of a queue's URI, or "".
func formatName(uri string) string {
	a, err := address.Parse(uri)
	if err != nil {
		return ""
	}
	name, _ := a.FormatName()
	return name
}

// allowedHosts returns the hosts that the commands let replay send to.
func (p *plan) allowedHosts() []string {
	var hosts []string
	for k := range p.moves.rows {
		if k.new != "" {
			hosts = append(hosts, k.new)
		}
	}
	slices.SortFunc(hosts, compareHosts)
	return slices.Compact(hosts)
}

func compareHosts(a, b string) int {
	ipA, _ := address.ParseIP(a)
	ipB, _ := address.ParseIP(b)
	return cmp.Or(ipA.Compare(ipB), cmp.Compare(a, b))
}
