package main

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/job/move"
	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/replay/rewrite"
	"github.com/mqrescue/mqrescue/reports"
)

// moveSteps carries out a move's steps with the code of dump, rewrite and replay, and gathers what they report.
type moveSteps struct {
	app     *app
	options moveOptions
	job     move.Job
	filter  *blockFilter

	counts             replay.Counts
	planned, deferred  int
	rewritten, refused int64
	tables             []reports.Part
	findings           []dump.Finding
}

func (s *moveSteps) Dump(ctx context.Context, service mqrt.Service, r move.Round, leaveOut live.IDSet) (int, error) {
	output := outputOptions{path: r.Original()}
	w, err := s.app.createArchive(output, nil, true)
	if err != nil {
		return 0, err
	}
	defer w.Abort()
	source := queueSource(ctx, s.app, &live.Reader{Service: service, Target: s.job.From}, false)
	all := source.messages
	source.messages = func(yield func(dump.Message, error) bool) {
		all(func(m dump.Message, err error) bool {
			return err == nil && leaveOut.Has(m.Origin.LookupID) || yield(m, err)
		})
	}
	findings, err := copyLiveSources(s.app, w, &inputs{app: s.app, filter: s.filter}, []liveSource{source})
	if err != nil {
		return 0, errors.Join(err, w.Suspend())
	}
	s.findings = append(s.findings, findings...)
	if err := w.Close(); err != nil || w.Count() > 0 {
		return int(w.Count()), err
	}
	return 0, os.Remove(output.path)
}

func (s *moveSteps) Rewrite(ctx context.Context, r move.Round) error {
	in, err := s.app.openInputs(ctx, []string{r.Original()}, inputOptions{})
	if err != nil {
		return err
	}
	defer in.Close()
	destinations, err := s.oldDestinations(in)
	if err != nil {
		return err
	}
	rewriter, err := s.rewriter(destinations)
	if err != nil {
		return err
	}
	if rewriter == nil {
		return s.copyUnchanged(in, r)
	}
	in.progressLabel = "Rewriting"
	summary := rewriter.NewSummary()
	if err := rewriteToArchive(s.app, rewriteOptions{output: outputOptions{path: r.Rewritten()}}, in, rewriter, summary); err != nil {
		return err
	}
	if s.rewritten, s.refused = summary.Rewritten, summary.Refused; s.refused > 0 {
		s.app.incomplete()
	}
	s.tables = append(s.tables, changesTable(summary.Changes()), refusalsTable(summary.Refusals()),
		talliesTable("unmapped", "Addresses left as they are (--map changes them)", summary.Unmapped()))
	s.findings = append(s.findings, summary.Findings()...)
	return nil
}

func (s *moveSteps) copyUnchanged(in *inputs, r move.Round) error {
	w, err := s.app.createArchive(outputOptions{path: r.Rewritten()}, nil, false)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := eachBlock(s.app, in.Blocks(), w.WriteBlock); err != nil {
		return err
	}
	return finishArchive(w, in, in.Findings())
}

// oldDestinations returns the queues that the messages were meant for. For dead letters, those are not the queue that held them.
func (s *moveSteps) oldDestinations(in *inputs) ([]string, error) {
	spellings, paths := map[string]bool{}, map[string]bool{}
	for b, err := range in.Blocks() {
		if err != nil {
			return nil, err
		}
		for _, row := range b.Rows() {
			spellings[row.Traits.Destination] = true
		}
	}
	names := slices.Sorted(maps.Keys(spellings))
	for _, name := range names {
		paths[strings.ToLower(address.QueueOf(name))] = true
	}
	// An ordinary queue is one destination, whatever names its senders had for it.
	if len(paths) > 1 && strings.Contains(s.job.From.Name, ";") && !s.options.replay.Merge {
		return nil, fmt.Errorf("the messages were meant for %d different queues, such as %s; choose those of one with --where, or send all to --to with --merge",
			len(paths), strings.Join(names[:min(len(names), 3)], " and "))
	}
	return names, nil
}

// rewriter maps the source queue and the old destinations to the new one, beside any rules that the user gave.
// It is nil if there is nothing to map, as when dead letters go to their own destination again.
func (s *moveSteps) rewriter(old []string) (*rewrite.Rewriter, error) {
	isOneQueue := func(a address.Address) bool {
		return a.Suffix == "" && (a.HasQueue() || a.Form == address.Private || a.Form == address.Public)
	}
	var rules []rewrite.Rule
	mapped := map[string]bool{address.KeyOf(s.job.To): true}
	if o := s.options.maps; o.given() {
		given, err := o.rewriter(s.app)
		if err != nil {
			return nil, err
		}
		rules = given.Rules()
	}
	for _, rule := range rules {
		mapped[address.KeyOf(rule.Old)] = true
	}
	for _, name := range append(old, s.job.From.Name, s.options.from) {
		if a, err := address.Parse(name); err == nil && isOneQueue(a) && !mapped[a.Key()] {
			mapped[a.Key()] = true
			rules = append(rules, rewrite.Rule{Old: name, New: s.job.To, Place: "--from and --to"})
		}
	}
	if len(rules) == 0 {
		return nil, nil
	}
	return rewrite.New(rules, rewrite.Options{Fields: s.options.maps.fields})
}

func (s *moveSteps) Replay(ctx context.Context, r move.Round, settleOnly bool) error {
	o := s.options.replay
	// Rewrite has decided already whether the messages may go to one queue.
	o.To, o.Journal, o.Merge, o.resend, o.Resend = r.To, r.Journal(), true, nil, replay.Resend{}
	if settleOnly {
		return s.settle(ctx, r, o)
	}
	o.Resend.Repeated = s.job.ResendDoubtful
	report, err := s.app.replay(ctx, r.Rewritten(), o)
	if report != nil {
		s.noteReplayed(report)
	}
	return err
}

// settle looks for acknowledgments where an earlier run asked for them, whatever --transport says now.
func (s *moveSteps) settle(ctx context.Context, r move.Round, o replayOptions) error {
	ledger, err := journal.Read(r.Journal())
	if err != nil || ledger.Lanes() == 0 {
		return err
	}
	o.SettleOnly, o.transport, o.Local = true, "wire", nil
	if ledger.Lane(1).Local {
		o.transport, o.Port, o.Local = "local", 0, &localsend.Transport{Service: s.job.Service}
		if !ledger.HasLocalSends() {
			// Replay would have nothing to do, but that run may have left its acknowledgment queue.
			return errors.Join(o.Local.Open(ledger.GUID.String()), o.Local.Close(true))
		}
	}
	report, err := s.app.replay(ctx, r.Rewritten(), o)
	if report != nil {
		s.noteSettled(report.Counts)
	}
	return err
}

// noteSettled counts what an earlier run sent. The rest is read from the queue again, and counted then.
func (s *moveSteps) noteSettled(c replay.Counts) {
	if s.job.ResendDoubtful {
		c.InDoubt, c.Accepted = 0, 0
	}
	s.add(replay.Counts{Total: c.Confirmed + c.Accepted + c.InDoubt, Confirmed: c.Confirmed, Accepted: c.Accepted, InDoubt: c.InDoubt})
}

func (s *moveSteps) noteReplayed(report *replay.Report) {
	if !report.Complete() {
		s.app.incomplete()
	}
	s.add(report.Counts)
	s.planned, s.deferred = report.Planned, report.Deferred
	s.findings = append(s.findings, stopFindings(report)...)
	if report.Interrupted {
		s.findings = append(s.findings, dump.Finding{Code: "interrupted", Messages: report.NotSent, Text: "The move was interrupted. The same command resumes it."})
	}
	for _, f := range report.Findings {
		if f.Code != "in-doubt" { // The move has advice of its own.
			s.findings = append(s.findings, f)
		}
	}
}

func (s *moveSteps) add(c replay.Counts) {
	s.counts.Total += c.Total
	s.counts.Confirmed += c.Confirmed
	s.counts.Accepted += c.Accepted
	s.counts.Rejected += c.Rejected
	s.counts.InDoubt += c.InDoubt
	s.counts.Skipped += c.Skipped
	s.counts.NotSent += c.NotSent
}

func (s *moveSteps) Copies(r move.Round) iter.Seq2[live.Copy, error] {
	if !r.Replayed() {
		return live.Copies(r.Original(), "", nil)
	}
	return withProgress(s.app, "Checking originals", live.Copies(r.Rewritten(), r.Journal(), nil))
}
