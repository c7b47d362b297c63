package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// shownMessage is a message with all that show prints about it.
type shownMessage struct {
	*dump.Message
	traits   *dump.Traits
	file     string
	position int64
	size     int32

	body, extension readable.View // only for --body
}

func newShownMessage(b *dump.Block, row dump.Row, m *dump.Message, o showOptions) *shownMessage {
	shown := &shownMessage{Message: m, traits: row.Traits, file: b.File(), position: b.First() + int64(row.Index) + 1, size: row.Size}
	if o.input.raw {
		shown.file = m.Origin.File
	}
	if o.body {
		var decoder readable.Decoder
		view := func(data []byte) readable.View {
			return decoder.Print(decoder.Open(readable.Body{Data: data, Type: m.BodyType}))
		}
		if o.hex {
			view = readable.Dump
		}
		if shown.body = view(m.Body); len(m.Extension) > 0 {
			shown.extension = view(m.Extension)
		}
	}
	return shown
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

// showBlock is several lines for people. A record shows no title for them, so they carry their own.
func showBlock(title string, text func(*shownMessage) string) showColumn {
	return showColumn{reports.Column{Title: title, Block: true}, func(m *shownMessage) reports.Cell {
		if lines := text(m); lines != "" {
			return reports.Text(title + ":\n" + lines)
		}
		return reports.Cell{}
	}}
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

func showRecordColumns() []showColumn {
	columns := showHeaderColumns()
	columns[0].Title = "Message"
	return slices.Concat(columns,
		showNumber("class", "Class", func(m *shownMessage) uint32 { return uint32(m.Class) }),
		showNumber("app_specific", "App-specific", func(m *shownMessage) uint32 { return m.AppSpecific }),
		showNumber("body_type", "Body type", func(m *shownMessage) uint32 { return m.BodyType }),
		[]showColumn{
			showText("source", "First read from", (*shownMessage).source),
			showText("body_form", "", func(m *shownMessage) string { return string(m.body.Form) }),
			showText("body_description", "Body", (*shownMessage).describeBody),
			showCell("jms", "", (*shownMessage).jmsJSON),
			{reports.Column{Key: "decoded_body", Title: "Decoded body", Block: true}, func(m *shownMessage) reports.Cell { return reports.Text(m.body.Text) }},
			showText("decoded_extension", "", func(m *shownMessage) string { return m.extension.Text }),
			showBlock("Extension", func(m *shownMessage) string { return m.extension.Text }),
			showBlock("JMS headers and properties", (*shownMessage).jmsLines),
		})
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

func (m *shownMessage) describeBody() string {
	description := m.body.Description
	if m.JMS != nil && m.JMS.BodyKind != "" {
		description = "JMS " + m.JMS.BodyKind + " message, " + description
	}
	// XML that prints may still be no SOAP envelope.
	if !strings.Contains(description, "undecodable") && m.traits.Undecodable != "" {
		description += "; undecodable: " + m.traits.Undecodable
	}
	if m.traits.Signed {
		description += "; signed"
	}
	if m.traits.Encrypted {
		description += "; encrypted"
	}
	return description
}

func (m *shownMessage) jmsJSON() reports.Cell {
	encoded, err := json.Marshal(m.JMS)
	if m.JMS == nil || err != nil {
		return reports.Cell{}
	}
	return reports.JSON(encoded)
}

func (m *shownMessage) jmsLines() string {
	if m.JMS == nil {
		return ""
	}
	var lines strings.Builder
	// One line each, so that a value cannot pose as another property.
	add := func(name, value string) {
		if value != "" {
			lines.WriteString(safetext.Terminal(name+" = "+value) + "\n")
		}
	}
	add("JMSType", m.JMS.Type)
	add("JMSRedelivered", strconv.FormatBool(m.JMS.Redelivered))
	add("Consumer", m.JMS.Consumer)
	add("Transaction", m.JMS.Transaction)
	for _, p := range m.JMS.Properties {
		if p.Type == "" {
			add(p.Name, "null")
		} else {
			add(p.Name, p.Value+" ("+p.Type+")")
		}
	}
	return lines.String()
}
