package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// tiny yields n short orders. They show what a command keeps for each message, and pack the most into a block.
func tiny(n int) backlog {
	return func(yield func(dump.Message, []byte) bool) {
		for i := range n {
			m := dump.Message{
				ID:          fmt.Sprintf(`00000000-0000-4000-8000-%012d\%d`, i%20, i+1),
				Destination: fmt.Sprintf(`DIRECT=TCP:192.0.2.10\private$\orders%d`, i%4),
				Sent:        time.Unix(1.7e9+int64(i/10), 0).UTC(),
				Body:        fmt.Appendf(nil, `{"order":%d,"total":%d.%02d,"city":"Rome"}`, i, i%997, i%100),
			}
			if !yield(m, nil) {
				return
			}
		}
	}
}

// peakRow is a command whose memory must not grow with its input.
type peakRow struct {
	// title names it, and line holds its arguments with spaces between them.
	title, line string
	// count reads from its report a number that must be want. It is nil if the command has no report.
	count func(report) int
	want  int
	// exit is the code that it must end with.
	exit int
	// refusal, if set, is in the error with which it may turn so many messages down.
	refusal string
}

// peakTable gathers the time and memory of commands that read tiny.mqa, or what was made of it.
type peakTable struct {
	*bench
	messages int
	rows     [][]string
}

func (b *bench) newPeakTable(messages int) (*peakTable, error) {
	t := &peakTable{b, messages, [][]string{{"Job, on " + phrase.Number(messages) + " tiny messages", "CPU", "Peak memory"}}}
	_, err := b.dumpStream("tiny.mqa", messages, tiny)
	return t, err
}

func (t *peakTable) run(row peakRow) (r report, err error) {
	progressf("mqrescue %s", row.line)
	args := strings.Fields(row.line)
	if row.count != nil {
		args = append(args, "--format", "json")
	}
	m, err := measure(t.ours(args...))
	exit, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case failed && row.refusal != "" && exit.ExitCode() == 2 && strings.Contains(err.Error(), row.refusal):
		row.title, err = row.title+", which refuses so many", nil
	case row.count == nil:
	case failed && exit.ExitCode() == row.exit, err == nil:
		if err = json.Unmarshal(m.stdout, &r); err == nil {
			err = agree("messages", row.count(r), row.want)
		}
	}
	if err != nil {
		return r, fmt.Errorf("%s: %w", row.line, err)
	}
	t.rows = append(t.rows, []string{row.title, rounded(m.cpu) + " s", t.memory(row.title, m.peak)})
	return r, nil
}

func (t *peakTable) runAll(rows ...peakRow) error {
	for _, row := range rows {
		if _, err := t.run(row); err != nil {
			return err
		}
	}
	return nil
}

func counted(r report) int   { return r.Messages }
func confirmed(r report) int { return r.Confirmed }

// questions prints the peaks of the commands that answer a post-mortem's questions.
func (b *bench) questions() error {
	if !b.wants("questions") {
		return nil
	}
	t, err := b.newPeakTable(b.messages)
	if err != nil {
		return err
	}
	defer func() { printTable(t.rows) }()
	n, total := b.messages, " tiny.mqa --extract total"
	return t.runAll(
		peakRow{title: "`analyze --sum`", line: "analyze" + total + " --sum total --by queue,15m", count: counted, want: n},
		peakRow{title: "`analyze --sum`, by every second", line: "analyze" + total + " --sum total --by 1s --top 20", count: counted, want: n},
		peakRow{title: "`show --sort --limit`", line: "show" + total + " --sort -total,sent --limit 1000", count: counted, want: min(n, 1000)},
		peakRow{title: "`show --sort`", line: "show" + total + " --sort -total --columns total", count: counted, want: n, refusal: "sorting holds at most"},
		peakRow{title: "`export --as decoded`", line: "export tiny.mqa --as decoded -o decoded.jsonl"},
		peakRow{title: "`rewrite --set`", line: "rewrite tiny.mqa --set city=Oslo -o repaired.mqa", count: func(r report) int { return r.Rewritten }, want: n},
		peakRow{title: "`dump --except`", line: "dump tiny.mqa --except repaired.mqa -o rest.mqa", count: counted, refusal: "are to be paired"},
		peakRow{
			title: "`diff --values`", line: "diff tiny.mqa repaired.mqa --values --top 20",
			count: func(r report) int { return r.Changed }, want: n, exit: 1, refusal: "are to be paired",
		},
	)
}

// change takes ten times the corpus from plan to closing record. It prints the
// peaks of that, and what the ledger which it leaves adds to a short replay.
func (b *bench) change() error {
	if !b.wants("change") {
		return nil
	}
	if err := os.RemoveAll(b.path("state")); err != nil {
		return err
	}
	empty, err := b.timeShortReplay()
	if err != nil {
		return err
	}
	t, err := b.newPeakTable(10 * b.messages)
	if err != nil {
		return err
	}
	err = t.carryOut()
	printTable(t.rows)
	if err != nil {
		return err
	}
	full, err := b.timeShortReplay()
	if err != nil {
		return err
	}
	printTable([][]string{
		{"`replay` of " + messageCount(b.few()), "CPU seconds", "Required"},
		{"With an empty ledger", empty.spread(rounded, ""), ""},
		{
			"With " + phrase.Number(t.messages) + " in the ledger", full.spread(rounded, ""),
			b.require(full.median()-empty.median() <= 1, "replay with a full ledger", "at most 1 more"),
		},
	})
	return nil
}

func (t *peakTable) carryOut() error {
	n := t.messages
	plan, err := t.run(peakRow{title: "`ticket -o`", line: "ticket tiny.mqa --map 192.0.2.10=127.0.0.1 --id CHG1 -o change.mqa", count: counted, want: n})
	if err != nil {
		return err
	}
	port, stop, err := receive()
	if err != nil {
		return err
	}
	_, err = t.run(peakRow{
		title: "`replay`", count: confirmed, want: n,
		line: "replay change.mqa --approved " + plan.Approval + " --execute --ack-listen 127.0.0.1:0 --port " + strconv.Itoa(port),
	})
	if err := errors.Join(err, agree("messages received", stop(), n)); err != nil {
		return err
	}
	// The originals were in no queue, so the change may stay open.
	return t.runAll(
		peakRow{title: "`ticket CHANGE.mqa`", line: "ticket change.mqa", count: confirmed, want: n, exit: 3},
		peakRow{title: "`ticket --journal`", line: "ticket tiny.mqa --map 192.0.2.10=127.0.0.1 --journal change.mqa.journal", count: confirmed, want: n, exit: 3},
		peakRow{title: "`analyze --where`, by `delivery`", line: "analyze tiny.mqa --where delivery='confirmed'", count: counted, want: n},
	)
}

type discard struct{}

func (discard) Write(dump.Message) error { return nil }
func (discard) Sync() error              { return nil }

// receive starts a receiver on loopback that, unlike listen, counts as a real one. stop returns how many messages it took.
func receive() (port int, stop func() int, err error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return 0, nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	stored := make(chan int)
	go func() {
		stats, _ := peer.Serve(ctx, listener, discard{}, peer.Options{}) // Only its store can fail.
		stored <- stats.Stored
	}()
	return listener.Addr().(*net.TCPAddr).Port, func() int { cancel(); return <-stored }, nil
}

func (b *bench) few() int { return min(b.messages, 1000) }

func (b *bench) timeShortReplay() (seconds sample, err error) {
	_, err = b.dumpStream("few.mqa", b.few(), b.standard(shape{size: 1024}))
	for i := 0; i < b.runs && err == nil; i++ {
		var sender measurement
		sender, _, err = b.replay("few.mqa", b.few(), toOneQueue()...)
		seconds = append(seconds, sender.cpu)
	}
	return seconds, err
}
