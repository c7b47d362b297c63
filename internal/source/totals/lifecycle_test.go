package totals

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/finding"
)

func TestLifecycleFindings(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	message := func(id, state string, j dump.JMS, properties ...dump.JMSValue) dump.Message {
		j.Properties = properties
		return dump.Message{ID: id, State: state, Destination: "M!Q", JMS: &j}
	}
	unit := func(name string) dump.JMSValue {
		return dump.JMSValue{Name: "JMS_BEA_UnitOfOrder", Type: "String", Value: name}
	}
	number := func(name string, n int64) dump.JMSValue {
		return dump.JMSValue{Name: name, Type: "Long", Value: strconv.FormatInt(n, 10)}
	}
	due := func(after time.Duration) dump.JMSValue {
		return number("JMS_BEA_DeliveryTime", now.Add(after).UnixMilli())
	}
	otherQueue := message("elsewhere", "visible", dump.JMS{Sequence: 1}, unit("b"))
	otherQueue.Destination, otherQueue.Expires = "M!Other", now
	messages := []dump.Message{
		message("second", "ordered", dump.JMS{Sequence: 5}, unit("a")),
		message("head", "receive", dump.JMS{Sequence: 4, Consumer: "mdb-1"}, unit("a")),
		message("third", "ordered", dump.JMS{Sequence: 6}, unit("a")),
		otherQueue,
		message("orphan", "ordered", dump.JMS{Sequence: 7}, unit("b")),
		message("late", "delayed", dump.JMS{}, due(2*time.Hour)),
		message("soon", "delayed paused", dump.JMS{}, due(time.Hour)),
		message("sent", "send transaction", dump.JMS{Transaction: "xid-1"}),
		message("taken", "receive transaction", dump.JMS{Transaction: "xid-2"}),
		message("old", "expired", dump.JMS{}),
		message("new", "sequenced", dump.JMS{}),
		{ID: "bare", State: "REDELIVERY_COUNT_EXCEEDED"},
		message("exported", "", dump.JMS{}, unit("c"), number("JMS_BEA_RedeliveryLimit", 1), number("JMSXDeliveryCount", 2)),
		message("follower", "", dump.JMS{}, unit("c"), number("JMS_BEA_RedeliveryLimit", -1), due(time.Hour)),
		{ID: "msmq"},
	}
	var l lifecycle
	if err := l.add(dump.NewBlock("in", 0, messages), now.UnixMilli()); err != nil {
		t.Fatal(err)
	}
	want := map[string]dump.Finding{
		"jms-state-unknown":             {Messages: 2, Text: "unknown"},
		"jms-ordered":                   {Messages: 3, Text: "Unit a: 2 behind head, whose state is receive. Unit b: 1 behind a message that is not among those read"},
		"jms-delayed":                   {Messages: 2, Text: "until 2026-03-01T13:00:00Z for the first and 2026-03-01T14:00:00Z for the last"},
		"jms-unacknowledged":            {Messages: 1, Text: "name of its own. Consumers: mdb-1. Ids: head."},
		"jms-send-transaction":          {Messages: 1, Text: "xid-1"},
		"jms-receive-transaction":       {Messages: 1, Text: "xid-2"},
		"jms-paused":                    {Messages: 1, Text: "M!Q"},
		"jms-expired":                   {Messages: 1, Text: "Ids: old."},
		"jms-past-expiration":           {Messages: 1, Text: "2026-03-01T12:00:00Z"},
		"jms-other-state":               {Messages: 1, Text: "sequenced"},
		"jms-redelivery-limit-exceeded": {Messages: 1, Text: "Ids: bare."},
		"jms-delivered-beyond-limit":    {Messages: 1, Text: "Ids: exported."},
		"jms-delivery-time-ahead":       {Messages: 1, Text: "until 2026-03-01T13:00:00Z"},
		"jms-unit-of-order":             {Messages: 1, Text: "Unit c: 1 after exported."},
	}
	for _, f := range l.findings() {
		if w := want[f.Code]; f.Messages != w.Messages || !strings.Contains(f.Text, w.Text) {
			t.Errorf("got %+v, want %+v", f, w)
		}
		delete(want, f.Code)
	}
	if len(want) > 0 {
		t.Errorf("missing: %v", want)
	}
}

func TestUnitsOfOrderAreBounded(t *testing.T) {
	var u units
	for i := range maxUnits + 10 {
		u.add(&dump.Message{JMS: &dump.JMS{Properties: []dump.JMSValue{{Name: "JMS_BEA_UnitOfOrder", Type: "String", Value: strconv.Itoa(i)}}}}, []finding.Pending{{Code: finding.Ordered}})
	}
	if f := u.orderedFinding(); len(u.byName) != maxUnits || f.Messages != maxUnits+10 || !strings.Contains(f.Text, "Only the first") || len(f.Text) > 1000 {
		t.Errorf("%d units, and %+v", len(u.byName), f)
	}
}
