//go:build windows && wine

package winetest

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

// In the stand-in's network, 198.51.100.x answers and 192.0.2.x does not.
const (
	stuck = `DIRECT=TCP:192.0.2.1\private$\orders`
	right = `DIRECT=TCP:198.51.100.7\private$\orders2`

	crashed = 98
)

// machine is a fresh stand-in service, shared with the programs that it runs.
type machine struct {
	*testing.T
	service mqrt.Service
	dir     string
	// env is added for the next run only.
	env []string
}

func newMachine(t *testing.T) *machine {
	// The stand-in keeps its file mapped, so that cannot be in a folder that the test deletes.
	t.Setenv("MQRT_STANDIN", filepath.Join(os.TempDir(), "mqrt-"+rand.Text()))
	ledgertest.Fresh(t)
	return &machine{T: t, service: must(mqrt.Load()), dir: t.TempDir()}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// run returns what the exe printed, on both streams.
func (m *machine) run(code int, args ...string) (stdout, stderr string) {
	m.Helper()
	var out, diagnostics bytes.Buffer
	cmd := exec.Command(os.Getenv("MQRESCUE_EXE"), args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, m.env = m.dir, append(os.Environ(), m.env...), &out, &diagnostics, nil
	if err := cmd.Run(); cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != code {
		m.Fatalf("%q: %v, want exit code %d\n%s%s", args, err, code, &out, &diagnostics)
	}
	m.Logf("mqrescue %s\n%.3000s%s", strings.Join(args, " "), &out, &diagnostics)
	return out.String(), diagnostics.String()
}

// expect runs a command, and checks numbers in its JSON report that are written like "confirmed=3 removed=3".
func (m *machine) expect(code int, numbers string, args ...string) {
	m.Helper()
	stdout, _ := m.run(code, append(args, "--format", "json")...)
	var report map[string]json.RawMessage
	if err := json.Unmarshal([]byte(stdout), &report); err != nil {
		m.Fatal(err)
	}
	for pair := range strings.FieldsSeq(numbers) {
		if key, want, _ := strings.Cut(pair, "="); string(report[key]) != want {
			m.Fatalf("%q: %s is %s, not %s\n%s", args, key, report[key], want, stdout)
		}
	}
}

// says runs a command, and checks that it prints each phrase, whatever the spacing and table rules.
func (m *machine) says(code int, phrases []string, args ...string) {
	m.Helper()
	stdout, stderr := m.run(code, args...)
	text := strings.Join(strings.Fields(strings.NewReplacer("|", "", ": ", " ").Replace(stdout+stderr)), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			m.Errorf("%q does not say %q", args, phrase)
		}
	}
}

func (m *machine) send(name string, transactional bool, messages ...*mqrt.Message) {
	queue := must(m.service.Open(name, mqrt.Mode{Access: mqrt.Send}))
	defer queue.Close()
	for _, message := range messages {
		must(queue.Send(message, transactional))
	}
}

func (m *machine) read(name string, outgoing bool) (messages []*mqrt.Message) {
	queue := must(m.service.Open(name, mqrt.Mode{Access: mqrt.Peek, Outgoing: outgoing}))
	defer queue.Close()
	for id, err := queue.First(); !mqrt.IsGone(err); id, err = queue.Next(id) {
		messages = append(messages, must(queue.Peek(must(id, err))))
	}
	return messages
}

// holds checks a queue's labels. Only the stuck queue is read as an outgoing one.
func (m *machine) holds(name string, labels ...string) {
	m.Helper()
	var got []string
	for _, message := range m.read(name, name == stuck) {
		got = append(got, message.Label)
	}
	if !slices.Equal(got, labels) {
		m.Fatalf("%s holds %q, not %q", name, got, labels)
	}
}

func (m *machine) paused() bool { return must(m.service.Status(stuck)).State == mqrt.StatePaused }

func labelled(labels ...string) (messages []*mqrt.Message) {
	for _, label := range labels {
		message := mqrt.NewMessage()
		message.Label, message.Body = label, mqrttest.WCFBody("net.msmq://192.0.2.1/private/orders", label)
		messages = append(messages, message)
	}
	return messages
}

// backlog leaves a default WCF client's messages in the stuck queue, as if sent some time ago.
func (m *machine) backlog(age time.Duration, labels ...string) {
	m.Setenv("MQRT_STANDIN_AGE", fmt.Sprint(int(age.Seconds())))
	for _, plain := range labelled(labels...) {
		message := mqrttest.DefaultWCF(plain.Body)
		message.Label = plain.Label
		m.send(stuck, true, message)
	}
	m.Setenv("MQRT_STANDIN_AGE", "")
}
