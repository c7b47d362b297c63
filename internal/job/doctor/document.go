package doctor

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"

	"github.com/mqrescue/mqrescue/reports"
)

// Document returns the report for people and programs.
func (r *Report) Document() *reports.Document {
	checks := reports.Table{Key: "checks", Title: "This machine", Whole: true, Main: r.Hosts == nil, Columns: []reports.Column{
		{Key: "check", Title: "Check"}, {Key: "result", Title: "Result"}, {Key: "detail", Title: "Detail"},
	}}
	for _, c := range r.checks {
		checks.Rows = append(checks.Rows, []reports.Cell{reports.Text(c.question), reports.Text(string(c.answer)), reports.Text(c.detail)})
	}
	doc := &reports.Document{Title: "Readiness"}
	doc.Add(reports.Facts{{Key: "checked", Label: "Checked", Value: reports.Time(r.checked)}})
	doc.Add(r.hostTable(), r.queueTable(), checks, r.findings)
	if r.Hosts != nil {
		doc.Add(reports.Note("No message was sent. A handshake does not show whether a queue exists or lets you send, " +
			"or whether acknowledgments get back through the firewalls. 'mqrescue replay --pilot' finds that out with one message to each queue."))
	}
	return doc
}

func (r *Report) hostTable() reports.Table {
	table := reports.Table{Key: "hosts", Title: "Hosts", Main: r.Hosts != nil, Columns: []reports.Column{
		{Key: "host", Title: "Host"}, {Key: "role", Title: "Role"}, {Key: "status", Title: "Status"}, {Key: "detail", Title: "Detail"},
		{Key: "queue_manager", Title: "Queue manager", Optional: true}, {Key: "address"}, {Key: "bytes_in_use"}, {Key: "advice"},
	}}
	if slices.ContainsFunc(r.Hosts, func(h *Host) bool { return h.BytesInUse >= 0 }) {
		table.Columns[6].Title = "In use"
	}
	// Hosts that need attention come first, as --top keeps those.
	var fine [][]reports.Cell
	place := func(row []reports.Cell, isFine bool) {
		if isFine {
			fine = append(fine, row)
		} else {
			table.Rows = append(table.Rows, row)
		}
	}
	for _, h := range r.Hosts {
		if h.isNew {
			place(h.row("new", h.Status.advice()), h.Status == Answers)
		}
		if h.isOld {
			place(h.row("old", ""), !h.runsMSMQ())
		}
	}
	table.Rows = append(table.Rows, fine...)
	return table
}

func (h *Host) row(role, advice string) []reports.Cell {
	var detail, manager, reached, inUse, next reports.Cell
	if h.Err != nil {
		detail = reports.Text(cause(h.Err))
	} else {
		manager = reports.Text(h.QueueManager.String())
	}
	if h.remote.IsValid() {
		reached = reports.Text(h.remote.String())
	}
	if h.BytesInUse >= 0 {
		inUse = reports.Bytes(h.BytesInUse)
	}
	if advice != "" {
		next = reports.Text(advice)
	}
	return []reports.Cell{reports.Text(h.Name), reports.Text(role), reports.Text(string(h.Status)), detail, manager, reached, inUse, next}
}

// cause leaves out the addresses, which the row has already.
func cause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return "no answer in time"
	}
	if call, ok := errors.AsType[*os.SyscallError](err); ok {
		return call.Err.Error()
	}
	if errors.Is(err, io.EOF) {
		return "it closed the connection"
	}
	return err.Error()
}

func (r *Report) queueTable() reports.Table {
	table := reports.Table{Key: "queues", Title: "Queues", Columns: []reports.Column{
		{Key: "queue", Title: "Queue"}, {Key: "exists", Title: "Exists"}, {Key: "transactional", Title: "Transactional"}, {Key: "messages", Title: "To send"},
	}}
	for _, h := range r.Hosts {
		for _, q := range h.Queues {
			var messages reports.Cell
			if q.messages > 0 {
				messages = reports.Count(q.messages)
			}
			table.Rows = append(table.Rows, []reports.Cell{reports.Text(q.String()), reports.Text(string(q.Exists)), reports.Text(string(q.Transactional)), messages})
		}
	}
	return table
}
