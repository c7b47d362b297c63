package dump_test

import (
	"bytes"
	"slices"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

func order() dump.Message {
	return dump.Message{
		ID: `5e1f0c2a-7b3d-4c9e-8a61-0d2f4b6c8e10\4294967295`, Label: "order", Destination: `DIRECT=TCP:192.0.2.1\private$\größe`,
		Sent: time.Unix(1_700_000_000, 0), Priority: 3, Body: []byte("body"), Extension: []byte("extension"),
	}
}

// Ledgers hold these values. Never change them.
func TestIdentitiesNeverChange(t *testing.T) {
	withID, without := order(), order()
	without.ID = ""
	got := identitiesOf(t, readerOf(writeBlocks(t, []dump.Message{withID, without, without})))
	for i, want := range []string{"4571df9192e4395b1e0fe9ae93912e81", "8a22fcf370e11e3221d6d9b956bfc4ec", "9f340e27c0387c6a6dc8b87c05184380"} {
		if got[i].String() != want {
			t.Errorf("message %d is %s", i, got[i])
		}
	}
}

func TestWhatMakesAnotherMessage(t *testing.T) {
	type change = func(*dump.Message)
	to := func(name string) change { return func(m *dump.Message) { m.Destination = name } }
	private := func(m *dump.Message) { m.MSMQ = &dump.MSMQ{PrivacyLevel: 1} }
	for name, c := range map[string]struct {
		both, one change
		same      bool
	}{
		"id as .NET shows it":  {nil, func(m *dump.Message) { m.ID = `{5E1F0C2A-7B3D-4C9E-8A61-0D2F4B6C8E10}\-1` }, true},
		"letter case":          {nil, to(`FormatName:Direct=tcp:192.0.2.1\PRIVATE$\GRÖßE`), true},
		"a path":               {nil, to(`192.0.2.1\private$\größe`), true},
		"a subqueue":           {nil, to(`DIRECT=TCP:192.0.2.1\private$\größe;poison`), true},
		"a queue's number":     {to(`PRIVATE={AB}\0000001F`), to(`private=ab\1f`), true},
		"slashes":              {to(`DIRECT=http://h/msmq/private$/q`), to(`DIRECT=HTTP://h/msmq\private$\q`), true},
		"empty correlation id": {nil, func(m *dump.Message) { m.CorrelationID = string(bytes.Repeat([]byte("0"), 40)) }, true},
		"a dead letter": {nil, func(m *dump.Message) {
			m.Class, m.Priority, m.Transactional, m.Sent, m.Origin.Queue = 0xC002, 0, true, time.Time{}, "SYSTEM$;DEADXACT"
		}, true},
		"decrypted": {private, func(m *dump.Message) { m.Body = []byte("plain") }, true},
		"a body file's name": {
			func(m *dump.Message) { m.ID, m.Origin.File = "", "a/order" },
			func(m *dump.Message) { m.Label, m.Origin.File = "second", `b\second` }, true,
		},

		"another id":          {nil, func(m *dump.Message) { m.ID = m.ID[:len(m.ID)-1] }, false},
		"a clone's body":      {nil, func(m *dump.Message) { m.Body = []byte("Body") }, false},
		"a clone's label":     {nil, func(m *dump.Message) { m.Label = "Order" }, false},
		"a clone's extension": {nil, func(m *dump.Message) { m.Extension = nil }, false},
		"a private clone":     {private, func(m *dump.Message) { m.Sent = m.Sent.Add(time.Second) }, false},
		"another host":        {nil, to(`DIRECT=TCP:192.0.2.2\private$\größe`), false},
		"later, without id":   {func(m *dump.Message) { m.ID = "" }, func(m *dump.Message) { m.Sent = m.Sent.Add(time.Second) }, false},
	} {
		a := order()
		if c.both != nil {
			c.both(&a)
		}
		b := a
		c.one(&b)
		if (a.Identity() == b.Identity()) != c.same {
			t.Errorf("%s: want the same identity: %v", name, c.same)
		}
	}
}

func identitiesOf(t *testing.T, r *dump.Reader) (identities []dump.Identity) {
	t.Helper()
	for m, err := range r.Messages() {
		must(t, err)
		identities = append(identities, m.Identity())
	}
	return identities
}

func TestEqualMessagesWithoutIDsStayApartWhenSelectedEditedAndMerged(t *testing.T) {
	equal := slices.Repeat([]dump.Message{{Body: []byte("tick")}}, 3)
	source := readerOf(writeBlocks(t, equal, equal))
	all := identitiesOf(t, source)
	var last []dump.Message
	for b, err := range source.Blocks() {
		must(t, err)
		b.Keep(func(row dump.Row) bool { return row.Index == 2 })
		edited, err := b.Edit(func(_ int, m *dump.Message) bool {
			m.Body, m.Origin = []byte("tock"), dump.Origin{}
			return true
		})
		must(t, err)
		messages, err := edited.Messages()
		must(t, err)
		last = append(last, messages...)
	}
	got := identitiesOf(t, readerOf(writeBlocks(t, last, last[:1])))
	if all[2] == all[5] || !slices.Equal(got, []dump.Identity{all[2], all[5], all[2]}) {
		t.Errorf("got %v of %v", got, all)
	}
}
