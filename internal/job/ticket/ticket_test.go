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
	"github.com/mqrescue/mqrescue/replay/rewrite"
	"github.com/mqrescue/mqrescue/reports"
)

func TestSeveralJournalsNeverClaimMoreThanTheBest(t *testing.T) {
	for _, c := range []struct {
		a, b, want journal.State
		doubled    int
	}{
		{journal.Unselected, journal.Unselected, journal.NotSent, 0},
		{journal.Unselected, journal.Skipped, journal.Skipped, 0},
		{journal.Rejected, journal.InDoubt, journal.InDoubt, 0},
		{journal.Rejected, journal.Confirmed, journal.Confirmed, 0},
		{journal.InDoubt, journal.Accepted, journal.Accepted, 1},
		{journal.Confirmed, journal.Confirmed, journal.Confirmed, 1},
	} {
		for _, states := range [][]journal.State{{c.a, c.b}, {c.b, c.a}} {
			record := &closing{fates: []fate{{state: journal.NotSent}}, ids: map[fate]fateID{}}
			var id fateID
			for _, state := range states {
				record.record(&id, journal.Outcome{State: state})
			}
			if got := record.fates[id].state; got != c.want || record.doubled != c.doubled {
				t.Errorf("%v give %v with %d doubled, want %v with %d", states, got, record.doubled, c.want, c.doubled)
			}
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

func TestARenameThatLeavesTheBodyBehindIsAnException(t *testing.T) {
	const oldName, oldURI, newURI = `DIRECT=OS:a\private$\q`, "net.msmq://a/private/q", "net.msmq://b/private/r"
	traits := &dump.Traits{WCF: true, Destination: oldName, Via: oldURI, To: oldURI}
	renamed := rewrite.Change{Field: "destination", Old: oldName, New: `DIRECT=OS:b\private$\r`}
	for _, c := range []struct {
		changes []rewrite.Change
		want    bool
	}{
		{nil, false},
		{[]rewrite.Change{{Field: "destination", Old: oldName, New: `DIRECT=OS:b\private$\q`}}, false},
		{[]rewrite.Change{renamed}, true},
		{[]rewrite.Change{renamed, {Field: "to", Old: oldURI, New: newURI}}, false},
	} {
		found := treatment{traits, &rewrite.Outcome{Changes: c.changes}}.exceptions()
		if got := len(found) == 1 && found[0].code == "mismatch"; got != c.want {
			t.Errorf("%v: %v", c.changes, found)
		}
	}
}
