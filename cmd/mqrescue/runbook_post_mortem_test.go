package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

// tally is a count that the test makes by itself.
type tally struct{ messages, cents int }

func (t tally) plus(cents int) tally { return tally{t.messages + 1, t.cents + cents} }

type figuresRow struct {
	Sender, Queue string
	Quarter       string `json:"15m"`
	Messages      int
	Sum           json.Number `json:"sum_amount"`
}

type figures struct {
	figuresRow
	Oldest, Newest time.Time
	BySender       []figuresRow `json:"by_sender"`
	ByQueue        []figuresRow `json:"by_queue"`
	ByQuarter      []figuresRow `json:"by_15m"`
}

// tallies returns the total under "", and each row under its group.
func (f figures) tallies() map[string]tally {
	all := map[string]tally{}
	for _, rows := range [][]figuresRow{{f.figuresRow}, f.BySender, f.ByQueue, f.ByQuarter} {
		for _, row := range rows {
			all[row.Sender+row.Queue+row.Quarter] = tally{row.Messages, inCents(string(row.Sum))}
		}
	}
	return all
}

func inCents(amount string) int {
	cents, _ := strconv.Atoi(strings.Replace(amount, ".", "", 1))
	return cents
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func parseFigures(t *testing.T, text string) (f figures) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &f); err != nil {
		t.Fatal(err)
	}
	return f
}

// pageText returns the words of an HTML report, with single spaces between them.
func pageText(t *testing.T, path string) string {
	t.Helper()
	return strings.Join(strings.Fields(regexp.MustCompile(`(?s)<style>.*</style>|<[^>]*>`).ReplaceAllString(readText(t, path), " ")), " ")
}

func TestPostMortemRunbook(t *testing.T) {
	arrived := followRunbook(t, "post-mortem", nil)

	// The count comes from the bytes of the capture, in which the sender's address is the last one before each message.
	capture, want := []byte(readText(t, "samples/incident.pcap")), map[string]tally{}
	count := func(mark, queue string) {
		for _, at := range regexp.MustCompile(`(?s)`+mark).FindAllSubmatchIndex(capture, -1) {
			sender := capture[bytes.LastIndex(capture[:at[0]], []byte{192, 0, 2, 10})-1]
			for _, group := range []string{"", fmt.Sprint("192.0.2.", sender), `private$\` + queue, "2025-03-14T02:00:00Z"} {
				want[group] = want[group].plus(inCents(string(capture[at[2]:at[3]])))
			}
		}
	}
	count(`o\x00r\x00d\x00e\x00r\x00 \x001()`, "orders")
	count(`a\x00u\x00d\x00i\x00t\x00 \x001()`, "audit")
	count(`amount..(\d+\.\d\d)`, "billing")
	if got := parseFigures(t, readText(t, "figures.json")).tallies(); !maps.Equal(got, want) || want[""].messages != 120 || want[""].cents == 0 {
		t.Errorf("the figures are\n%v, want\n%v", got, want)
	}

	if lost := want[""].messages - want[`private$\audit`].messages; len(arrived) != lost {
		t.Errorf("%d messages were sent again, want the %d that the queue lacks", len(arrived), lost)
	}
	for _, m := range arrived {
		if strings.HasSuffix(m.Destination, "audit") {
			t.Fatalf("%s had arrived, and was sent again", m.Label)
		}
	}
	sum := fmt.Sprintf("Sum of amount %d,%03d.%02d", want[""].cents/100_000, want[""].cents/100%1000, want[""].cents%100)
	if page := pageText(t, "post-mortem.html"); !strings.Contains(page, sum) || !strings.Contains(page, fmt.Sprint(" confirmed ", len(arrived), " ")) {
		t.Errorf("the page lacks %q, or the deliveries:\n%s", sum, page)
	}
}

// writeOutage writes a capture of two senders whose messages are acknowledged until a time, and tallies the others.
func writeOutage(t *testing.T, path string, begins time.Time) map[string]tally {
	t.Helper()
	var capture bytes.Buffer
	w, want := synthcap.NewWriter(&capture, begins.Add(-3*time.Hour)), map[string]tally{}
	server := netip.MustParseAddrPort("192.0.2.10:1801")
	sessions := []*synthcap.Session{w.Session(netip.MustParseAddrPort("192.0.2.21:50000"), server), w.Session(netip.MustParseAddrPort("192.0.2.22:50000"), server)}
	for i := range 240 {
		w.Now = begins.Add(time.Duration(i-180) * time.Minute)
		s, cents, queue := sessions[i%3%2], 10+i*i, []string{`private$\a`, `private$\b`}[i%2]
		s.Send(dump.Message{Destination: `DIRECT=TCP:192.0.2.10\` + queue, Sent: w.Now, Recoverable: true, Body: fmt.Appendf(nil, `{"amount":%d.%02d}`, cents/100, cents%100)})
		if w.Now.Before(begins) {
			s.Acknowledge()
			continue
		}
		for _, group := range []string{"", s.Client.Address.Addr().String(), queue, w.Now.Truncate(15 * time.Minute).Format(time.RFC3339)} {
			want[group] = want[group].plus(cents)
		}
	}
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, capture.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return want
}

func TestTheBacklogIsWhatWasNotAcknowledged(t *testing.T) {
	t.Chdir(t.TempDir())
	want := writeOutage(t, "outage.pcap", time.Date(2026, 3, 1, 21, 6, 0, 0, time.UTC))
	runExpecting(t, exitDone, "dump", "outage.pcap", "-o", "outage.mqa")
	for _, input := range []string{"outage.pcap", "outage.mqa"} {
		question := []string{"analyze", input, "--extract", "amount", "--sum", "amount"}
		report := runExpecting(t, exitDone, append(question, "--where", "NOT acknowledged", "--by", "sender,queue,15m", "--format", "json")...)
		if got := parseFigures(t, report).tallies(); !maps.Equal(got, want) {
			t.Errorf("%s: the figures are\n%v, want\n%v", input, got, want)
		}
		runExpecting(t, exitDone, append(question, "--report-file", input+".html")...)
		const backlog = "Messages 60 Sum of amount 26,520.10 Began (first one sent) 2026-03-01 21:06:00Z Ended (last one sent) 2026-03-01 22:05:00Z"
		if page := pageText(t, input+".html"); !strings.Contains(page, backlog) || !strings.Contains(page, "Running total of 60 messages") {
			t.Errorf("%s: the page lacks %q:\n%s", input, backlog, page)
		}
		// A sender's row ends its figures with those of the backlog alone.
		owed := want["192.0.2.22"]
		row := fmt.Sprintf(`192\.0\.2\.22 80 33\.3%% \S+ %d %d,%03d\.%02d `, owed.messages, owed.cents/100_000, owed.cents/100%1000, owed.cents%100)
		if page := pageText(t, input+".html"); !regexp.MustCompile(row).MatchString(page) {
			t.Errorf("%s: the page lacks %q:\n%s", input, row, page)
		}
	}
}

// Most captures begin in the middle of some connection, whose acknowledgments then cannot be placed.
func TestAFateThatTheCaptureCannotTellIsUnknown(t *testing.T) {
	t.Chdir(t.TempDir())
	var capture bytes.Buffer
	w, server := synthcap.NewWriter(&capture, time.Unix(1.7e9, 0)), netip.MustParseAddrPort("192.0.2.10:1801")
	whole, joined := w.Session(netip.MustParseAddrPort("192.0.2.21:50000"), server), synthcap.NewSession(w.Join(netip.MustParseAddrPort("192.0.2.22:50000"), server))
	for i, s := range []*synthcap.Session{whole, whole, joined, joined, joined} {
		s.Send(dump.Message{Destination: `DIRECT=TCP:192.0.2.10\private$\a`, Sent: w.Now, Body: fmt.Append(nil, i)})
		if i == 0 || i == 4 {
			s.Acknowledge()
		}
	}
	if err := errors.Join(w.Flush(), os.WriteFile("late.pcap", capture.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	runExpecting(t, exitDone, "dump", "late.pcap", "-o", "late.mqa")
	for _, input := range []string{"late.pcap", "late.mqa"} {
		for where, want := range map[string]struct{ code, messages int }{
			"NOT acknowledged": {exitIncomplete, 1}, "acknowledged = TRUE": {exitIncomplete, 1}, "acknowledged IS NULL": {exitDone, 3},
			"NOT acknowledged OR acknowledged IS NULL": {exitDone, 4}, "acknowledged IS NOT NULL AND acknowledged": {exitDone, 1},
		} {
			if got := parseFigures(t, runExpecting(t, want.code, "analyze", input, "--where", where, "--format", "json")).Messages; got != want.messages {
				t.Errorf("%s: %s selects %d, want %d", input, where, got, want.messages)
			}
		}
		runExpecting(t, exitIncomplete, "analyze", input, "--report-file", input+".html")
		if page := pageText(t, input+".html"); !strings.Contains(page, "It includes 3 messages of which the capture cannot tell") {
			t.Errorf("%s: the page claims too much:\n%s", input, page)
		}
	}
}
