package bodytext

import (
	"bytes"
	"encoding/hex"
	"iter"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/text/bytemask"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

const longestEscape = len("&#x0010FFFF;")

// markers holds the first bytes of all that markedForm looks for.
var markers = bytemask.Of("&\\%!\x1f")

// marked yields the rest of data from each marker on.
func (r *Reader) marked(data []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		r.marks = markers.Mark(r.marks, data)
		for i, word := range r.marks {
			for ; word != 0; word &= word - 1 {
				if !yield(data[64*i+bits.TrailingZeros64(word):]) {
					return
				}
			}
		}
	}
}

// markedForm finds escapes, XML's ways of breaking up a text, and compressed values.
// It knows nothing of the body's format, since any string may hold another document.
func (r *Reader) markedForm(data []byte) (form Form) {
	var narrow [len("![CDATA[")]byte
	for rest := range r.marked(data) {
		if hasPrefix(rest, readable.GzipSignature) {
			return form | Coded
		}
		wide := len(rest) > 2 && rest[1] == 0
		if wide {
			for i := range narrow {
				narrow[i] = rest[min(2*i, len(rest)-1)]
			}
			rest = narrow[:]
		}
		switch {
		case hasPrefix(rest, "![CDATA["), hasPrefix(rest, "!--"):
			return form | Coded
		case wide && (hasPrefix(rest, "&#") || rest[0] == '%' && hexDigits.Has(rest[1])):
			return form | Coded // The whole escape may be longer than narrow.
		case wide || form&Escaped == 0:
			if _, length := escapeAt(rest); length > 0 && wide {
				return form | Coded
			} else if length > 0 {
				form |= Escaped
			}
		}
	}
	return form
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// escapeAt decodes the escape that text starts with. length is zero if there is none.
func escapeAt(text []byte) (character rune, length int) {
	switch {
	case text[0] == '&':
		return xmlscan.DecodeReference(text)
	case text[0] == '\\' && len(text) > 1 && strings.IndexByte(`"'\/bfnrtu`, text[1]) >= 0:
		if character, length = jsonscan.Unescape(text); text[1] != 'u' || length > len(`\u`) {
			return character, length
		}
	case text[0] == '%':
		return percentEscapeAt(text)
	}
	return 0, 0
}

// percentEscapeAt decodes one character of a URI, which has an escape for each of its bytes in UTF-8.
func percentEscapeAt(text []byte) (character rune, length int) {
	var decoded [utf8.UTFMax]byte
	count := 0
	for ; count < len(decoded) && len(text) >= len("%20") && text[0] == '%' && hexDigits.Has(text[1]) && hexDigits.Has(text[2]); count++ {
		_, _ = hex.Decode(decoded[count:], text[1:3]) // They are hex digits.
		text = text[len("%20"):]
	}
	if character, size := utf8.DecodeRune(decoded[:count]); character != utf8.RuneError {
		return character, size * len("%20")
	}
	return 0, 0
}

const escapeStarts = `&\%`

func startsEscape(r rune) bool { return r == '&' || r == '\\' || r == '%' }

// escapesAny says whether an escape in data may stand for a character that wanted accepts.
func (r *Reader) escapesAny(data []byte, wanted func(rune) bool) bool {
	for rest := range r.marked(data) {
		character, length := escapeAt(rest)
		// In a document inside another, one escape can start or complete the next.
		switch {
		case length == 0:
			if startsEscape(rune(rest[0])) && bytes.ContainsAny(rest[1:min(len(rest), longestEscape)], escapeStarts) {
				return true
			}
		case startsEscape(character) && !hasPrefix(rest[length:], " "), wanted(character), utf16.IsSurrogate(character):
			return true
		}
	}
	return false
}

// maxEscapeLayers allows for three documents inside each other, each with escapes of any kind.
const maxEscapeLayers = 4 * len(escapeStarts)

// unescape resolves the escapes of each marker in turn, until none is left. each, if set, is given every step.
func (r *Reader) unescape(text []byte, markers string, each func([]byte)) []byte {
	for layer, idle := 0, 0; layer < maxEscapeLayers && idle < len(markers); layer++ {
		marker := markers[layer%len(markers)]
		idle++
		if bytes.IndexByte(text, marker) < 0 {
			continue
		}
		if r.spare = appendUnescaped(r.spare[:0], text, marker); len(r.spare) == len(text) {
			continue
		}
		text, r.text, r.spare, idle = r.spare, r.spare, r.text, 0
		if each != nil {
			each(text)
		}
	}
	return text
}

// appendUnescaped resolves the escapes that start with marker, and keeps every other byte.
func appendUnescaped(out, text []byte, marker byte) []byte {
	for {
		at := bytes.IndexByte(text, marker)
		if at < 0 {
			return append(out, text...)
		}
		character, length := escapeAt(text[at:])
		if length == 0 {
			character, length = rune(marker), 1
		}
		out, text = utf8.AppendRune(append(out, text[:at]...), character), text[at+length:]
	}
}
