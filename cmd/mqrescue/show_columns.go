package main

import (
	"fmt"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/reports"
)

// shownMessage is a message with all that show prints about it.
type shownMessage struct {
	*dump.Message
	traits   *dump.Traits
	file     string
	position int64
	size     int32
	// values are those of the chosen columns that are read by name.
	values []selector.Value
	// printed is set for --body.
	*printed
}

// memory estimates what keeping m costs.
func (m *shownMessage) memory() int {
	size := len(m.Body) + len(m.Extension)
	if m.printed != nil {
		size += len(m.body.Text) + len(m.extension.Text)
	}
	for _, v := range m.values {
		for _, text := range v.Strings() {
			size += len(text)
		}
	}
	return size
}

type showColumn struct {
	reports.Column
	cell func(*shownMessage) reports.Cell
}

func showCell(key, title string, cell func(*shownMessage) reports.Cell) showColumn {
	return showColumn{reports.Column{Key: key, Title: title}, cell}
}

func showText(key, title string, text func(*shownMessage) string) showColumn {
	return showCell(key, title, func(m *shownMessage) reports.Cell { return reports.Text(text(m)) })
}

// showNumber gives programs every value, and people only one that says something.
func showNumber(key, title string, number func(*shownMessage) uint32) []showColumn {
	return []showColumn{
		showCell(key, "", func(m *shownMessage) reports.Cell { return reports.Number(number(m)) }),
		showCell("", title, func(m *shownMessage) reports.Cell {
			if number(m) == 0 {
				return reports.Cell{}
			}
			return reports.Number(number(m))
		}),
	}
}

// showHeaderColumns are what can be known without reading a body. Their keys are those of JSON Lines.
func showHeaderColumns() []showColumn {
	return []showColumn{
		showCell("position", "#", func(m *shownMessage) reports.Cell { return reports.Number(m.position) }),
		showText("file", "File", func(m *shownMessage) string { return m.file }),
		showText("label", "Label", func(m *shownMessage) string { return m.Label }),
		showText("destination", "Destination", func(m *shownMessage) string { return m.Destination }),
		showText("state", "State", func(m *shownMessage) string { return m.State }),
		showCell("bytes", "Size", func(m *shownMessage) reports.Cell { return reports.Bytes(m.size) }),
		showCell("sent", "Sent", func(m *shownMessage) reports.Cell { return reports.Time(m.Sent) }),
		showText("id", "ID", func(m *shownMessage) string { return m.ID }),
		showCell("expires", "Expires", func(m *shownMessage) reports.Cell { return reports.Time(m.Expires) }),
		showCell("priority", "Priority", func(m *shownMessage) reports.Cell { return reports.Number(m.Priority) }),
		showCell("recoverable", "", func(m *shownMessage) reports.Cell { return reports.Bool(m.Recoverable) }),
		showCell("transactional", "", func(m *shownMessage) reports.Cell { return reports.Bool(m.Transactional) }),
		showText("", "Delivery", (*shownMessage).delivery),
		showText("correlation_id", "Correlation ID", func(m *shownMessage) string { return m.CorrelationID }),
		showText("response_queue", "Response queue", func(m *shownMessage) string { return m.ResponseQueue }),
		showText("admin_queue", "Admin queue", func(m *shownMessage) string { return m.AdminQueue }),
		showText("via", "Via", func(m *shownMessage) string { return m.traits.Via }),
		showText("to", "To", func(m *shownMessage) string { return m.traits.To }),
		showText("action", "Action", func(m *shownMessage) string { return m.traits.Action }),
	}
}

// showListColumns gives programs every header. People get those that fit a
// line, unless none of the first messages has one.
func showListColumns(first []*shownMessage, severalFiles bool) []showColumn {
	columns := slices.DeleteFunc(showHeaderColumns(), func(c showColumn) bool { return c.Key == "" })
	for i := range columns {
		c, shown := &columns[i], false
		switch c.Key {
		case "position", "label", "bytes":
			shown = true
		case "file":
			shown = severalFiles
		case "destination", "state", "sent", "id":
			shown = slices.ContainsFunc(first, func(m *shownMessage) bool {
				return c.cell(m) != reports.Cell{} && c.cell(m) != reports.Text("")
			})
		}
		if c.Optional = c.Key == "sent" || c.Key == "id"; !shown {
			c.Title = ""
		}
	}
	return columns
}

// showPropertyColumns are the other headers, which only --body and --columns show.
func showPropertyColumns() []showColumn {
	return slices.Concat(
		showNumber("class", "Class", func(m *shownMessage) uint32 { return uint32(m.Class) }),
		showNumber("app_specific", "App-specific", func(m *shownMessage) uint32 { return m.AppSpecific }),
		[]showColumn{
			showCell("body_type", "", func(m *shownMessage) reports.Cell { return reports.Number(m.BodyType) }),
			showText("", "Body type", (*shownMessage).bodyType),
		})
}

func showRecordColumns() []showColumn {
	columns := showHeaderColumns()
	columns[0].Title = "Message"
	return slices.Concat(columns, showPropertyColumns(), []showColumn{
		showText("source", "First read from", (*shownMessage).source),
		showText("suspect_reason", "Suspect", func(m *shownMessage) string { return m.Origin.Suspect }),
	})
}

func (m *shownMessage) bodyType() string {
	switch name := readable.TypeName(m.BodyType); {
	case m.BodyType == 0:
		return ""
	case name != "":
		return fmt.Sprintf("%d (%s)", m.BodyType, name)
	}
	return fmt.Sprint(m.BodyType)
}

func (m *shownMessage) delivery() string {
	kind := "express"
	switch {
	case m.JMS != nil && m.Recoverable:
		kind = "persistent"
	case m.JMS != nil:
		kind = "not persistent"
	case m.Transactional:
		kind = "transactional"
	case m.Recoverable:
		kind = "recoverable"
	}
	switch m.Acknowledged {
	case dump.AckSeen:
		kind += "; the receiver acknowledged it"
	case dump.AckMissing:
		kind += "; the capture holds no acknowledgment"
	case dump.AckRejected:
		kind += "; the receiver rejected it"
	}
	return kind
}

// source is empty when the message was first read from the file that holds it now.
func (m *shownMessage) source() string {
	switch o := m.Origin; {
	case m.traits.Source == "":
		return ""
	case o.Carved && o.Frame == 0:
		return fmt.Sprintf("%s, carved at offset %d", m.traits.Source, o.Offset)
	case o.Frame > 0:
		return fmt.Sprintf("%s, frame %d, %s to %s", m.traits.Source, o.Frame, o.Sender, o.Receiver)
	case o.Line > 0 && m.traits.Source == m.file:
		return fmt.Sprint("line ", o.Line)
	case o.Line > 0:
		return fmt.Sprintf("%s, line %d", m.traits.Source, o.Line)
	case m.traits.Source == m.file:
		return ""
	}
	return m.traits.Source
}
