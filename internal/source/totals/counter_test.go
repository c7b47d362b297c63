package totals

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/filter"
)

// addressedBody returns a WCF body in binary XML with that Via and To.
func addressedBody(via, to string) []byte {
	return fmt.Appendf(nil, "\x00\x01\x00\x01\x04\x02%c%s\x03\x07\x56\x02\x0b\x01s\x04\x0b\x01a\x06\x56\x08\x44\x0c\x99%c%s\x01\x56\x0e\x01\x01",
		len(via), via, len(to), to)
}

func analyzed(t *testing.T, scope filter.Scope, o Options, messages []dump.Message) Result {
	t.Helper()
	a, err := NewCounter(scope, o)
	if err != nil {
		t.Fatal(err)
	}
	for part := range slices.Chunk(messages, 500) {
		if err := a.Add(dump.NewBlock("in", 0, part)); err != nil {
			t.Fatal(err)
		}
	}
	return a.Result()
}

func TestTotalsEqualAPlainCount(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	want := map[string]Total{}
	var messages []dump.Message
	for range 8000 {
		host, queue := fmt.Sprint("192.0.2.", r.IntN(60)), fmt.Sprint("q", r.IntN(60))
		uri := "net.msmq://" + host + "/private/" + queue
		m := dump.Message{Destination: "DIRECT=TCP:" + host + `\private$\` + queue, Body: addressedBody(uri, uri), Sent: time.Unix(r.Int64N(1e6)-5e5, 0).UTC()}
		messages = append(messages, m)
		for _, values := range [][]string{{"destination", m.Destination}, {"via", uri}, {"to", uri}, {host},
			{m.Sent.Truncate(time.Hour).Format(time.RFC3339), `private$\` + queue}} {
			total := want[fmt.Sprint(values)]
			if total.Messages == 0 || m.Sent.Before(total.Oldest) {
				total.Oldest = m.Sent
			}
			if total.Messages == 0 || m.Sent.After(total.Newest) {
				total.Newest = m.Sent
			}
			total.Messages, total.Bytes = total.Messages+1, total.Bytes+int64(len(m.Body))
			want[fmt.Sprint(values)] = total
		}
	}
	result := analyzed(t, filter.Scope{}, Options{By: []string{"host", "Hour+queue"}, OverTime: true}, messages)
	got := map[string]Total{}
	for _, g := range slices.Concat(result.Addresses.Groups, result.Groupings[0].Groups, result.Groupings[1].Groups) {
		got[fmt.Sprint(g.Values)] = g.Total
	}
	if !reflect.DeepEqual(got, want) || result.Messages != 8000 || len(result.Findings) > 0 {
		t.Errorf("%d rows, want %d; findings %v", len(got), len(want), result.Findings)
	}
	var sum int64
	for _, period := range result.Backlog.Periods {
		sum += period.Messages
	}
	if sum != 8000 || len(result.Backlog.Periods) > maxPeriods {
		t.Errorf("the backlog has %d messages in %d periods", sum, len(result.Backlog.Periods))
	}
}

func TestFindings(t *testing.T) {
	const orders, queue = "net.msmq://192.0.2.1/private/orders", `DIRECT=TCP:192.0.2.1\private$\orders`
	now := time.Unix(1e9, 0)
	for _, c := range []struct {
		want    string
		message dump.Message
	}{
		{"", dump.Message{Destination: `FormatName:direct=os:other\PRIVATE$\Orders;poison`, Body: addressedBody(orders, "net.msmq://192.0.2.1/private/ORDERS/")}},
		{"", dump.Message{Destination: "PUBLIC=11111111-2222-3333-4444-555555555555", Body: addressedBody(orders, orders)}},
		{"", dump.Message{Body: []byte("not WCF"), Expires: now.Add(25 * time.Hour)}},
		{"via-differs-from-to", dump.Message{Destination: queue, Body: addressedBody("net.msmq://192.0.2.15/private/orders", orders)}},
		{"to-path-differs", dump.Message{Destination: queue + "2", Body: addressedBody(orders, orders)}},
		{"expired", dump.Message{Expires: now}},
		{"expiring", dump.Message{Expires: now.Add(23 * time.Hour)}},
		{"transport-signed", dump.Message{MSMQ: &dump.MSMQ{Signature: []byte{1}}}},
		{"encrypted", dump.Message{MSMQ: &dump.MSMQ{Encrypted: true}}},
		{"undecodable poison", dump.Message{Body: addressedBody(orders, orders)[:60]}},
	} {
		got := ""
		for _, f := range analyzed(t, filter.Scope{Now: now}, Options{}, []dump.Message{c.message, c.message}).Findings {
			if got = strings.TrimSpace(got + " " + f.Code); f.Messages != 2 {
				t.Errorf("%s counts %d messages", f.Code, f.Messages)
			}
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
		var selectable []string
		for _, group := range analyzed(t, filter.Scope{Now: now}, Options{By: []string{"finding"}}, []dump.Message{c.message}).Groupings[0].Groups {
			selectable = append(selectable, group.Values[0])
		}
		if want := strings.Fields(cmp.Or(c.want, none[0])); !slices.Equal(selectable, slices.Sorted(slices.Values(want))) {
			t.Errorf("selectors see %q, want %q", selectable, want)
		}
	}
}

func TestAFullTableStillAddsUp(t *testing.T) {
	a, _ := NewCounter(filter.Scope{}, Options{})
	a.addresses.rowsLeft = 10
	var messages []dump.Message
	for i := range 50 {
		messages = append(messages, dump.Message{Destination: fmt.Sprint("q", i%25)})
	}
	if err := a.Add(dump.NewBlock("in", 0, messages)); err != nil {
		t.Fatal(err)
	}
	result := a.Result()
	if groups := result.Addresses.Groups; len(groups) != 11 || groups[0].Values[1] != overflow || groups[0].Messages != 30 || groups[1].Messages != 2 {
		t.Errorf("got %v", groups)
	}
	if len(result.Findings) != 1 || result.Findings[0].Code != "table-bounded" || result.Findings[0].Messages != 30 {
		t.Errorf("got %v", result.Findings)
	}
}
