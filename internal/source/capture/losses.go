package capture

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
	"github.com/mqrescue/mqrescue/internal/source/capture/ippacket"
	"github.com/mqrescue/mqrescue/internal/source/capture/mqstream"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// maxListed bounds the damaged places, and the partial messages, that are listed one by one. The rest are counted.
const maxListed = 10_000

type partial struct {
	at           tcpstream.Stamp
	id           msmq.MessageID
	conversation *conversation
	text         string
}

type losses struct {
	damage         []*dump.DamageError
	unlistedDamage int
	partials       []partial
	unlisted       tally
	// lost counts the partial messages of which the capture has no whole copy.
	lost tally
}

// Damage returns the places that could not be read: damaged parts of the files,
// then the MSMQ messages that the capture holds only in part.
func (c *Capture) Damage() []*dump.DamageError { return slices.Clone(c.firstPass.damage) }

func (s *firstPass) addDamage(f *file, d *capfile.DamageError) {
	if len(s.damage) >= maxListed {
		s.unlistedDamage++
		return
	}
	damage, known := errors.AsType[*dump.DamageError](d.Cause)
	if !known {
		damage = &dump.DamageError{File: f.Name, Offset: d.Offset, Err: errors.New(d.Reason)}
	}
	s.damage = append(s.damage, damage)
}

func (s *firstPass) addPartial(o *observation) {
	p := partial{at: o.at, conversation: o.session.conversation}
	if o.loss.User != nil {
		p.id = o.loss.User.ID
	}
	switch {
	case len(s.partials) >= maxListed/2 && s.table.identifies(p.id) && s.table.holds(p.id):
		// While there is room this is left to the end, when another message may have reused the id.
	case o.loss.Cause == mqstream.CauseStart && o.conn.State.scan.assembler.Forgotten > 0 && s.unlisted.count > 0:
		// Probably the rest of a message that was counted when its connection was forgotten.
	case len(s.partials) < maxListed:
		p.text = fmt.Sprintf("%s to %s: %s; %s", o.sender(), o.receiver(), describeLoss(o), remedy(o))
		s.partials = append(s.partials, p)
	default:
		s.unlisted.add(o.at)
		p.conversation.Partial++
	}
}

func (s *firstPass) finishLosses() {
	c := s.capture
	if s.unlistedDamage > 0 {
		s.damage = append(s.damage, &dump.DamageError{File: s.damage[maxListed-1].File, Offset: -1,
			Err: fmt.Errorf("%s could not be read either", phrase.Count(s.unlistedDamage, "later place"))})
	}
	if all, kinds := s.frames.sumUndecoded(func(ippacket.Obstacle) bool { return true }); all.count > 0 && !s.sawMSMQ {
		s.damage = append(s.damage, c.damageAt(all.first, 0, fmt.Sprintf(
			"%s not decoded and may hold MSMQ traffic: %s; %s", countedWere(all.count, "frame"), kinds, captureAtTheHost)))
	}
	for _, conversation := range s.conversations {
		if t := conversation.contradicted; t.count > 0 {
			s.damage = append(s.damage, c.damageAt(t.first, 0, fmt.Sprintf("%s to %s: bytes were sent again with other content; "+
				"a message may be corrupt, or a later connection on the same ports may be missing, so look at the frame in Wireshark", conversation.Client, conversation.Server)))
		}
	}
	slices.SortStableFunc(s.partials, func(a, b partial) int { return cmp.Compare(a.at.Frame, b.at.Frame) })
	counts := map[msmq.MessageID]bool{}
	for _, p := range s.partials {
		if s.table.identifies(p.id) && (s.table.holds(p.id) || counts[p.id]) {
			continue // it was sent again
		}
		counts[p.id] = true
		p.conversation.Partial++
		s.lost.add(p.at)
		s.damage = append(s.damage, c.damageAt(p.at, 1, p.text))
	}
	s.partials = nil
	if s.unlisted.count > 0 {
		s.lost.merge(s.unlisted)
		s.damage = append(s.damage, c.damageAt(s.unlisted.first, s.unlisted.count,
			"from here on, "+phrase.Count(s.unlisted.count, "more message")+" captured only in part; 'mqrescue timeline --all' lists them"))
	}
}

func (c *Capture) damageAt(at tcpstream.Stamp, lost int, text string) *dump.DamageError {
	return &dump.DamageError{
		File: c.fileOf(at).Name, Place: fmt.Sprintf("frame %d", frameNumber(at)), Offset: at.Offset, Lost: lost, Err: errors.New(text),
	}
}

func describeLoss(o *observation) string {
	loss := &o.loss
	switch {
	case loss.Kind == mqstream.Unreadable:
		return fmt.Sprintf("a message cannot be decoded (%v)", loss.Err)
	case loss.Kind == mqstream.Partial:
		return describePartial(o)
	case o.kind == Gap:
		return phrase.Count(loss.Size, "byte") + " of protocol traffic could not be read"
	case loss.Cause == mqstream.CauseStart:
		return fmt.Sprintf("the capture starts inside a message, so the first %s could not be read", phrase.Count(loss.Size, "byte"))
	case loss.Cause == mqstream.CauseJunk:
		return phrase.Count(loss.Size, "byte") + " where a packet should start could not be read"
	}
	return fmt.Sprintf("a gap in the capture cost %s, with at least one message in them", phrase.Count(loss.Size, "byte"))
}

func describePartial(o *observation) string {
	loss, what := &o.loss, "a message"
	if o.kind == Gap {
		what = "an acknowledgment"
	} else if loss.User != nil {
		what = "message " + loss.User.ID.String()
	}
	extent := phrase.Count(loss.Have, "byte")
	if loss.Size > 0 {
		extent = fmt.Sprintf("%s of %s", phrase.Number(loss.Have), phrase.Count(loss.Size, "byte"))
	}
	why := "a gap in the capture"
	switch {
	case loss.Cause == mqstream.CauseMemory:
		why = "the limit on unfinished messages"
	case loss.Cause == mqstream.CauseEnd && (o.conn.WasReset || o.conn.Finished(o.from)):
		why = "the end of the connection"
	case loss.Cause == mqstream.CauseEnd:
		why = "the end of the capture"
	}
	return fmt.Sprintf("%s is only partial: %s cuts it after %s", what, why, extent)
}

func remedy(o *observation) string {
	switch {
	case o.loss.Cause == mqstream.CauseMemory:
		return "split the capture by host and read the parts one by one"
	case o.loss.Kind == mqstream.Unreadable || o.loss.Cause == mqstream.CauseJunk:
		return "look at the frame in Wireshark"
	}
	return "look for it in the sender's outgoing queue or in another capture"
}
