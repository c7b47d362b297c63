package change

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// NewHosts returns the hosts and CIDR blocks that some rules send messages to.
func NewHosts[R ~struct{ Old, New, Place string }](rules []R) (hosts []string) {
	for _, rule := range rules {
		host := strings.TrimSpace(addrmap.Rule(rule).New)
		if addrmap.KindOf(host) == addrmap.Queue {
			host = address.HostOf(host)
		}
		if host != "" {
			hosts = append(hosts, host)
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}

// HostSet is some hosts and CIDR blocks.
type HostSet struct {
	hosts  map[string]bool
	blocks []netip.Prefix
}

// SetOf returns the set of some hosts and CIDR blocks.
func SetOf(names []string) HostSet {
	s := HostSet{hosts: map[string]bool{}}
	for _, name := range names {
		name = strings.TrimSpace(name)
		if block, err := netip.ParsePrefix(name); err == nil {
			s.blocks = append(s.blocks, block)
		} else {
			s.hosts[address.HostKey(name)] = true
		}
	}
	return s
}

// Has takes a host in any spelling.
func (s HostSet) Has(host string) bool {
	ip, isIP := address.ParseIP(host)
	return s.hosts[address.HostKey(host)] || isIP && slices.ContainsFunc(s.blocks, func(b netip.Prefix) bool { return b.Contains(ip.Unmap().WithZone("")) })
}

// Among returns those of some hosts that are in the set.
func (s HostSet) Among(hosts []string) []string {
	return slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return !s.Has(host) })
}

var digits = regexp.MustCompile(`[0-9]{1,20}`)

// CompareNames orders hosts, waves and files with the numbers in them taken by value.
func CompareNames(a, b string) int {
	pad := func(number string) string { return strings.Repeat("0", 20-len(number)) + number }
	return cmp.Or(cmp.Compare(digits.ReplaceAllStringFunc(a, pad), digits.ReplaceAllStringFunc(b, pad)), cmp.Compare(a, b))
}
