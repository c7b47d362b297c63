package rewrite

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
)

const errorQueue = `DIRECT=OS:errors\private$\error`

func nServiceBusMessage(pairs ...string) dump.Message {
	text := "<ArrayOfHeaderInfo>"
	for pair := range slices.Chunk(pairs, 2) {
		text += "<HeaderInfo><Key>" + pair[0] + "</Key><Value>" + pair[1] + "</Value></HeaderInfo>"
	}
	return dump.Message{Destination: errorQueue, Extension: []byte(text + "</ArrayOfHeaderInfo>")}
}

func TestUnknownHeadersAreNeverSilent(t *testing.T) {
	r := newRewriter(t, "all", "old=new")
	for want, m := range map[string]dump.Message{
		"[{header:Shop.Callback q@old}]":                 nServiceBusMessage("NServiceBus.ReplyToAddress", "q@old", "Shop.Callback", "q@old"),
		`[{header:NServiceBus.FailedQ DIRECT=OS:old\q}]`: nServiceBusMessage("NServiceBus.FailedQ", `DIRECT=OS:old\q`),
		"[{header:Hook http://OLD/x}]":                   nServiceBusMessage("Hook", "http://OLD/x"),
		"[{header:rbs2-travelogue b@old}]":               {Extension: []byte(`{"rbs2-itinerary":"c@old","rbs2-travelogue":"a@x;b@old"}`)},
		`[{header:Shop.Reply old\q}]`:                    nServiceBusMessage("Shop.Reply", `old\q`),
		`[{header:Slip old\private$\q}]`:                 nServiceBusMessage("Slip", `["a@x","old\\private$\\q"]`),
		`[{header:FailedQ old\private$\q}]`:              {Label: `<WinIdName>OLD\bob</WinIdName><FailedQ>old\private$\q</FailedQ>`},
		"[{extension q@old}]":                            {Extension: []byte(`{"returnAddress":"q@old"}`)},
		"[{extension r@old}]":                            {Extension: []byte("r\x00@\x00o\x00l\x00d\x00")},
		"[{header:Callback msmq://old/c}]":               {Body: []byte(`{"sourceAddress":"msmq://old/q","message":{"a":"q@old"},"headers":{"Callback":"msmq://old/c"}}`)},
		"[{header:Retry msmq://old/r}]":                  {Body: []byte(`<envelope><faultAddress> msmq://old/q </faultAddress><message/><headers><Retry>msmq://old/r</Retry></headers></envelope>`)},
		"[{label q@old}]":                                {Label: "q@old|Sales"},
		"[]":                                             nServiceBusMessage("WinIdName", `OLD\service`, "NServiceBus.OriginatingMachine", "old", "Mail", "a@older"),
	} {
		_, o := r.Message(m)
		s := r.NewSummary()
		s.Add(o)
		if got := fmt.Sprint(o.left); got != want || s.StillOld != int64(len(o.left)) || len(s.Findings()) != len(o.left) {
			t.Errorf("got %s, want %s; %v", got, want, s.Findings())
		}
	}
}

func TestReturnToSource(t *testing.T) {
	r, err := New([]Rule{{Old: "old", New: "192.0.2.9"}}, Options{ReturnToSource: true})
	if err != nil {
		t.Fatal(err)
	}
	rebus := dump.Message{Destination: errorQueue, Extension: []byte(`{"rbs2-source-queue":"pay@app2","rbs2-error-details":"x"}`)}
	for _, c := range []struct {
		m           dump.Message
		destination string
		rest        dump.Message
	}{
		{nServiceBusMessage("A", "b", "NServiceBus.FailedQ", "orders@app1", "NServiceBus.ExceptionInfo.Message", "x"), `DIRECT=OS:app1\private$\orders`, nServiceBusMessage("A", "b")},
		{nServiceBusMessage("NServiceBus.FailedQ", "orders@old"), `DIRECT=TCP:192.0.2.9\private$\orders`, nServiceBusMessage()},
		{dump.Message{Destination: errorQueue, Label: "<CorrId></CorrId><FailedQ>q@app3</FailedQ>"}, `DIRECT=OS:app3\private$\q`, dump.Message{Label: "<CorrId></CorrId>"}},
		{rebus, `DIRECT=OS:app2\private$\pay`, rebus},
	} {
		c.m.MSMQ = &dump.MSMQ{Signature: []byte{1}}
		m, o := r.Message(c.m)
		if m.Destination != c.destination || m.Label != c.rest.Label || !bytes.Equal(m.Extension, c.rest.Extension) || m.TransportSigned() ||
			o.Status != Rewritten || !o.breaksSignature || len(o.left) > 0 || slices.Contains(o.Unmapped, dump.Address{Field: "destination", Value: c.destination}) ||
			!slices.Equal(o.Changes, []Change{{"destination", errorQueue, c.destination}}) {
			t.Errorf("%s: %s %q %s: %+v", c.destination, m.Destination, m.Label, m.Extension, o)
		}
	}
	for failedQueue, reason := range map[string]string{
		"": reasonNoSource, "orders": reasonSourceHost, "orders@.": reasonSourceHost, "a@b:1": reasonBadSource, "<": "the NServiceBus headers are malformed",
	} {
		input := nServiceBusMessage("NServiceBus.FailedQ", failedQueue)
		input.ID = "7"
		m, o := r.Message(input)
		s := r.NewSummary()
		s.Add(o)
		if m.Destination != errorQueue || !bytes.Equal(m.Extension, input.Extension) || s.Refused != 1 || !slices.Equal(s.NotReturned, []Omission{{"7", "", reason}}) {
			t.Errorf("%q: %+v", failedQueue, s.NotReturned)
		}
	}
}

func TestRedactedMessageIsRefusedWhole(t *testing.T) {
	input := nServiceBusMessage("NServiceBus.FailedQ", "orders@errors")
	input.Origin.Redacted = true
	for _, returns := range []bool{false, true} {
		r, err := New([]Rule{{Old: "errors", New: "x"}}, Options{Fields: []string{"all"}, ReturnToSource: returns})
		if err != nil {
			t.Fatal(err)
		}
		if m, o := r.Message(input); o.Reason != reasonRedacted || m.Destination != errorQueue || !bytes.Equal(m.Extension, input.Extension) {
			t.Errorf("%+v: %+v", m, o)
		}
	}
}
