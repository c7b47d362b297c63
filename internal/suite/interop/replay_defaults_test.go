//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

// defaultWCFBacklog dumps n messages with a body that .NET wrote, and the properties that NetMsmqBinding gives by default.
func defaultWCFBacklog(t *testing.T, n int) (archive, via string) {
	t.Helper()
	body, err := os.ReadFile(sharedPath(t, "wcf", "bodies", "02-plain.bin"))
	if err != nil {
		t.Fatal(err)
	}
	via = string(body[7 : 7+body[6]])
	var lines bytes.Buffer
	for i := range n {
		_ = json.NewEncoder(&lines).Encode(map[string]any{
			"id": fmt.Sprintf(`11111111-2222-3333-4444-555555555555\%d`, i+1), "label": fmt.Sprint(i), "body": body,
			"destination": `DIRECT=TCP:192.0.2.11\private$\` + strings.SplitN(via, "/private/", 2)[1], "transactional": true, "priority": 0,
			"sent": time.Now().Add(-time.Hour), "expires": time.Now().Add(23 * time.Hour),
			"msmq": map[string]any{
				"sender_id": []byte(mqrttest.ClientSID), "sender_id_type": 1, "signature": make([]byte, 128), "sender_certificate": make([]byte, 700),
				"authenticated": true, "default_provider": true, "dead_letter": true, "time_to_be_received": 86400,
			},
		})
	}
	archive = filepath.Join(t.TempDir(), "stuck.mqa")
	cmd := exec.Command(mqrescuePath(t), "dump", "-", "-o", archive)
	cmd.Stdin = &lines
	runCommand(t, cmd).expect(t, 0)
	return archive, via
}

func TestReplayOfADefaultWCFBacklog(t *testing.T) {
	const n = 40
	stuck, via := defaultWCFBacklog(t, n)
	for name, c := range map[string]struct{ rule, via string }{
		"a new host":       {"192.0.2.11=127.0.0.1", strings.Replace(via, "192.0.2.11", "127.0.0.1", 1)},
		"a new queue name": {via + "=net.msmq://127.0.0.1/private/renamed", "net.msmq://127.0.0.1/private/renamed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fixed := filepath.Join(t.TempDir(), "fixed.mqa")
			runMQRescue(t, "rewrite", stuck, "--map", c.rule, "-o", fixed).expect(t, 0)
			r := replayPeer(t, "--need-sid")
			anonymous := runCommand(t, r.command(t, fixed, "--allow", "127.0.0.1", "--keep-sender=false", "--allow-harmful=no-sender")).expect(t, 3)
			if !strings.Contains(anonymous.stdout, "access denied") || !strings.Contains(anonymous.stdout, "no-sender") {
				t.Errorf("without the SID: %s", anonymous.stdout)
			}
			expectLedger(t, r.command(t, fixed, "--allow", "127.0.0.1"), 0, replayLedger{Total: n, Confirmed: n})
			arrivals := r.stop()
			for i, m := range arrivals {
				if m.Label != fmt.Sprint(i) || strings.Count(m.Body, c.via) != 2 || strings.Contains(m.Body, via) {
					t.Fatalf("arrival %d is %+v, and must name %s in Via and To", i, m, c.via)
				}
			}
			if len(arrivals) != n {
				t.Errorf("%d of %d messages arrived", len(arrivals), n)
			}
		})
	}
}

func expectLedger(t *testing.T, cmd *exec.Cmd, code int, want replayLedger) outcome {
	t.Helper()
	var got replayLedger
	ended := runCommand(t, cmd).expect(t, code)
	ended.decode(t, &got)
	if got != want {
		t.Errorf("ledger %+v, want %+v\n%s%s", got, want, ended.stdout, ended.stderr)
	}
	return ended
}

// expectHalves checks that the messages of two archives, from 0 and from n, each arrived once and in order.
func (r replayReceiver) expectHalves(t *testing.T, n int, transactional bool) {
	t.Helper()
	next := [2]int{0, n}
	for _, m := range r.stop() {
		half := min(m.AppSpecific/n, 1)
		if m != replayMessage(next[half], transactional) {
			t.Fatalf("%+v arrived in place of message %d", m, next[half])
		}
		next[half]++
	}
	if next != [2]int{n, 2 * n} {
		t.Errorf("the archives arrived up to messages %v", next)
	}
}

// The run of A that is killed listens on the wrong port, so its acknowledgments are sure to reach B.
func TestReplayKeepsTheAcksOfAKilledRun(t *testing.T) {
	replayBothKinds(t, map[string]replayTrial{"one outbox": {replayPeer, "--one-outbox --redial 60 --ack-port", 150}},
		func(t *testing.T, r replayReceiver, n int, transactional bool) {
			a, b := replayArchiveFrom(t, 0, n, transactional), replayArchiveFrom(t, n, n, transactional)
			expectLedger(t, r.command(t, a, "--limit", "10"), 0, replayLedger{Total: n, Confirmed: 10, NotSent: n - 10})
			killed := startCommand(t, r.command(t, a, "--ack-listen", "127.0.0.1:0"))
			killed.waitLine(t, "waiting up to")
			_ = killed.cmd.Process.Kill()
			killed.wait(t)
			expectLedger(t, r.command(t, b), 0, replayLedger{Total: n, Confirmed: n})
			expectLedger(t, r.command(t, a), 0, replayLedger{Total: n, Confirmed: n})
			r.expectHalves(t, n, transactional)
		})
}

func TestReplayTwiceAtOnce(t *testing.T) {
	replayBothKinds(t, map[string]replayTrial{
		"calls back":           {replayPeer, "--one-outbox --ack-port", 400},
		"from another address": {replayPeer, "--one-outbox --call-from 127.0.0.9 --redial 60 --ack-port", 400},
		"on either connection": {replayPeer, "--one-outbox", 400},
	}, func(t *testing.T, r replayReceiver, n int, transactional bool) {
		archives := []string{replayArchiveFrom(t, 0, n, transactional), replayArchiveFrom(t, n, n, transactional)}
		first := startCommand(t, r.command(t, archives[0], "--rate", "400"))
		expectLedger(t, r.command(t, archives[1], "--rate", "200"), 0, replayLedger{Total: n, Confirmed: n})
		var got replayLedger
		first.wait(t).expect(t, 0).decode(t, &got)
		if got.Confirmed != n {
			t.Errorf("the first run's ledger: %+v", got)
		}
		r.expectHalves(t, n, transactional)
	})
}

func TestReplayWaitsOutARedial(t *testing.T) {
	t.Parallel()
	r, archive := replayPeer(t, "--one-outbox", "--redial", "160", "--ack-port"), replayArchive(t, 20, false)
	expectLedger(t, r.command(t, archive, "--limit", "1"), 0, replayLedger{Total: 20, Confirmed: 1, NotSent: 19})
	if ended := expectLedger(t, r.command(t, archive), 0, replayLedger{Total: 20, Confirmed: 20}); !strings.Contains(ended.stderr, "waiting up to 1m15s") {
		t.Errorf("the wait was not explained: %s", ended.stderr)
	}
	r.stop()
}

func TestReplayIsRightWhetherOrNotARejectionAdvancesTheSequence(t *testing.T) {
	const n = 300
	denied := []int{7, 8, 150, n - 1}
	for _, flags := range []string{"", "--reject-stalls", "--reject-stalls --insecure-nacks --ack-port", "--reject-stalls --drop-after 40 --drop-times 3"} {
		for confirm, want := range map[string]replayLedger{"queue": {Confirmed: n - len(denied)}, "session": {Accepted: n - len(denied)}} {
			t.Run(flags+" "+confirm, func(t *testing.T) {
				t.Parallel()
				var peerFlags []string
				for _, i := range denied {
					peerFlags = append(peerFlags, "--deny-label", replayMessage(i, true).Label)
				}
				r := replayPeer(t, append(peerFlags, strings.Fields(flags)...)...)
				want.Total, want.Rejected = n, len(denied)
				expectLedger(t, r.command(t, replayArchive(t, n, true), "--confirm", confirm), 3, want)
				var held, sent []int
				for _, m := range r.stop() {
					held = append(held, m.AppSpecific)
				}
				for i := range n {
					if !slices.Contains(denied, i) {
						sent = append(sent, i)
					}
				}
				if !slices.Equal(held, sent) {
					t.Errorf("the receiver holds %v", held)
				}
			})
		}
	}
}
