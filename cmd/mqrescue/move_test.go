package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
	"github.com/mqrescue/mqrescue/reports"
)

const (
	moveFrom = `DIRECT=TCP:192.0.2.1\private$\orders`
	moveTo   = `DIRECT=TCP:198.51.100.7\private$\orders2`
)

// moveScene is a stuck queue and its right destination, on the in-memory service.
type moveScene struct {
	*testing.T
	service  *mqrttest.Service
	from, to *mqrttest.Store
	labels   []string
	options  moveOptions
}

type moveOutcome struct {
	Total, Confirmed, Rejected, Removed, Kept, Planned int
	InDoubt                                            int `json:"in_doubt"`

	incomplete bool
	err        error
}

// wcfBodyFor is the least that is a WCF message: framing with a Via, and a text envelope with a To.
func wcfBodyFor(uri string) []byte {
	return fmt.Appendf(nil, "\x00\x01\x00\x01\x04\x02%c%s\x03\x03"+`<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope">`+
		`<s:Header><To xmlns="http://www.w3.org/2005/08/addressing">%[2]s</To></s:Header><s:Body/></s:Envelope>`, len(uri), uri)
}

func newMoveScene(t *testing.T) *moveScene {
	ledgertest.Fresh(t)
	s := &moveScene{T: t, service: mqrttest.New()}
	s.from, s.to = s.service.Queue(moveFrom), s.service.Far(moveTo)
	s.options = moveOptions{from: moveFrom, dir: filepath.Join(t.TempDir(), "move"), report: reportOptions{format: reports.FormatJSON}}
	s.options.replay.To, s.options.replay.Execute = moveTo, true
	// The stand-in acknowledges at once or never, so there is nothing to wait for.
	s.options.replay.Timeout = 50 * time.Millisecond
	s.add(3)
	return s
}

func (s *moveScene) add(n int) {
	for range n {
		m := mqrt.NewMessage()
		m.Label, m.DestQueue, m.Body = fmt.Sprint("m", len(s.labels)), moveFrom, wcfBodyFor("net.msmq://192.0.2.1/private/orders")
		s.labels = append(s.labels, m.Label)
		s.service.Put(s.from, m)
	}
}

func (s *moveScene) move(ctx context.Context) (o moveOutcome) {
	var stdout bytes.Buffer
	a := &app{stdout: &stdout, stderr: io.Discard}
	if s.options.replay.transport != "wire" {
		s.options.replay.Local = &localsend.Transport{Service: s.service}
	}
	if o.err = runMove(ctx, a, s.service, s.options); o.err == nil {
		o.err = json.Unmarshal(stdout.Bytes(), &o)
	}
	o.incomplete = a.unfinished.Load()
	return o
}

func (s *moveScene) expect(want moveOutcome) {
	s.Helper()
	if got := s.move(s.Context()); got != want {
		s.Fatalf("got %+v, want %+v", got, want)
	}
}

func labelsOf(q *mqrttest.Store) (labels []string) {
	for _, m := range q.Messages {
		labels = append(labels, m.Label)
	}
	return labels
}

// checkSafe is the promise of move, which must hold at every moment.
func (s *moveScene) checkSafe() {
	left, arrived := labelsOf(s.from), labelsOf(s.to)
	for _, label := range s.labels {
		if !slices.Contains(left, label) && !slices.Contains(arrived, label) {
			s.Errorf("%s was removed without having arrived", label)
		}
	}
	if !slices.IsSorted(arrived) || len(slices.Compact(slices.Clone(arrived))) < len(arrived) {
		s.Errorf("the destination holds %q", arrived)
	}
}

func (s *moveScene) checkFinished() {
	s.Helper()
	machine, _ := s.service.Machine()
	if len(s.from.Messages) > 0 || s.from.Paused || len(s.to.Messages) != len(s.labels) || len(machine.Private) > 0 {
		s.Errorf("left %q, arrived %q, paused %t, private queues %q", labelsOf(s.from), labelsOf(s.to), s.from.Paused, machine.Private)
	}
}

func TestMoveRefusesAMisspeltNameThatWouldSelectEverything(t *testing.T) {
	s := newMoveScene(t)
	s.options.where.Where = []string{"lable IS NULL"}
	if err := s.move(t.Context()).err; err == nil || !strings.Contains(err.Error(), "did you mean label?") || len(s.to.Messages) > 0 || s.from.Paused {
		t.Fatalf("%v; arrived %q, paused %t", err, labelsOf(s.to), s.from.Paused)
	}
	s.options.where.Where = []string{"label <> 'm1'"}
	s.expect(moveOutcome{Total: 2, Confirmed: 2, Removed: 2})
}

func TestMoveRewritesRemovesAndPicksUpLaterArrivals(t *testing.T) {
	s := newMoveScene(t)
	s.options.exclusive = true
	s.service.Before = func(call string) error {
		if call == "Send" && !s.from.Paused {
			s.Error("the queue is not paused while copies are sent")
		}
		return nil
	}
	s.expect(moveOutcome{Total: 3, Confirmed: 3, Removed: 3})
	if got := s.to.Messages[0].Body; !bytes.Equal(got, wcfBodyFor("net.msmq://198.51.100.7/private/orders2")) {
		s.Errorf("the body is %q", got)
	}
	s.expect(moveOutcome{})
	s.add(2)
	s.expect(moveOutcome{Total: 2, Confirmed: 2, Removed: 2})
	s.checkSafe()
	s.checkFinished()
}

func TestMoveDryRunChangesNothing(t *testing.T) {
	s := newMoveScene(t)
	s.options.replay.Execute = false
	s.service.Before = func(call string) error {
		if slices.Contains([]string{"Pause", "Resume", "Create", "Send", "Remove"}, call) {
			s.Errorf("a dry run called %s", call)
		}
		return nil
	}
	s.expect(moveOutcome{Total: 3, Planned: 3})
	if _, err := os.Stat(s.options.dir); err == nil {
		s.Error("a dry run made the folder")
	}
}

func TestMoveLeavesAPausedQueuePaused(t *testing.T) {
	s := newMoveScene(t)
	s.from.Paused = true
	if s.expect(moveOutcome{Total: 3, Confirmed: 3, Removed: 3}); !s.from.Paused {
		s.Error("it was resumed")
	}
}

func TestMoveTakesACorrectedDestinationAfterARejection(t *testing.T) {
	s := newMoveScene(t)
	s.options.replay.To = moveTo + "typo"
	s.service.Far(moveTo + "typo").Refuse = 0x8000
	s.expect(moveOutcome{Total: 3, Rejected: 1, Kept: 3, incomplete: true})
	s.options.replay.To = moveTo
	s.expect(moveOutcome{Total: 3, Confirmed: 3, Removed: 3})
	s.checkFinished()
}

func TestMoveSaysWhatLeftTheQueueBetweenRuns(t *testing.T) {
	s := newMoveScene(t)
	s.options.replay.Limit = 1
	s.expect(moveOutcome{Total: 3, Confirmed: 1, Removed: 1, Kept: 2})
	s.options.replay.Limit, s.from.Messages = 0, s.from.Messages[1:]
	s.expect(moveOutcome{Total: 1, Confirmed: 1, Removed: 1, incomplete: true})
	if got := labelsOf(s.to); !slices.Equal(got, []string{"m0", "m2"}) {
		t.Errorf("arrived: %q", got)
	}
}

func TestMoveReturnsDeadLettersToTheirOwnDestination(t *testing.T) {
	s := newMoveScene(t)
	s.options.from, s.from = `.\SYSTEM$;DEADXACT`, s.service.Queue(`DIRECT=OS:.\SYSTEM$;DEADXACT`)
	s.options.replay.To, s.to = moveFrom, s.service.Far(moveFrom)
	s.add(2)
	s.expect(moveOutcome{Total: 2, Confirmed: 2, Removed: 2})
}

type labelStore struct{ labels []string }

func (l *labelStore) Sync() error { return nil }

func (l *labelStore) Write(m dump.Message) error {
	l.labels = append(l.labels, m.Label)
	return nil
}

func TestMoveOnTheWire(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(t.Context())
	var store labelStore
	var serving sync.WaitGroup
	serving.Go(func() { _, err = peer.Serve(ctx, listener, &store, peer.Options{}) })

	s := newMoveScene(t)
	o := &s.options.replay
	o.To, o.transport, o.Port, o.AckListen, o.Timeout = `127.0.0.1\private$\orders`, "wire", listener.Addr().(*net.TCPAddr).Port, "127.0.0.1:0", 0
	s.service.Before = func(call string) error {
		if call == "Remove" && len(s.from.Messages) == 2 {
			return mqrt.ErrStaleHandle
		}
		return nil
	}
	if got := s.move(ctx); !errors.Is(got.err, mqrt.ErrStaleHandle) || !strings.Contains(got.err.Error(), "may still be queued") {
		t.Errorf("got %+v", got)
	}
	s.service.Before = nil
	s.expect(moveOutcome{Total: 3, Confirmed: 3, Removed: 2})
	stop()
	if serving.Wait(); err != nil || !slices.Equal(store.labels, s.labels) {
		t.Errorf("arrived: %q, %v", store.labels, err)
	}
}

func TestMoveResumesFromAJournalTornBeforeItsFirstRecord(t *testing.T) {
	s := newMoveScene(t)
	s.service.Before = func(call string) error {
		if call == "Create" {
			s.freeze()
			return mqrt.ErrServiceNotAvailable
		}
		return nil
	}
	s.move(t.Context())
	if err := os.Truncate(filepath.Join(s.options.dir, "001-rewritten.mqa.journal"), 10); err != nil {
		t.Fatal(err)
	}
	s.service.Before = nil
	s.expect(moveOutcome{Total: 3, Confirmed: 3, Removed: 3})
	s.checkFinished()
}

func TestMoveCollectsALateAcknowledgment(t *testing.T) {
	s := newMoveScene(t)
	onTheWay := s.service.Queue(moveTo)
	onTheWay.Paused = true
	s.expect(moveOutcome{Total: 3, InDoubt: 1, Kept: 3, incomplete: true})
	onTheWay.Paused = false
	s.service.Deliver(onTheWay)
	s.service.Before = func(call string) error {
		if call == "FormatName" {
			return errors.New("this mqrt.dll lacks it")
		}
		return nil
	}
	s.expect(moveOutcome{Total: 3, Confirmed: 3, Removed: 3})
	s.checkSafe()
	s.checkFinished()
}

func TestMoveResendsTheDoubtfulOnlyWhenTold(t *testing.T) {
	s := newMoveScene(t)
	s.to.Silent = true
	s.expect(moveOutcome{Total: 3, InDoubt: 1, Kept: 3, incomplete: true})
	s.to.Silent = false
	s.expect(moveOutcome{Total: 3, Confirmed: 2, InDoubt: 1, Removed: 2, Kept: 1, incomplete: true})
	s.checkSafe()
	s.options.replay.resend = []string{"in-doubt"}
	s.expect(moveOutcome{Total: 1, Confirmed: 1, Removed: 1})
	s.options.replay.resend = nil
	s.expect(moveOutcome{})
}

func TestMoveFromAnotherFolderDoublesNothing(t *testing.T) {
	s := newMoveScene(t)
	s.service.Before = func(call string) error {
		if call == "Remove" && len(s.to.Messages) == 3 {
			return mqrt.ErrServiceNotAvailable
		}
		return nil
	}
	s.move(t.Context())
	s.service.Before, s.options.dir = nil, s.options.dir+"-elsewhere"
	s.add(1)
	s.expect(moveOutcome{Total: 4, Confirmed: 1, Removed: 4, incomplete: true})
	s.checkSafe()
	if len(s.from.Messages) > 0 || len(s.to.Messages) != 4 {
		t.Errorf("left %q, arrived %q", labelsOf(s.from), labelsOf(s.to))
	}
}

func TestMoveResendsNothingConfirmedAlongWithTheDoubtful(t *testing.T) {
	s := newMoveScene(t)
	s.service.Before = func(call string) error {
		if call == "Remove" && len(s.to.Messages) == 3 {
			return mqrt.ErrServiceNotAvailable
		}
		return nil
	}
	s.move(t.Context())
	s.service.Before, s.options.dir, s.options.replay.resend = nil, s.options.dir+"-elsewhere", []string{"in-doubt"}
	if got := s.move(t.Context()); got.Removed != 3 {
		t.Errorf("%+v", got)
	}
	s.checkSafe()
}

func TestMoveSendsNothingThatItCouldNotRemove(t *testing.T) {
	s := newMoveScene(t)
	if _, err := s.service.Open(moveFrom, mqrt.Mode{Access: mqrt.Receive, Outgoing: true, Exclusive: true}); err != nil {
		s.Fatal(err)
	}
	if got := s.move(s.Context()); !strings.Contains(fmt.Sprint(got.err), "another process") || len(s.to.Messages) > 0 || s.from.Paused {
		s.Errorf("%+v; arrived %q, paused %t", got, labelsOf(s.to), s.from.Paused)
	}
}

func TestMoveOfDeadLettersNeedsOneDestination(t *testing.T) {
	s := newMoveScene(t)
	s.options.from, s.from = `.\SYSTEM$;DEADLETTER`, s.service.Queue(`DIRECT=OS:.\SYSTEM$;DEADLETTER`)
	s.add(2)
	s.service.Put(s.from, &mqrt.Message{Class: 0x8002, DestQueue: moveFrom + "-other", TimeToReachQueue: mqrt.Infinite, TimeToBeReceived: mqrt.Infinite})
	if got := s.move(s.Context()); !strings.Contains(fmt.Sprint(withFlags(got.err)), "--merge") || len(s.to.Messages) > 0 {
		s.Fatalf("got %+v", got)
	}
	s.options.replay.Merge = true
	s.expect(moveOutcome{Total: 3, Confirmed: 3, Removed: 3})
}

// Each kind of fault strikes at every call to the service in turn, and the same command is then run again.
func TestMoveSurvivesAFaultAtEveryCall(t *testing.T) {
	step := 1
	if testing.Short() {
		step = 7
	}
	for _, kind := range []string{"refusal", "lost answer", "Ctrl-C", "crash before", "crash after"} {
		t.Run(kind, func(t *testing.T) {
			at := 0
			for struck := true; struck && !t.Failed(); {
				at += step
				struck = newMoveScene(t).tryFault(kind, at)
			}
			if t.Failed() || at < 40 {
				t.Errorf("stopped at call %d", at)
			}
		})
	}
}

func (s *moveScene) tryFault(kind string, at int) (struck bool) {
	ctx, interrupt := context.WithCancel(s.Context())
	defer interrupt()
	crash, calls, victim := strings.HasPrefix(kind, "crash"), 0, ""
	strike := func(call string) error {
		if calls++; calls != at {
			return nil
		}
		if victim = call; kind == "Ctrl-C" {
			interrupt()
			return nil
		}
		if crash {
			s.freeze()
		}
		return mqrt.ErrServiceNotAvailable
	}
	s.service.Before, s.service.After = strike, func(string) error { s.checkSafe(); return nil }
	if kind == "lost answer" || kind == "crash after" {
		s.service.Before, s.service.After = nil, func(call string) error { s.checkSafe(); return strike(call) }
	}
	s.move(ctx)
	canDouble := slices.ContainsFunc(labelsOf(s.from), func(label string) bool { return slices.Contains(labelsOf(s.to), label) })
	_, err := os.Stat(filepath.Join(s.options.dir, "001-rewritten.mqa.journal"))
	if hasSent := err == nil; canDouble && !s.from.Paused || s.from.Paused && !hasSent && !crash && victim != "Resume" {
		s.Errorf("after a fault in %s, the queue holds %q and is paused: %t", victim, labelsOf(s.from), s.from.Paused)
	}

	s.service.Before, s.service.After = nil, func(string) error { s.checkSafe(); return nil }
	got := s.move(s.Context())
	switch {
	case got.err != nil:
		s.Errorf("after a fault in %s: %v", victim, got.err)
	case got.InDoubt == 0:
		s.checkFinished()
	case victim != "Send" && victim != "Open" || got.InDoubt != 1 || len(s.from.Messages) != 1 || !got.incomplete || !s.from.Paused:
		// Only a message that was being handed over can stay in doubt, and its original stays too.
		s.Errorf("after a fault in %s: %+v, left %q, paused %t", victim, got, labelsOf(s.from), s.from.Paused)
	}
	return victim != ""
}

// freeze is a kill: nothing that the run does from now on reaches the service or the files that the next run finds.
func (s *moveScene) freeze() {
	s.service.Before = func(string) error { return mqrt.ErrServiceNotAvailable }
	survivor := s.options.dir + "-after-crash"
	if _, err := os.Stat(s.options.dir); err == nil {
		if err := os.CopyFS(survivor, os.DirFS(s.options.dir)); err != nil {
			s.Error(err)
		}
	}
	s.options.dir = survivor
}
