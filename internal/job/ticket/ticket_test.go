package ticket

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/journal/proof"
	"github.com/mqrescue/mqrescue/reports"
)

func TestOnlyArrivalInTheMeantQueueSettlesARecord(t *testing.T) {
	confirmed := proof.Delivery{State: journal.Confirmed, Journal: "j"}
	with := func(change func(*proof.Delivery)) proof.Delivery {
		d := confirmed
		change(&d)
		return d
	}
	for name, c := range map[string]struct {
		delivery proof.Delivery
		state    journal.State
		settled  bool
	}{
		"confirmed":          {confirmed, journal.Confirmed, true},
		"accepted":           {with(func(d *proof.Delivery) { d.State = journal.Accepted }), journal.Accepted, true},
		"in doubt":           {with(func(d *proof.Delivery) { d.State = journal.InDoubt }), journal.InDoubt, false},
		"rejected":           {with(func(d *proof.Delivery) { d.State = journal.Rejected }), journal.Rejected, false},
		"skipped":            {with(func(d *proof.Delivery) { d.State = journal.Skipped }), journal.Skipped, false},
		"not selected":       {with(func(d *proof.Delivery) { d.State = journal.Unselected }), journal.NotSent, false},
		"unknown":            {proof.Delivery{}, journal.NotSent, false},
		"rehearsed":          {with(func(d *proof.Delivery) { d.Rehearsal = true }), journal.NotSent, false},
		"elsewhere":          {with(func(d *proof.Delivery) { d.Elsewhere = true }), journal.NotSent, false},
		"accepted elsewhere": {with(func(d *proof.Delivery) { d.Elsewhere, d.State = true, journal.Accepted }), journal.NotSent, false},
		"rejected elsewhere": {with(func(d *proof.Delivery) { d.Elsewhere, d.State = true, journal.Rejected }), journal.Rejected, false},
		"a rejected repeat":  {with(func(d *proof.Delivery) { d.Repeat, d.State = true, journal.Rejected }), journal.Rejected, false},
		"a repeat":           {with(func(d *proof.Delivery) { d.Repeat = true }), journal.Skipped, false},
		"an accepted repeat": {with(func(d *proof.Delivery) { d.Repeat, d.State = true, journal.Accepted }), journal.Skipped, false},
	} {
		ticket := &Ticket{closing: newClosing(Options{})}
		ticket.closing.journals = []usedJournal{{inEarnest: true}}
		ticket.closing.count("a", confirmed, 5)
		ticket.closing.count("a", c.delivery, 1)
		if state := ticket.closing.judge(c.delivery).state; state != c.state || ticket.Settled() != c.settled {
			t.Errorf("%s: %v, settled %t", name, state, ticket.Settled())
		}
	}
}

func TestEqualMessagesAreEachMatchedOnce(t *testing.T) {
	a, b := &source{name: "a", identities: []uint64{7, 5, 7}}, &source{name: "b", identities: []uint64{7, 9}}
	index := newIdentityIndex([]*source{a, b})
	var got []string
	for _, identity := range []uint64{7, 9, 9, 7, 6, 7, 7, 5} {
		if from, at, found := index.take(identity); found {
			got = append(got, from.name+strconv.Itoa(at))
		}
	}
	if want := []string{"a0", "b1", "a2", "b0", "a1"}; !slices.Equal(got, want) {
		t.Errorf("matched %v, want %v", got, want)
	}
}

func TestExpiryAndTheBoundOnTables(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	messages := make([]dump.Message, maxRows+500)
	for i := range messages {
		messages[i].Destination = `DIRECT=TCP:192.0.2.1\private$\q` + strconv.Itoa(i)
	}
	for i, left := range []time.Duration{-time.Hour, 0, time.Second, expiringWithin, expiringWithin + time.Second} {
		messages[i].Expires = now.Add(left)
	}
	ticket, err := New([]Input{{Input: dump.Input{Name: "a"}}}, Options{Now: now})
	if err != nil {
		t.Fatal(err)
	}
	block := func(yield func(*dump.Block, error) bool) { yield(dump.NewBlock("a", 0, messages), nil) }
	if err := ticket.Read(block, func(err error) error { return err }); err != nil {
		t.Fatal(err)
	}
	if err := ticket.Finish(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	var out strings.Builder
	if err := ticket.Document(Layout{}).Write(&out, reports.Options{Format: reports.FormatJSON}); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Expired, Expiring int
		Unmapped          []struct{ Messages int }
	}
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil {
		t.Fatal(err)
	}
	sum := 0
	for _, row := range got.Unmapped {
		sum += row.Messages
	}
	if got.Expired != 2 || got.Expiring != 2 || len(got.Unmapped) != maxRows+1 || sum != len(messages) || !strings.Contains(out.String(), "ticket-cut") {
		t.Errorf("%d expired, %d expiring, and %d messages in %d rows", got.Expired, got.Expiring, sum, len(got.Unmapped))
	}
}
