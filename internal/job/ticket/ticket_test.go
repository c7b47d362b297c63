package ticket

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/ledger"
)

func TestWhatCountsAsExpiring(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	all := figuresOf(dump.Row{Sent: dump.NoTime, Expires: dump.NoTime}, now)
	for _, left := range []time.Duration{-time.Hour, 0, time.Second, expiringWithin, expiringWithin + time.Second} {
		all.Add(figuresOf(dump.Row{Sent: dump.NoTime, Expires: now.Add(left).UnixMilli()}, now))
	}
	if want := (change.Figures{Messages: 6, Expired: 2, Expiring: 2}); all != want {
		t.Errorf("%+v, want %+v", all, want)
	}
}

func TestWhatHasExpiredSinceThePlanIsPlannedAnew(t *testing.T) {
	r := &record{saved: true, byQueue: map[string]*counts{}, byReason: map[fate]int64{}, lines: make([]line, 1)}
	r.addUp(&r.lines[0], fate{state: ledger.Skipped, reason: change.Reason{Code: "expired"}}, "", counts{}, 1)
	ticket := &Ticket{path: "CHG1.mqa", record: r}
	ticket.Decisions = []string{"include-carved", "resend=in-doubt"}
	if got := fmt.Sprint(ticket.nextParts()); !strings.Contains(got, "mqrescue ticket CHG1.mqa --include-carved --renew -o CHG1-rest.mqa") {
		t.Error(got)
	}
}

func TestTablesAreBoundedAndKeepTheirTotals(t *testing.T) {
	var addresses tally
	var courses groups
	for i := range maxRows + 500 {
		name := "q" + strconv.Itoa(i)
		addresses.add(key{Old: name}, change.Figures{Messages: 1})
		courses.add(groupKey{Course: change.Course{Queue: name, NewHost: "host"}}, change.Figures{Messages: 1})
	}
	if rows := addresses.entries(); len(rows) != maxRows+1 || rows[0].Old != otherName || rows[0].Messages != 500 || !addresses.cut {
		t.Errorf("%d rows, the largest %+v", len(rows), rows[0])
	}
	if last := courses.list[len(courses.list)-1]; len(courses.list) != maxRows+1 || last.Messages != 500 || last.NewHost != "host" || !courses.cut {
		t.Errorf("%d groups, the last %+v", len(courses.list), last)
	}
}
