package ticket

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/replay/rewrite"
	"github.com/mqrescue/mqrescue/reports"
)

// A ticket quotes at most maxListed messages, and maxQuoted bytes of a label or body.
const maxListed, maxQuoted = 1000, 4096

// listing is the messages that the ticket quotes. Exceptions come first when there is no room for all.
type listing struct {
	items []listed
	// seen counts the messages so far.
	seen int
}

type listed struct {
	source, id, label, destination, body, state string
	exceptions                                  []string
}

func newListed(o Options, it item) listed {
	m := it.message
	l := listed{source: it.kind.course.Source, id: quote(m.ID), label: quote(m.Label), destination: quote(m.Destination)}
	if outcome := it.kind.outcome; outcome != nil && outcome.Status == rewrite.Refused {
		l.exceptions = []string{refusedCode}
	}
	if o.Bodies {
		l.body = readableBody(m.Body)
	}
	return l
}

func (l *listing) add(o Options, it item) {
	l.seen++
	if (o.Labels || o.Bodies) && len(l.items) < maxListed {
		l.items = append(l.items, newListed(o, it))
	}
}

// finish is told what becomes of each message, which is known only after the last. So it reads the inputs
// again for the exceptions among the later ones, unless they came through a pipe.
func (l *listing) finish(ctx context.Context, o Options, in Inputs, v *blockReader, outcomeOf func(n int) (code, state string)) (err error) {
	var exceptions, others []listed
	sort := func(item listed, n int) {
		code, state := outcomeOf(n)
		if code != "" {
			item.exceptions = append(item.exceptions, code)
		}
		item.state = state
		if len(item.exceptions) > 0 {
			exceptions = append(exceptions, item)
		} else if n < maxListed {
			others = append(others, item)
		}
	}
	for n, item := range l.items {
		sort(item, n)
	}
	if n := 0; len(l.items) == maxListed && !in.HasStream() {
		unlessDamage := func(err error) error {
			if dump.IsDamage(err) {
				return nil
			}
			return err
		}
		err = v.read(ctx, in.Again(), unlessDamage, func(s *blockFacts) error {
			for _, it := range slices.DeleteFunc(s.items, func(it item) bool { return it.message == nil }) {
				if n >= maxListed && n < l.seen && len(exceptions) < maxListed {
					sort(newListed(o, it), n)
				}
				n++
			}
			return nil
		})
	}
	l.items = append(exceptions, others...)[:len(l.items)]
	return err
}

func readableBody(body []byte) string {
	if wcf.IsFramed(body) {
		if r, err := wcf.Render(body); err == nil {
			return quote(strings.Join(r.Envelopes, "\n"))
		}
	}
	return quote(string(body[:min(len(body), maxQuoted+1)]))
}

// quote copies text, so that the block that it came from can be freed.
func quote(text string) string {
	if len(text) > maxQuoted {
		return text[:maxQuoted] + "…"
	}
	return strings.Clone(text)
}

func (t *Ticket) listingParts() []reports.Part {
	table := reports.Table{Key: "listed", Title: "Messages", Empty: "None.", Columns: []reports.Column{
		sourceColumn(), {Key: "id", Title: "Id"}, {Key: "destination", Title: "Destination"}, {Key: "exceptions", Title: "Exceptions"},
	}}
	for _, optional := range []struct {
		wanted bool
		column reports.Column
	}{
		{t.showsRecord(), reports.Column{Key: "state", Title: "State"}},
		{t.options.Labels, reports.Column{Key: "label", Title: "Label"}},
		{t.options.Bodies, reports.Column{Key: "body", Title: "Body", Block: true}},
	} {
		if optional.wanted {
			table.Columns = append(table.Columns, optional.column)
		}
	}
	for _, m := range t.listing.items {
		row := append(texts(m.source, m.id, m.destination), reports.List(m.exceptions))
		if t.showsRecord() {
			row = append(row, reports.Text(m.state))
		}
		if t.options.Labels {
			row = append(row, reports.Text(m.label))
		}
		if t.options.Bodies {
			row = append(row, reports.Text(m.body))
		}
		table.Rows = append(table.Rows, row)
	}
	parts := []reports.Part{table}
	if t.listing.seen > maxListed {
		parts = append(parts, reports.Note(fmt.Sprintf(
			"Only %d of the %d messages are listed, exceptions first. 'mqrescue show' lists them all.", maxListed, t.listing.seen)))
	}
	return parts
}
