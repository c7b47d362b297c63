package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

// storedOrder is a packet whose id and order have the same number.
func storedOrder(t *testing.T, number uint32, queue string) []byte {
	t.Helper()
	destination, _ := msmq.ParseQueue(`DIRECT=OS:dead\private$\` + queue)
	packet, err := (&msmq.UserMessage{
		ID: msmq.MessageID{Source: msmq.GUID{1}, Number: number}, Destination: destination, Recoverable: true,
		Label: msmq.AppendText(nil, fmt.Sprint(number)), SentTime: 1_741_917_000, TimeToReachQueue: 1_741_920_600, TimeToBeReceived: msmq.Infinite,
		Body: fmt.Appendf(nil, "<order><orderId>%d</orderId><note>%s</note></order>", number, strings.Repeat("x", 99)),
	}).Append(nil)
	if err != nil {
		t.Fatal(err)
	}
	return packet
}

func writeCarveFiles(t *testing.T, files map[string][]byte) {
	t.Helper()
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestDeadMachineRunbook(t *testing.T) {
	order := func(number uint32) []byte { return storedOrder(t, number, "orders") }
	arrived := followRunbook(t, "dead-machine", func() {
		overwritten := order(1005)
		writeCarveFiles(t, map[string][]byte{
			// Orders 1001 to 1003 were processed, and 1004 came back. The ids of 10012 and 10040 start like theirs.
			"storage-copy/p0000001.mq": slices.Concat(order(1001), order(1002), make([]byte, 999), order(10012), order(1004), storedOrder(t, 7, "billing")),
			"storage-copy/p0000002.mq": slices.Concat(order(1003), overwritten[:len(overwritten)-50], order(10040), order(10012),
				bytes.ReplaceAll(order(8), []byte("orderId"), []byte("unknown"))),
			"processed.txt":   []byte("1001\r\n1002\r\n1003\r\n"),
			"came-back.jsonl": fmt.Appendf(nil, `{"id":%q,"body":""}`, msmq.MessageID{Source: msmq.GUID{1}, Number: 1004}),
		})
		runExpecting(t, 0, "dump", "came-back.jsonl", "-o", "came-back.mqa")
	})
	var labels []string
	for _, m := range arrived {
		labels = append(labels, m.Label)
	}
	if want := []string{"10012", "10040", "8"}; !slices.Equal(labels, want) {
		t.Errorf("%v arrived, want %v", labels, want)
	}
}

func TestCarve(t *testing.T) {
	t.Chdir(t.TempDir())
	first := storedOrder(t, 1, "orders")
	writeCarveFiles(t, map[string][]byte{
		"storage/p0000001.mq": slices.Concat(make([]byte, 77), first, first, storedOrder(t, 2, "orders")),
		"zeros.img":           make([]byte, 5000),
		"cut.img":             first[:len(first)-1],
		"no-ids.jsonl":        []byte(`{"body":""}`),
	})
	var report struct{ Messages, Folded, Suspect int }
	if err := json.Unmarshal([]byte(runExpecting(t, 0, "carve", "storage", "-o", "a.mqa", "--format", "json")), &report); err != nil {
		t.Fatal(err)
	}
	if report.Messages != 2 || report.Folded != 1 || report.Suspect != 0 {
		t.Errorf("%+v", report)
	}
	if out := runExpecting(t, 0, "export", "a.mqa"); !strings.Contains(out, `"carved":true,"offset":77`) {
		t.Errorf("got %s", out)
	}
	if out := runExpecting(t, 3, "replay", "a.mqa", "--to", `DIRECT=TCP:127.0.0.1\private$\orders`, "--renew"); !strings.Contains(out, "--include-carved") {
		t.Errorf("got %s", out)
	}
	runExpecting(t, 3, "carve", "storage", "cut.img", "-o", "damaged.mqa")
	for _, name := range []string{"zeros.img", "cut.img"} {
		out := runExpecting(t, 1, "carve", name, "-o", "none.mqa")
		if left, _ := filepath.Glob("none*"); !strings.Contains(out, "nothing recognised") || strings.Contains(out, "empty") || left != nil {
			t.Errorf("%s left %v and gave %s", name, left, out)
		}
	}
	for problem, args := range map[string][]string{
		"never written to":  {"carve", "storage", "-o", filepath.Join("storage", "b.mqa")},
		"input":             {"carve", "zeros.img", "-o", "zeros.img", "--force"},
		"cannot be matched": {"carve", "storage", "--except", "no-ids.jsonl", "-o", "b.mqa"},
		"does not exist":    {"carve", "missing", "-o", "b.mqa"},
		"mqrescue carve":    {"dump", "storage", "-o", "b.mqa"},
		"MSMQ's own":        {"dump", "--raw", filepath.Join("storage", "p0000001.mq"), "-o", "b.mqa"},
		"own storage":       {"dump", "--raw", ".", "-o", "b.mqa"},
	} {
		var stderr bytes.Buffer
		if code := run(t.Context(), args, nil, &stderr, &stderr); code != exitFailed || !strings.Contains(stderr.String(), problem) {
			t.Errorf("%q: exit code %d, %s", args, code, &stderr)
		}
	}
}
