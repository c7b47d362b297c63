package main

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/collect"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// TestChangeScripts runs testdata/change, whose scripts take a change from its ticket to the
// removal of the originals. Senders are in-memory stand-ins, and receivers listen on loopback.
func TestChangeScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "change"),
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Values[changeSceneKey{}] = &changeScene{senders: map[string]namedSender{}, receivers: map[string]*countingStore{}}
			env.Setenv(ledger.StateVariable, filepath.Join(env.WorkDir, "state"))
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": scriptExits, "flip": scriptFlip,
			"sender": changeCommand((*changeScene).sender), "receiver": changeCommand((*changeScene).receiver),
			"holds": changeCommand((*changeScene).holds), "replay": changeCommand((*changeScene).replay),
			"remove": changeCommand((*changeScene).remove), "approval": changeCommand((*changeScene).approval),
		},
	})
}

type changeSceneKey struct{}

type changeScene struct {
	senders   map[string]namedSender
	receivers map[string]*countingStore
}

func changeCommand(method func(*changeScene, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, _ bool, args []string) {
		method(ts.Value(changeSceneKey{}).(*changeScene), ts, args)
	}
}

// namedSender is a machine with one outgoing queue.
type namedSender struct {
	*mqrttest.Service
	name  string
	queue *mqrttest.Store
}

func (s namedSender) Machine() (mqrt.Machine, error) {
	machine, err := s.Service.Machine()
	machine.Name = s.name
	return machine, err
}

// sender is "sender NAME HOST N": N default WCF messages wait for HOST, and NAME.mqa is their export.
func (c *changeScene) sender(ts *testscript.TestScript, args []string) {
	s := namedSender{Service: mqrttest.New(), name: args[0]}
	s.queue = s.Queue(`DIRECT=TCP:` + args[1] + `\private$\orders`)
	count, err := strconv.Atoi(args[2])
	ts.Check(err)
	for i := range count {
		m := mqrttest.DefaultWCF(mqrttest.WCFBody("net.msmq://"+args[1]+"/private/orders", fmt.Sprint(s.name, i)))
		m.Label, m.DestQueue = fmt.Sprint("m", i), s.queue.Name
		s.Put(s.queue, m)
	}
	c.senders[s.name] = s
	w, err := dump.Create(ts.MkAbs(s.name+".mqa"), dump.WriterOptions{})
	ts.Check(err)
	reader := &live.Reader{Service: s, Target: live.Target{Name: s.queue.Name, Machine: s.name, Outgoing: true}}
	_, err = collect.Copy(w, []collect.Source{{Name: s.queue.Name, Messages: reader.Messages(context.Background())}}, collect.Options{})
	ts.Check(err)
	ts.Check(w.Close())
}

type countingStore struct {
	port     string
	messages atomic.Int64
}

func (s *countingStore) Sync() error { return nil }

func (s *countingStore) Write(dump.Message) error {
	s.messages.Add(1)
	return nil
}

// receiver is "receiver NAME IP real|rehearsal|rejecting".
func (c *changeScene) receiver(ts *testscript.TestScript, args []string) {
	listener, err := net.Listen("tcp", net.JoinHostPort(args[1], "0"))
	ts.Check(err)
	store := &countingStore{port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)}
	c.receivers[args[0]] = store
	options := peer.Options{Rehearsal: args[2] == "rehearsal"}
	if args[2] == "rejecting" {
		options.Judge = func(*msmq.UserMessage) msmq.Class { return 0x8000 }
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() {
		_, err := peer.Serve(ctx, listener, store, options)
		served <- err
	}()
	ts.Defer(func() {
		stop()
		ts.Check(<-served)
	})
}

// holds is "holds NAME N", for a sender's queue or a receiver.
func (c *changeScene) holds(ts *testscript.TestScript, args []string) {
	var count int
	if s, isSender := c.senders[args[0]]; isSender {
		count = len(s.queue.Messages)
	} else {
		count = int(c.receivers[args[0]].messages.Load())
	}
	if strconv.Itoa(count) != args[1] {
		ts.Fatalf("%s holds %d messages, want %s", args[0], count, args[1])
	}
}

// replay is "replay CODE RECEIVER ARG...": it sends to that receiver's port, and checks the exit code.
func (c *changeScene) replay(ts *testscript.TestScript, args []string) {
	scriptExits(ts, false, append([]string{args[0], "mqrescue", "replay", "--execute", "--port", c.receivers[args[1]].port,
		"--ack-listen", "127.0.0.1:0", "--transport", "wire"}, args[2:]...))
}

// remove is "remove CODE SENDER ARCHIVE FLAG...": it runs the command on that sender, and checks the exit code.
func (c *changeScene) remove(ts *testscript.TestScript, args []string) {
	var o removeOptions
	cmd := &cobra.Command{}
	o.register(cmd)
	ts.Check(cmd.ParseFlags(args[3:]))
	for i := range o.Journals {
		o.Journals[i] = ts.MkAbs(o.Journals[i])
	}
	if o.Receipt != "" {
		o.Receipt = ts.MkAbs(o.Receipt)
	}
	o.State = ts.Getenv(ledger.StateVariable)
	a, code := &app{stdout: ts.Stdout(), stderr: ts.Stderr()}, "0"
	if err := runRemove(context.Background(), a, c.senders[args[1]], o, ts.MkAbs(args[2])); err != nil {
		code = "2"
		a.warnf("%v", withFlags(err))
	} else if a.unfinished.Load() {
		code = "3"
	}
	if code != args[0] {
		ts.Fatalf("exit code %s, want %s", code, args[0])
	}
}

// approval is "approval NAME": it sets that variable to the code in the ticket that was last printed as JSON.
func (c *changeScene) approval(ts *testscript.TestScript, args []string) {
	code := regexp.MustCompile(`"approval": "[^"]+`).FindString(ts.ReadFile("stdout"))
	if code == "" {
		ts.Fatalf("the ticket has no approval code")
	}
	ts.Setenv(args[0], code[strings.LastIndexByte(code, '"')+1:])
}
