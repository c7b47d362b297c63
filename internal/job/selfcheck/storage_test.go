package selfcheck

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// runStorage tries a service that writes each recoverable message to a file in some layout, after a message of the user's.
func runStorage(t *testing.T, layout func(*mqrt.Message) []byte) (report string) {
	t.Helper()
	s, folder := mqrttest.New(), t.TempDir()
	private := layout(&mqrt.Message{ID: mqrt.ID{9, 16: 1}, Label: "secret label", Body: []byte("secret body")})
	file, stored := private, map[mqrt.ID]bool{}
	s.After = func(call string) error {
		if call != "Send" {
			return nil
		}
		machine, _ := s.Machine()
		for _, name := range machine.Active {
			if m := s.Queue(name).Messages[0]; !stored[m.ID] && m.Delivery == mqrt.DeliveryRecoverable {
				file, stored[m.ID] = append(append(file, make([]byte, 64-len(file)%64)...), layout(m)...), true
			}
		}
		return os.WriteFile(filepath.Join(folder, "p0000001.mq"), file, 0o600)
	}
	if err := os.WriteFile(filepath.Join(folder, "p0000002.mq"), private, 0o600); err != nil {
		t.Fatal(err)
	}
	test := newTest(t, s, Options{Timeout: time.Minute, Storage: folder})
	test.storage(t.Context())
	if after, _ := os.ReadFile(filepath.Join(folder, "p0000001.mq")); !bytes.Equal(after, file) {
		t.Error("the storage file was changed")
	}
	if _, err := os.Stat(filepath.Join(test.dir, "p0000002.mq")); err == nil {
		t.Error("a file without any known message was copied")
	}
	if report = fmt.Sprint(test.checks); strings.Contains(report, "secret") || strings.Contains(report, "a012345") {
		t.Errorf("the report shows a message: %s", report)
	}
	return report
}

func asPacket(m *mqrt.Message) []byte {
	packet, _ := (&msmq.UserMessage{
		ID: msmq.MessageIDFrom(m.ID), Destination: directQueue(serviceIP, `.\private$\q`), Label: msmq.AppendText(nil, m.Label), Body: m.Body,
		SentTime: uint32(time.Now().Unix()), TimeToReachQueue: msmq.Infinite, TimeToBeReceived: msmq.Infinite, Recoverable: true,
	}).Append(nil)
	return packet
}

func TestStorageLayouts(t *testing.T) {
	for name, c := range map[string]struct {
		layout func(*mqrt.Message) []byte
		want   []string
	}{
		"packets": {asPacket, []string{
			"passed 1 of the 2 files", "the recoverable message passed carved whole at 0x", "the large message passed carved whole", "express message there? answered its label is in none",
			"received transactional message there? answered carved whole", "answered of 6 packets, 6 have the signature",
		}},
		"changed bodies": {func(m *mqrt.Message) []byte { return bytes.Replace(asPacket(m), []byte("012345"), []byte("543210"), 1) }, []string{
			"the recoverable message FAILED carved with another body",
		}},
		"unknown": {func(m *mqrt.Message) []byte { return append(msmq.AppendText(nil, m.Label), m.Body...) }, []string{
			"the recoverable message FAILED no packet was recognised, but its label is at 0x40 and its body at 0x78 in p0000001.mq", "open nothing was recognised",
		}},
		"another folder": {func(*mqrt.Message) []byte { return nil }, []string{"copy and carve FAILED 0 of the 2 files", "the large message skipped"}},
	} {
		report := runStorage(t, c.layout)
		for _, want := range c.want {
			if !strings.Contains(report, want) {
				t.Errorf("%s: %q is not in %s", name, want, report)
			}
		}
	}
}
