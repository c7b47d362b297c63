package source_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/dump/source"
	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// discard is a stand-in for a queue.
type discard struct{}

func (discard) Write(dump.Message) error { return nil }
func (discard) Sync() error              { return nil }

// TestMain starts the receiver that the example sends to.
func TestMain(m *testing.M) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	check(os.Setenv("RECEIVER_PORT", port))
	go func() { _, _ = peer.Serve(context.Background(), listener, discard{}, peer.Options{}) }()
	ledgertest.Main(m)
}

func TestAFolderIsSelectedFromAndItsStrayFileReported(t *testing.T) {
	folder := t.TempDir()
	check(os.WriteFile(filepath.Join(folder, "a.json"), []byte(`[{"body_text":"<o><n>1</n></o>"},{"body_text":"<o><n>2</n></o>"}]`), 0o600))
	check(os.WriteFile(filepath.Join(folder, "notes.txt"), []byte("hello"), 0o600))
	in, err := source.Open(t.Context(), []string{folder}, source.Options{Extract: []string{"n=n"}, Where: "n > 1"})
	check(err)
	defer in.Close()
	var got []string
	for m, err := range dump.Messages(in.Blocks()) {
		if dump.IsDamage(err) && !strings.Contains(err.Error(), "--") {
			m.Body = []byte("damage")
		}
		got = append(got, string(m.Body))
	}
	inputs, _, err := in.Lineage()
	if strings.Join(got, " ") != "damage <o><n>2</n></o>" || err != nil || len(inputs) != 1 || inputs[0].Messages != 2 {
		t.Errorf("got %q from %v, %v", got, inputs, err)
	}
}

func TestErrorsNameNoFlag(t *testing.T) {
	body := filepath.Join(t.TempDir(), "body")
	check(os.WriteFile(body, []byte("hello"), 0o600))
	for want, o := range map[string]source.Options{"Options.Raw": {}, "Options.Where": {Where: "size >"}, "cannot extract": {Extract: []string{"="}}} {
		if _, err := source.Open(t.Context(), []string{body}, o); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), " --") {
			t.Errorf("%+v: got %v", o, err)
		}
	}
}

func TestAMisspeltNameIsAnError(t *testing.T) {
	folder, capture := writeSampleCapture()
	defer os.RemoveAll(folder)
	if _, err := source.Open(t.Context(), []string{capture}, source.Options{Where: "qeue = 'orders'"}); err == nil || !strings.Contains(err.Error(), "did you mean queue?") {
		t.Errorf("got %v", err)
	}
}

func TestAMessageThatCannotBeJudgedIsLeftOutAndReported(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.json")
	check(os.WriteFile(path, []byte(`[{"body_text":"<o><n>1</n></o>"},{"body":"AP8BAg=="}]`), 0o600))
	in, err := source.Open(t.Context(), []string{path}, source.Options{Extract: []string{"n"}, Where: "n = 1 OR n IS NULL"})
	check(err)
	defer in.Close()
	var errs []error
	for _, err := range dump.Messages(in.Blocks()) {
		errs = append(errs, err)
	}
	if len(errs) != 2 || errs[0] != nil || !dump.IsDamage(errs[1]) || !strings.Contains(errs[1].Error(), "1 message that could not be judged") {
		t.Errorf("got %v", errs)
	}
}

func TestAMisspeltNameIsAnErrorForAQueueWhichIsReadOnce(t *testing.T) {
	readings := 0
	queue := source.Queue{Name: "orders", Messages: func(yield func(dump.Message, error) bool) {
		readings++
		yield(dump.Message{Destination: `DIRECT=OS:app1\orders`}, nil)
	}}
	in, err := source.Open(t.Context(), nil, source.Options{Where: "qeue IS NULL", Queues: []source.Queue{queue}})
	check(err)
	defer in.Close()
	var errs []error
	for _, err := range in.Blocks() {
		errs = append(errs, err)
	}
	if len(errs) != 1 || !strings.Contains(fmt.Sprint(errs), "did you mean queue?") || readings != 1 {
		t.Errorf("%d readings gave %v", readings, errs)
	}
}
