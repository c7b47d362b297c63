package show

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/jms/selector"
	"github.com/mqrescue/mqrescue/internal/source/filter"
	"github.com/mqrescue/mqrescue/reports"
)

type column struct {
	reports.Column
	cell func(*entry) reports.Cell
	// usual is set for a column that no option names.
	usual bool
}

func newColumn(key, title string, cell func(*entry) reports.Cell) column {
	return column{Column: reports.Column{Key: key, Title: title}, cell: cell}
}

func textColumn(key, title string, text func(*entry) string) column {
	return newColumn(key, title, func(e *entry) reports.Cell { return reports.Text(text(e)) })
}

// headerColumns are what is known without reading a body. Their keys are those of JSON Lines.
var headerColumns = []reports.Column{
	{Key: "position", Title: "#"}, {Key: "file", Title: "File"}, {Key: "label", Title: "Label"}, {Key: "destination", Title: "Destination"},
	{Key: "state", Title: "State"}, {Key: "bytes", Title: "Size"}, {Key: "sent", Title: "Sent", Optional: true}, {Key: "id", Title: "ID", Optional: true},
	{Key: "expires", Title: "Expires"}, {Key: "priority", Title: "Priority"}, {Key: "recoverable"}, {Key: "transactional"},
	{Key: "correlation_id", Title: "Correlation ID"}, {Key: "response_queue", Title: "Response queue"}, {Key: "admin_queue", Title: "Admin queue"},
	{Key: "via", Title: "Via"}, {Key: "to", Title: "To"}, {Key: "action", Title: "Action"},
}

func isHeader(name string) bool {
	return slices.ContainsFunc(headerColumns, func(c reports.Column) bool { return c.Key == name })
}

func (l *Listing) chooseColumns() error {
	typed := l.options.Columns
	if len(typed) == 0 {
		typed = l.options.Extra
		l.addUsualColumns()
	}
	for _, key := range typed {
		key = strings.TrimSpace(key)
		name, err := l.extractions.Known(key)
		if err != nil {
			return err
		}
		l.ask(name)
		l.columns = slices.DeleteFunc(l.columns, func(c column) bool { return c.Key == key })
		l.columns = append(l.columns, l.named(reports.Column{Key: key, Title: key}, name, false))
	}
	if l.options.Body {
		l.columns = append(l.columns, bodyColumns(l.columns)...)
	}
	return nil
}

func (l *Listing) addUsualColumns() {
	for _, c := range headerColumns {
		if l.options.Body && c.Key == "correlation_id" {
			l.columns = append(l.columns, textColumn("", "Delivery", (*entry).delivery))
		}
		if l.options.Body && c.Key == "position" {
			c.Title = "Message"
		}
		c.Optional = c.Optional && !l.options.Body
		l.columns = append(l.columns, l.named(c, c.Key, true))
	}
	if !l.options.Body {
		return
	}
	// Programs get every number, and people only one that says something.
	for _, name := range [...]string{"class", "app_specific", "body_type"} {
		l.columns = append(l.columns, l.named(reports.Column{Key: name}, name, true))
	}
	l.columns = append(l.columns,
		textColumn("", "Class", func(e *entry) string { return unlessZero(uint32(e.Class)) }),
		textColumn("", "App-specific", func(e *entry) string { return unlessZero(e.AppSpecific) }),
		textColumn("", "Body type", (*entry).bodyType),
		textColumn("source", "First read from", (*entry).source),
		textColumn("suspect_reason", "Suspect", func(e *entry) string { return e.Origin.Suspect }))
}

func unlessZero(n uint32) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

// place returns where a name's value is among those that are read.
func (l *Listing) place(name string) int {
	if name == "file" && l.options.Raw && !l.extractions.Has(name) {
		name = "source" // Such files are read as one input.
	}
	if !slices.Contains(l.names, name) {
		l.names = append(l.names, name)
	}
	return slices.Index(l.names, name)
}

func (l *Listing) ask(name string) (place int) {
	l.asked = append(l.asked, l.place(name))
	return l.place(name)
}

func (l *Listing) named(c reports.Column, name string, usual bool) column {
	place, builtIn := l.place(name), !l.extractions.Has(name)
	// A header that a message lacks is empty text, as in its record.
	isText := builtIn && isHeader(name) && !filter.IsTime(name)
	return column{c, func(e *entry) reports.Cell {
		switch v := e.values[place]; {
		case isText && v.Kind() == selector.Null && (usual || v.Unknown() == nil):
			return reports.Text("")
		case usual && v.Kind() == selector.String:
			return reports.Text(v.Strings()[0])
		case builtIn && name == "bytes":
			return reports.Bytes(v.Int())
		default:
			return valueCell(v)
		}
	}, usual}
}

func valueCell(v selector.Value) reports.Cell {
	texts := v.Strings()
	switch {
	case v.Kind() == selector.Boolean:
		return reports.Bool(v.True())
	case v.Kind() == selector.Integer:
		return reports.Number(v.Int())
	case v.Kind() == selector.Time:
		return reports.Time(v.Time())
	case v.Unknown() != nil:
		texts = append(slices.Clip(texts), filter.Unknown)
	case texts == nil:
		texts = v.Texts()
	}
	switch {
	case len(texts) == 0:
		return reports.Cell{}
	case len(texts) > 1:
		return reports.List(texts)
	case v.Kind() == selector.String:
		return reports.Text(texts[0])
	}
	return reports.Value(texts[0])
}

// titles gives programs every column. In a plain listing, people get those of the usual
// ones that fit a line or are sorted by, unless none of the first messages has one.
func (l *Listing) titles(first []row) (columns []reports.Column) {
	for i, c := range l.columns {
		shown := slices.ContainsFunc(l.order, func(s sortName) bool { return l.names[s.place] == c.Key })
		c.Optional = c.Optional && !shown
		switch c.Key {
		case "position", "label", "bytes":
			shown = true
		case "file":
			shown = shown || l.options.SeveralFiles
		case "destination", "state", "sent", "id":
			shown = slices.ContainsFunc(first, func(r row) bool { return r.cells[i] != reports.Cell{} && r.cells[i] != reports.Text("") })
		}
		if c.usual && !l.options.Body && !shown {
			c.Title = ""
		}
		columns = append(columns, c.Column)
	}
	return columns
}

func (e *entry) bodyType() string {
	switch name := readable.TypeName(e.BodyType); {
	case e.BodyType == 0:
		return ""
	case name != "":
		return fmt.Sprintf("%d (%s)", e.BodyType, name)
	}
	return fmt.Sprint(e.BodyType)
}

func (e *entry) delivery() string {
	kind := "express"
	switch {
	case e.JMS != nil && e.Recoverable:
		kind = "persistent"
	case e.JMS != nil:
		kind = "not persistent"
	case e.Transactional:
		kind = "transactional"
	case e.Recoverable:
		kind = "recoverable"
	}
	switch e.Acknowledged {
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
func (e *entry) source() string {
	switch o := e.Origin; {
	case e.traits.Source == "":
		return ""
	case o.Carved && o.Frame == 0:
		return fmt.Sprintf("%s, carved at offset %d", e.traits.Source, o.Offset)
	case o.Frame > 0:
		return fmt.Sprintf("%s, frame %d, %s to %s", e.traits.Source, o.Frame, o.Sender, o.Receiver)
	case o.Line > 0 && e.traits.Source == e.file:
		return fmt.Sprint("line ", o.Line)
	case o.Line > 0:
		return fmt.Sprintf("%s, line %d", e.traits.Source, o.Line)
	case e.traits.Source == e.file:
		return ""
	}
	return e.traits.Source
}
