//go:build interop

package interop

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

const replayQueue = `DIRECT=TCP:127.0.0.1\private$\orders`

type replayLedger struct {
	Total, Confirmed, Accepted, Rejected, Skipped int
	InDoubt                                       int `json:"in_doubt"`
	NotSent                                       int `json:"not_sent"`
}

// replayArrival is a message as either receiver reports it.
type replayArrival struct {
	Event, Text     string
	Label           string
	Priority        int
	CorrelationID   string `json:"correlation_id"`
	AppSpecific     int    `json:"app_specific"`
	Transactional   bool
	Body, Extension string
}

func replayMessage(i int, transactional bool) replayArrival {
	m := replayArrival{
		Label: fmt.Sprintf("ordre n°%d 😀", i), Priority: i % 8, CorrelationID: fmt.Sprintf("%040x", i+1), AppSpecific: i, Transactional: transactional,
		Body: strings.Repeat("b", i%7) + fmt.Sprint(i), Extension: strings.Repeat("e", i%5),
	}
	if transactional {
		m.Priority = 0
	}
	return m
}

func replayArchive(t *testing.T, n int, transactional bool) string {
	t.Helper()
	return replayArchiveFrom(t, 0, n, transactional)
}

// replayArchiveFrom puts each archive, and so its journal, in a folder of its own.
func replayArchiveFrom(t *testing.T, first, n int, transactional bool) string {
	t.Helper()
	var lines bytes.Buffer
	for i := range n {
		m := replayMessage(first+i, transactional)
		_ = json.NewEncoder(&lines).Encode(map[string]any{
			"label": m.Label, "priority": m.Priority, "correlation_id": m.CorrelationID, "app_specific": m.AppSpecific,
			"transactional": transactional, "body": []byte(m.Body), "extension": []byte(m.Extension),
		})
	}
	path := filepath.Join(t.TempDir(), "a.mqa")
	cmd := exec.Command(mqrescuePath(t), "dump", "-", "-o", path)
	cmd.Stdin = &lines
	runCommand(t, cmd).expect(t, 0)
	return path
}

// replayReceiver is peer.py or 'mqrescue listen'. stop ends it and returns what it holds.
type replayReceiver struct {
	port, ackListen string
	// state is the state folder of the replays that send to it.
	state string
	stop  func() []replayArrival
}

func replayFreePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func replayPeer(t *testing.T, flags ...string) replayReceiver {
	t.Helper()
	r := replayReceiver{ackListen: "127.0.0.1:0", state: t.TempDir()}
	if slices.Contains(flags, "--ack-port") {
		port := replayFreePort(t)
		flags, r.ackListen = append(slices.Clone(flags), port), "127.0.0.1:"+port
	}
	args := append([]string{"-B", sharedPath(t, "wire", "peer", "peer.py"), "--time-scale", "0.05"}, flags...)
	p := startCommand(t, exec.Command(needTool(t, "python3"), args...))
	var listening struct{ Port int }
	if err := json.Unmarshal([]byte(p.waitLine(t, "listening")), &listening); err != nil {
		t.Fatal(err)
	}
	r.port = fmt.Sprint(listening.Port)
	r.stop = func() []replayArrival {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		ended := p.wait(t)
		if slices.Contains(flags, "--reject-stalls") { // Going past a rejected message leaves a gap, as it should.
			ended.stdout = regexp.MustCompile(`(?m)^.*"warning".*sequence number \d+ where.*\n`).ReplaceAllString(ended.stdout, "")
		}
		arrivals := replayArrivals(t, ended.stdout, hex.DecodeString)
		if ended.code != 0 || ended.stderr != "" {
			t.Errorf("peer.py: exit code %d\n%s", ended.code, ended.stderr)
		}
		return arrivals
	}
	return r
}

func replayListen(t *testing.T, flags ...string) replayReceiver {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "got.mqa")
	p := startCommand(t, exec.Command(mqrescuePath(t), append([]string{"listen", "-o", archive, "--addr", "127.0.0.1:0"}, flags...)...))
	_, port, _ := strings.Cut(p.waitLine(t, "listening on"), ":")
	return replayReceiver{port: port, ackListen: "127.0.0.1:0", state: t.TempDir(), stop: func() []replayArrival {
		_ = p.cmd.Process.Signal(syscall.SIGTERM)
		p.wait(t)
		return replayArrivals(t, runMQRescue(t, "export", archive).expect(t, 0).stdout, base64.StdEncoding.DecodeString)
	}}
}

// replayCutListen puts a relay before 'listen' that cuts the first connections in the middle of a packet, each way by turns.
func replayCutListen(t *testing.T, flags ...string) replayReceiver {
	t.Helper()
	const cuts = 6
	r := replayListen(t, flags...)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var connections atomic.Int64
	go func(target string) {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			budgets := [2]int64{math.MaxInt64, math.MaxInt64}
			if n := connections.Add(1); n <= cuts {
				budgets[n%2] = 5001 * n
			}
			go replayRelay(near, target, budgets)
		}
	}("127.0.0.1:" + r.port)
	t.Cleanup(func() {
		_ = listener.Close()
		if n := connections.Load(); n <= cuts {
			t.Errorf("the relay saw only %d connections", n)
		}
	})
	r.port = fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
	return r
}

// replayRelay closes both connections when either direction has ended or carried its budget of bytes.
func replayRelay(near net.Conn, target string, budgets [2]int64) {
	defer near.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer far.Close()
	ended := make(chan struct{}, 2)
	for i, way := range [2][2]net.Conn{{far, near}, {near, far}} {
		go func() {
			_, _ = io.CopyN(way[0], way[1], budgets[i])
			ended <- struct{}{}
		}()
	}
	<-ended
}

func replayArrivals(t *testing.T, lines string, decode func(string) ([]byte, error)) (arrivals []replayArrival) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var m replayArrival
		if err := json.Unmarshal([]byte(line), &m); err != nil {
			t.Fatal(err)
		}
		switch m.Event {
		case "violation", "warning":
			t.Errorf("%s: %s", m.Event, m.Text)
		case "message", "":
			body, _ := decode(m.Body)
			extension, _ := decode(m.Extension)
			m.Event, m.Body, m.Extension = "", string(body), string(extension)
			arrivals = append(arrivals, m)
		}
	}
	return arrivals
}

func (r replayReceiver) command(t *testing.T, archive string, flags ...string) *exec.Cmd {
	args := []string{"replay", archive, "--port", r.port, "--ack-listen", r.ackListen, "--execute", "--format", "json"}
	if !slices.Contains(flags, "--allow") {
		args = append(args, "--to", replayQueue)
	}
	cmd := exec.Command(mqrescuePath(t), append(args, flags...)...)
	cmd.Env = append(os.Environ(), "MQRESCUE_STATE="+r.state)
	return cmd
}

func (r replayReceiver) expectDelivery(t *testing.T, archive string, n int, transactional bool) {
	t.Helper()
	expectLedger(t, r.command(t, archive), 0, replayLedger{Total: n, Confirmed: n})
	arrivals := r.stop()
	if len(arrivals) != n {
		t.Fatalf("%d of %d messages arrived", len(arrivals), n)
	}
	for i, m := range arrivals {
		if want := replayMessage(i, transactional); m != want {
			t.Fatalf("arrival %d is %+v, want %+v", i, m, want)
		}
	}
}

type replayTrial struct {
	start    func(*testing.T, ...string) replayReceiver
	flags    string
	messages int
}

func replayBothKinds(t *testing.T, trials map[string]replayTrial, try func(t *testing.T, r replayReceiver, n int, transactional bool)) {
	for name, trial := range trials {
		for _, transactional := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/transactional=%v", name, transactional), func(t *testing.T) {
				t.Parallel()
				try(t, trial.start(t, strings.Fields(trial.flags)...), trial.messages, transactional)
			})
		}
	}
}

func TestReplayArrivesOnceAndInOrder(t *testing.T) {
	replayBothKinds(t, map[string]replayTrial{
		"peer":                 {replayPeer, "", 300},
		"peer window 2":        {replayPeer, "--window 2", 40},
		"peer timers":          {replayPeer, "--timer-only --recoverable-order-ack --consume", 200},
		"peer drops":           {replayPeer, "--drop-after 37 --drop-times 4", 300},
		"peer always drops":    {replayPeer, "--drop-after 9 --drop-times -1", 60},
		"peer calls back":      {replayPeer, "--ack-port", 300},
		"peer calls from afar": {replayPeer, "--call-from 127.0.0.9 --ack-port", 300},
		"peer does everything": {replayPeer, "--window 2 --drop-after 7 --drop-times 3 --ack-port", 40},
		"listen":               {replayListen, "", 5000},
		"listen drops":         {replayCutListen, "--window 256", 5000},
		"listen window 2":      {replayListen, "--window 2", 100},
	}, func(t *testing.T, r replayReceiver, n int, transactional bool) {
		r.expectDelivery(t, replayArchive(t, n, transactional), n, transactional)
	})
}

func TestReplayPassesTheCounterWrap(t *testing.T) {
	const n = 1<<16 + 200
	for name, start := range map[string]func(*testing.T, ...string) replayReceiver{"peer": replayPeer, "listen": replayListen} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			start(t, "--window", "192").expectDelivery(t, replayArchive(t, n, true), n, true)
		})
	}
}

func TestReplayResumesAfterKills(t *testing.T) {
	replayBothKinds(t, map[string]replayTrial{
		"peer":            {replayPeer, "", 1500},
		"peer calls back": {replayPeer, "--drop-after 90 --drop-times 3 --ack-port", 1500},
		"listen":          {replayListen, "--window 16", 3000},
	}, func(t *testing.T, r replayReceiver, n int, transactional bool) {
		archive, random := replayArchive(t, n, transactional), rand.New(rand.NewPCG(uint64(n), 9))
		for range 6 {
			// Waiting for the journal to grow puts each kill in the middle of the work, however slow the machine.
			grown := fileSize(archive+".journal") + 1 + random.Int64N(int64(n))
			p := startCommand(t, r.command(t, archive, "--rate", "3000"))
			for deadline := time.Now().Add(patience); fileSize(archive+".journal") < grown && time.Now().Before(deadline); {
				select {
				case <-p.done:
					t.Fatalf("replay ended before it was killed: %s%s", &p.stdout, &p.stderr)
				case <-time.After(time.Millisecond):
				}
			}
			_ = p.cmd.Process.Kill()
			p.wait(t)
		}
		r.expectDelivery(t, archive, n, transactional)
	})
}

func fileSize(path string) int64 {
	if info, err := os.Stat(path); err == nil {
		return info.Size()
	}
	return 0
}

func TestReplayFailsWithATrueLedger(t *testing.T) {
	doubt, rejected := replayLedger{Total: 9, InDoubt: 1, NotSent: 8}, replayLedger{Total: 9, Rejected: 1, NotSent: 8}
	unsent := replayLedger{Total: 9, NotSent: 9}
	for _, c := range []struct {
		start         func(*testing.T, ...string) replayReceiver
		flags         string
		transactional bool
		want          replayLedger
		held          int
		says          string
	}{
		{replayPeer, `--queue private$\billing`, false, doubt, 0, "no such queue"},
		{replayPeer, `--queue private$\billing`, true, rejected, 0, "does not exist"},
		{replayPeer, `--queue private$\billing --insecure-nacks`, false, rejected, 0, "does not exist"},
		{replayPeer, `--tx-queue private$\orders`, false, rejected, 0, "--transactional=yes"},
		{replayPeer, `--queue private$\orders`, true, rejected, 0, "--transactional=no"},
		{replayPeer, `--deny private$\orders`, false, doubt, 0, "no permission"},
		{replayPeer, `--deny private$\orders`, true, rejected, 0, "access denied"},
		{replayPeer, `--refuse establish`, false, unsent, 0, "refused the session"},
		{replayPeer, `--refuse params`, true, unsent, 0, "refused the session"},
		{replayPeer, `--never-ack`, false, doubt, 1, "no acknowledgment"},
		{replayPeer, `--never-ack`, true, doubt, 1, "no acknowledgment"},
		{replayListen, `--queue private$\billing`, false, rejected, 0, "does not exist"},
		{replayListen, `--queue private$\orders`, true, rejected, 0, "--transactional=no"},
		{replayListen, `--transactional-queue private$\orders`, false, rejected, 0, "--transactional=yes"},
	} {
		t.Run(fmt.Sprint(c.flags, " ", c.transactional), func(t *testing.T) {
			t.Parallel()
			r := c.start(t, strings.Fields(c.flags)...)
			var got replayLedger
			ended := runCommand(t, r.command(t, replayArchive(t, 9, c.transactional), "--timeout", "2s")).expect(t, 3)
			ended.decode(t, &got)
			if held := len(r.stop()); got != c.want || held != c.held || !strings.Contains(ended.stdout, c.says) {
				t.Errorf("the receiver holds %d; want %d, %+v and %q\n%s", held, c.held, c.want, c.says, ended.stdout)
			}
		})
	}
}

func TestReplayToAKilledListenerConfirmsOnlyWhatItHolds(t *testing.T) {
	t.Parallel()
	const n = 20_000
	archive, got := replayArchive(t, n, true), filepath.Join(t.TempDir(), "got.mqa")
	listen := startCommand(t, exec.Command(mqrescuePath(t), "listen", "-o", got, "--addr", "127.0.0.1:0", "--window", "64"))
	_, port, _ := strings.Cut(listen.waitLine(t, "listening on"), ":")
	planned := replayReceiver{port: port, ackListen: "127.0.0.1:0", state: t.TempDir()}
	replay := startCommand(t, planned.command(t, archive, "--retries", "0", "--rate", "5000"))
	for deadline := time.Now().Add(patience); fileSize(got+".partial") < n && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	_ = listen.cmd.Process.Kill()
	var ledger replayLedger
	replay.wait(t).expect(t, 3).decode(t, &ledger)
	held := replayArrivals(t, runMQRescue(t, "export", got+".partial").expect(t, 3).stdout, base64.StdEncoding.DecodeString)
	if ledger.Confirmed == 0 || len(held) < ledger.Confirmed || len(held) > n-ledger.NotSent {
		t.Errorf("the listener holds %d; the ledger is %+v", len(held), ledger)
	}
}
