package replay

import (
	"context"
	"net/netip"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// trustedSenders decides whose acknowledgments count. run.mu guards it.
type trustedSenders struct {
	// ranges come from Options.AckFrom, and speak for every destination.
	ranges []netip.Prefix
	byHost map[string][]receiver
}

// receiver is a queue manager that was dialled.
type receiver struct {
	address netip.Addr
	manager msmq.GUID
}

func newTrustedSenders(o *Options) *trustedSenders {
	return &trustedSenders{ranges: slices.Clone(o.ackRanges), byHost: map[string][]receiver{}}
}

// resolve adds the addresses of the hosts that AckFrom gives by name.
func (t *trustedSenders) resolve(ctx context.Context, o *Options) error {
	for _, host := range o.ackHosts {
		addresses, err := o.network.lookup(ctx, host)
		if err != nil {
			return option.Errorf("%s: %w; give the host's IP address", option.Name("AckFrom"), err)
		}
		for _, a := range addresses {
			t.ranges = append(t.ranges, rangeOf(a))
		}
	}
	return nil
}

func rangeOf(a netip.Addr) netip.Prefix { return netip.PrefixFrom(a.Unmap(), a.Unmap().BitLen()) }

// add records who answered when a host was dialled.
func (t *trustedSenders) add(host string, a netip.Addr, manager msmq.GUID) {
	if r := (receiver{a, manager}); !slices.Contains(t.byHost[host], r) {
		t.byHost[host] = append(t.byHost[host], r)
	}
}

// is also recognises a queue manager that calls from another address than its own, as a cluster's node does.
func (r receiver) is(from netip.Addr, manager msmq.GUID) bool {
	return r.address == from || r.manager == manager && !manager.IsZero()
}

// speaksFor reports whether a sender's word counts for a host. A host's own IP address counts before it has been dialled.
func (t *trustedSenders) speaksFor(host string, from netip.Addr, manager msmq.GUID) bool {
	named, isIP := address.ParseIP(host)
	return slices.ContainsFunc(t.byHost[host], func(r receiver) bool { return r.is(from, manager) }) ||
		isIP && named == from || t.inRanges(from)
}

func (t *trustedSenders) inRanges(from netip.Addr) bool {
	return slices.ContainsFunc(t.ranges, func(p netip.Prefix) bool { return p.Contains(from.WithZone("")) })
}

// knows reports whether a sender is trusted for any host.
func (t *trustedSenders) knows(from netip.Addr, manager msmq.GUID) bool {
	for host := range t.byHost {
		if t.speaksFor(host, from, manager) {
			return true
		}
	}
	return t.inRanges(from)
}
