package xmltree

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// Space holds the characters that XML counts as white space.
const Space = " \t\r\n"

// IsChar reports whether XML 1.0 can hold the character.
func IsChar(r rune) bool {
	return r >= ' ' && r != 0xFFFE && r != 0xFFFF || r == '\n' || r == '\t' || r == '\r'
}

// IsText reports whether XML 1.0 can hold the text.
func IsText(s string) bool { return firstInvalid(s) < 0 }

func firstInvalid(s string) int {
	for i := 0; i < len(s); {
		if c := s[i]; ' ' <= c && c < utf8.RuneSelf {
			i++
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if !IsChar(r) || r == utf8.RuneError && size == 1 {
			return i
		}
		i += size
	}
	return -1
}

// AppendEscaped appends text that satisfies [IsText] so that any parser reads
// it back exactly. Like WebLogic, it leaves > alone where that is allowed.
func AppendEscaped(out []byte, s string, attribute bool) []byte {
	start := 0
	for i := range len(s) {
		var escape string
		switch c := s[i]; {
		case c > '>':
			continue
		case c == '<':
			escape = "&lt;"
		case c == '&':
			escape = "&amp;"
		case c == '>' && i > 0 && s[i-1] == ']':
			escape = "&gt;"
		case c == '"' && attribute:
			escape = "&quot;"
		case c == '\r', attribute && (c == '\n' || c == '\t'):
			escape = "&#" + strconv.Itoa(int(c)) + ";"
		default:
			continue
		}
		out = append(append(out, s[start:i]...), escape...)
		start = i + 1
	}
	return append(out, s[start:]...)
}

// NormalizeLines turns CR LF and CR into LF, as every XML parser does first.
func NormalizeLines(s string) string {
	if !strings.Contains(s, "\r") {
		return s
	}
	return strings.ReplaceAll(strings.ReplaceAll(s, "\r\n", "\n"), "\r", "\n")
}

// appendDecoded decodes content or an attribute value that Parse has checked.
func appendDecoded(out []byte, s string, attribute bool) []byte {
	s = NormalizeLines(s)
	if attribute {
		s = strings.ReplaceAll(strings.ReplaceAll(s, "\n", " "), "\t", " ")
	}
	for {
		i := strings.IndexAny(s, "&<")
		if i < 0 {
			return append(out, s...)
		}
		out, s = append(out, s[:i]...), s[i:]
		if s[0] == '&' {
			r, size := reference(s)
			out, s = utf8.AppendRune(out, r), s[max(size, 1):]
			continue
		}
		opener, closer := Section(s)
		if opener == "" {
			return out
		}
		var content string
		content, s, _ = strings.Cut(s[len(opener):], closer)
		if opener == cdata {
			out = append(out, content...)
		}
	}
}

const cdata = "<![CDATA["

// Section returns the delimiters of the CDATA section, comment or processing
// instruction that s starts with, or empty strings.
func Section(s string) (opener, closer string) {
	switch {
	case strings.HasPrefix(s, cdata):
		return cdata, "]]>"
	case strings.HasPrefix(s, "<!--"):
		return "<!--", "-->"
	case strings.HasPrefix(s, "<?"):
		return "<?", "?>"
	}
	return "", ""
}

// reference decodes the reference that s starts with. size is 0 if it is bad.
// It joins the halves of a surrogate pair, which some Java serializers write apart.
func reference(s string) (r rune, size int) {
	r, size = xmlscan.DecodeReference(s)
	if !utf16.IsSurrogate(r) {
		return r, size
	}
	if strings.HasPrefix(s[size:], "&") {
		low, more := xmlscan.DecodeReference(s[size:])
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			return r, size + more
		}
	}
	return 0, 0
}

func isNameByte(c byte) bool {
	return 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= ':' || c == '_' || c == '-' || c == '.' || c >= utf8.RuneSelf
}

// Name returns the name that s starts with, or "".
func Name(s string) string {
	n := 0
	for n < len(s) && isNameByte(s[n]) {
		n++
	}
	if n == 0 || s[0] <= '9' {
		return ""
	}
	return s[:n]
}
