package readable

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/mqrescue/mqrescue/internal/text/charset"
	"github.com/mqrescue/mqrescue/internal/text/utf7"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

const byteOrderMark = "\uFEFF"

// openText sets the kind of a body that has no signature, and converts it to UTF-8 if it is text.
func (d *Decoder) openText(c *Content) {
	c.Kind = Bytes
	encoding := charset.Detect(c.Data)
	plausible := isAssignedText
	if bytes.HasPrefix(c.Data, []byte("\xfe\xff")) || bytes.HasPrefix(c.Data, []byte("\xff\xfe")) {
		plausible = isText
	} else if isWideString(c) {
		encoding, plausible = charset.UTF16LE, isText
	}
	switch {
	case d.openUTF7(c):
	case encoding != charset.UTF8 && d.openUTF16(c, encoding, plausible):
	case (markupKind(trimMark(c.Data)) != PlainText || utf8.Valid(c.Data)) && d.openNarrow(c):
	case d.openUTF16(c, charset.UTF16LE, isOneScript):
	default:
		d.openNarrow(c)
	}
}

// isWideString believes the body type, unless the sender has plainly put ASCII under it.
func isWideString(c *Content) bool {
	const enoughASCII = 16
	if c.bodyType != typeBSTR && c.bodyType != typeLPWSTR {
		return false
	}
	text := bytes.TrimRight(c.Data, "\x00")
	if !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return true
	}
	return markupKind(bytes.TrimPrefix(text, []byte(byteOrderMark))) == PlainText &&
		(len(text) < enoughASCII || bytes.ContainsFunc(text, isControl))
}

func (d *Decoder) openUTF16(c *Content, encoding charset.Encoding, plausible func([]byte) bool) bool {
	if len(c.Data)%2 != 0 && c.Data[len(c.Data)-1] != 0 && markupKind(trimMark(encoding.AppendDecoded(d.text[:0], head(c.Data)))) == PlainText {
		return false
	}
	d.text = encoding.AppendDecoded(d.text[:0], c.Data)
	text := trimMark(bytes.TrimRight(d.text, "\x00"))
	kind := markupKind(text)
	if kind == PlainText && (!plausible(text) || bytes.ContainsRune(text, utf8.RuneError)) {
		return false
	}
	c.Kind, c.Charset, c.Data, c.padding = kind, "UTF-16", text, 2*(len(d.text)-len(bytes.TrimRight(d.text, "\x00")))
	return true
}

// openUTF7 opens the JSON of Rebus 0.x. UTF-7 spells every bracket as a run that begins with +A.
func (d *Decoder) openUTF7(c *Content) bool {
	if !bytes.HasPrefix(c.Data, []byte("+A")) {
		return false
	}
	d.text = utf7.AppendDecoded(d.text[:0], c.Data)
	kind := markupKind(d.text)
	if kind != PlainText {
		c.Kind, c.Charset, c.Data = kind, "UTF-7", d.text
	}
	return kind != PlainText
}

// openNarrow opens text in which ASCII takes one byte.
func (d *Decoder) openNarrow(c *Content) bool {
	trimmed := bytes.TrimRight(c.Data, "\x00")
	text, name := trimMark(trimmed), ""
	kind := markupKind(text)
	if kind == PlainText && !isText(text) {
		return false
	}
	if kind == XML && !utf8.Valid(text) {
		text, name = decodeAsDeclared(text)
	}
	c.Kind, c.Charset, c.Data, c.padding = kind, name, text, len(c.Data)-len(trimmed)
	return true
}

func trimMark(text []byte) []byte { return bytes.TrimPrefix(text, []byte(byteOrderMark)) }

// head returns enough of a text to tell how it begins.
func head(text []byte) []byte { return text[:min(len(text), 256)] }

var declaration = regexp.MustCompile(`^\s*<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)["']`)

// decodeAsDeclared converts XML from the code page that it names. It returns other XML as it is.
func decodeAsDeclared(doc []byte) (text []byte, name string) {
	if match := declaration.FindSubmatch(head(doc)); match != nil && !bytes.HasPrefix(bytes.ToLower(match[1]), []byte("utf")) {
		if encoding, err := htmlindex.Get(string(match[1])); err == nil {
			if text, err = encoding.NewDecoder().Bytes(doc); err == nil {
				return text, string(match[1])
			}
		}
	}
	return doc, ""
}

// markupKind tells XML and JSON, whole or damaged, from other text by how they begin.
func markupKind(text []byte) Kind {
	text = skipSpace(text)
	if len(text) < 2 || text[0] != '<' && text[0] != '{' && text[0] != '[' && text[0] != '"' || bytes.ContainsFunc(text[:min(len(text), 16)], isControl) {
		return PlainText
	}
	second, _ := utf8.DecodeRune(text[1:])
	next, _ := utf8.DecodeRune(skipSpace(text[1:]))
	switch {
	case text[0] == '<':
		if unicode.IsLetter(second) || second == '_' || second == '?' || second == '!' {
			return XML
		}
	case text[0] == '{' && next == '"', text[0] == '[' && (next == '{' || next == '"'), json.Valid(text):
		return JSON
	}
	return PlainText
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && xmlscan.IsSpace(text[0]) {
		text = text[1:]
	}
	return text
}

func isControl(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// isText allows a few odd characters, such as an escape or a letter of another code page.
func isText(text []byte) bool {
	odd, total := 0, 0
	for _, character := range string(text) {
		if total++; character == 0 {
			return false
		}
		if (character < ' ' || character > '~') && (character == utf8.RuneError || isControl(character)) {
			odd++
		}
	}
	return total > 0 && odd*5 <= total
}

// isAssignedText also refuses the private and unassigned characters that random bytes spell in UTF-16.
func isAssignedText(text []byte) bool {
	return isText(text) && !bytes.ContainsFunc(text, func(r rune) bool {
		return r >= utf8.RuneSelf && !unicode.IsGraphic(r) && !unicode.In(r, unicode.Cf, unicode.Z)
	})
}

// scripts groups the alphabets that one text may mix.
var scripts = [...][]*unicode.RangeTable{
	{commonHan, unicode.Hiragana, unicode.Katakana}, {unicode.Hangul}, {unicode.Cyrillic}, {unicode.Greek},
	{unicode.Arabic}, {unicode.Hebrew}, {unicode.Thai}, {unicode.Devanagari},
}

var commonHan = &unicode.RangeTable{R16: []unicode.Range16{{Lo: 0x30FC, Hi: 0x30FC, Stride: 1}, {Lo: 0x4E00, Hi: 0x9FFF, Stride: 1}}}

// isOneScript is the test for UTF-16 that nothing announces. Any bytes spell some
// characters, but seldom many from one alphabet. Western text in a code page
// does spell Chinese, so bytes that are mostly ASCII letters do not count.
func isOneScript(text []byte) bool {
	const enough = 6
	if stored := charset.UTF16LE.AppendEncoded(nil, head(text)); isText(stored) {
		return false
	}
	return slices.ContainsFunc(scripts[:], func(script []*unicode.RangeTable) bool {
		letters := 0
		for _, r := range string(text) {
			if unicode.In(r, script...) {
				letters++
			} else if r >= utf8.RuneSelf && !unicode.In(r, unicode.P, unicode.Z, unicode.Mn, unicode.Sc) || isControl(r) {
				return false
			}
		}
		return letters >= enough
	})
}
