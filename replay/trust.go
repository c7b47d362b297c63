package replay

import (
	"context"
	"net/netip"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/ackstore"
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

// sent reports whether an acknowledgment comes from r. That includes a queue manager that calls from another
// address than its own, as a cluster's node does.
func (r receiver) sent(ack ackstore.Ack) bool {
	return r.address == ack.From || r.manager == ack.Manager && !ack.Manager.IsZero()
}

// answeredAt reports whether an acknowledgment comes from what answered when this run dialled a host.
func (t *trustedSenders) answeredAt(host string, ack ackstore.Ack) bool {
	return slices.ContainsFunc(t.byHost[host], func(r receiver) bool { return r.sent(ack) })
}

// countsFor reports whether an acknowledgment may be believed about messages that were sent to a host. The host's
// own IP address counts before it has been dialled.
func (t *trustedSenders) countsFor(host string, ack ackstore.Ack) bool {
	named, isIP := address.ParseIP(host)
	return t.answeredAt(host, ack) || isIP && named == ack.From || slices.Contains(ack.Hosts, address.HostKey(host)) || t.inRanges(ack.From)
}

func (t *trustedSenders) inRanges(from netip.Addr) bool {
	return slices.ContainsFunc(t.ranges, func(p netip.Prefix) bool { return p.Contains(from.WithZone("")) })
}

// hostsOf lists the hosts at which this run has reached the sender of an acknowledgment.
func (t *trustedSenders) hostsOf(ack ackstore.Ack) (hosts []string) {
	for host := range t.byHost {
		if t.answeredAt(host, ack) {
			hosts = append(hosts, address.HostKey(host))
		}
	}
	return hosts
}
