package main

import (
	"fmt"
	"iter"
	"time"

	"github.com/mqrescue/mqrescue/internal/source/capture"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
	"github.com/mqrescue/mqrescue/reports"
)

// The terminal widths from which a column for each part of an event leaves its details enough room.
const wideSummary, wideListing = 130, 160

// eventTable gives programs the same keys in every case, and people only the columns that tell them something.
type eventTable struct {
	summed, severalFiles bool
	// narrow puts each event into a short time, a frame and a phrase.
	narrow bool
	// day is set if the table is narrow and all its events are of one day, which its title then gives.
	day string
}

// fit chooses the layout for a terminal of that width, which is zero for a pipe.
func (t *eventTable) fit(width int, conversations []capture.Conversation) {
	t.narrow = width > 0 && (width < wideSummary || width < wideListing && (!t.summed || t.severalFiles))
	if !t.narrow || len(conversations) == 0 {
		return
	}
	t.day = conversations[0].First.Format(time.DateOnly)
	for _, c := range conversations {
		if c.First.Format(time.DateOnly) != t.day || c.Last.Format(time.DateOnly) != t.day {
			t.day = ""
		}
	}
}

func (t *eventTable) title() string {
	if t.day != "" {
		return "Events on " + t.day
	}
	return "Events"
}

func (t *eventTable) columns() []reports.Column {
	switch {
	case t.narrow && t.summed:
		return []reports.Column{{Title: "UTC"}, {Title: "Frame"}, {Title: "From > to"}, {Title: "Event"}}
	case t.narrow:
		return []reports.Column{{Title: "UTC"}, {Title: "Frame"}, {Title: "Event"}}
	}
	titled := func(shown bool, title string) string {
		if shown {
			return title
		}
		return ""
	}
	return []reports.Column{
		{Key: "time", Title: titled(!t.summed, "Time (UTC)")}, {Title: titled(t.summed, "First (UTC)")},
		{Key: "file", Title: titled(t.severalFiles, "File")}, {Key: "frame", Title: "Frame"},
		{Key: "from", Title: "From"}, {Key: "to", Title: "To"}, {Key: "kind", Title: "Event"},
		{Key: "count", Title: titled(t.summed, "Count")}, {Key: "text", Title: "Details"},
		{Key: "last_frame", Title: titled(t.summed && !t.severalFiles, "Last frame"), Optional: true}, {Key: "last_time"},
	}
}

func (t *eventTable) row(e capture.Event) []reports.Cell {
	if t.narrow {
		return t.narrowRow(e)
	}
	return []reports.Cell{
		reports.PreciseTime(e.Time), reports.Time(e.Time), reports.Text(e.File), reports.Number(e.Frame),
		reports.Text(endpointText(e.From)), reports.Text(endpointText(e.To)), reports.Text(string(e.Kind)),
		reports.Count(e.Count), reports.Text(e.Text), reports.Number(e.LastFrame), reports.PreciseTime(e.LastTime),
	}
}

func (t *eventTable) narrowRow(e capture.Event) []reports.Cell {
	layout := time.TimeOnly
	if t.day == "" {
		layout = time.DateTime
	}
	ends, what := endpointText(e.From)+" > "+endpointText(e.To), string(e.Kind)
	if e.Count > 1 {
		what += " x" + phrase.Number(e.Count)
	}
	if t.severalFiles {
		what += fmt.Sprintf(" (%s)", e.File)
	}
	if e.Text != "" {
		what += ": " + e.Text
	}
	if t.summed {
		return []reports.Cell{reports.Text(e.Time.Format(layout)), reports.Number(e.Frame), reports.Text(ends), reports.Text(what)}
	}
	return []reports.Cell{reports.Text(e.Time.Format(layout + ".000")), reports.Number(e.Frame), reports.Text(ends + " " + what)}
}

func (t *eventTable) stream(events iter.Seq2[capture.Event, error]) iter.Seq2[[]reports.Cell, error] {
	return func(yield func([]reports.Cell, error) bool) {
		for e, err := range events {
			if !yield(t.row(e), err) {
				return
			}
		}
	}
}
