package show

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

// printed is what Options.Body adds to a message.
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

func (p *bodyPrinter) print(m *dump.Message, asHex bool) *printed {
	view := func(body readable.Body) (readable.Kind, readable.View) {
		c := p.decoder.Open(body)
		if asHex {
			return c.Kind, readable.Dump(body.Data)
		}
		return c.Kind, p.decoder.Print(c)
	}
	out := new(printed)
	out.kind, out.body = view(content.Body(m))
	if m.Origin.Redacted {
		out.kind = p.reader.Kind(m)
	}
	var err error
	out.headers, err = p.reader.Headers(m)
	if len(m.Extension) > 0 {
		_, out.extension = view(readable.Body{Data: m.Extension})
		alone, _ := p.reader.Headers(&dump.Message{Extension: m.Extension})
		out.listsExtension = err == nil && len(alone.All) > 0 && !asHex
	}
	return out
}

// bodyColumns leaves out those whose keys are taken.
func bodyColumns(taken []column) []column {
	return slices.DeleteFunc([]column{
		textColumn("body_kind", "", func(e *entry) string { return string(e.kind) }),
		textColumn("body_form", "", func(e *entry) string { return string(e.body.Form) }),
		textColumn("body_description", "Body", (*entry).describeBody),
		newColumn("jms", "", (*entry).jmsJSON),
		newColumn("headers", "", (*entry).headersJSON),
		{Column: reports.Column{Key: "decoded_body", Title: "Decoded body", Block: true}, cell: func(e *entry) reports.Cell { return reports.Text(e.body.Text) }},
		textColumn("decoded_extension", "", func(e *entry) string { return e.extension.Text }),
		blockColumn("Headers", (*entry).headerTable),
		blockColumn("Extension", (*entry).extensionText),
	}, func(c column) bool {
		return c.Key != "" && slices.ContainsFunc(taken, func(other column) bool { return other.Key == c.Key })
	})
}

// blockColumn is several lines for people. A record shows no title for them, so they carry their own.
func blockColumn(title string, text func(*entry) string) column {
	return column{Column: reports.Column{Title: title, Block: true}, cell: func(e *entry) reports.Cell {
		if lines := text(e); lines != "" {
			return reports.Text(lines)
		}
		return reports.Cell{}
	}}
}

func (e *entry) extensionText() string {
	if e.extension.Text == "" || e.listsExtension {
		return ""
	}
	return "Extension:\n" + e.extension.Text
}

func (e *entry) describeBody() string {
	description := e.body.Description
	if e.JMS != nil && e.JMS.BodyKind != "" {
		description = "JMS " + e.JMS.BodyKind + " message, " + description
	}
	// XML that prints may still be no SOAP envelope.
	if !strings.Contains(description, "undecodable") && e.traits.Undecodable != "" {
		description += "; undecodable: " + e.traits.Undecodable
	}
	if e.Origin.Redacted {
		description = "redacted, so only the values that were kept; the original was of the kind " + string(e.kind)
	}
	if e.traits.BodySigned {
		description += "; signed"
	}
	if e.traits.TransportSigned {
		description += "; MSMQ's transport signature"
	}
	if e.traits.Encrypted {
		description += "; encrypted"
	}
	return description
}

func (e *entry) jmsJSON() reports.Cell {
	encoded, err := json.Marshal(e.JMS)
	if e.JMS == nil || err != nil {
		return reports.Cell{}
	}
	return reports.JSON(encoded)
}

// headersJSON is an array, since a name may be repeated.
func (e *entry) headersJSON() reports.Cell {
	type header struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	}
	headers := make([]header, len(e.headers.All))
	for i, h := range e.headers.All {
		headers[i] = header{h.Name, h.Value}
	}
	encoded, _ := json.Marshal(headers) // Strings always encode.
	return reports.JSON(encoded)
}

func (e *entry) headerTable() string {
	if e.JMS == nil {
		return nameValueTable(string(e.headers.Bus)+" headers", e.headers.All)
	}
	rows := slices.DeleteFunc([]busheader.Header{
		{Name: "JMSType", Value: e.JMS.Type}, {Name: "JMSRedelivered", Value: strconv.FormatBool(e.JMS.Redelivered)},
		{Name: "Consumer", Value: e.JMS.Consumer}, {Name: "Transaction", Value: e.JMS.Transaction},
	}, func(h busheader.Header) bool { return h.Value == "" })
	for _, p := range e.JMS.Properties {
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
