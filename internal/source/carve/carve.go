// Package carve finds MSMQ messages in any bytes: storage files, backups, memory dumps and disk images.
//
// It knows only the packets of MS-MQMQ and MS-MQRR. The layout of the storage folder is not published, so it
// cannot tell a waiting message from one that was consumed or rolled back, nor how many it has missed.
package carve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/inspect"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
	"github.com/mqrescue/mqrescue/internal/source/input"
)

// Tally counts what a Carver has met.
type Tally struct {
	// Messages were yielded.
	Messages int
	// These are not yielded: Folded packets equal an earlier one, Nested ones are
	// the content of another, and Excepted ones have an id given to [Carver.Except].
	Folded, Nested, Excepted int
	// Remains start like a packet, signature included, and are no whole one.
	Remains int

	// These count messages by their form, which only real storage can settle: with the
	// signature, with a deadline in place of a lifetime, and with the trailers of MS-MQRR.
	Signed, Deadlines, TrailersInside, TrailersOutside int
}

// Carver reads its inputs once.
type Carver struct {
	*input.Set
	ctx       context.Context
	window    window
	packet    msmq.Stored
	decoder   mqmessage.Decoder
	inspector inspect.Inspector
	copies    copies
	names     queueNames
	known     map[msmq.MessageID]struct{}
	tally     Tally
	digests   []dump.Input
}

// Open finds the files that the paths stand for, and stdin for "-". Reading stops when ctx ends.
func Open(ctx context.Context, paths []string, stdin io.Reader) (*Carver, error) {
	set, err := input.OpenBytes(ctx, paths, stdin)
	if err != nil {
		return nil, err
	}
	return &Carver{Set: set, ctx: ctx, window: window{step: windowStep}}, nil
}

// Except makes the Carver leave out the messages that have the id of one of these.
// It goes by the id and not by [dump.Identity], since a carved copy may be partly overwritten.
// One that was sent to several queues is kept, since the known copy may be another queue's.
func (c *Carver) Except(messages iter.Seq2[dump.Message, error]) error {
	c.known = map[msmq.MessageID]struct{}{}
	for m, err := range messages {
		if err != nil {
			return err
		}
		id, err := msmq.ParseMessageID(m.ID)
		if err != nil {
			return fmt.Errorf("a message from %s cannot be matched: %w", m.Origin.File, err)
		}
		c.known[id] = struct{}{}
	}
	return nil
}

// Tally returns the counts so far.
func (c *Carver) Tally() Tally { return c.tally }

// Digests returns the size and SHA-256 of the files that have been read to their end, as far as an archive has room for them.
func (c *Carver) Digests() []dump.Input { return c.digests }

// Messages yields the messages by file and then by offset. A file that
// cannot be read to its end is a *dump.DamageError, and the next one follows.
func (c *Carver) Messages() iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		for _, reason := range c.Skipped {
			if !yield(dump.Message{}, reason) {
				return
			}
		}
		for _, f := range c.Files() {
			err := c.carveFile(f, func(m dump.Message) bool { return yield(m, nil) })
			switch {
			case errors.Is(err, errEnough):
				return
			case c.ctx.Err() != nil:
				yield(dump.Message{}, context.Cause(c.ctx))
				return
			case err != nil && !yield(dump.Message{}, err):
				return
			}
		}
	}
}

// maxDigestsWithoutMessages keeps the files of a mounted disk from crowding out those that held messages.
const maxDigestsWithoutMessages = 10_000

var errEnough = errors.New("no more messages are wanted")

func (c *Carver) carveFile(f *input.File, use func(dump.Message) bool) error {
	content, err := f.OpenBytes()
	if err != nil {
		return &dump.DamageError{File: "skipped", Offset: -1, Err: err}
	}
	defer content.Close()
	before := c.tally.Messages
	digest, err := c.carve(f.Name, content, use)
	digest.Name, digest.Messages = f.Name, int64(c.tally.Messages-before)
	if err == nil && (len(c.digests) < maxDigestsWithoutMessages || digest.Messages > 0 && len(c.digests) < input.MaxListed) {
		c.digests = append(c.digests, digest)
	}
	return err
}

func (c *Carver) carve(name string, content io.Reader, use func(dump.Message) bool) (dump.Input, error) {
	w := &c.window
	w.reset(content)
	var overlaps overlaps
	for more := true; more; {
		more = w.advance()
		for w.ready(more) {
			h, rest := w.pop()
			if m, taken := c.judge(name, h, rest, &overlaps); taken && !use(m) {
				return dump.Input{}, errEnough
			}
		}
	}
	if w.err != nil {
		return dump.Input{}, &dump.DamageError{File: name, Offset: w.end(), Err: unreadable(w.err)}
	}
	return w.digest(), nil
}
