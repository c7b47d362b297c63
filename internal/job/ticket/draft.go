package ticket

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

const expiringWithin = 24 * time.Hour

// The reasons that are the ticket's own.
const refusedCode, leftOutCode, notCoveredCode = "refused", "left-out", "not-covered"

// draft gathers a ticket from its inputs.
type draft struct {
	*Ticket
	blockReader blockReader
	sheet       *sheetRows
	summary     *rewrite.Summary
	// outlook is nil in a closing record, and writer unless the change is saved.
	outlook *outlook
	writer  *dump.Writer
	// folders are those of the exports of a saved change that is planned anew.
	folders []string

	groups                      groups
	changes, unmapped, warnings tally
}

// Draft reads the inputs, and returns their ticket or, with Options.Journals, their closing record.
func Draft(ctx context.Context, in Inputs, o Options) (*Ticket, error) {
	d := &draft{Ticket: &Ticket{options: o}}
	if err := d.start(in); err != nil {
		return nil, err
	}
	if o.Output != "" {
		if err := d.create(in); err != nil {
			return nil, err
		}
		defer d.writer.Abort()
	}
	err := d.blockReader.read(ctx, in.Blocks(), in.Damaged, d.add)
	if err == nil {
		err = d.finish(ctx, in)
	}
	if err == nil && d.writer != nil {
		err = d.save(in)
	}
	return d.Ticket, err
}

func (d *draft) start(in Inputs) (err error) {
	o := d.options
	d.Plan = change.Plan{Version: change.Version, ID: o.ID, Written: o.Now, Terms: change.Terms{To: o.Replay.To, Decisions: o.Replay.Decisions()}}
	d.Columns, d.Cells, d.IncludePending = o.SheetColumns, map[string][]string{}, o.IncludePending
	if err := d.listInputs(in); err != nil {
		return err
	}
	if d.sheet, err = readSheetRows(o); err != nil {
		return err
	}
	d.blockReader = blockReader{
		rewriter: o.Rewriter, wave: d.sheet.waves[strings.ToLower(strings.TrimSpace(o.Wave))], copies: map[string]bool{},
		route: d.route, digests: len(o.Journals) == 0,
	}
	for _, file := range d.Inputs {
		d.blockReader.copies[file.Name] = file.CopyOf != ""
	}
	earlier, numbers, err := readSaved(in)
	if err != nil {
		return err
	}
	if earlier != nil {
		d.blockReader.earlier, d.blockReader.numbers, d.folders = &earlier.Plan, numbers, earlier.ExportFolders(earlier.path)
		if !o.ReturnToSource && (o.Rewriter == nil || len(o.Rewriter.Rules()) == 0) {
			d.To = cmp.Or(d.To, earlier.To) // Its messages still name the old queue.
		}
	}
	if d.blockReader.wave == "" && o.Wave != "" {
		// This fails, unless the wave is one of the saved change that is the input.
		if d.blockReader.wave, err = cmp.Or(d.blockReader.earlier, d.sheet.asPlan()).FindWave(o.Wave); err != nil {
			return err
		}
	}
	if len(o.Journals) == 0 {
		d.outlook, err = newOutlook(o, expectedMessages(in), slices.DeleteFunc(append(in.Paths(), o.Output), func(path string) bool { return path == "" }))
	} else {
		d.record, err = newRecord(d.Ticket, in)
	}
	if err != nil {
		return err
	}
	if d.isAlreadyRewritten() {
		d.blockReader.rewriter = nil
	} else if o.Rewriter != nil {
		d.summary = o.Rewriter.NewSummary()
	}
	return nil
}

// isAlreadyRewritten reports whether a closing record is given a map and the archives that it made.
func (t *Ticket) isAlreadyRewritten() bool {
	return t.record != nil && t.options.Rewriter != nil && !slices.ContainsFunc(t.counted(), func(in input) bool { return !in.isRewritten() })
}

// route is called side by side for the kinds of many blocks.
func (d *draft) route(k *kind) {
	old := k.traits.Destination
	destination := k.after("destination", old)
	row := d.sheet.of(cmp.Or(old, k.traits.Via))
	if d.options.ReturnToSource {
		row = d.sheet.of(destination) // The error queue's own row says nothing of where its messages return to.
	}
	k.cells, k.course = row.cells, change.Course{
		Source: k.source, Sender: k.sender, Queue: destination, Wave: row.wave, Transactional: k.traits.Transactional, JMS: k.traits.JMS,
	}
	if !k.traits.JMS {
		k.course.Queue = cmp.Or(d.To, destination)
		k.course.OldHost, k.course.NewHost = hostOf(old), hostOf(k.course.Queue)
	}
	k.course.Waiting = !k.arrived && !d.options.ReturnToSource && k.course.OldHost != k.course.NewHost
	if plan := d.blockReader.earlier; plan != nil {
		earlier := &plan.Groups[k.earlier]
		k.course.Source, k.course.Wave, k.course.Waiting = earlier.Source, cmp.Or(k.course.Wave, earlier.Wave), false
		if k.course.NewHost == earlier.NewHost {
			k.course.OldHost, k.course.Waiting = earlier.OldHost, earlier.Waiting
		}
	}
}

func hostOf(destination string) string { return address.HostKey(address.HostOf(destination)) }

// after returns the address that a field will hold.
func (t treatment) after(field, old string) string {
	if t.outcome != nil {
		for _, c := range t.outcome.Changes {
			if c.Field == field && c.Old == old {
				return c.New
			}
		}
	}
	return old
}

func (d *draft) add(s *blockFacts) error {
	if d.writer != nil && s.block.Len() > 0 {
		if err := d.writer.WriteBlock(s.block); err != nil {
			return err
		}
	}
	if d.outlook != nil {
		if err := d.outlook.addBlock(s); err != nil {
			return err
		}
	}
	var kinds []*kind
	for _, it := range s.items {
		if it.kind.figures.Messages == 0 {
			kinds = append(kinds, it.kind)
			d.meet(it.kind)
		}
		d.addItem(it)
	}
	for _, k := range kinds {
		d.addKind(k)
	}
	return nil
}

// meet gives a kind its group, unless that depends on replay's verdict.
func (d *draft) meet(k *kind) {
	if k.leftOut {
		k.course.Left = change.Reason{Code: leftOutCode, Text: "Left out of the change: " + k.outcome.Reason + "."}
	}
	if k.leftOut || d.record != nil {
		k.group = d.groups.add(groupKey{Course: k.course}, change.Figures{})
	} else if !k.course.JMS {
		d.outlook.noteQueue(k)
	}
}

func (d *draft) addItem(it item) {
	figures := figuresOf(it.Row, d.Written)
	it.kind.figures.Add(figures)
	if d.summary != nil {
		d.summary.Add(it.kind.outcome)
	}
	if it.kind.leftOut || d.record != nil {
		d.groups.list[it.kind.group].Add(figures)
	}
	switch {
	case it.kind.leftOut:
		return
	case d.record != nil:
		d.record.add(it)
	default:
		d.outlook.add(it, figures)
	}
	d.Originals = d.Originals || live.NamesOriginal(it.message.Origin)
	d.listing.add(d.options, it)
}

func figuresOf(row dump.Row, now time.Time) change.Figures {
	f := change.Figures{Messages: 1, Bytes: int64(row.Size)}
	if row.Sent != dump.NoTime {
		f.Oldest = time.UnixMilli(row.Sent).UTC()
	}
	switch {
	case row.Expires == dump.NoTime:
	case row.Expires <= now.UnixMilli():
		f.Expired = 1
	case row.Expires <= now.Add(expiringWithin).UnixMilli():
		f.Expiring = 1
	}
	return f
}

func (d *draft) addKind(k *kind) {
	at := func(field, old, replacement string) key { return key{k.source, k.course.Wave, field, old, replacement} }
	d.addCells(k)
	if k.outcome == nil {
		if k.traits.Destination != "" {
			d.unmapped.add(at("destination", k.traits.Destination, ""), k.figures)
		}
		return
	}
	for _, c := range k.outcome.Changes {
		d.changes.add(at(c.Field, c.Old, c.New), k.figures)
	}
	for _, a := range k.outcome.Unmapped {
		d.unmapped.add(at(a.Field, a.Value, ""), k.figures)
	}
	if k.outcome.Status == rewrite.Refused && !k.leftOut {
		d.warnings.add(at(refusedCode, "Refused by rewrite: "+k.outcome.Reason+".", ""), k.figures)
	}
}

func cellsKey(old, replacement, wave string) string { return old + " " + replacement + " " + wave }

// addCells joins the cells of rows that map different queues of one host.
func (d *draft) addCells(k *kind) {
	if len(k.cells) == 0 {
		return
	}
	name := cellsKey(k.course.OldHost, k.course.NewHost, k.course.Wave)
	if d.Cells[name] == nil {
		d.Cells[name] = slices.Clone(k.cells)
	}
	for i, cell := range k.cells {
		if known := &d.Cells[name][i]; !strings.Contains("; "+*known+"; ", "; "+cell+"; ") && cell != "" {
			*known = strings.TrimPrefix(*known+"; "+cell, "; ")
		}
	}
}

func (d *draft) finish(ctx context.Context, in Inputs) error {
	err := d.takeDigests(in)
	if err == nil && d.summary != nil {
		err = d.sumUpRewriting()
	}
	if err == nil && d.outlook != nil {
		err = d.settle(ctx)
	}
	if err != nil {
		return err
	}
	d.Groups, d.Changes, d.Unmapped, d.Warnings = d.groups.list, d.changes.entries(), d.unmapped.entries(), d.warnings.entries()
	d.Findings = append(d.Findings, d.inputFindings()...)
	if d.groups.cut || d.changes.cut || d.unmapped.cut || d.warnings.cut {
		d.Findings = append(d.Findings, dump.Finding{Code: "ticket-cut", Text: fmt.Sprintf(
			"A table reached %d rows or %d MiB, and its further rows are counted as %q. The totals are exact.", maxRows, maxTableBytes>>20, otherName)})
	}
	d.Damaged = in.IsDamaged()
	if d.record != nil {
		if err := d.record.finish(ctx, in); err != nil {
			return err
		}
		return d.listing.finish(ctx, d.options, in, &d.blockReader, d.record.outcomeOf)
	}
	// The inputs' own findings are advice for before the change.
	d.Findings = append(d.Findings, in.Findings()...)
	return d.listing.finish(ctx, d.options, in, &d.blockReader, func(n int) (code, state string) { return d.Groups[d.outlook.order[n]].Left.Code, "" })
}

func (d *draft) create(in Inputs) (err error) {
	o := d.options
	journal := ledger.PathFor(o.Output)
	if info, err := os.Stat(journal); err == nil && info.Size() > 0 {
		return fmt.Errorf("%s has been replayed, as %s shows, and its record needs it as it was; give this change another name", o.Output, journal)
	}
	if o.Rewriter != nil {
		d.writer, err = o.Rewriter.Create(o.Output, in, o.Writer)
		return err
	}
	o.Writer.Protect = in.Paths()
	d.writer, err = dump.Create(o.Output, o.Writer)
	return err
}

func (d *draft) save(in Inputs) error {
	here, _ := filepath.Abs(filepath.Dir(d.options.Output))
	for _, folder := range append(d.folders, foldersOf(in.Paths())...) {
		folder, _ = filepath.Abs(folder)
		if relative, err := filepath.Rel(here, folder); err == nil && !slices.Contains(d.Folders, filepath.ToSlash(relative)) {
			d.Folders = append(d.Folders, filepath.ToSlash(relative))
		}
	}
	plan, err := json.Marshal(d.stored)
	if err != nil {
		return err
	}
	d.writer.SetPlan(plan)
	d.path = d.options.Output
	if d.options.Rewriter != nil {
		return d.options.Rewriter.Finish(d.writer, in, d.summary)
	}
	return in.Finish(d.writer)
}

func foldersOf(paths []string) (folders []string) {
	for _, path := range paths {
		folders = append(folders, filepath.Dir(path))
	}
	return slices.Compact(folders)
}
