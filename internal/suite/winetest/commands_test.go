//go:build windows && wine

package winetest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

func TestQueues(t *testing.T) {
	m := newMachine(t)
	m.send(stuck, false, labelled("a", "b")...)
	m.send(must(m.service.Create(`.\private$\bücher`, "", false)), false, labelled("c")...)
	must(m.service.Create(`.\private$\idle`, "", false))

	m.says(0, []string{"outgoing WAITING 2", `\private$\bücher`, `\private$\idle`, "not connected to IP=192.0.2.1"}, "queues")
	m.says(0, []string{"ONHOLD"}, "queues", "pause", `192.0.2.1\private$\orders`)
	m.says(0, []string{"It is paused"}, "queues", "--format", "json")
	m.says(0, []string{"WAITING"}, "queues", "resume", stuck)
	m.says(2, []string{"not an outgoing queue"}, "queues", "pause", `.\private$\idle`)
	m.env = []string{"MQRT_STANDIN_MODE=denied"}
	m.says(2, []string{"Run as administrator"}, "queues", "pause", stuck)
}

func TestStoppedService(t *testing.T) {
	m := newMachine(t)
	for _, args := range [][]string{{"queues"}, {"selftest"}, {"dump", stuck, "-o", "a.mqa"}, {"move", "--from", stuck, "--to", right}} {
		m.env = []string{"MQRT_STANDIN="}
		m.says(2, []string{"Start-Service MSMQ", "cluster role"}, args...)
	}
	m.env = []string{"MQRT_STANDIN=", mqrt.RoleVariable + "=ORDERSMQ"}
	if _, stderr := m.run(2, "queues"); strings.Contains(stderr, "Start-Service") || !strings.Contains(stderr, "ORDERSMQ") {
		t.Errorf("for a cluster role it says: %s", stderr)
	}
}

func TestDump(t *testing.T) {
	m := newMachine(t)
	dead := labelled("dead")[0]
	dead.Journal, dead.TimeToReachQueue = mqrt.JournalDeadLetter, 0
	m.send(stuck, false, append(labelled("a", "b"), dead)...)
	m.send(stuck+"-too", true, labelled("c")...)
	m.send(right, false, labelled("far")...)

	m.expect(0, "messages=2", "dump", stuck, "--pause", "-o", "a.mqa")
	m.env = []string{"MQRT_STANDIN_MODE=msmq3"}
	m.expect(0, "messages=3", "dump", "--all-outgoing", "-o", "all.mqa")
	m.expect(0, "messages=1", "dump", right, "--remote", "-o", "far.mqa")
	m.expect(0, "messages=1", "dump", `.\SYSTEM$;DEADLETTER`, "-o", "dead.mqa")
	m.says(0, []string{`"class":32770`, `"destination":"DIRECT=TCP:192.0.2.1\\private$\\orders"`}, "export", "dead.mqa")
	m.says(2, []string{"no outgoing queue", "--remote"}, "dump", `192.0.2.9\private$\orders`, "-o", "x.mqa")
	m.says(2, []string{"there is no file"}, "dump", `folder\file`, "-o", "x.mqa")
	m.says(2, []string{"no such queue"}, "dump", `.\private$\absent`, "-o", "x.mqa")
	m.env = []string{"MQRT_STANDIN_MODE=denied"}
	m.says(2, []string{"administrator rights"}, "dump", stuck, "-o", "x.mqa")
	m.holds(stuck, "a", "b")
	if m.paused() {
		t.Error("the queue is still paused")
	}
}

func TestLookingIntoALiveQueueOnlyPeeks(t *testing.T) {
	m := newMachine(t)
	var labels []string
	for i := range 200 {
		labels = append(labels, fmt.Sprint("order-", i))
	}
	m.backlog(0, labels...)
	m.send(must(m.service.Create(`.\private$\bücher`, "", false)), false, labelled("local")...)

	m.expect(0, "messages=200", "analyze", stuck)
	m.expect(0, "messages=201", "analyze", "net.msmq://192.0.2.1/private/orders", `.\private$\bücher`)
	m.expect(0, "matches=11", "search", "order-19", stuck)
	m.expect(1, "matches=0", "search", "order-200", stuck)
	m.says(0, []string{"order-199"}, "show", stuck, "--where", "label = 'order-199'", "--body")
	m.says(2, []string{"no such queue"}, "show", `.\private$\absent`)
	m.says(2, []string{"there is no file"}, "search", "x", `folder\file`)

	// Reading every message takes over 400 calls, so only a run that stops early outlives the 40th.
	const crashAt = "MQRT_STANDIN_CRASH=MQReceiveMessageByLookupId:40"
	m.env = []string{crashAt}
	m.says(0, []string{"order-0", "order-2"}, "show", stuck, "--limit", "3")
	m.env = []string{crashAt}
	m.run(crashed, "show", stuck)
	m.holds(stuck, labels...)
	if m.paused() {
		t.Error("the queue is paused")
	}
}

func TestOnlyTheSystemFoldersDLLIsLoaded(t *testing.T) {
	m := newMachine(t)
	exe := filepath.Join(m.dir, "mqrescue.exe")
	for path, content := range map[string][]byte{exe: must(os.ReadFile(os.Getenv("MQRESCUE_EXE"))), filepath.Join(m.dir, "mqrt.dll"): []byte("not a DLL")} {
		if err := os.WriteFile(path, content, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("MQRESCUE_EXE", exe)
	m.says(0, []string{"no private or outgoing queues"}, "queues")
}

func TestStepByStep(t *testing.T) {
	m := newMachine(t)
	m.send(stuck, false, labelled("a", "b", "c")...)
	m.run(0, "dump", stuck, "-o", "stuck.mqa")
	m.run(0, "rewrite", "stuck.mqa", "--map", stuck+"="+right, "-o", "fixed.mqa")
	m.says(2, []string{"no journal"}, "remove", "fixed.mqa", "--execute")
	m.says(2, []string{"journal"}, "replay", "fixed.mqa", "--to", right+";JOURNAL", "--execute")

	m.expect(0, "confirmed=2", "replay", "fixed.mqa", "--to", right, "--limit", "2", "--execute")
	m.expect(3, "removed=0 would_remove=2 kept=1", "remove", "stuck.mqa", "--journal", "fixed.mqa.journal")
	m.expect(3, "removed=0 would_remove=2 kept=1", "remove", "fixed.mqa")
	other := must(m.service.Open(stuck, mqrt.Mode{Access: mqrt.Receive, Outgoing: true}))
	m.says(2, []string{"another process"}, "remove", "fixed.mqa", "--exclusive", "--execute")
	_ = other.Close()
	m.holds(stuck, "a", "b", "c")
	m.expect(3, "removed=2 kept=1", "remove", "fixed.mqa", "--exclusive", "--execute")

	m.send(stuck, false, labelled("later")...)
	m.expect(0, "confirmed=3", "replay", "fixed.mqa", "--to", right, "--transport", "local", "--ack-listen", "127.0.0.1:1801", "--execute")
	if admin := m.read(right, false)[2].AdminQueue; !strings.HasPrefix(admin, `DIRECT=TCP:127.0.0.1\private$\mqrescue-acks-`) {
		t.Errorf("acknowledgments were asked for at %s", admin)
	}
	m.expect(0, "removed=1 already_gone=2", "remove", "fixed.mqa", "--execute")
	m.holds(stuck, "later")
	m.holds(right, "a", "b", "c")
}

func TestMove(t *testing.T) {
	m := newMachine(t)
	content := strings.Repeat(rand.Text(), 161_000)
	messages := labelled("a", "4 MB", "c")
	messages[1].Body = mqrttest.WCFBody("net.msmq://192.0.2.1/private/orders", content)
	m.send(stuck, true, messages...)

	m.says(0, []string{"Would move 3"}, "move", "--from", stuck, "--to", right)
	m.says(2, []string{"same queue"}, "move", "--from", stuck, "--to", `192.0.2.1\private$\orders`, "--execute")
	m.says(2, []string{"dead-letter queue"}, "move", "--from", stuck, "--to", `.\SYSTEM$;DEADLETTER`, "--execute")
	m.says(3, []string{"Rejected 1"}, "move", "--from", stuck, "--to", right+"-missing", "--execute")
	m.holds(stuck, "a", "4 MB", "c")

	m.expect(0, "total=3 rewritten=3 confirmed=3 removed=3", "move", "--from", stuck, "--to", right, "--exclusive", "--execute")
	m.holds(stuck)
	m.holds(right, "a", "4 MB", "c")
	if got := m.read(right, false)[1]; !bytes.Equal(got.Body, mqrttest.WCFBody("net.msmq://198.51.100.7/private/orders2", content)) || got.FirstInXact == 0 {
		t.Errorf("the large message arrived with %d bytes, first in a transaction: %d", len(got.Body), got.FirstInXact)
	}
	if private := must(m.service.Machine()).Private; m.paused() || len(private) > 0 {
		t.Errorf("paused %t, private queues %q", m.paused(), private)
	}
}

func TestMoveResumesAfterBeingKilled(t *testing.T) {
	for _, at := range []string{"MQMgmtAction:1", "MQReceiveMessageByLookupId:4", "MQCreateQueue:1", "MQSendMessage:2", "Remove:1", "RemoveOutgoing:2", "MQMgmtAction:2"} {
		t.Run(at, func(t *testing.T) {
			m := newMachine(t)
			m.send(stuck, false, labelled("a", "b", "c")...)
			args := []string{"move", "--from", stuck, "--to", right, "--timeout", "2s", "--execute"}
			m.env = []string{"MQRT_STANDIN_CRASH=" + at}
			m.run(crashed, args...)
			inDoubt := strings.HasPrefix(at, "MQSendMessage")
			if inDoubt {
				m.expect(3, "total=3 confirmed=2 in_doubt=1", args...)
				m.holds(stuck, "b")
			} else {
				m.run(0, args...)
				m.holds(stuck)
			}
			m.holds(right, "a", "b", "c")
			if m.paused() != inDoubt {
				t.Errorf("paused %t, with a copy in doubt %t", m.paused(), inDoubt)
			}
		})
	}
}

func TestAKilledMoveIsNotStartedAfreshElsewhere(t *testing.T) {
	m := newMachine(t)
	m.send(stuck, false, labelled("a", "b", "c")...)
	args := []string{"move", "--from", stuck, "--to", right, "--execute"}
	m.env = []string{"MQRT_STANDIN_CRASH=RemoveOutgoing:1"}
	m.run(crashed, args...)
	folder := must(filepath.Glob(filepath.Join(m.dir, "mqrescue-move-*")))[0]
	m.dir = t.TempDir()
	m.says(3, []string{"repeat-confirmed (2 ", "found-paused", filepath.Base(folder)}, args...)
	m.holds(right, "a", "b", "c")
	m.env = []string{"MQRT_STANDIN_MODE=odd"}
	m.expect(0, "confirmed=3 removed=0", append(args, "--dir", folder)...)
	m.holds(right, "a", "b", "c")
	if m.paused() {
		t.Error("the queue is still paused")
	}
}

func TestSelftest(t *testing.T) {
	m := newMachine(t)
	number, stop, err := mqrttest.Port{Service: m.service}.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	port := fmt.Sprint(number)
	m.expect(0, "passed=14 failed=0 answered=6 open=0", "selftest", "--outgoing", "--port", port)
	if err := stop(); err != nil {
		t.Error(err)
	}

	m.says(3, []string{"Failed 6", "replay --transport wire FAILED", "127.0.0.1", "on a dead letter, as the time left"}, "selftest", "--port", port, "--timeout", "1s")
	m.says(3, []string{"storage copy and carve FAILED", `msmq\storage`}, "selftest", "--storage", "--port", port, "--timeout", "1s")
	if private := must(m.service.Machine()).Private; len(private) > 0 {
		t.Errorf("left behind: %q", private)
	}
}
