package ticket

import (
	"strconv"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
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
