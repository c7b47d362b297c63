package capture_test

import (
	"bytes"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
	"github.com/mqrescue/mqrescue/internal/source/capture"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

const senderGUID = "11111111-2222-3333-4444-555555555555"

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

func start() time.Time       { return time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC) }
func server() netip.AddrPort { return netip.MustParseAddrPort("192.0.2.1:1801") }
func client(port uint16) netip.AddrPort {
	return netip.AddrPortFrom(netip.MustParseAddr("198.51.100.7"), port)
}

// message returns a recoverable message whose label is its number.
func message(n int) dump.Message {
	return dump.Message{
		ID: fmt.Sprintf(`%s\%d`, senderGUID, n), Label: fmt.Sprint(n), Destination: `DIRECT=TCP:192.0.2.1\private$\orders`,
		Sent: start(), Priority: 3, Recoverable: true, Body: bytes.Repeat(fmt.Appendf(nil, "body %d;", n), 40),
	}
}

func idOf(n int) msmq.MessageID {
	id, _ := msmq.ParseMessageID(message(n).ID)
	return id
}

func packet(m dump.Message) []byte {
	u, err := mqmessage.Packet(&m)
	if err != nil {
		panic(err)
	}
	b, err := u.Append(nil)
	if err != nil {
		panic(err)
	}
	return b
}

func packets(numbers ...int) (b []byte) {
	for _, n := range numbers {
		b = append(b, packet(message(n))...)
	}
	return b
}

func record(t failer, write func(w *synthcap.Writer)) []byte {
	t.Helper()
	var file bytes.Buffer
	w := synthcap.NewWriter(&file, start())
	write(w)
	if err := w.Flush(); err != nil {
		t.Fatalf("%v", err)
	}
	return file.Bytes()
}

func source(name string, file []byte) capture.Source {
	return capture.Source{Name: name, Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(file)), nil }}
}

type result struct {
	*capture.Capture
	t        *testing.T
	messages []dump.Message
}

func readSources(t *testing.T, sources ...capture.Source) result {
	t.Helper()
	c, err := capture.Read(t.Context(), nil, sources...)
	if err != nil {
		t.Fatal(err)
	}
	r := result{Capture: c, t: t}
	for m, err := range c.Messages(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		r.messages = append(r.messages, m)
	}
	if len(r.messages) != c.Len() {
		t.Fatalf("Len is %d, but there are %d messages", c.Len(), len(r.messages))
	}
	return r
}

func read(t *testing.T, write func(w *synthcap.Writer)) result {
	t.Helper()
	return readSources(t, source("test.pcap", record(t, write)))
}

func (r result) labels() string {
	var labels []string
	for _, m := range r.messages {
		labels = append(labels, m.Label)
	}
	return strings.Join(labels, " ")
}

// want checks the labels of the messages, and the number of those held only in part.
func (r result) want(labels string, lost int) result {
	r.t.Helper()
	for _, damage := range r.Damage() {
		lost -= damage.Lost
	}
	if r.labels() != labels || lost != 0 {
		r.t.Fatalf("got messages %q, want %q; the loss is off by %d: %v", r.labels(), labels, -lost, r.Damage())
	}
	return r
}

// wantFates checks a letter for each message: Seen, Missing, Rejected or Unknown.
func (r result) wantFates(want string) result {
	r.t.Helper()
	var got []byte
	for _, m := range r.messages {
		got = append(got, map[dump.Acknowledgment]byte{dump.AckSeen: 'S', dump.AckMissing: 'M', dump.AckRejected: 'R', dump.AckUnknown: 'U'}[m.Acknowledged])
	}
	if string(got) != want {
		r.t.Fatalf("got fates %s, want %s", got, want)
	}
	return r
}

func (r result) wantFindings(codes ...string) result {
	r.t.Helper()
	var got []string
	for _, f := range r.Findings() {
		got = append(got, f.Code)
	}
	if !slices.Equal(got, codes) {
		r.t.Fatalf("got findings %v, want %v", r.Findings(), codes)
	}
	return r
}

func (r result) wantText(parts ...string) {
	r.t.Helper()
	text := fmt.Sprint(r.Findings(), r.Damage())
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("%q is not in %s", part, text)
		}
	}
}

func (r result) kinds() string {
	r.t.Helper()
	var kinds []string
	for e, err := range r.Events(r.t.Context()) {
		if err != nil {
			r.t.Fatal(err)
		}
		kinds = append(kinds, string(e.Kind))
	}
	return strings.Join(kinds, " ")
}
