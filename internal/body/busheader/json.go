package busheader

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// jsonObject walks the members of a top-level object in place, which
// encoding/json cannot do. It checks only enough to find where each member
// ends, and ignores whatever follows the object.
type jsonObject struct {
	data    []byte
	at      int
	started bool
	failed  bool

	key []byte // as it is spelled
	// start and end enclose the value, without its quotes if it is a string.
	start, end int
	isString   bool
}

func newJSONObject(data []byte) jsonObject {
	return jsonObject{data: data, at: len(data) - len(trimStart(data)) + len("{")}
}

// next moves to the next member, and reports whether there is one.
func (o *jsonObject) next() bool {
	if o.peek() == '}' {
		return false
	}
	o.failed = o.started && !o.accept(',') || !o.accept('"') || !o.readString()
	if o.started = true; o.failed {
		return false
	}
	o.key = o.data[o.start:o.end]
	o.failed = !o.accept(':') || !o.readValue()
	return !o.failed
}

func (o *jsonObject) peek() byte {
	for ; o.at < len(o.data); o.at++ {
		if !xmlscan.IsSpace(o.data[o.at]) {
			return o.data[o.at]
		}
	}
	return 0
}

func (o *jsonObject) accept(c byte) bool {
	if o.peek() != c {
		return false
	}
	o.at++
	return true
}

// readString reads from after the opening quote.
func (o *jsonObject) readString() bool {
	for o.start = o.at; ; {
		length := bytes.IndexByte(o.data[o.at:], '"')
		if length < 0 {
			return false
		}
		o.end = o.at + length
		o.at = o.end + 1
		backslashes := 0
		for o.data[o.end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return true
		}
	}
}

func (o *jsonObject) readValue() bool {
	if o.isString = o.accept('"'); o.isString {
		return o.readString()
	}
	for depth := 0; o.at < len(o.data); {
		c := o.data[o.at]
		if depth == 0 && (c == ',' || c == '}') {
			return true
		}
		o.at++
		switch c {
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case '"':
			if !o.readString() {
				return false
			}
		}
	}
	return false
}

// readJSONValue decodes the current member's value. It is empty unless that is a string.
func (d *document) readJSONValue(o *jsonObject) value {
	v := d.begin()
	for at := o.start; o.isString && at < o.end; {
		text := o.data[at:o.end]
		length := bytes.IndexByte(text, '\\')
		var scratch [utf8.UTFMax]byte
		switch {
		case length < 0:
			length = len(text)
		case length > 0:
			text = text[:length]
		default:
			var character rune
			character, length = unescapeJSON(text)
			text = utf8.AppendRune(scratch[:0], character)
		}
		d.extend(&v, piece{at, at + length, jsonPiece}, text)
		at += length
	}
	return v
}

// unescapeJSON decodes the escape that begins text, which has at least two bytes.
func unescapeJSON(text []byte) (character rune, length int) {
	const unitLength = len(`\u0000`)
	unit := func(text []byte) (rune, bool) {
		if len(text) < unitLength || text[0] != '\\' || text[1] != 'u' {
			return 0, false
		}
		code, err := strconv.ParseUint(string(text[2:unitLength]), 16, 16)
		return rune(code), err == nil
	}
	if first, ok := unit(text); ok {
		second, _ := unit(text[unitLength:])
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return pair, 2 * unitLength
		}
		return first, unitLength
	}
	if letter := bytes.IndexByte([]byte("bfnrt"), text[1]); letter >= 0 {
		return rune("\b\f\n\r\t"[letter]), 2
	}
	return rune(text[1]), 2
}

func appendJSONText(out, text []byte) []byte {
	for _, c := range text {
		switch {
		case c == '"', c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return out
}
