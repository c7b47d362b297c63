package ticket

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/replay"
	"github.com/mqrescue/mqrescue/replay/rewrite"
	"github.com/mqrescue/mqrescue/reports"
)

// A ticket quotes at most maxListed messages, and maxQuoted bytes of a label or body.
const maxListed, maxQuoted = 1000, 4096

// listing is the messages that the ticket quotes. Exceptions come first when there is no room for all.
type listing struct{ exceptions, others []listed }

type listed struct {
	source *source
	// index counts the messages taken from the source.
	index                  int64
	id, label, destination string
	exceptions             []string
	body                   string
}

func (l *listing) add(from *source, s *survey, o Options) error {
	if len(l.exceptions) == maxListed {
		return nil
	}
	// Most blocks have no exception, and so need not be asked about message by message.
	inBlock, err := exceptionCodes(s.rewritten, o)
	if err != nil {
		return err
	}
	messages, err := s.rewritten.Messages()
	if err != nil {
		return err
	}
	originals, err := s.block.Messages()
	if err != nil {
		return err
	}
	for i := range messages {
		var codes []string
		if len(inBlock) > 0 {
			if codes, err = exceptionCodes(dump.NewBlock(from.name, 0, messages[i:i+1]), o); err != nil {
				return err
			}
		}
		if s.outcomes[i] != nil && s.outcomes[i].Status == rewrite.Refused {
			codes = append(codes, refusedCode)
		}
		into := &l.others
		if len(codes) > 0 {
			into = &l.exceptions
		}
		if len(*into) == maxListed {
			continue
		}
		m := &messages[i]
		item := listed{source: from, index: from.messages + int64(i), id: quote(m.ID), label: quote(m.Label), destination: quote(m.Destination), exceptions: codes}
		if o.Bodies {
			item.body = readableBody(originals[i].Body)
		}
		*into = append(*into, item)
	}
	return nil
}

// exceptionCodes returns the reasons why replay would skip messages of b, or their service refuse them.
func exceptionCodes(b *dump.Block, o Options) (codes []string, err error) {
	forecast := replay.NewForecast(o.Replay, o.Now)
	if err := forecast.Add(b); err != nil {
		return nil, err
	}
	prospects, err := forecast.Prospects(o.Replay.To, nil)
	for _, p := range prospects {
		if p.Skipped || p.Harmful {
			codes = append(codes, exceptionCode(p.Code))
		}
	}
	return codes, err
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
		{t.closing != nil, reports.Column{Key: "state", Title: "State"}},
		{t.options.Labels, reports.Column{Key: "label", Title: "Label"}},
		{t.options.Bodies, reports.Column{Key: "body", Title: "Body", Block: true}},
	} {
		if optional.wanted {
			table.Columns = append(table.Columns, optional.column)
		}
	}
	items := slices.Concat(t.listing.exceptions, t.listing.others)
	for _, m := range items[:min(len(items), maxListed)] {
		row := []reports.Cell{reports.Text(m.source.name), reports.Text(m.id), reports.Text(m.destination), reports.List(m.exceptions)}
		if t.closing != nil {
			row = append(row, reports.Text(t.closing.fateOf(m.source.numbers[m.index]).state.String()))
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
	if t.plan.all.messages > maxListed {
		parts = append(parts, reports.Note(fmt.Sprintf(
			"Only %d of the %d messages are listed, exceptions first. 'mqrescue show' lists them all.", maxListed, t.plan.all.messages)))
	}
	return parts
}
