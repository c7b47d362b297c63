package addrmap

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// maxListedFaults keeps the error about a wholly wrong sheet readable.
const maxListedFaults = 50

// Map is a checked set of rules. It is safe for concurrent use.
type Map struct {
	rules   []Rule
	entries map[string]entry // by the key of the old side
	lengths []int            // of the blocks' prefixes, longest first
}

type entry struct {
	rule     int
	old, new term
}

// New checks the rules and drops repeats. Its error lists the faults, each on
// a line that starts with the rule's place.
func New(rules []Rule) (*Map, error) {
	m := &Map{entries: make(map[string]entry, len(rules))}
	var faults []error
	for _, rule := range rules {
		if err := m.add(rule); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", rule.Place, err))
		}
	}
	if len(faults) > 0 {
		return nil, JoinFaults(faults)
	}
	slices.Sort(m.lengths)
	slices.Reverse(m.lengths)
	return m, nil
}

// JoinFaults is [errors.Join] for a list that may be too long to read.
func JoinFaults(faults []error) error {
	if more := len(faults) - maxListedFaults; more > 0 {
		faults = append(faults[:maxListedFaults:maxListedFaults], fmt.Errorf("and %d more", more))
	}
	return errors.Join(faults...)
}

func (m *Map) add(rule Rule) error {
	switch {
	case strings.TrimSpace(rule.Old) == "":
		return fmt.Errorf("the old address for %s is missing", address.Quote(rule.New))
	case strings.TrimSpace(rule.New) == "":
		return fmt.Errorf("the new address for %s is missing; fill it in, or drop the rule", address.Quote(rule.Old))
	}
	old, err := parseTerm(rule.Old)
	if err != nil {
		return err
	}
	replacement, err := parseTerm(rule.New)
	if err != nil {
		return err
	}
	if err := checkPair(old, replacement); err != nil {
		return fmt.Errorf("%s to %s: %w", rule.Old, rule.New, err)
	}
	e := entry{len(m.rules), old, replacement}
	if earlier, found := m.entries[old.key]; found {
		if earlier.new.key == e.new.key && earlier.new.queue.Port == e.new.queue.Port && earlier.changesTransport() == e.changesTransport() {
			return nil
		}
		other := m.rules[earlier.rule]
		return fmt.Errorf("%s is mapped to %s, which conflicts with %s, where it is mapped to %s; keep one", rule.Old, rule.New, other.Place, other.New)
	}
	m.entries[old.key] = e
	m.rules = append(m.rules, rule)
	if old.kind == Block && !slices.Contains(m.lengths, old.block.Bits()) {
		m.lengths = append(m.lengths, old.block.Bits())
	}
	return nil
}

// changesTransport reports whether a queue rule moves between the native protocol, HTTP and HTTPS.
func (e entry) changesTransport() bool {
	from, to := e.old.queue.Protocol, e.new.queue.Protocol
	return to != "" && from != to && (from.IsHTTP() || to.IsHTTP())
}

// Rules returns the rules without repeats. The caller must not change them.
func (m *Map) Rules() []Rule { return m.rules }

// Result is what a map makes of one address.
type Result struct {
	// New is the address afterwards. It is the old text when no rule matches, when the
	// rule leaves the address where it is, and when Err is set.
	New string
	// Rules holds the positions in [Map.Rules] of the rules that matched: at most
	// one for each element of the address.
	Rules []int
	// Err says why the matching rule's new address cannot be written in this address's form.
	Err error
}

// Apply maps an address once, by its most specific rule: subqueue, queue, host, smallest block.
func (m *Map) Apply(text string) Result {
	a, err := address.Parse(text)
	if err != nil {
		return Result{New: text}
	}
	if a.Form != address.Multiple {
		return m.apply(a)
	}
	var all Result
	elements := make([]string, len(a.Elements))
	for i, element := range a.Elements {
		r := m.apply(element)
		elements[i] = r.New
		all.Rules = append(all.Rules, r.Rules...)
		if r.Err != nil {
			return Result{New: text, Rules: all.Rules, Err: r.Err}
		}
	}
	all.New = a.WithElements(elements)
	return all
}

func (m *Map) apply(a address.Address) Result {
	e, found := m.find(a)
	if !found {
		return Result{New: a.String()}
	}
	text, err := e.apply(a)
	if err == nil {
		_, err = address.Parse(text)
	}
	if err != nil {
		text = a.String()
	}
	return Result{New: text, Rules: []int{e.rule}, Err: err}
}

func (m *Map) find(a address.Address) (entry, bool) {
	for _, key := range []string{a.Key(), a.BaseKey()} {
		if e, found := m.entries[key]; found && e.old.kind == Queue {
			return e, true
		}
	}
	if e, found := m.entries[address.HostKey(a.Host)]; found && e.old.kind == Host {
		return e, true
	}
	if ip, isIP := a.IP(); isIP {
		for _, bits := range m.lengths {
			block, err := ip.Prefix(bits)
			if e, found := m.entries[block.String()]; found && err == nil {
				return e, true
			}
		}
	}
	return entry{}, false
}

func (e entry) apply(a address.Address) (string, error) {
	switch e.old.kind {
	case Host:
		return a.WithHost(e.new.host), nil
	case Block:
		ip, _ := a.IP()
		return a.WithHost(moveTo(e.new.block, ip).String()), nil
	}
	if e.old.key == e.new.key && !e.changesTransport() && e.new.queue.Port == 0 {
		return a.String(), nil
	}
	if e.old.queue.Suffix != "" && e.new.queue.Suffix == "" {
		a = a.WithoutSuffix() // the rule takes messages out of the subqueue
	}
	if a.Form == address.Direct && e.changesTransport() {
		return a.AsFormatName(e.new.queue)
	}
	return a.WithQueue(e.new.queue)
}

// moveTo returns the address in block that has the host part of ip.
func moveTo(block netip.Prefix, ip netip.Addr) netip.Addr {
	moved, old := block.Addr().As16(), ip.As16()
	for i, bits := len(moved)-1, hostBits(block); bits > 0; i, bits = i-1, bits-8 {
		moved[i] |= old[i] & (0xff >> max(0, 8-bits))
	}
	return netip.AddrFrom16(moved).Unmap()
}
