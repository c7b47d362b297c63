package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// Targets are the hosts to dial and the queues to ask about. The zero value has none.
type Targets struct {
	hosts  map[string]*Host
	queues map[string]*Queue
	// ranges are not scanned, and indirect queues have no host at which the binary protocol reaches them.
	ranges, indirect []string
	// onWire is set for a change that does not send through this machine's service, even if one runs.
	onWire bool
}

// Len returns the number of hosts.
func (t *Targets) Len() int { return len(t.hosts) }

// AddName adds a host or a queue that was typed.
func (t *Targets) AddName(name string) error {
	name = strings.TrimSpace(name)
	switch addrmap.KindOf(name) {
	case addrmap.Host, addrmap.Queue:
		t.add("", name, change.Group{})
		return nil
	case addrmap.Block:
		return fmt.Errorf("%s is a range, and none is scanned; name the hosts, or a saved change", address.Quote(name))
	}
	why := address.CheckHost(name)
	if _, err := address.Parse(name); err != nil && strings.ContainsAny(name, `\=@`) {
		why = err
	}
	return fmt.Errorf(`%s is neither a host nor a queue (%w); write it like 192.0.2.7 or 'app2\private$\orders', and give a port with --port`, address.Quote(name), why)
}

// AddSheets adds both sides of the rules in one wave, or of all if wave is empty.
func (t *Targets) AddSheets(sheets []rewrite.Sheet, wave string) error {
	var rules []rewrite.Rule
	var waves change.Plan
	for _, sheet := range sheets {
		for i, rule := range sheet.Rules {
			var g change.Group
			g.Wave = sheet.Cell(i, change.WaveColumn)
			rules, waves.Groups = append(rules, rule), append(waves.Groups, g)
		}
	}
	wave, err := waves.FindWave(wave)
	for i, rule := range rules {
		if err == nil && (wave == "" || strings.EqualFold(waves.Groups[i].Wave, wave)) {
			t.add(strings.TrimSpace(rule.Old), strings.TrimSpace(rule.New), change.Group{})
		}
	}
	return err
}

// AddChange adds what the messages of one wave use, or of all if wave is empty. The plan must come from [change.Open].
func (t *Targets) AddChange(p *change.Plan, wave string) error {
	wave, err := p.FindWave(wave)
	t.onWire = !slices.Contains(p.Decisions, change.LocalTransport)
	for _, g := range p.Groups {
		g.Transactional = slices.Contains(p.Decisions, "transactional=yes") || g.Transactional && !slices.Contains(p.Decisions, "transactional=no")
		if !g.Waiting {
			g.OldHost = ""
		}
		if err == nil && g.Replayed() && g.InWave(wave) {
			t.add(g.OldHost, g.Queue, g)
		}
	}
	return err
}

// add takes two hosts, queues or ranges, and the messages that go from one to the other. old may be empty.
func (t *Targets) add(old, replacement string, g change.Group) {
	oldHost, newHost := hostOf(old), hostOf(replacement)
	// To a sender, localhost is itself and not this machine.
	if oldHost != "" && oldHost != newHost && oldHost != "localhost" {
		h := t.host(oldHost)
		h.isOld, h.originals = true, h.originals+g.Messages
	}
	kind := addrmap.KindOf(replacement)
	switch {
	case kind == addrmap.Block:
		t.ranges = append(t.ranges, old, replacement)
	case newHost == "":
		t.indirect = append(t.indirect, replacement)
	default:
		h := t.host(newHost)
		h.isNew, h.messages, h.bytes = true, h.messages+g.Messages, h.bytes+g.Bytes
		if kind == addrmap.Queue {
			t.queue(h, replacement).add(g)
		}
	}
}

// hostOf returns the host to dial for a host or a queue, if there is one.
func hostOf(name string) string {
	kind := addrmap.KindOf(name)
	if kind == addrmap.Host {
		return address.HostKey(name)
	}
	if a, _ := address.Parse(name); kind == addrmap.Queue && a.HasQueue() && (a.Protocol == "" || a.Protocol == address.TCP || a.Protocol == address.OS) {
		return address.HostKey(a.Host)
	}
	return ""
}

func (t *Targets) host(name string) *Host {
	if t.hosts == nil {
		t.hosts, t.queues = map[string]*Host{}, map[string]*Queue{}
	}
	if t.hosts[name] == nil {
		t.hosts[name] = &Host{Name: name, BytesInUse: -1}
	}
	return t.hosts[name]
}

func (t *Targets) queue(h *Host, name string) *Queue {
	a, _ := address.Parse(name) // hostOf has parsed it.
	if t.queues[a.Key()] == nil {
		t.queues[a.Key()] = &Queue{Address: a, Exists: Unknown, Transactional: Unknown}
		h.Queues = append(h.Queues, t.queues[a.Key()])
	}
	return t.queues[a.Key()]
}

// sorted puts addresses in their order, ahead of names.
func (t *Targets) sorted() []*Host {
	return slices.SortedFunc(maps.Values(t.hosts), func(a, b *Host) int {
		first, isIP := address.ParseIP(a.Name)
		second, isIPToo := address.ParseIP(b.Name)
		if isIP && isIPToo {
			return first.Compare(second)
		}
		return cmp.Or(cmp.Compare(second.BitLen(), first.BitLen()), change.CompareNames(a.Name, b.Name))
	})
}
