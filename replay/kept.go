package replay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq/ackstore"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

func (o *Options) keptAcks() ackstore.Store { return ackstore.Store(filepath.Join(o.State, "acks")) }

// ownersOf indexes routes by the two names under which acknowledgments come for them.
func ownersOf(routes []*route) map[ackstore.Owner]*route {
	owners := map[ackstore.Owner]*route{}
	for _, rt := range routes {
		owners[ackstore.SourceOwner(rt.lane.GUID)], owners[ackstore.SequenceOwner(rt.lane.SequenceID)] = rt, rt
	}
	return owners
}

// keep stores one sender's acknowledgments that this run cannot use.
func (w *wireSender) keep(acks []ackstore.Ack) error {
	w.run.mu.Lock()
	hosts := w.trusted.hostsOf(acks[0])
	for i := range acks {
		acks[i].Hosts = hosts
	}
	stranger := len(hosts) == 0 && !w.trusted.inRanges(acks[0].From)
	if stranger {
		owners := map[ackstore.Owner]bool{}
		for _, ack := range acks {
			owners[ack.Owner()] = true
		}
		w.inbox.keptForStrangers += len(acks)*bytesPerKeptAck + len(owners)*bytesPerFile
	}
	full := stranger && w.inbox.keptForStrangers > strangerBytes
	w.run.mu.Unlock()
	if full {
		return errors.New("too many have come from hosts that this replay does not send to; let the replay that they are meant for run alone")
	}
	if err := w.options.keptAcks().Put(acks); err != nil {
		return fmt.Errorf("they are meant for another replay, and cannot be kept: %w; set %s to a folder that both can write to", err, ledger.StateVariable)
	}
	return nil
}

// takeKeptAcks brings into the journal what other runs have kept for it. It comes before the plan,
// so that a dry run counts those messages as they are, and a resend does not double them.
func (r *run) takeKeptAcks() error {
	w := &wireSender{run: r, options: &r.Options, keepsFiles: true, trusted: newTrustedSenders(&r.Options)}
	w.inbox.warned = map[string]bool{}
	return w.takeAllKept()
}

// takeAllKept also serves the lanes that this run does not send on. Nothing else may be running.
func (w *wireSender) takeAllKept() error {
	files := w.options.keptAcks().Files()
	var idle []*route
	for id := ledger.LaneID(1); id <= w.run.journal.Lanes(); id++ {
		lane := w.run.journal.Lane(id)
		source, sequence := ackstore.SourceOwner(lane.GUID), ackstore.SequenceOwner(lane.SequenceID)
		if !lane.Local && w.owners[source] == nil && len(files[source])+len(files[sequence]) > 0 {
			idle = append(idle, newRoute(w.run, id, address.HostOf(lane.Destination)))
		}
	}
	if len(idle) > 0 {
		w.run.recall(idle)
		w.owners = ownersOf(append(idle, w.run.routes...))
	}
	return w.takeKept(files)
}

// takeKept applies the files that are meant for this run's routes, and deletes each once the journal has all of it.
func (w *wireSender) takeKept(files map[ackstore.Owner][]string) error {
	var used []string
	for owner, paths := range files {
		for _, path := range paths {
			if rt := w.owners[owner]; rt != nil && w.takeFile(rt, path) {
				used = append(used, path)
			}
		}
	}
	if len(used) == 0 || w.keepsFiles {
		return nil
	}
	if err := w.run.journal.Commit(); err != nil {
		return err
	}
	for _, path := range used {
		_ = os.Remove(path) // To hear an acknowledgment twice changes nothing.
	}
	return nil
}

func (w *wireSender) takeFile(rt *route, path string) (used bool) {
	acks, err := ackstore.Read(path)
	w.run.mu.Lock()
	defer w.run.mu.Unlock()
	if err != nil {
		w.warnOnce("%v", err)
		return false
	}
	used = true
	for _, ack := range acks {
		used = w.owners[ack.Owner()] == rt && w.offer(rt, ack) && used
	}
	return used
}
