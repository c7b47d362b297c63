package ticket

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// cellSeparator joins the cells of a sheet's row, so that they can be part of a key.
const cellSeparator = "\x00"

// rules is what a ticket needs to know of its map. It is nil without one.
type rules struct {
	matcher *addrmap.Map
	// all holds the new hosts of every rule, inSheets those of the map files, and ownBlocks the CIDR blocks of the others.
	all, inSheets hostSet
	ownBlocks     []netip.Prefix
	// headers names the sheets' other columns, and rows holds them for the rule at each place.
	headers []string
	rows    map[string]string
}

func newRules(rewriter *rewrite.Rewriter, sheets []rewrite.Sheet) (*rules, error) {
	if rewriter == nil {
		return nil, nil
	}
	r := &rules{rows: map[string]string{}}
	r.all.add(rewriter.Rules())
	for _, sheet := range sheets {
		r.inSheets.add(sheet.Rules)
		r.addOtherColumns(sheet)
	}
	r.ownBlocks = slices.DeleteFunc(slices.Clone(r.all.blocks), func(b netip.Prefix) bool { return slices.Contains(r.inSheets.blocks, b) })
	var list []addrmap.Rule
	for _, rule := range rewriter.Rules() {
		list = append(list, addrmap.Rule(rule))
	}
	var err error
	if len(r.headers) > 0 {
		r.matcher, err = addrmap.New(list)
	}
	return r, err
}

// addOtherColumns lets columns of several sheets that have the same header share a place.
func (r *rules) addOtherColumns(sheet rewrite.Sheet) {
	if len(sheet.Others) == 0 {
		return
	}
	var places []int
	earlier := len(r.headers)
	for _, header := range sheet.Others[0] {
		at := slices.IndexFunc(r.headers[:earlier], func(h string) bool { return strings.EqualFold(h, header) })
		if at < 0 || slices.Contains(places, at) {
			at, r.headers = len(r.headers), append(r.headers, header)
		}
		places = append(places, at)
	}
	for i, rule := range sheet.Rules {
		cells := make([]string, len(r.headers))
		for column, cell := range sheet.Others[i+1] {
			cells[places[column]] = strings.ReplaceAll(cell, cellSeparator, "")
		}
		r.rows[rule.Place] = strings.Join(cells, cellSeparator)
	}
}

// otherColumns returns the joined cells of the row that maps a destination.
func (r *rules) otherColumns(destination string) string {
	if r == nil || r.matcher == nil {
		return ""
	}
	for _, i := range r.matcher.Apply(destination).Rules {
		return r.rows[r.matcher.Rules()[i].Place]
	}
	return ""
}

// names reports whether some rule sends messages to a host.
func (r *rules) names(host string) bool { return r.all.has(host) }

// hostsBeyondSheets returns what must be allowed, beside the sheets' new hosts, to reach some hosts.
func (r *rules) hostsBeyondSheets(hosts []string) (allow []string) {
	own := hostSet{blocks: r.ownBlocks}
	for _, block := range r.ownBlocks {
		allow = append(allow, block.String())
	}
	for _, host := range hosts {
		if !r.inSheets.has(host) && !own.has(host) {
			allow = append(allow, host)
		}
	}
	return allow
}

// NewHosts returns the hosts and CIDR blocks that some rules send messages to.
func NewHosts(rules []rewrite.Rule) (hosts []string) {
	for _, rule := range rules {
		host := strings.TrimSpace(rule.New)
		if addrmap.KindOf(host) == addrmap.Queue {
			host = address.HostOf(host)
		}
		if host != "" {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

type hostSet struct {
	hosts  map[string]bool
	blocks []netip.Prefix
}

func (s *hostSet) add(rules []rewrite.Rule) {
	if s.hosts == nil {
		s.hosts = map[string]bool{}
	}
	for _, host := range NewHosts(rules) {
		if block, err := netip.ParsePrefix(host); err == nil {
			s.blocks = append(s.blocks, block)
		} else {
			s.hosts[address.HostKey(host)] = true
		}
	}
}

func (s *hostSet) has(host string) bool {
	ip, isIP := address.ParseIP(host)
	return s.hosts[address.HostKey(host)] || isIP && slices.ContainsFunc(s.blocks, func(b netip.Prefix) bool { return b.Contains(ip.Unmap().WithZone("")) })
}
