package repair

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/body/listing"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/text/splice"
)

// Use says how far a rule came in a message.
type Use uint8

// A later one implies the earlier.
const (
	Absent  Use = iota
	Held        // a value is at its path
	Applied     // it found what it changes, or has nothing to look for
)

// typeKey is the member in which Json.NET names a type. It also stands for the types of BinaryFormatter in a report.
const typeKey = "$type"

var errMessageID = errors.New("the bus's message id would change")

// Mender applies rules to one message at a time. Keep one for each goroutine.
// Each of its errors is a refusal, whose text holds nothing from the message.
type Mender struct {
	// Changed and Uses tell what has happened since Reset. Uses is parallel to the rules.
	Changed []readable.Changed
	Uses    []Use

	rules     []Rule
	renames   dotnet.Renames
	inBody    bool
	inHeaders bool
	editor    *readable.Editor
	finder    busheader.Finder
	matching  []int
}

// NewMender takes rules that have passed [Check].
func NewMender(rules []Rule) *Mender {
	m := &Mender{rules: rules, Uses: make([]Use, len(rules))}
	var patterns []bodypath.Pattern
	for _, r := range rules {
		switch _, isHeader := r.Path.Header(); {
		case r.Kind == RenameType:
			key, _ := bodypath.Parse(typeKey) // It is valid.
			m.renames, m.inHeaders, patterns = append(m.renames, r.rename), true, append(patterns, key)
		case isHeader:
			m.inHeaders = true
		default:
			patterns = append(patterns, r.Path)
		}
	}
	m.inBody, m.editor = len(patterns) > 0, readable.NewEditor(patterns, m.changeInBody)
	return m
}

// Reset starts on another message.
func (m *Mender) Reset() {
	m.Changed = m.Changed[:0]
	clear(m.Uses)
}

// ReadsBodies reports whether any rule is about the content of a body.
func (m *Mender) ReadsBodies() bool { return m.inBody }

// Message returns the label, the body and the extension with their values and bus headers repaired.
// intact is that of [readable.Editor.Edit].
func (m *Mender) Message(before busheader.Parts, b readable.Body, intact bool) (after busheader.Parts, err error) {
	after = before
	if m.inBody {
		if after.Body, err = m.body(b, intact); err != nil {
			return before, err
		}
	}
	if m.inHeaders && b.JMSKind == "" {
		if after, err = m.finder.Edit(after, m.changeHeader); err != nil {
			return before, err
		}
	}
	// Receivers and outboxes know a message by this id.
	if slices.ContainsFunc(m.Changed, mayBeMessageID) && m.finder.MessageID(before) != m.finder.MessageID(after) {
		return before, errMessageID
	}
	return after, nil
}

func mayBeMessageID(c readable.Changed) bool {
	return strings.EqualFold(c.Path[max(0, len(c.Path)-2):], "id")
}

func (m *Mender) body(b readable.Body, intact bool) ([]byte, error) {
	edited, changed, err := m.editor.Edit(b, intact)
	if edited != nil {
		b.Data, m.Changed = edited, append(m.Changed, changed...)
	}
	if err != nil || len(m.renames) == 0 {
		return b.Data, err
	}
	edited, err = m.editor.RenameTypes(b, m.renames, func(from, to string) {
		m.Changed = append(m.Changed, readable.Changed{Path: typeKey, Old: from, New: to})
		m.noteRenamed(from)
	})
	if edited == nil {
		return b.Data, err
	}
	return edited, nil
}

// Property returns the repaired value of a JMS property.
func (m *Mender) Property(name, jmsType, value string) (string, error) {
	edits := m.changeHeader(busheader.Header{Name: name, Value: value})
	if len(edits) == 0 {
		return value, nil
	}
	value = string(splice.Apply([]byte(value), edits))
	return value, listing.CheckType(jmsType, value)
}

func (m *Mender) changeInBody(path bodypath.Path, text []byte) []splice.Edit {
	m.matching = m.matching[:0]
	for i := range m.rules {
		if r := &m.rules[i]; r.Kind != RenameType && r.Path.Matches(path) {
			m.matching = append(m.matching, i)
		}
	}
	edits := m.edits(text)
	if len(m.renames) > 0 && len(path) > 0 && string(path[len(path)-1]) == typeKey {
		edits = thenRename(text, edits, m.renameType)
	}
	return edits
}

func (m *Mender) changeHeader(h busheader.Header) []splice.Edit {
	m.matching = m.matching[:0]
	for i := range m.rules {
		if name, ok := m.rules[i].Path.Header(); ok && strings.EqualFold(name, h.Name) {
			m.matching = append(m.matching, i)
		}
	}
	isType := len(m.renames) > 0 && busheader.NamesTypes(h.Name)
	if len(m.matching) == 0 && !isType {
		return nil
	}
	text := []byte(h.Value)
	edits := m.edits(text)
	if isType {
		edits = thenRename(text, edits, func(value string) string { return busheader.RenameTypes(value, m.renameType) })
	}
	if len(edits) > 0 {
		m.Changed = append(m.Changed, readable.Changed{Path: bodypath.HeaderPath(h.Name), Old: h.Value, New: string(splice.Apply(text, edits))})
	}
	return edits
}

// edits applies the matching rules at once, so that one never changes what another has written.
// Of several that set a value, the one with the longest path counts, and it overrules any that replace.
func (m *Mender) edits(text []byte) []splice.Edit {
	var set *Rule
	for _, i := range m.matching {
		r := &m.rules[i]
		m.Uses[i] = max(m.Uses[i], Held)
		if r.Kind == Set {
			m.Uses[i] = Applied
			if set == nil || r.Path.Steps() > set.Path.Steps() {
				set = r
			}
		}
	}
	if set != nil {
		return appendChange(nil, 0, text, set.New)
	}
	var edits []splice.Edit
	for at := 0; at < len(text); at++ {
		best := -1
		for _, i := range m.matching {
			if old := m.rules[i].Old; bytes.HasPrefix(text[at:], []byte(old)) && (best < 0 || len(old) > len(m.rules[best].Old)) {
				best = i
			}
		}
		if best >= 0 {
			r := &m.rules[best]
			edits, m.Uses[best] = appendChange(edits, at, text[at:at+len(r.Old)], r.New), Applied
			at += len(r.Old) - 1
		}
	}
	return edits
}

// appendChange adds the smallest edit that turns old, which begins at the given offset, into text.
func appendChange(edits []splice.Edit, at int, old []byte, text string) []splice.Edit {
	if string(old) == text {
		return edits
	}
	return append(edits, splice.Shift([]splice.Edit{splice.Between(old, []byte(text))}, at)...)
}

func thenRename(text []byte, edits []splice.Edit, rename func(string) string) []splice.Edit {
	return appendChange(nil, 0, text, rename(string(splice.Apply(text, edits))))
}

func (m *Mender) renameType(name string) string {
	renamed := m.renames.Type(name)
	if renamed != name {
		m.noteRenamed(name)
	}
	return renamed
}

func (m *Mender) noteRenamed(name string) {
	for i, r := range m.rules {
		if alone := (dotnet.Renames{r.rename}); r.Kind == RenameType && (alone.Type(name) != name || alone.Assembly(name) != name) {
			m.Uses[i] = Applied
		}
	}
}
