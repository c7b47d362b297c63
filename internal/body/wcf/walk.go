package wcf

import (
	"bytes"
	"errors"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// maxWalkedSize bounds the text of a walk, which dictionary strings can multiply.
const maxWalkedSize = 4 * maxDecodedSize

// Walker visits, changes or prints the text and the attributes of XML in any of its encodings.
// The zero value is ready, and it reuses its memory.
type Walker struct {
	unwrapper
	editing
	reader  nodeReader
	trail   *bodypath.Trail
	pending []byte           // text since the last tag
	storage bodypath.Storage // of pending
	walked  int
	metHref bool
	printer printer
}

func (w *Walker) begin(trail *bodypath.Trail) {
	w.trail, w.walked, w.metHref, w.envelopes = trail, 0, false, w.envelopes[:0]
	w.reset()
}

// WalkFramed visits the envelopes of a body for which IsFramed is true.
func (w *Walker) WalkFramed(body []byte, trail *bodypath.Trail) error {
	w.begin(trail)
	return w.unwrap(body, w.walk)
}

// Unpack returns what a walk of a framed body leaves out: its envelopes, if they are compressed or
// in UTF-16, as plain bytes, and its MTOM attachments. They are valid until the Walker is used again.
func (w *Walker) Unpack(body []byte) (envelopes, attachments [][]byte) {
	w.read(&cursor{data: body})
	if !w.isPacked() {
		return nil, nil
	}
	_ = w.unwrap(body, func(nodeReader) error { return nil }) // A walk reports the fault.
	for i := range w.envelopes {
		attachments = append(attachments, w.envelopes[i].attachments...)
	}
	return [][]byte{w.inflater.out.Bytes(), w.decoded}, attachments
}

func (p *preamble) isPacked() bool {
	return p.compression != compressionNone || p.syntax == syntaxMTOM || p.syntax == syntaxText && strings.Contains(strings.ToLower(p.contentType), "utf-16")
}

// WalkBinary visits binary XML that has no framing.
func (w *Walker) WalkBinary(doc []byte, trail *bodypath.Trail) error {
	w.begin(trail)
	return w.walk(w.openBare(doc))
}

// WalkText visits text XML in UTF-8.
func (w *Walker) WalkText(doc []byte, trail *bodypath.Trail) error {
	w.begin(trail)
	w.text.reset(doc, &w.node)
	return w.walkUntil(&w.text, trail.Focus.Horizon(doc))
}

// bareReader reads binary XML without framing, which NULs may pad to the size of a buffer.
type bareReader struct{ *binaryReader }

func (r bareReader) next() nodeKind {
	if r.depth == 0 && r.onlyPaddingLeft() {
		return nodeNone
	}
	return r.binaryReader.next()
}

func (r bareReader) onlyPaddingLeft() bool { return len(bytes.TrimLeft(r.data[r.at:], "\x00")) == 0 }

func (u *unwrapper) openBare(doc []byte) bareReader {
	u.dictionary.reset()
	u.binary.reset(doc, &u.dictionary, &u.node)
	return bareReader{&u.binary}
}

// IsBinaryXML reports whether doc is binary XML without framing. The format has
// no signature, and its first byte is a letter, so this reads the first records.
func (w *Walker) IsBinaryXML(doc []byte) bool {
	const enoughElements = 3
	if len(doc) == 0 || !record(doc[0]).isElement() {
		return false
	}
	reader, elements := w.openBare(doc), 0
	for ended := false; elements < enoughElements || !ended; {
		switch reader.next() {
		case nodeStart, nodeArray:
			elements++
			if !isName(w.node.local) {
				return false
			}
		case nodeEnd:
			ended = true
			if w.binary.depth == 0 {
				return reader.onlyPaddingLeft()
			}
		case nodeNone:
			return errors.Is(reader.failure(), errTruncated) && elements >= enoughElements && !utf8.Valid(doc)
		}
	}
	// Text in any script can spell three elements by chance, but not an end record too.
	return bytes.IndexByte(doc, byte(endElement)) >= 0 || !utf8.Valid(doc)
}

func isName(name []byte) bool {
	return utf8.Valid(name) && !bytes.ContainsFunc(name, func(r rune) bool {
		return !unicode.In(r, unicode.L, unicode.M, unicode.N) && r != '_' && r != '-' && r != '.'
	})
}

func (w *Walker) walk(reader nodeReader) error {
	if reader == nodeReader(&w.text) {
		return w.walkUntil(reader, w.trail.Focus.Horizon(w.envelopes[len(w.envelopes)-1].xml))
	}
	return w.walkUntil(reader, -1)
}

// walkUntil ends at the first end tag past horizon, unless that is negative.
func (w *Walker) walkUntil(reader nodeReader, horizon int) error {
	t, outside := w.trail, len(w.trail.Path)
	defer func() { t.Path = t.Path[:outside] }()
	w.reader = reader
	w.dropPending()
	// leaf says that the open element has had no child, so that even empty text is its value.
	for leaf := false; !t.Stopped; {
		if w.walked+len(w.pending) > maxWalkedSize || len(w.pending) > maxDecodedSize || len(w.pieces) > maxPieces {
			return errRenderedSize
		}
		switch reader.next() {
		case nodeStart:
			w.flush(false)
			leaf = !w.enter()
		case nodeText:
			w.add(&w.node.text)
		case nodeEnd:
			w.flush(leaf)
			leaf, w.declaredType = false, nil
			t.Leave()
			if horizon >= 0 && w.text.scanner.End > horizon {
				return nil
			}
		case nodeArray:
			w.flush(false)
			leaf = false
			w.walkArray()
		case nodeNone:
			// Text that a fault has cut off may be part of a value only, so it is left out.
			return reader.failure()
		}
	}
	return nil
}

// enter steps into the element just read and visits its attributes. It reports whether the element is xsi:nil or a reference.
func (w *Walker) enter() (isNil bool) {
	w.trail.Enter(w.node.local)
	w.declaredType = nil
	var declaredType []byte
	for i := 0; i < len(w.node.attributes) && w.walked <= maxWalkedSize; i++ {
		a := &w.node.attributes[i]
		if bytes.Equal(a.prefix, xmlns) || len(a.prefix) == 0 && bytes.Equal(a.local, xmlns) {
			continue
		}
		w.add(&a.value)
		w.trail.Link = w.link(a.prefix, a.local)
		isNil = isNil || w.trail.Link == bodypath.Refers ||
			len(a.prefix) > 0 && string(a.local) == "nil" && (string(w.pending) == "true" || string(w.pending) == "1")
		if w.Editing && len(a.prefix) > 0 && string(a.local) == "type" {
			_, declaredType = xmlscan.SplitName(bytes.Clone(w.pending))
		}
		w.trail.Enter(a.local)
		w.flush(true)
		w.trail.Leave()
	}
	w.declaredType = declaredType
	if isNil {
		w.trail.EmitNull()
	}
	return isNil
}

// link tells DataContractSerializer's z:Id and z:Ref, and the href and id of SOAP's encoding, whose first href comes before any id.
func (w *Walker) link(prefix, local []byte) bodypath.Link {
	switch {
	case len(prefix) > 0 && string(local) == "Id", w.metHref && string(local) == "id":
		return bodypath.Defines
	case len(prefix) > 0 && string(local) == "Ref":
		return bodypath.Refers
	case string(local) == "href" && len(w.pending) > 1 && w.pending[0] == '#':
		w.metHref = true
		return bodypath.Refers
	}
	return 0
}

func (w *Walker) walkArray() {
	kind, values := w.node.text.record.base(), w.node.text.place
	w.enter()
	w.inArray = true
	for at := values.start; at < values.end && !w.trail.Stopped; at += kind.valueSize() {
		item := span{at, at + kind.valueSize()}
		w.add(&text{record: kind, data: item.of(w.binary.data), place: item})
		w.flush(true)
	}
	w.inArray = false
	w.trail.Leave()
}

// add joins a piece of text to the pending ones. Pieces that are stored in different ways make text.
func (w *Walker) add(t *text) {
	if storage := storageOf(t.record.base()); len(w.pending) == 0 {
		w.storage = storage
	} else if storage != bodypath.AsBytes || w.storage != storage {
		w.storage = bodypath.AsText
	}
	w.pending = w.dictionary.appendText(w.pending, t, maxDecodedSize)
	if w.Editing {
		w.pieces, w.pieceEnds = append(w.pieces, *t), append(w.pieceEnds, len(w.pending))
	}
}

func (w *Walker) dropPending() {
	w.pending, w.storage, w.pieces, w.pieceEnds = w.pending[:0], bodypath.AsText, w.pieces[:0], w.pieceEnds[:0]
}

func storageOf(kind record) bodypath.Storage {
	switch kind {
	case zeroText, oneText, int8Text, int16Text, int32Text, int64Text, uint64Text, floatText, doubleText, decimalText:
		return bodypath.AsNumber
	case falseText, trueText, boolText, dateTimeText, timeSpanText, uniqueIDText, uuidText:
		return bodypath.AsBinary
	case bytes8Text, bytes16Text, bytes32Text:
		return bodypath.AsBytes
	}
	return bodypath.AsText
}

// flush visits the pending text. White space between elements is layout, not a value.
func (w *Walker) flush(evenBlank bool) {
	if !evenBlank {
		if start, end := xmlscan.Trim(w.pending); start == end {
			w.dropPending()
			return
		}
	}
	w.walked += len(w.pending)
	w.trail.EmitAs(w.storage, w.pending)
	w.dropPending()
}
