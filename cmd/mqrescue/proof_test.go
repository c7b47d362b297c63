package main

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// TestSlipScripts runs testdata/proof: an operator's slips, against receivers on loopback.
// A script finds that folder at $DATA. Its released/ was written by the first release: never regenerate it.
//
//	receiver NAME real|rejecting|rehearsal [PORT]   starts one, and sets $NAME to its port
//	halt NAME                                       stops it
//	holds NAME [LABEL...]                           checks what it has taken, in order
//	await NAME                                      returns once it has taken something
//	delivered N ARCHIVE                             checks how many originals the journals beside it permit removing
//	approval ARCHIVE                                sets $CODE to the approval code of the archive's ticket
func TestSlipScripts(t *testing.T) {
	data, err := filepath.Abs(filepath.Join("testdata", "proof"))
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{
		Dir: data, RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("DATA", data)
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Setenv(ledger.StateVariable, filepath.Join(env.WorkDir, "state"))
			env.Values[scriptReceiversKey{}] = scriptReceivers{}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "flip": scriptFlip, "receiver": scriptReceiver, "holds": scriptHolds, "await": scriptAwait,
			"delivered": scriptDelivered, "approval": scriptApproval,
			"halt": func(ts *testscript.TestScript, _ bool, args []string) { receiversOf(ts)[args[0]].stop() },
		},
	})
}

type (
	scriptReceiversKey struct{}
	scriptReceivers    map[string]*slipStore
)

func receiversOf(ts *testscript.TestScript) scriptReceivers {
	receivers, _ := ts.Value(scriptReceiversKey{}).(scriptReceivers)
	return receivers
}

// slipStore is a peer.Store that keeps each message's label and extension.
type slipStore struct {
	mu     sync.Mutex
	labels []string
	stop   func()
}

func (s *slipStore) Write(m dump.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	extension, _, _ := strings.Cut(string(m.Extension), "<") // A bus's headers are too long for a script.
	s.labels = append(s.labels, m.Label+extension)
	return nil
}

func (s *slipStore) Sync() error { return nil }

func (s *slipStore) held() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.labels)
}

func scriptReceiver(ts *testscript.TestScript, _ bool, args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+append(args, "0")[2])
	ts.Check(err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	ts.Setenv(args[0], port)
	o := peer.Options{Rehearsal: args[1] == "rehearsal"}
	if args[1] == "rejecting" {
		o.Judge = func(*msmq.UserMessage) msmq.Class { return msmq.NackQuota }
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	store := &slipStore{stop: func() { cancel(); serving.Wait() }}
	serving.Go(func() { _, _ = peer.Serve(ctx, listener, store, o) })
	receiversOf(ts)[args[0]] = store
	ts.Defer(store.stop)
}

func scriptHolds(ts *testscript.TestScript, _ bool, args []string) {
	if held := receiversOf(ts)[args[0]].held(); !slices.Equal(held, args[1:]) {
		ts.Fatalf("%s holds %q", args[0], held)
	}
}

func scriptAwait(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); len(receiversOf(ts)[args[0]].held()) == 0; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("nothing reached %s", args[0])
		}
	}
}

func scriptDelivered(ts *testscript.TestScript, _ bool, args []string) {
	archive := ts.MkAbs(args[1])
	l, err := ledger.Open(ledger.Options{State: ts.Getenv(ledger.StateVariable), Beside: []string{archive}})
	ts.Check(err)
	q, err := l.OfArchive(context.Background(), archive)
	ts.Check(err)
	delivered := 0
	for n := range q.Len() {
		if q.Of(n).Delivery.Delivered() {
			delivered++
		}
	}
	if strconv.Itoa(delivered) != args[0] {
		ts.Fatalf("%d originals could be removed", delivered)
	}
}

func scriptApproval(ts *testscript.TestScript, _ bool, args []string) {
	var out strings.Builder
	run(context.Background(), []string{"ticket", ts.MkAbs(args[0]), "--format", "json"}, nil, &out, os.Stderr)
	_, rest, found := strings.Cut(out.String(), `"approval": "`)
	if !found {
		ts.Fatalf("the ticket has no approval code:\n%s", &out)
	}
	code, _, _ := strings.Cut(rest, `"`)
	ts.Setenv("CODE", code)
}
