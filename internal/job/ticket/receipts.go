package ticket

import (
	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/receipt"
	"github.com/mqrescue/mqrescue/reports"
)

// Receipt is what remove wrote on a sender, as read from Path.
type Receipt struct {
	Path string
	*receipt.Receipt
}

// originals counts a source's messages that were dumped from a live queue.
type originals struct {
	// gone ones had left their queue when remove came for them.
	exported, removed, gone int64
}

// stillThere counts the originals that no receipt shows to have left their queue.
func (o originals) stillThere() int64 { return o.exported - o.removed - o.gone }

// receipts is what all receipts say together.
type receipts struct{ removed, gone receipt.Keys }

func newReceipts(all []Receipt) receipts {
	var removed, gone [][]byte
	for _, r := range all {
		for _, run := range r.Runs {
			removed, gone = append(removed, run.RemovedKeys), append(gone, run.GoneKeys)
		}
	}
	return receipts{receipt.NewKeys(removed), receipt.NewKeys(gone)}
}

func (r receipts) count(m *dump.Message, into *originals) {
	if len(r.removed)+len(r.gone) == 0 {
		return
	}
	// A second run finds gone what the first removed.
	if key := receipt.KeyOf(m.ID, m.Origin); r.removed.Has(key) {
		into.removed++
	} else if r.gone.Has(key) {
		into.gone++
	}
}

func (t *Ticket) originals() (all originals) {
	for _, from := range t.sources {
		all.exported, all.removed, all.gone = all.exported+from.originals.exported, all.removed+from.originals.removed, all.gone+from.originals.gone
	}
	return all
}

func (t *Ticket) hasOriginals() bool { return t.originals().exported > 0 }

func (t *Ticket) receiptsTable() reports.Table {
	table := reports.Table{Key: "receipts", Title: "Receipts", Columns: []reports.Column{
		{Key: "file", Title: "Receipt"}, {Key: "machine", Title: "Machine"}, {Key: "user", Title: "User"}, {Key: "time", Title: "Time"},
		{Key: "removed", Title: "Removed"}, {Key: "already_gone", Title: "Already gone", Optional: true}, {Key: "kept", Title: "Kept"},
		{Key: "discarded", Title: "Discarded", Optional: true}, {Key: "archive"}, {Key: "archive_sha256"},
	}}
	for _, r := range t.options.Receipts {
		for _, run := range r.Runs {
			table.Rows = append(table.Rows, append(texts(r.Path, run.Machine, run.User), reports.Time(run.Time),
				reports.Count(run.Removed), reports.Count(run.AlreadyGone), reports.Count(run.Kept),
				reports.Bool(run.Discarded), reports.Text(run.Archive), reports.Text(run.ArchiveSHA256)))
		}
	}
	return table
}
