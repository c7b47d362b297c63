package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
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
			"exits": scriptExits, "flip": scriptFlip, "postdate": scriptPostdate,
			"sender": changeCommand((*changeScene).sender), "receiver": changeCommand((*changeScene).receiver),
			"holds": changeCommand((*changeScene).holds), "replay": changeCommand((*changeScene).replay),
			"senders": changeCommand((*changeScene).manySenders), "hosts": changeCommand((*changeScene).hosts),
			"arrived": changeCommand((*changeScene).arrived), "await": changeCommand((*changeScene).await),
			"remove-all": changeCommand((*changeScene).removeAll),
			"remove":     changeCommand((*changeScene).remove), "approval": changeCommand((*changeScene).approval),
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

// namedSender is a machine with outgoing queues.
type namedSender struct {
	*mqrttest.Service
	name   string
	queues []*mqrttest.Store
}

func (s namedSender) Machine() (mqrt.Machine, error) {
	machine, err := s.Service.Machine()
	machine.Name = s.name
	return machine, err
}

// sender is "sender NAME HOST N": N default WCF messages wait for HOST, and NAME.mqa is their export.
func (c *changeScene) sender(ts *testscript.TestScript, args []string) {
	c.addSender(ts, args[0], args[0]+".mqa", scriptNumber(ts, args[2]), args[1])
}

// manySenders is "senders N HOSTS": each has two messages for each host from 192.0.2.1 on, and an export in the folder exports.
func (c *changeScene) manySenders(ts *testscript.TestScript, args []string) {
	ts.Check(os.Mkdir(ts.MkAbs("exports"), 0o700))
	var hosts []string
	for i := range scriptNumber(ts, args[1]) {
		hosts = append(hosts, fmt.Sprint("192.0.2.", i+1))
	}
	for i := range scriptNumber(ts, args[0]) {
		name := fmt.Sprintf("web%02d", i+1)
		c.addSender(ts, name, "exports/"+name+".mqa", 2, hosts...)
	}
}

// scriptPostdate is "postdate FROM TO": TO is the saved change FROM, as a machine would write it whose clock is far ahead.
func scriptPostdate(ts *testscript.TestScript, _ bool, args []string) {
	r, err := dump.Open(ts.MkAbs(args[0]))
	ts.Check(err)
	defer r.Close()
	w, err := dump.Create(ts.MkAbs(args[1]), dump.WriterOptions{})
	ts.Check(err)
	for m, err := range r.Messages() {
		ts.Check(err)
		ts.Check(w.Write(m))
	}
	w.SetPlan(bytes.Replace(r.Manifest().Plan, []byte(`"written":"2`), []byte(`"written":"3`), 1))
	ts.Check(w.Close())
}

func scriptNumber(ts *testscript.TestScript, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

func (c *changeScene) addSender(ts *testscript.TestScript, name, export string, count int, hosts ...string) {
	s := namedSender{Service: mqrttest.New(), name: name}
	w, err := dump.Create(ts.MkAbs(export), dump.WriterOptions{})
	ts.Check(err)
	for _, host := range hosts {
		queue := s.Queue(`DIRECT=TCP:` + host + `\private$\orders`)
		for i := range count {
			m := mqrttest.DefaultWCF(mqrttest.WCFBody("net.msmq://"+host+"/private/orders", fmt.Sprint(name, " ", host, " ", i)))
			m.Label, m.DestQueue = fmt.Sprint("m", i), queue.Name
			s.Put(queue, m)
		}
		reader := &live.Reader{Service: s, Target: live.Target{Name: queue.Name, Machine: name, Outgoing: true}}
		s.queues = append(s.queues, queue)
		for m, err := range reader.Messages(context.Background()) {
			ts.Check(errors.Join(err, w.Write(m)))
		}
	}
	c.senders[name] = s
	ts.Check(w.Close())
}

// countingStore counts the messages that arrive, and their different payloads.
type countingStore struct {
	port               string
	messages, distinct atomic.Int64
	payloads           sync.Map
}

func (s *countingStore) Sync() error { return nil }

func (s *countingStore) Write(m dump.Message) error {
	_, payload, _ := strings.Cut(string(m.Body), "<s:Body>")
	if _, seen := s.payloads.LoadOrStore(payload, true); !seen {
		s.distinct.Add(1)
	}
	s.messages.Add(1)
	return nil
}

// hosts is "hosts N...": each 127.0.9.N joins the receiver named hosts, whose port is $PORT.
func (c *changeScene) hosts(ts *testscript.TestScript, args []string) {
	for _, n := range args {
		c.receiver(ts, []string{"hosts", "127.0.9." + n, "real"})
	}
	ts.Setenv("PORT", c.receivers["hosts"].port)
}

// arrived is "arrived N": the hosts have that many messages, and none twice.
func (c *changeScene) arrived(ts *testscript.TestScript, args []string) {
	s := c.receivers["hosts"]
	if want := int64(scriptNumber(ts, args[0])); s.messages.Load() != want || s.distinct.Load() != want {
		ts.Fatalf("%d messages arrived, %d of them different", s.messages.Load(), s.distinct.Load())
	}
}

// await is "await N": it returns once the hosts have that many.
func (c *changeScene) await(ts *testscript.TestScript, args []string) {
	for deadline := time.Now().Add(time.Minute); c.receivers["hosts"].messages.Load() < int64(scriptNumber(ts, args[0])); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("too few messages arrived")
		}
	}
}

// removeAll is "remove-all FLAG...": it runs remove on each of the many senders, which must end up empty.
func (c *changeScene) removeAll(ts *testscript.TestScript, args []string) {
	for name := range c.senders {
		c.remove(ts, append([]string{"0", name, "exports/" + name + ".mqa"}, args...))
		c.holds(ts, []string{name, "0"})
	}
}

// receiver is "receiver NAME IP real|rehearsal|rejecting".
func (c *changeScene) receiver(ts *testscript.TestScript, args []string) {
	store := cmp.Or(c.receivers[args[0]], &countingStore{port: "0"})
	listener, err := net.Listen("tcp", net.JoinHostPort(args[1], store.port))
	ts.Check(err)
	store.port, c.receivers[args[0]] = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), store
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
		for _, queue := range s.queues {
			count += len(queue.Messages)
		}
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
