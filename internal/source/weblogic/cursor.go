package weblogic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/source/weblogic/jolokia"
)

const (
	getMessages   = "getMessages(java.lang.String,java.lang.Integer,java.lang.Integer)"
	getCursorSize = "getCursorSize(java.lang.String)"
	getItems      = "getItems(java.lang.String,java.lang.Long,java.lang.Integer)"
	getMessage    = "getMessage(java.lang.String,java.lang.Long)"
	closeCursor   = "closeCursor(java.lang.String)"

	// idleSeconds is how long the server keeps the cursor of a killed client.
	idleSeconds = 300
	pageRows    = 100
	// batchBytes bounds the bodies asked for at once, as the server holds them too.
	batchBytes = 2 << 20
	// grace is how long a call that opens or closes a cursor outlives cancellation.
	grace = 5 * time.Second
)

// Cursor is a snapshot of a destination's messages in every state. It consumes
// nothing, and holds memory on the server until it is closed.
type Cursor struct {
	destination Destination
	name        string
	size        int64
}

// Open opens a cursor, which the caller must close.
func (d Destination) Open(ctx context.Context) (*Cursor, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// Only the reply names the cursor, so abandoning or repeating the call would leak one.
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	c := &Cursor{destination: d}
	if err := d.agent.client.Call(lasting, jolokia.Exec(d.mbean, getMessages, "", idleSeconds, jms.AllStates), &c.name); err != nil {
		return nil, fmt.Errorf("opening a cursor: %w", err)
	}
	if c.name == "" {
		return nil, errors.New("the server returned no cursor")
	}
	size := jolokia.Long(-1)
	err := d.agent.read(ctx, c.request(getCursorSize), &size)
	if err == nil && size < 0 {
		err = jolokia.ErrShortened
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("reading the cursor's size: %w", err), c.Close())
	}
	c.size = int64(size)
	return c, nil
}

func (c *Cursor) request(operation string, arguments ...any) jolokia.Request {
	return jolokia.Exec(c.destination.mbean, operation, append([]any{c.name}, arguments...)...)
}

// Close frees the cursor on the server. It works after cancellation too.
func (c *Cursor) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	if err := c.destination.agent.client.Call(ctx, c.request(closeCursor), nil); err != nil {
		return fmt.Errorf("the cursor was not closed, and should expire after %d idle seconds: %w", idleSeconds, err)
	}
	return nil
}

// Messages yields each message with its body and state. Unless ctx ends, the
// messages and the Lost of every [*dump.DamageError] add up to Size, or the
// last error says that the cursor held more.
func (c *Cursor) Messages(ctx context.Context) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		var (
			done int64
			page []row
			err  error
		)
		for done < c.size && err == nil {
			page, err = c.page(ctx, done, page)
			for rest := page; len(rest) > 0 && err == nil; {
				var replies []jolokia.Reply
				replies, err = c.bodies(ctx, rest)
				for i, reply := range replies {
					done++
					if !yield(c.message(rest[i], reply, done)) {
						return
					}
				}
				rest = rest[len(replies):]
			}
		}
		switch {
		case ctx.Err() != nil && done < c.size:
			yield(dump.Message{}, context.Cause(ctx))
		case err != nil && done < c.size:
			yield(dump.Message{}, c.damage(c.size-done, fmt.Errorf("%d of the cursor's %d messages were not read: %w", c.size-done, c.size, err)))
		case err != nil || done > c.size:
			yield(dump.Message{}, c.damage(0, fmt.Errorf("the cursor holds more messages than its size of %d; %d were read, and others may be missing", c.size, done)))
		}
	}
}

func (c *Cursor) damage(lost int64, cause error) error {
	return &dump.DamageError{File: c.destination.URL, Place: c.destination.Name, Offset: -1, Lost: int(lost), Err: cause}
}

// page returns the intact rows from start, which Jolokia's limits may make
// fewer than were asked for. It asks past the cursor's size, so that a size
// that is too small shows.
func (c *Cursor) page(ctx context.Context, start int64, previous []row) ([]row, error) {
	var items []json.RawMessage
	if err := c.destination.agent.read(ctx, c.request(getItems, start, pageRows), &items); err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, errors.New("the cursor ended early")
	}
	var page []row
	for _, item := range items[:min(len(items), pageRows)] {
		var r row
		if json.Unmarshal(item, &r) != nil || !r.intact() {
			break
		}
		// A repeated row would make up the total while another goes missing.
		same := func(other row) bool { return *other.Handle == *r.Handle }
		if slices.ContainsFunc(previous, same) || slices.ContainsFunc(page, same) {
			return nil, fmt.Errorf("the cursor returned the message with handle %d twice", *r.Handle)
		}
		page = append(page, r)
	}
	if len(page) == 0 {
		return nil, jolokia.ErrShortened
	}
	return page, nil
}

// bodies fetches the first of the rows, and as many more as fit a batch.
func (c *Cursor) bodies(ctx context.Context, rows []row) ([]jolokia.Reply, error) {
	var requests []jolokia.Request
	room := int64(batchBytes)
	for _, r := range rows {
		room -= min(max(int64(r.MessageSize), 0), batchBytes)
		if room < 0 {
			break
		}
		requests = append(requests, c.request(getMessage, *r.Handle))
	}
	replies, err := c.destination.agent.readBatch(ctx, requests)
	switch {
	case errors.Is(err, jolokia.ErrTooLarge) && len(requests) > 1:
		return c.bodies(ctx, rows[:len(requests)/2])
	case errors.Is(err, jolokia.ErrTooLarge):
		return []jolokia.Reply{{Status: statusTooLarge, Error: err.Error()}}, nil
	}
	// What a shortened batch left out is asked for again.
	for len(replies) > 1 && replies[len(replies)-1].Status == 0 {
		replies = replies[:len(replies)-1]
	}
	return replies, err
}

// statusTooLarge is HTTP's code, given to a body that was over our own limit
// so that the messages after it are still read.
const statusTooLarge = 413
