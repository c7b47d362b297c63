package xmlscan

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	cdataOpen  = "<![CDATA["
	cdataClose = "]]>"

	// maxReferenceLength leaves room for leading zeros.
	maxReferenceLength = 32
)

// SplitName divides a name into its prefix, which may be empty, and its local part.
func SplitName(name []byte) (prefix, local []byte) {
	if colon := bytes.IndexByte(name, ':'); colon >= 0 {
		return name[:colon], name[colon+1:]
	}
	return nil, name
}

// Trim returns where text starts and ends without the white space around it.
func Trim(text []byte) (start, end int) {
	end = len(text)
	for start < end && IsSpace(text[start]) {
		start++
	}
	for start < end && IsSpace(text[end-1]) {
		end--
	}
	return start, end
}

// AppendValue appends an Attribute's value with its references resolved.
func AppendValue(out, value []byte) []byte {
	for {
		at := bytes.IndexByte(value, '&')
		if at < 0 {
			return append(out, value...)
		}
		var length int
		out, length = appendReference(append(out, value[:at]...), value[at:])
		value = value[at+max(length, 1):]
	}
}

// IsSpace reports whether XML, and JSON too, counts c as white space.
func IsSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\r' || c == '\t' }

func validValue(value []byte) bool {
	if bytes.IndexByte(value, '<') >= 0 {
		return false
	}
	var scratch [utf8.UTFMax]byte
	for {
		at := bytes.IndexByte(value, '&')
		if at < 0 {
			return true
		}
		_, length := appendReference(scratch[:0], value[at:])
		if length == 0 {
			return false
		}
		value = value[at+length:]
	}
}

// appendReference resolves the reference that begins text. Its length is 0 if it is invalid.
func appendReference(out, text []byte) (resolved []byte, length int) {
	character, length := DecodeReference(text)
	if length == 0 {
		return out, 0
	}
	return utf8.AppendRune(out, character), length
}

// DecodeReference decodes the entity or character reference that text starts with.
// length is 0 if it is bad. The character may be half of a surrogate pair.
func DecodeReference[T string | []byte](text T) (character rune, length int) {
	for end := 1; end < min(len(text), maxReferenceLength); end++ {
		if text[end] != ';' {
			continue
		}
		if character, ok := referencedCharacter(string(text[1:end])); ok {
			return character, end + 1
		}
		break
	}
	return 0, 0
}

func referencedCharacter(name string) (rune, bool) {
	switch name {
	case "amp":
		return '&', true
	case "lt":
		return '<', true
	case "gt":
		return '>', true
	case "quot":
		return '"', true
	case "apos":
		return '\'', true
	}
	digits, numeric := strings.CutPrefix(name, "#")
	base := 10
	if hex, ok := strings.CutPrefix(digits, "x"); ok {
		digits, base = hex, 16
	}
	code, err := strconv.ParseUint(digits, base, 21)
	return rune(code), numeric && err == nil && code <= utf8.MaxRune
}
