package weblogic

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
)

// Browser reads the members of some queues one after another, so that one cursor is open at a time.
type Browser struct {
	// Partial is set if a distributed queue was asked for, and only one server's part of it was found.
	Partial bool

	members  []Destination
	findings []dump.Finding
}

// NewBrowser picks, among all destinations of the servers, those that the names stand for.
// Module!Queue means the queue or all its members, and a member's full name means that member.
func NewBrowser(all []Destination, names []string) (*Browser, error) {
	b := &Browser{}
	for _, name := range names {
		members, err := match(all, name)
		if err != nil {
			return nil, err
		}
		b.add(members)
		if first := members[0]; first.Name != first.Queue() && name != first.Name && name != withoutModule(first.Name) {
			b.noteDistributed(members)
		}
		b.noteServersWithout(members, all)
	}
	return b, nil
}

// Findings are complete once the messages have been read.
func (b *Browser) Findings() []dump.Finding { return b.findings }

func (b *Browser) note(code string, messages int, format string, args ...any) {
	b.findings = append(b.findings, dump.Finding{Code: code, Messages: messages, Text: fmt.Sprintf(format, args...)})
}

func (b *Browser) add(members []Destination) {
	for _, d := range members {
		if slices.Contains(b.members, d) {
			continue
		}
		if i := slices.IndexFunc(b.members, func(other Destination) bool { return other.Name == d.Name && other.Server == d.Server }); i >= 0 {
			b.note("same-server-name", 0, "%s and %s both have %s on a server named %s, and both were read. If they are one server, its messages are here twice. "+
				"If they are two, the shared name can itself leave messages stuck in the receive state.", b.members[i].URL, d.URL, d.Name, d.Server)
		}
		b.members = append(b.members, d)
	}
}

func (b *Browser) noteDistributed(members []Destination) {
	var names []string
	first, oneServer := members[0], true
	for _, d := range members {
		names = append(names, d.Name)
		oneServer = oneServer && d.URL == first.URL
	}
	if oneServer {
		b.Partial = true
		b.note("distributed-queue", 0, "%s is a distributed queue, and only one server's part of it was read: %s. "+
			"Give --jolokia for each server of the cluster or, if this part is all that you want, give that name to --queue.", first.Queue(), strings.Join(names, ", "))
		return
	}
	b.note("distributed-queue", 0, "%s is a distributed queue. These members were found: %s. A server shows only its own members, "+
		"so give --jolokia for each server of the cluster.", first.Queue(), strings.Join(names, ", "))
}

func (b *Browser) noteServersWithout(members, all []Destination) {
	accounted := map[string]bool{}
	for _, d := range members {
		accounted[d.URL] = true
	}
	for _, d := range all {
		if !accounted[d.URL] {
			accounted[d.URL] = true
			b.note("server-without-queue", 0, "%s has destinations, but nothing of %s was read there. "+
				"If it should host a member, check that its JMS server is running.", d.URL, members[0].Queue())
		}
	}
}

// Messages yields the messages of every member. One that fails is a [*dump.DamageError], unless all do.
func (b *Browser) Messages(ctx context.Context) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		var read, failures int
		for _, d := range b.members {
			lost, failed := 0, false
			for m, err := range b.member(ctx, d) {
				if damage, ok := errors.AsType[*dump.DamageError](err); ok {
					lost, failed = lost+damage.Lost, true
				} else if err == nil {
					read++
				}
				if !yield(m, err) || err != nil && !dump.IsDamage(err) {
					return
				}
			}
			if failed {
				failures++
				b.note("queue-not-read-whole", lost, "%s at %s was not read whole, so this archive lacks some or all of its messages. Dump it again.", d.Name, d.URL)
			}
		}
		if failures == len(b.members) && read == 0 {
			yield(dump.Message{}, errors.New("no message could be read through Jolokia"))
		}
	}
}

func (b *Browser) member(ctx context.Context, d Destination) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		cursor, err := d.Open(ctx)
		if err != nil {
			yield(dump.Message{}, cmp.Or[error](context.Cause(ctx), &dump.DamageError{File: d.URL, Place: d.Name, Offset: -1, Err: err}))
			return
		}
		cursor.Messages(ctx)(yield)
		if err := cursor.Close(); err != nil {
			b.note("cursor-left-open", 0, "%s, %s: %v.", d.URL, d.Name, err)
		}
	}
}
