package ticket

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/source/weblogic"
	"github.com/mqrescue/mqrescue/replay"
)

// outlook finds out what replay will do. That depends on all the messages, so each waits here for its verdict.
type outlook struct {
	forecast *replay.Forecast
	options  Options
	digest   change.Digest

	// waiting has each message's index in kinds and its size, as varints. At last order has its group.
	kinds   groups
	waiting []byte
	order   []uint32
	// vias has where the messages without a destination were going.
	vias map[string]bool
	// queue is the path of a queue that messages name, and severalQueues is set if there is another.
	queue         string
	severalQueues bool
}

func newOutlook(o Options, expected int, paths []string) (*outlook, error) {
	forecast, err := replay.NewForecast(o.Replay, o.Now, paths)
	if err != nil {
		return nil, err
	}
	forecast.Grow(expected)
	return &outlook{forecast: forecast, options: o, vias: map[string]bool{}}, nil
}

func (o *outlook) addBlock(s *blockFacts) error {
	if s.block.Len() == 0 {
		return nil
	}
	o.digest.Add(s.digest)
	var positions []int
	for _, it := range s.items {
		if it.message != nil {
			positions = append(positions, it.position)
		}
	}
	return o.forecast.Add(s.block, positions)
}

func (o *outlook) add(it item, f change.Figures) {
	course := it.kind.course
	if course.JMS && !o.options.IncludePending {
		why := weblogic.WhyLeftOut(it.message, o.options.Now)
		course.Left = change.Reason{Code: why.Code, Text: why.Text}
	}
	number := o.kinds.add(groupKey{course, f.Expired > 0, f.Expiring > 0}, f)
	o.waiting = binary.AppendUvarint(binary.AppendUvarint(o.waiting, uint64(number)), uint64(f.Bytes))
}

func (o *outlook) noteQueue(k *kind) {
	destination := k.after("destination", k.traits.Destination)
	if destination == "" && len(o.vias) < 2 {
		via, _ := address.Parse(k.after("via", k.traits.Via))
		name, _ := via.FormatName()
		o.vias[name] = true
	}
	if queue, _, _ := strings.Cut(address.QueueOf(destination), ";"); destination != "" {
		o.queue = cmp.Or(o.queue, queue)
		o.severalQueues = o.severalQueues || !strings.EqualFold(queue, o.queue)
	}
}

// settle fixes the plan's hosts and code, and gives each message its group.
func (d *draft) settle(ctx context.Context) error {
	o := d.outlook
	d.chooseHosts()
	allow := d.Hosts
	if !d.hasTarget() {
		allow = []string{"nowhere.invalid"} // An empty list would allow every host.
	}
	verdicts, err := o.forecast.Verdicts(ctx, d.To, allow)
	if err != nil {
		return err
	}
	type fate struct {
		kind    uint32
		verdict *replay.Verdict
	}
	type share struct {
		group uint32
		change.Figures
	}
	shares := map[fate]*share{}
	o.order = make([]uint32, len(verdicts))
	waiting := archive.Cursor{Rest: o.waiting}
	for i, verdict := range verdicts {
		number, size := uint32(waiting.Uint()), int64(waiting.Uint())
		f, kind := fate{number, verdict}, &o.kinds.list[number]
		if shares[f] == nil {
			shares[f] = &share{group: d.groups.add(groupKey{Course: d.judge(kind.Course, f.verdict)}, change.Figures{})}
		}
		shares[f].Add(change.Figures{Messages: 1, Bytes: size, Expired: min(kind.Expired, 1), Expiring: min(kind.Expiring, 1), Oldest: kind.Oldest})
		o.order[i] = shares[f].group
	}
	var differences tally
	for f, s := range shares {
		g := &d.groups.list[s.group]
		g.Add(s.Figures)
		for _, difference := range f.verdict.Differences {
			switch {
			case !g.Replayed():
			case slices.Contains(f.verdict.Harms, difference.Code):
				d.warnings.add(key{Source: g.Source, Wave: g.Wave, Field: difference.Code, Old: difference.Text}, s.Figures)
			default:
				differences.add(key{Wave: g.Wave, Field: difference.Code, Old: difference.Text}, s.Figures)
			}
		}
	}
	d.SetOrder(o.order)
	d.Differences, d.Code, d.groups.cut = differences.entries(), o.digest.Code(d.Terms), d.groups.cut || o.kinds.cut
	if d.To != "" && o.severalQueues {
		d.Findings = append(d.Findings, dump.Finding{Code: mergedCode, Text: "The messages were meant for several queues, and all of them go to " + d.To + "."})
	}
	return nil
}

const mergedCode = "queues-merged"

// chooseHosts allows only the hosts that the map names, or that the saved change allowed that is planned anew.
func (d *draft) chooseHosts() {
	o, named := d.options, d.outlook.digest.Hosts()
	switch earlier := d.blockReader.earlier; {
	case d.To != "":
	case len(named) == 0 && len(d.outlook.vias) == 1:
		for via := range d.outlook.vias {
			d.To = via
		}
	case o.ReturnToSource:
		d.Hosts = named
	case o.Rewriter != nil && len(o.Rewriter.Rules()) > 0:
		d.Hosts = change.SetOf(change.NewHosts(o.Rewriter.Rules())).Among(named)
	case earlier != nil:
		d.Hosts = change.SetOf(earlier.Hosts).Among(named)
	default:
		d.Hosts = named
	}
}

func (t *Ticket) hasTarget() bool { return t.To != "" || len(t.Hosts) > 0 }

func (d *draft) judge(c change.Course, v *replay.Verdict) change.Course {
	if c.JMS {
		return c
	}
	if d.To != "" {
		c.Queue, c.NewHost = d.To, hostOf(d.To)
	}
	c.Left, c.Delivered = reasonOf(v), v.Delivered
	return c
}

// reasonOf returns why replay skips a message. Two codes have names of their own in a ticket, which scripts rely on.
func reasonOf(v *replay.Verdict) change.Reason {
	switch v.Skip.Code {
	case "not-allowed":
		return change.Reason{Code: notCoveredCode, Text: "Not sent by these commands: no rule gives their destination a host to send to. Add a rule, or replay them apart."}
	case "address-mismatch":
		return change.Reason{Code: "mismatch", Text: v.Skip.Text}
	}
	return change.Reason{Code: v.Skip.Code, Text: v.Skip.Text}
}
