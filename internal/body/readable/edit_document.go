package readable

import (
	"cmp"
	"strconv"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/body/listing"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
	"github.com/mqrescue/mqrescue/internal/text/splice"
)

// editDocument returns the edits of JSON, or of XML in any encoding. outer is the path of the string that holds it.
func (e *Editor) editDocument(kind Kind, doc []byte, outer bodypath.Path, nesting int) ([]splice.Edit, error) {
	// The document around a string escapes what its encoding lacks, and WCF writes only Unicode.
	var holds func(rune) bool
	if nesting == 0 && (kind == XML || kind == JSON) {
		holds = e.content.holds
	}
	if kind == JSON {
		return e.editJSON(&jsonscan.Speller{Doc: doc, Holds: holds}, outer, nesting)
	}
	w := &e.decoder.documents[nesting].xml
	w.Editing, w.Holds = true, holds
	defer func() { w.Editing = false }()

	var refusal, fault error
	var signed bool
	trail := bodypath.Trail{Path: outer, Focus: e.withSignatures, Visit: func(v bodypath.Value) bool {
		signed = signed || isSignature(v.Path)
		edits, _, err := e.editValue(v, nesting)
		if len(edits) > 0 {
			err = w.Replace(edits)
		}
		refusal = cmp.Or(refusal, err)
		return true
	}}
	start := 0
	switch kind {
	case WCF:
		fault = w.WalkFramed(doc, &trail)
	case BinaryXML:
		fault = w.WalkBinary(doc, &trail)
	default:
		start = len(doc) - len(withoutDoctype(doc))
		fault = w.WalkText(doc[start:], &trail)
	}
	if err := cmp.Or(fault, refusal); err != nil {
		return nil, err
	}
	edits, err := w.Edits()
	if signed && len(edits) > 0 {
		return nil, errSigned
	}
	return splice.Shift(edits, start), err
}

func isSignature(path bodypath.Path) bool {
	return len(path) > 1 && string(path[len(path)-1]) == signatureValue && string(path[len(path)-2]) == "Signature"
}

func (e *Editor) editJSON(s *jsonscan.Speller, outer bodypath.Path, nesting int) (all []splice.Edit, refusal error) {
	fault := e.decoder.documents[nesting].walkJSON(s.Doc, &bodypath.Trail{Path: outer, Focus: e.focus, Visit: func(v bodypath.Value) bool {
		if nesting > 0 && len(v.Path) == len(outer) {
			return true // A Decoder passes over these too.
		}
		if first := s.Doc[v.Place.Start]; first != '"' && first != '\'' {
			v.Storage = bodypath.AsNumber
		}
		edits, _, err := e.editValue(v, nesting)
		if len(edits) > 0 {
			edits, err = spellJSON(s, v, edits)
			all = append(all, edits...)
		}
		refusal = cmp.Or(refusal, err)
		return true
	}})
	return all, cmp.Or(fault, refusal)
}

// spellJSON turns the edits of a value's text into those of the document.
func spellJSON(s *jsonscan.Speller, v bodypath.Value, edits []splice.Edit) ([]splice.Edit, error) {
	if v.Storage == bodypath.AsText {
		if !dotnet.KeepsForm(v.Text, splice.Apply(v.Text, edits), true) {
			return nil, dotnet.ErrDoesNotFit
		}
		return s.Respell(v.Place.Start, v.Place.End, edits), nil
	}
	text := splice.Apply(v.Text, edits)
	if truth, ok := dotnet.ParseBool(string(text)); ok && jsonscan.SameType(v.Text, []byte("true")) {
		text = strconv.AppendBool(nil, truth)
	}
	if !jsonscan.SameType(v.Text, text) {
		return nil, dotnet.ErrDoesNotFit
	}
	return []splice.Edit{{Start: v.Place.Start, End: v.Place.End, With: text}}, nil
}

func (e *Editor) editListing(c Content) (data []byte, refusal error) {
	items, err := listing.Parse(string(c.Data), c.Kind == JMSMap)
	if err != nil {
		return nil, errListing
	}
	changed := false
	for _, item := range items {
		v := bodypath.Value{Text: []byte(item.Value)}
		if c.Kind == JMSMap {
			v.Path = bodypath.Path{[]byte(item.Name)}
		}
		if item.Type != "" {
			edits, _, err := e.editValue(v, 0)
			if len(edits) > 0 {
				item.Value, changed = string(splice.Apply(v.Text, edits)), true
				err = listing.CheckType(item.Type, item.Value)
			}
			refusal = cmp.Or(refusal, err)
		}
		data = listing.Append(data, item, c.Kind == JMSMap)
	}
	if !changed {
		return nil, refusal
	}
	return data, refusal
}
