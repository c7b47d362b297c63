package selfcheck

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/remove"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/replay"
)

// samples returns an ordinary message, an empty one, and one that outgrows the first buffers.
func samples() []*mqrt.Message {
	ordinary, empty, large := mqrt.NewMessage(), mqrt.NewMessage(), mqrt.NewMessage()
	ordinary.Label, ordinary.Body, ordinary.Extension = "Grüße, 世界", []byte("<order id='1'/>"), []byte("extension")
	ordinary.CorrelationID, ordinary.AppSpecific, ordinary.BodyType = mqrt.ID{1, 2, 3, 19: 4}, 42, 8
	ordinary.Delivery, ordinary.TimeToBeReceived = mqrt.DeliveryRecoverable, timerSeconds
	empty.Label = "empty"
	large.Label, large.Body, large.Extension = "large", bytes.Repeat([]byte("0123456789"), 400_000), make([]byte, 5000)
	return []*mqrt.Message{ordinary, empty, large}
}

// trial is the rescue of one kind of queue.
type trial struct {
	*test
	kind          string
	transactional bool
	source        live.Target
	archive       string
}

func (t *test) rescue(ctx context.Context, kind string, transactional bool) {
	r := trial{test: t, kind: kind, transactional: transactional, archive: filepath.Join(t.dir, kind+".mqa")}
	filled := t.check(ctx, true, kind+": create a queue and send", r.fill)
	dumped := t.check(ctx, filled, kind+": dump", r.dump)
	replayed := t.check(ctx, dumped, kind+": replay --transport local", r.replayLocally)
	t.check(ctx, dumped, kind+": replay --transport wire", r.replayOnWire)
	t.check(ctx, replayed, kind+": remove", r.remove)
}

func (r *trial) fill(context.Context) (string, error) {
	path, err := r.create(r.kind, r.transactional)
	if err != nil {
		return "", err
	}
	if r.source, err = live.Find(r.service, path, false); err != nil {
		return "", err
	}
	return "", r.send(r.source.Name, r.transactional, samples()...)
}

// await reads a queue as dump does, until it holds count messages or the time is up.
func (t *test) await(ctx context.Context, target live.Target, count int) (messages []dump.Message, err error) {
	_, err = poll(ctx, t.Timeout, func() (bool, error) {
		messages = nil
		_, err := live.Peek(ctx, t.service, target, func(m dump.Message) error {
			messages = append(messages, m)
			return nil
		})
		return len(messages) >= count, err
	})
	if err == nil && len(messages) != count {
		return nil, fmt.Errorf("the queue holds %d messages, not %d", len(messages), count)
	}
	return messages, err
}

// expectSamples checks that a queue holds the samples, unchanged and in order.
func (r *trial) expectSamples(ctx context.Context, target live.Target) ([]dump.Message, error) {
	sent := samples()
	messages, err := r.await(ctx, target, len(sent))
	for i, got := range messages {
		if err == nil {
			err = r.compare(got, sent[i])
		}
	}
	return messages, err
}

func (r *trial) compare(got dump.Message, want *mqrt.Message) error {
	for _, p := range []struct {
		name string
		same bool
	}{
		{"label", got.Label == want.Label},
		{"body", bytes.Equal(got.Body, want.Body)},
		{"extension", bytes.Equal(got.Extension, want.Extension)},
		{"body type", got.BodyType == want.BodyType},
		{"application value", got.AppSpecific == want.AppSpecific},
		{"correlation id", want.CorrelationID == mqrt.ID{} || got.CorrelationID == hex.EncodeToString(want.CorrelationID[:])},
		{"transactional mark", got.Transactional == r.transactional},
		{"id", got.ID != ""},
		{"expiry", !mqrt.Finite(want.TimeToBeReceived) || (time.Until(got.Expires)-time.Hour).Abs() < 10*time.Minute},
	} {
		if !p.same {
			return fmt.Errorf("the %s of message %q is not what was sent", p.name, want.Label)
		}
	}
	return nil
}

func (r *trial) dump(ctx context.Context) (string, error) {
	messages, err := r.expectSamples(ctx, r.source)
	if err != nil {
		return "", err
	}
	w, err := dump.Create(r.archive, dump.WriterOptions{})
	if err != nil {
		return "", err
	}
	defer w.Abort()
	for _, m := range messages {
		if err := w.Write(m); err != nil {
			return "", err
		}
	}
	return "3 messages read back whole, one of 4 MB", w.Close()
}

func (r *trial) replayLocally(ctx context.Context) (string, error) {
	transport := &localsend.Transport{Service: r.service}
	counts, err := r.replay(ctx, "local", "DIRECT=OS:.", replay.Options{Local: transport})
	if name := transport.AckQueue(); name != "" {
		r.created[name] = name // Replay keeps it after a failure.
	}
	if err == nil && counts.Confirmed != counts.Total {
		err = fmt.Errorf("the messages arrived, but only %d of %d were confirmed", counts.Confirmed, counts.Total)
	}
	return "arrived and confirmed", err
}

// replayOnWire looks in the queue for proof, since the service would keep acknowledgments for this machine to itself.
func (r *trial) replayOnWire(ctx context.Context) (string, error) {
	_, err := r.replay(ctx, "wire", "DIRECT=TCP:127.0.0.1", replay.Options{Port: r.Port, AckListen: "127.0.0.1:0", ConfirmBySession: true})
	return "arrived", err
}

func (r *trial) replay(ctx context.Context, transport, host string, o replay.Options) (replay.Counts, error) {
	path, err := r.create(r.kind+"-"+transport, r.transactional)
	if err != nil {
		return replay.Counts{}, err
	}
	o.To, o.Execute, o.Timeout = host+path[1:], true, r.Timeout
	o.State, o.Journal = r.state(transport), r.journal(transport)
	report, err := replay.Run(ctx, r.archive, o)
	if err != nil {
		return replay.Counts{}, err
	}
	for _, d := range report.Destinations {
		if d.Stopped != "" {
			return report.Counts, fmt.Errorf("%s: %s", d.Name, d.Stopped)
		}
	}
	target, err := live.Find(r.service, path, false)
	if err == nil {
		_, err = r.expectSamples(ctx, target)
	}
	return report.Counts, err
}

// state keeps the samples out of the user's ledger, and lets each transport send them.
func (r *trial) state(transport string) string { return r.archive + "." + transport }

func (r *trial) journal(transport string) string { return filepath.Join(r.state(transport), "journal") }

// remove also checks that a message which the archive does not hold is left alone.
func (r *trial) remove(ctx context.Context) (string, error) {
	if err := r.send(r.source.Name, r.transactional, samples()[0]); err != nil {
		return "", err
	}
	for _, want := range []live.Removal{{Removed: 3}, {Gone: 3}} {
		got, err := remove.Run(ctx, remove.Job{
			RemoveOptions: live.RemoveOptions{Execute: true, Exclusive: true}, Service: r.service, Archive: r.archive,
			State: r.state("local"), Journals: []string{r.journal("local")},
		})
		if err != nil {
			return "", err
		} else if got.Removal != want {
			return "", fmt.Errorf("got %+v, not %+v", got.Removal, want)
		}
	}
	_, err := r.await(ctx, r.source, 1)
	return "3 removed, a later message kept, a second run harmless", err
}

// outgoing sends a short-lived message to a host that cannot exist, so that it waits in an outgoing queue.
func (t *test) outgoing(ctx context.Context) (detail string, err error) {
	m, name := samples()[0], `DIRECT=OS:`+t.prefix+`.invalid\private$\selftest`
	m.TimeToReachQueue = 300
	if err := t.send(name, false, m); err != nil {
		return "", err
	}
	target, err := live.Find(t.service, name, false)
	if err != nil {
		return "", err
	}
	restore, err := live.Pause(t.service, target)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, restore()) }()
	if paused, err := live.IsPaused(t.service, target); err != nil || !paused {
		return "", errors.Join(errors.New("the queue does not show as paused"), err)
	}
	messages, err := t.await(ctx, target, 1)
	if err != nil {
		return "", err
	}
	peek := func() ([]*mqrt.Message, error) {
		return t.read(target.Name, mqrt.Mode{Access: mqrt.Peek, Outgoing: true})
	}
	waiting, err := peek()
	if err != nil || len(waiting) == 0 {
		return "", errors.Join(errors.New("the message left the paused queue"), err)
	}
	timer, err := watchTimer(waiting[0], peek)
	if err != nil {
		return "", err
	}
	copies := func(yield func(live.Copy, error) bool) {
		yield(live.Copy{ID: messages[0].ID, Origin: messages[0].Origin, Confirmed: true}, nil)
	}
	if _, err := live.Remove(ctx, t.service, copies, live.RemoveOptions{Execute: true}); err != nil {
		return "", err
	}
	_, err = t.await(ctx, target, 0)
	return "its timers are reported " + timer, err
}
