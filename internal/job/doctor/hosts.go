package doctor

import (
	"net/netip"
	"slices"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// tally gathers the hosts or queues of one finding, so that a dead subnet is one line.
type tally struct {
	names    []string
	messages int64
}

func (t *tally) add(name string, messages int64) {
	t.names, t.messages = append(t.names, name), t.messages+messages
}

func (t tally) String() string { return phrase.Some(t.names, 5) }

func distinct(names []string) tally {
	return tally{names: slices.Compact(slices.Sorted(slices.Values(names)))}
}

// advice names the likely causes of a status, and what to do.
func (s Status) advice() string {
	if s == Rehearsal {
		return "'mqrescue listen' answers there, so no application would get the messages. Stop it before the real change"
	}
	return mqqb.Failure(s).Advice()
}

// runsMSMQ reports whether a sender may get a session with the host. One that turned us down may let another in.
func (h *Host) runsMSMQ() bool { return h.Err == nil || h.Status == Status(mqqb.Refused) }

func (r *Report) judgeHosts(o Options) {
	for _, status := range []Status{Status(mqqb.Unresolved), Status(mqqb.Unreachable), Status(mqqb.NotMSMQ), Status(mqqb.Refused), Rehearsal} {
		var hosts tally
		for _, h := range r.Hosts {
			if h.isNew && h.Status == status {
				hosts.add(h.Name, h.messages)
			}
		}
		if hosts.names != nil {
			r.problem(string(status), hosts.messages, "Not ready: %s; %s.", hosts, status.advice())
		}
	}
	var back tally
	for _, h := range r.Hosts {
		if h.isOld && h.runsMSMQ() {
			back.add(h.Name, h.originals)
		}
	}
	if back.names != nil {
		r.problem("old-host-answers", back.messages, "An old address answers: %s. MSMQ will now deliver the originals there, so their copies would be doubles. "+
			"Pause the senders' outgoing queues with 'mqrescue queues pause', and export them again to see what is left.", back)
	}
	r.findClones(o)
	if t := o.Targets; t.ranges != nil {
		r.remark("range-not-scanned", 0, "A range is not scanned, so its hosts are unknown: %s. "+
			"Save the change with 'mqrescue ticket -o', and doctor checks those that its messages use.", distinct(t.ranges))
	}
	if t := o.Targets; t.indirect != nil {
		r.problem("not-checked", 0, "Unknown, since only a Windows service can reach a queue by such a name: %s. Try it with 'mqrescue replay --pilot'.", distinct(t.indirect))
	}
	if len(r.Hosts) == 0 {
		r.problem("no-hosts", 0, "There was no host to check.")
	}
}

// findClones compares by the address that was reached, since a name and its address are one machine.
func (r *Report) findClones(o Options) {
	type sharers struct {
		tally
		// places holds the zero address for this machine.
		places map[netip.Addr]bool
	}
	byGUID := map[msmq.GUID]*sharers{}
	var order []*sharers
	meet := func(guid msmq.GUID, place netip.Addr, name string, messages int64) {
		if byGUID[guid] == nil {
			byGUID[guid] = &sharers{places: map[netip.Addr]bool{}}
			order = append(order, byGUID[guid])
		}
		byGUID[guid].places[place] = true
		byGUID[guid].add(name, messages)
	}
	if o.Service != nil {
		if own, err := o.Service.GUID(); err == nil {
			meet(own, netip.Addr{}, "this machine", 0)
		}
	}
	for _, h := range r.Hosts {
		switch {
		case h.Status != Answers:
		case h.remote == h.local:
			meet(h.QueueManager, netip.Addr{}, h.Name, h.messages)
		default:
			meet(h.QueueManager, h.remote, h.Name, h.messages)
		}
	}
	for _, s := range order {
		if len(s.places) > 1 {
			r.problem("same-queue-manager", s.messages, "These have one queue manager id: %s. Unless they are one machine with several addresses, "+
				"they are clones, whose messages and acknowledgments go astray. Export a clone's queues, then remove and add its MSMQ feature to give it a new id.", s.tally)
		}
	}
}
