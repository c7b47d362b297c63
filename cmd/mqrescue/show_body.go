package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/source/content"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// printed is what --body adds to a message.
type printed struct {
	kind            readable.Kind
	body, extension readable.View
	headers         busheader.Headers
	// listsExtension says that the headers hold all that the extension does.
	listsExtension bool
}

type bodyPrinter struct {
	decoder readable.Decoder
	reader  content.Reader
}

func (p *bodyPrinter) print(m shownMessage, asHex bool) *shownMessage {
	view := func(body readable.Body) (readable.Kind, readable.View) {
		c := p.decoder.Open(body)
		if asHex {
			return c.Kind, readable.Dump(body.Data)
		}
		return c.Kind, p.decoder.Print(c)
	}
	m.printed = new(printed)
	if m.kind, m.body = view(content.Body(m.Message)); m.Origin.Redacted {
		m.kind = p.reader.Kind(m.Message)
	}
	var err error
	if m.headers, err = p.reader.Headers(m.Message); len(m.Extension) > 0 {
		_, m.extension = view(readable.Body{Data: m.Extension})
		alone, _ := p.reader.Headers(&dump.Message{Extension: m.Extension})
		m.listsExtension = err == nil && len(alone.All) > 0 && !asHex
	}
	return &m
}

// showBodyColumns leaves out those whose keys are taken.
func showBodyColumns(taken []showColumn) []showColumn {
	return slices.DeleteFunc([]showColumn{
		showText("body_kind", "", func(m *shownMessage) string { return string(m.kind) }),
		showText("body_form", "", func(m *shownMessage) string { return string(m.body.Form) }),
		showText("body_description", "Body", (*shownMessage).describeBody),
		showCell("jms", "", (*shownMessage).jmsJSON),
		showCell("headers", "", (*shownMessage).headersJSON),
		{reports.Column{Key: "decoded_body", Title: "Decoded body", Block: true}, func(m *shownMessage) reports.Cell { return reports.Text(m.body.Text) }},
		showText("decoded_extension", "", func(m *shownMessage) string { return m.extension.Text }),
		showBlock("Headers", (*shownMessage).headerTable),
		showBlock("Extension", (*shownMessage).extensionText),
	}, func(c showColumn) bool {
		return c.Key != "" && slices.ContainsFunc(taken, func(other showColumn) bool { return other.Key == c.Key })
	})
}

// showBlock is several lines for people. A record shows no title for them, so they carry their own.
func showBlock(title string, text func(*shownMessage) string) showColumn {
	return showColumn{reports.Column{Title: title, Block: true}, func(m *shownMessage) reports.Cell {
		if lines := text(m); lines != "" {
			return reports.Text(lines)
		}
		return reports.Cell{}
	}}
}

func (m *shownMessage) extensionText() string {
	if m.extension.Text == "" || m.listsExtension {
		return ""
	}
	return "Extension:\n" + m.extension.Text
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
	if m.Origin.Redacted {
		description = "redacted, so only the values that were kept; the original was of the kind " + string(m.kind)
	}
	if m.traits.BodySigned {
		description += "; signed"
	}
	if m.traits.TransportSigned {
		description += "; MSMQ's transport signature"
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

// headersJSON is an array, since a name may be repeated.
func (m *shownMessage) headersJSON() reports.Cell {
	type header struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	headers := make([]header, len(m.headers.All))
	for i, h := range m.headers.All {
		headers[i] = header{h.Name, h.Value}
	}
	encoded, _ := json.Marshal(headers) // Strings always encode.
	return reports.JSON(encoded)
}

func (m *shownMessage) headerTable() string {
	if m.JMS == nil {
		return nameValueTable(string(m.headers.Bus)+" headers", m.headers.All)
	}
	rows := slices.DeleteFunc([]busheader.Header{
		{Name: "JMSType", Value: m.JMS.Type}, {Name: "JMSRedelivered", Value: strconv.FormatBool(m.JMS.Redelivered)},
		{Name: "Consumer", Value: m.JMS.Consumer}, {Name: "Transaction", Value: m.JMS.Transaction},
	}, func(h busheader.Header) bool { return h.Value == "" })
	for _, p := range m.JMS.Properties {
		rows = append(rows, busheader.Header{Name: p.Name, Value: strings.TrimSpace(p.Value + " (" + cmp.Or(p.Type, "null") + ")")})
	}
	return nameValueTable("JMS headers and properties", rows)
}

// nameValueTable keeps a value's further lines in its column, so that none can pose as another header.
func nameValueTable(title string, rows []busheader.Header) string {
	const maxNameWidth = 48
	if len(rows) == 0 {
		return ""
	}
	width := 0
	for _, row := range rows {
		width = max(width, min(utf8.RuneCountInString(row.Name), maxNameWidth))
	}
	var table strings.Builder
	table.WriteString(title + ":\n")
	for _, row := range rows {
		name := safetext.Terminal(row.Name)
		for line := range strings.SplitSeq(strings.TrimRight(safetext.Lines(row.Value), "\n"), "\n") {
			table.WriteString(strings.TrimRight(fmt.Sprintf("  %-*s  %s", width, name, line), " ") + "\n")
			name = ""
		}
	}
	return table.String()
}
