package filter

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

func testNow() time.Time { return time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC) }

func messages() []dump.Message {
	now := testNow()
	return []dump.Message{
		{
			ID: `guid\1`, Label: "first", Destination: `DIRECT=OS:App1.example\private$\Orders`, ResponseQueue: `DIRECT=OS:b\r`, Priority: 3, Recoverable: true,
			Sent: now.Add(-2 * time.Hour), Expires: now.Add(-time.Hour), Acknowledged: dump.AckSeen, Body: []byte("12345"),
		},
		{
			Destination: `DIRECT=TCP:192.0.2.1\billing;poison`, Priority: 7, Transactional: true, Class: 1, CorrelationID: "ab",
			Sent: now.Add(-time.Hour), Expires: now.Add(time.Hour), Acknowledged: dump.AckMissing,
		},
		{
			ID: "ID:<1.2.3>", Destination: "M!Q", State: "receive transaction", Priority: 4, Recoverable: true, Body: []byte("123"),
			JMS: &dump.JMS{Absent: []string{"JMSPriority"}, Properties: []dump.JMSValue{{Name: "size", Type: "Int", Value: "44"}, {Name: "color", Type: "String", Value: "blue"}}},
		},
		{Priority: 4, Sent: now, JMS: &dump.JMS{Literal: []dump.JMSValue{{Name: "JMSType", Type: "String"}}}},
	}
}

func newFilter(t *testing.T, source string, o Options) *Filter {
	t.Helper()
	o.Where, o.Now = []string{source}, testNow()
	f, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// run returns the positions of the messages kept, and the hints.
func run(t *testing.T, source string, o Options, messages []dump.Message) (kept, hints string) {
	t.Helper()
	f, b := newFilter(t, source, o), dump.NewBlock("in", 0, messages)
	if err := f.Narrow(b); err != nil {
		t.Fatal(err)
	}
	for _, row := range b.Rows() {
		kept += fmt.Sprint(row.Index)
	}
	return kept, strings.Join(f.Hints(), "\n")
}

func TestNames(t *testing.T) {
	for source, want := range map[string]string{
		"host = 'App1.example' AND host = 'app1.example'":           "0",
		"host <> 'app1.example'":                                    "1",
		`queue = 'orders' AND queue = 'private$\Orders'`:            "0",
		"queue = 'billing;poison' AND queue <> 'billing'":           "1",
		"destination LIKE '%'":                                      "01",
		"JMSDestination = 'M!Q' OR JMSReplyTo LIKE '%r'":            "02",
		"label = 'first' AND size = 5 AND JMSMessageId = 'guid\\1'": "0",
		"label IS NULL":    "123",
		"size > 4":         "02",
		"size IS NULL":     "3",
		"JMS_BEA_Size = 3": "2",
		"class = 1 AND transactional AND JMSPriority = 7": "1",
		"JMSCorrelationID = 'ab'":                         "1",
		"expired":                                         "0",
		"NOT expired":                                     "1",
		"acknowledged":                                    "0",
		"NOT acknowledged":                                "1",
		"JMSDeliveryMode = 'PERSISTENT'":                  "02",
		"JMSExpiration - JMSTimestamp = 3600000":          "0",
		"JMSExpiration = 0":                               "23",
		"JMSPriority IS NULL AND JMSTimestamp IS NULL":    "2",
		"JMSType = ''":                                    "3",
		"JMS_BEA_State LIKE '%transaction%'":              "2",
		"JMS_BEA_State <> 'visible'":                      "2",
	} {
		if got, hints := run(t, source, Options{}, messages()); got != want || hints != "" {
			t.Errorf("%s keeps %q, want %q; hints: %s", source, got, want, hints)
		}
	}
}

func TestCarvedMessages(t *testing.T) {
	messages := []dump.Message{{}, {Origin: dump.Origin{Carved: true}}, {Origin: dump.Origin{Carved: true, Offset: 64, Suspect: "cut short"}}}
	for source, want := range map[string]string{"carved": "12", "NOT suspect": "01", "offset = 0": "1", "offset = 64 AND suspect": "2"} {
		if got, _ := run(t, source, Options{}, messages); got != want {
			t.Errorf("%s keeps %q, want %q", source, got, want)
		}
	}
}

func TestEveryToOfASessiongramCounts(t *testing.T) {
	traits := &dump.Traits{Addresses: []dump.Address{{Field: "via", Value: "v"}, {Field: "to", Value: "a"}, {Field: "to", Value: "b"}}}
	for source, want := range map[string]bool{"to = 'b'": true, "to = 'v'": false, "to <> 'b'": false, "to NOT LIKE 'c%'": true} {
		f := newFilter(t, source, Options{})
		r, row := f.row, &dump.Row{Traits: traits}
		if got, _ := f.selector.Match(r.read(r.prepare(row), 0, row)); got != want {
			t.Errorf("%s is %t", source, got)
		}
	}
}

func TestCheapestSource(t *testing.T) {
	for source, want := range map[string]need{
		"via = 'a' OR host = 'b' OR JMSPriority = 1 OR absent OR undecodable": 0, "size > JMSTimestamp OR expired": needRow,
		"label = 'a'": needLabel, "JMSMessageID = 'a'": needHeaders,
		"finding = 'poison'": needRow, "exception = 'a'": needContent, "body_kind = 'xml'": needContent | needBody,
	} {
		if p := newFilter(t, source, Options{}).columns.msmq; p.needs != want {
			t.Errorf("%s has the plan %+v", source, p)
		}
	}
}

func TestSpanIsHalfOpen(t *testing.T) {
	got, hints := run(t, "", Options{Since: "1h", Until: "2026-03-01T12:00Z"}, messages())
	if got != "1" || !strings.Contains(hints, "no time of sending (1)") {
		t.Errorf("keeps %q; hints: %s", got, hints)
	}
}

func TestHints(t *testing.T) {
	msmq, jms := messages()[:2], messages()[2:]
	for _, c := range []struct {
		source   string
		messages []dump.Message
		want     string
	}{
		{"JMSMessageID = '1.2.3'", jms, "'ID:<1.2.3>'"},
		{"JMSMessageID IN ('ID:<1.2.3>', 'ID:4.5.6')", jms, "'ID:<4.5.6>'"},
		{"ID = 'ID:<1.2.3>'", jms, "did you mean JMSMessageID"},
		{"Color = 'blue'", jms, "case-sensitive; did you mean color"},
		{"colour = 'blue' OR size = 44", jms, "no message read has colour, so it is null; did you mean color"},
		{"color = blue", jms, "write 'blue'"},
		{"size = '44'", jms, "size is a number"},
		{"JMS_BEA_State = 'RECEIVE'", jms, "a message has JMS_BEA_State = 'receive transaction'"},
		{"JMS_BEA_State = 'visible'", jms[1:], "an export holds no state"},
		{"host = 'a'", jms, "for MSMQ messages"},
		{"transactional = 'true'", msmq, "TRUE or FALSE"},
		{"label LIKE 'f*'", msmq, "LIKE uses %"},
		{`destination = 'DIRECT=TCP:192.0.2.1\\billing;poison'`, msmq, `1\billing;poison'`},
	} {
		if _, hints := run(t, c.source, Options{}, c.messages); !strings.Contains(hints, c.want) {
			t.Errorf("%s: hints are %q, want %s", c.source, hints, c.want)
		}
	}
}

func TestParseTime(t *testing.T) {
	for text, want := range map[string]string{
		"2026-03-01T22:15:00.5+01:00": "2026-03-01T21:15:00.5Z", "2026-03-01 22:15:00Z": "2026-03-01T22:15:00Z", "2026-03-01 22:15": "2026-03-01T22:15:00Z",
		"2026-03-01 22:15:00 -0500": "2026-03-02T03:15:00Z", "2026-03-01 22:15:00 UTC": "2026-03-01T22:15:00Z", "2026-03-01": "2026-03-01T00:00:00Z",
		"90m": "2026-03-01T10:30:00Z", "2d": "2026-02-27T12:00:00Z", "1294675696539": "2011-01-10T16:08:16.539Z",
		"01/02/2026": "", "20260301": "", "1294675696": "", "-2h": "", "0": "", "2026-02-30": "", "2026-03-01 22:15 CET": "", "0001-01-01": "",
	} {
		got, err := ParseTime(text, testNow())
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.RFC3339Nano) != want {
			t.Errorf("%s is %v (%v), want %q", text, got, err, want)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	f.Add("2026-03-01 22:15:00+01")
	f.Add("36h")
	f.Fuzz(func(t *testing.T, text string) {
		if got, err := ParseTime(text, testNow()); err == nil && got.IsZero() {
			t.Fatal("a valid bound must not read as none")
		}
	})
}
