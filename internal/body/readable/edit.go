package readable

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/text/charset"
	"github.com/mqrescue/mqrescue/internal/text/splice"
)

var (
	errSigned        = errors.New("the body is signed")
	errTwoRules      = errors.New("both a string and a value inside it would change; make the two repairs one after the other")
	errShared        = errors.New("the value is in an object that is shared with a place that was not named")
	errTooManyEdits  = errors.New("the repair names too many values in one message")
	errNotReproduced = errors.New("the changed body did not read back as intended")
)

// Change returns the edits of a value's text, in order.
type Change func(path bodypath.Path, text []byte) []splice.Edit

// Changed is a value that an [Editor] has changed. New is as it reads back.
type Changed struct{ Path, Old, New string }

// Editor changes the values that a [Decoder] walks, in one body at a time. It
// replaces their bytes and the lengths that cover them, and keeps every other byte.
type Editor struct {
	decoder  Decoder
	parser   wcf.Parser
	patterns []bodypath.Pattern
	change   Change
	// focus is on the patterns, and withSignatures also on any signature, which an edit must not pass unseen.
	focus, withSignatures *bodypath.Focus

	content Content
	// named holds the values that the patterns name, in the order of the walk.
	named []namedValue
	// size is about the memory that they take.
	size int
	// linked is set if the body may share an object by reference.
	linked bool
}

type namedValue struct {
	Changed // empty if the value stays
	typed   bool
}

// signatureValue is the element that holds an XML signature.
const signatureValue = "SignatureValue"

// NewEditor returns an Editor that asks change about each value that a pattern names.
func NewEditor(patterns []bodypath.Pattern, change Change) *Editor {
	signature, _ := bodypath.Parse(signatureValue) // It is valid.
	return &Editor{
		patterns: patterns, change: change,
		focus: bodypath.NewFocus(patterns), withSignatures: bodypath.NewFocus(append(slices.Clone(patterns), signature)),
	}
}

// Edit returns the new body, or nil if nothing changed. An error is a refusal,
// and its text holds nothing from the message.
//
// intact says that the body is known to be neither damaged, signed by WCF nor encrypted,
// which spares reading what follows the last named value.
func (e *Editor) Edit(b Body, intact bool) ([]byte, []Changed, error) {
	e.content, e.named, e.size, e.linked = e.decoder.Open(b), e.named[:0], 0, false
	body, err := e.editBody(b)
	if err == nil && e.linked {
		err = e.checkAliases()
	} else if err == nil && len(e.named) == 0 && isBase64Document(e.content) {
		err = errBase64
	}
	if err != nil || body == nil || bytes.Equal(body, b.Data) {
		return nil, nil, err
	}
	b.Data = body
	changed, err := e.readBack(b, intact)
	if err != nil || len(changed) == 0 {
		return nil, nil, err
	}
	return body, changed, nil
}

// RenameTypes is Edit for the classes and libraries of a BinaryFormatter body. It leaves any other as it is.
func (e *Editor) RenameTypes(b Body, renames dotnet.Renames, renamed func(from, to string)) ([]byte, error) {
	c := e.decoder.Open(b)
	if c.Kind != BinaryFormatter {
		return nil, nil
	}
	data, err := e.decoder.objects.RenameTypes(c.Data, renames, renamed)
	if err != nil || bytes.Equal(data, c.Data) {
		return nil, err
	}
	return c.Seal(data)
}

func (e *Editor) editBody(b Body) (data []byte, err error) {
	c := e.content
	var edits []splice.Edit
	switch {
	case c.Fault != nil || c.IsUnknown():
		return nil, cmp.Or(c.Fault, ErrUnknownFormat)
	case c.Kind == Scalar:
		return e.editScalar(b)
	case c.Kind == Zip:
		return nil, e.checkUnchanged(c)
	case c.Kind == BinaryFormatter:
		data, err = e.editObjects(c.Data)
	case c.Kind == JMSMap, c.Kind == JMSStream:
		data, err = e.editListing(c)
	case c.Kind == PlainText:
		edits, err = e.editPlainText(c.Data)
	case c.Kind != Empty:
		edits, err = e.editDocument(c.Kind, c.Data, nil, 0)
	}
	if len(edits) > 0 {
		data = splice.Apply(c.Data, edits)
	}
	if err != nil || data == nil || bytes.Equal(data, c.Data) {
		return nil, err
	}
	return c.Seal(data)
}

func (e *Editor) names(path bodypath.Path) bool {
	return slices.ContainsFunc(e.patterns, func(p bodypath.Pattern) bool { return p.Matches(path) })
}

// editValue returns the edits of a value's text: its own, and those of the document that it may be.
func (e *Editor) editValue(v bodypath.Value, nesting int) (edits []splice.Edit, named bool, err error) {
	e.linked = e.linked || v.Link != 0
	text, index, named := v.Text, len(e.named), e.names(v.Path)
	if named {
		if !e.spend(v.Path) {
			return nil, named, errTooManyEdits
		}
		edits = e.change(v.Path, v.Text)
		e.named = append(e.named, namedValue{typed: v.Storage != bodypath.AsText})
	}
	if len(edits) > 0 {
		text = splice.Apply(v.Text, edits)
	}
	if v.Storage == bodypath.AsText && len(text) > 1 && mayBeginDocument[text[0]] {
		inner, err := e.editNested(text, v.Path, nesting+1)
		switch {
		case err != nil:
			return nil, named, err
		case len(inner) > 0 && len(edits) > 0:
			return nil, named, errTwoRules
		case len(inner) > 0:
			edits, text = inner, splice.Apply(text, inner)
		}
	}
	if len(edits) == 0 || bytes.Equal(text, v.Text) {
		return nil, len(e.named) > index, nil
	}
	if named {
		e.named[index].Changed = Changed{v.Path.String(), string(v.Text), string(text)}
	}
	return edits, true, nil
}

// spend bounds what is noted of one body, at about 100,000 values.
func (e *Editor) spend(path bodypath.Path) bool {
	const valueSize, maxSize = 128, 16 << 20
	e.size += valueSize
	for i := 0; i < len(path) && e.size <= maxSize; i++ {
		e.size += len(path[i]) + 1
	}
	return e.size <= maxSize
}

// editNested returns the edits of the document that a string may be. It passes over a damaged one, unless that may hold a wanted value.
func (e *Editor) editNested(text []byte, path bodypath.Path, nesting int) (edits []splice.Edit, err error) {
	kind := nestedKind(text)
	if kind == PlainText {
		return nil, nil
	}
	fault := errNesting
	if nesting <= maxNesting {
		fault = e.decoder.documents[nesting].check(kind, text)
		edits, err = e.editDocument(kind, text, path, nesting)
	}
	if fault == nil {
		return edits, err
	}
	unread := bodypath.GapError{Unread: text}
	if slices.ContainsFunc(e.patterns, func(p bodypath.Pattern) bool { return p.MayMatchBeneath(path) && unread.MayHold(p) }) {
		return nil, fault
	}
	return nil, nil
}

func (e *Editor) editPlainText(text []byte) ([]splice.Edit, error) {
	edits, _, err := e.editValue(bodypath.Value{Text: text}, 0)
	for _, edit := range edits {
		if bytes.ContainsFunc(edit.With, func(r rune) bool { return r >= utf8.RuneSelf && !e.content.holds(r) }) {
			return nil, errNotEncoding
		}
	}
	return edits, err
}

func (e *Editor) editObjects(stream []byte) ([]byte, error) {
	var refusal error
	data, err := e.decoder.objects.Edit(stream, e.focus, func(v bodypath.Value) ([]byte, bool) {
		edits, named, err := e.editValue(v, 0)
		refusal = cmp.Or(refusal, err)
		if len(edits) == 0 {
			return v.Text, named
		}
		return splice.Apply(v.Text, edits), true
	})
	return data, cmp.Or(refusal, err)
}

// checkUnchanged refuses a body that cannot be written, if a value in it is to change.
func (e *Editor) checkUnchanged(c Content) error {
	var refusal error
	err := e.decoder.WalkFor(e.focus, c, func(v bodypath.Value) bool {
		if !bytes.Equal(e.newText(v.Path, v.Text), v.Text) {
			refusal = errNoWayBack
		}
		return true
	})
	return cmp.Or(refusal, err)
}

// checkAliases refuses a change to a value that is named by some of the paths to it, but not by all.
func (e *Editor) checkAliases() error {
	var refusal error
	err := e.decoder.Aliases(e.focus, e.content, func(a Alias) {
		if a.Back && e.names(a.Written) {
			return
		}
		if !bytes.Equal(e.newText(a.Written, a.Text), e.newText(a.Path, a.Text)) {
			refusal = errShared
		}
	})
	return cmp.Or(refusal, err)
}

func (e *Editor) newText(path bodypath.Path, text []byte) []byte {
	if !e.names(path) {
		return text
	}
	return splice.Apply(text, e.change(path, text))
}

// readBack reads the result as any other body is read, so that no mistake in the edits can reach a queue.
func (e *Editor) readBack(b Body, intact bool) (changed []Changed, err error) {
	kind := e.content.Kind
	c := e.decoder.Open(b)
	if c.Kind == Empty && kind == PlainText {
		return []Changed{e.named[0].Changed}, nil
	}
	if !intact {
		if err := e.checkWhole(c); err != nil {
			return nil, err
		}
	}
	var got []string
	err = e.decoder.WalkFor(e.focus, c, func(v bodypath.Value) bool {
		if e.names(v.Path) {
			got = append(got, string(v.Text))
		}
		return true
	})
	// An edit of shared .NET objects takes more paths to them than a walk does. It has compared every value itself.
	inStep := kind != BinaryFormatter
	if err != nil && !errors.Is(err, errBase64) || c.Kind != kind || inStep && len(got) != len(e.named) {
		return nil, errNotReproduced
	}
	for i, v := range e.named {
		if v.Path == "" {
			continue
		}
		if i >= len(got) || !v.readsAs(got[i]) {
			if i = slices.IndexFunc(got, v.readsAs); i < 0 || inStep {
				return nil, errNotReproduced
			}
		}
		if got[i] != v.Old {
			changed = append(changed, Changed{v.Path, v.Old, got[i]})
		}
	}
	return changed, nil
}

func (v namedValue) readsAs(text string) bool {
	return text == v.New || v.typed && dotnet.SameValue(v.New, text)
}

// checkWhole reads on past the last value that was wanted. What it finds there was in the original too.
func (e *Editor) checkWhole(c Content) error {
	switch c.Kind {
	case XML, JSON:
		return e.decoder.Damage(c)
	case WCF:
		return e.parser.CheckEditable(c.Data)
	}
	return nil
}

// holds reports whether text that is written into c may have a character beyond ASCII.
func (c Content) holds(r rune) bool {
	if c.encode != nil {
		_, err := c.encode([]byte(string(r)))
		return err == nil
	}
	// The text shows no code page, but its reader may well use one.
	inCodePage := c.bodyType == typeLPSTR || charset.CodePage(charset.Declared(head(c.Data))) != nil
	return utf8.Valid(c.Data) && !inCodePage
}
