package busheader

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
	"github.com/mqrescue/mqrescue/internal/text/splice"
	"github.com/mqrescue/mqrescue/internal/text/utf7"
)

// Parts are those of a message that may hold headers.
type Parts struct {
	Label           string
	Body, Extension []byte
}

// part is one of the Parts.
type part uint8

const (
	inExtension part = iota
	inBody
	inLabel
)

// spelling is where a header's value is stored: its text in a label, its element in XML, or its value in JSON.
// It is empty for a null.
type spelling struct {
	part       part
	start, end int
}

// Edit asks change for the edits of each header's value, and returns the parts in
// which nothing else differs. An error is a refusal, and its text is one of a few fixed reasons.
func (f *Finder) Edit(p Parts, change func(Header) []splice.Edit) (Parts, error) {
	headers, err := f.Headers(p.Label, p.Body, p.Extension)
	if err != nil {
		return p, err
	}
	docs := [...][]byte{inLabel: []byte(p.Label), inExtension: f.plainExtension(p.Extension), inBody: p.Body}
	var edits [len(docs)][]splice.Edit
	for i, h := range headers.All {
		if h.spelling.end == 0 {
			continue
		}
		if ofValue := change(h); len(ofValue) > 0 {
			headers.All[i].Value = string(splice.Apply([]byte(h.Value), ofValue))
			ofPart, err := f.respell(docs[h.spelling.part], h.spelling, ofValue)
			if err != nil {
				return p, err
			}
			edits[h.spelling.part] = append(edits[h.spelling.part], ofPart...)
		}
	}
	if len(edits[inLabel])+len(edits[inExtension])+len(edits[inBody]) == 0 {
		return p, nil
	}
	edited := Parts{Body: p.Body, Label: string(splice.Apply(docs[inLabel], edits[inLabel]))}
	if len(edits[inBody]) > 0 {
		edited.Body = splice.Apply(p.Body, edits[inBody])
	}
	edited.Extension, err = f.editExtension(p.Extension, edits[inExtension])
	if err = cmp.Or(err, checkLabel(p.Label, edited.Label)); err != nil {
		return p, err
	}
	got, err := f.Headers(edited.Label, edited.Body, edited.Extension)
	if err != nil || !slices.EqualFunc(got.All, headers.All, func(a, b Header) bool { return a.Name == b.Name && a.Value == b.Value }) {
		return p, errNotReproduced
	}
	return edited, nil
}

// plainExtension returns the extension that was read last, as the spellings count in it.
func (f *Finder) plainExtension(extension []byte) []byte {
	if isUTF7Object(extension) {
		return f.decoded
	}
	return extension
}

// editExtension applies edits to the extension that was read last.
func (f *Finder) editExtension(extension []byte, edits []splice.Edit) ([]byte, error) {
	switch {
	case len(edits) == 0:
		return extension, nil
	case !isUTF7Object(extension):
		return splice.Apply(extension, edits), nil
	case bytes.ContainsRune(f.decoded, utf8.RuneError):
		return nil, errRebus // Encoding it again would lose what could not be decoded.
	}
	return utf7.AppendEncoded(nil, splice.Apply(f.decoded, edits)), nil
}

// respell turns edits of a header's value into edits of the part that holds it.
func (f *Finder) respell(doc []byte, s spelling, edits []splice.Edit) ([]splice.Edit, error) {
	switch {
	case s.part == inLabel:
	case doc[s.start] == '<':
		return f.respellXML(doc, s, edits)
	case doc[s.start] == '"', doc[s.start] == '\'':
		return (&jsonscan.Speller{Doc: doc}).Respell(s.start, s.end, edits), nil
	case !jsonscan.SameType(doc[s.start:s.end], splice.Apply(doc[s.start:s.end], edits)):
		return nil, dotnet.ErrDoesNotFit
	}
	return splice.Shift(edits, s.start), nil
}

func (f *Finder) respellXML(doc []byte, s spelling, edits []splice.Edit) (_ []splice.Edit, refusal error) {
	w := &f.walker
	w.Editing = true
	fault := w.WalkText(doc[s.start:s.end], &bodypath.Trail{Visit: func(v bodypath.Value) bool {
		isValue := len(v.Path) == 1
		if isValue {
			refusal = w.Replace(edits)
		}
		return !isValue
	}})
	edits, err := w.Edits()
	return splice.Shift(edits, s.start), cmp.Or(fault, refusal, err)
}

// MessageID returns the id by which a bus knows the message, or "".
func (f *Finder) MessageID(p Parts) string {
	h, _ := f.Headers(p.Label, p.Body, p.Extension) // An id before a fault still counts.
	if h.Bus == MassTransit {
		return h.Get("messageId")
	}
	return h.Get("NServiceBus.MessageId", "rbs2-msg-id", "rebus-msg-id")
}

// NamesTypes reports whether a bus takes the value of this header for .NET types. An exception's type is history.
func NamesTypes(header string) bool {
	return isAnyOf([]byte(header), "NServiceBus.EnclosedMessageTypes", "EnclosedMessageTypes", "SubscriptionMessageType",
		"NServiceBus.SagaType", "NServiceBus.OriginatingSagaType", "rbs2-msg-type", "messageType")
}

// urnName matches a type in one of MassTransit's URNs, such as urn:message:Shop:Fault[[Shop:Order]].
var urnName = regexp.MustCompile(`(urn:message:|\[)([\pL_][\pL\d_.+:]*)`)

// RenameTypes passes each type in the value of such a header through rename, as .NET would write it.
func RenameTypes(value string, rename func(string) string) string {
	if !strings.Contains(value, "urn:message:") {
		names := strings.Split(value, ";")
		for i, name := range names {
			names[i] = rename(name)
		}
		return strings.Join(names, ";")
	}
	return urnName.ReplaceAllStringFunc(value, func(match string) string {
		parts := urnName.FindStringSubmatch(match)
		old := strings.Replace(parts[2], ":", ".", 1)
		name := rename(old)
		if name == old {
			return match
		}
		if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
			name = name[:dot] + ":" + name[dot+1:]
		}
		return parts[1] + name
	})
}
