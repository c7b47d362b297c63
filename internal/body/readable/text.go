package readable

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/mqrescue/mqrescue/internal/text/charset"
	"github.com/mqrescue/mqrescue/internal/text/utf7"
)

const byteOrderMark = "\uFEFF"

// openText sets the kind of a body that has no signature, and converts it to UTF-8 if it is text.
// isDecoded says that its sender stored characters, so that what they declare no longer applies.
func (d *Decoder) openText(c *Content, isDecoded bool) {
	c.Kind = Bytes
	encoding := charset.Detect(c.Data)
	plausible := isAssignedText
	if bytes.HasPrefix(c.Data, []byte("\xfe\xff")) || bytes.HasPrefix(c.Data, []byte("\xff\xfe")) {
		plausible = isText
	} else if isWideString(c) {
		encoding, plausible = charset.UTF16LE, isText
	}
	switch {
	case d.openUTF7(c), openUTF32(c), !isDecoded && openAsDeclared(c):
	case encoding != charset.UTF8 && d.openUTF16(c, encoding, plausible):
	case (markupKind(trimMark(c.Data)) != PlainText || utf8.Valid(c.Data)) && openNarrow(c):
	case d.openUTF16(c, charset.UTF16LE, isOneScript):
	default:
		openNarrow(c)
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
	c.Kind, c.Charset, c.Data, c.encode = kind, "UTF-16", text, encodeUTF16LE
	if encoding == charset.UTF16BE {
		c.encode = encodeUTF16BE
	}
	c.noteEnds(d.text, 2)
	return true
}

func encodeUTF16LE(text []byte) ([]byte, error) { return charset.UTF16LE.AppendEncoded(nil, text), nil }
func encodeUTF16BE(text []byte) ([]byte, error) { return charset.UTF16BE.AppendEncoded(nil, text), nil }
func encodeUTF7(text []byte) ([]byte, error)    { return utf7.AppendEncoded(nil, text), nil }

// noteEnds measures the mark and the padding of decoded text, each of whose units took so many bytes.
func (c *Content) noteEnds(decoded []byte, unit int) {
	c.padding = unit * (len(decoded) - len(bytes.TrimRight(decoded, "\x00")))
	if hasPrefix(decoded, byteOrderMark) {
		c.mark = unit
		if unit == 1 {
			c.mark = len(byteOrderMark)
		}
	}
}

// convert decodes c, and keeps the result if accept does.
func (c *Content) convert(name string, e encoding.Encoding, unit int, accept func(text []byte) bool) bool {
	decoded, err := e.NewDecoder().Bytes(c.Data[:len(c.Data)-len(c.Data)%unit])
	text := trimMark(bytes.TrimRight(decoded, "\x00"))
	if err != nil || !accept(text) {
		return false
	}
	c.Kind, c.Charset, c.Data = markupKind(text), name, text
	c.encode = func(text []byte) ([]byte, error) { return e.NewEncoder().Bytes(text) }
	c.noteEnds(decoded, unit)
	return true
}

// openUTF32 asks for a mark or an ASCII character first, since an array of small numbers is UTF-32 too.
func openUTF32(c *Content) bool {
	const unit = 4
	if len(c.Data) < 2*unit {
		return false
	}
	order, first := utf32.LittleEndian, c.Data[:unit]
	switch {
	case string(first) == "\x00\x00\xfe\xff", string(first[:3]) == "\x00\x00\x00" && first[3] < utf8.RuneSelf:
		order = utf32.BigEndian
	case string(first) == "\xff\xfe\x00\x00", string(first[1:]) == "\x00\x00\x00" && first[0] < utf8.RuneSelf:
	default:
		return false
	}
	return c.convert("UTF-32", utf32.UTF32(order, utf32.IgnoreBOM), unit, func(text []byte) bool {
		return markupKind(text) != PlainText || len(text) > 1 && isCleanText(text) && isAssignedText(text)
	})
}

// openUTF7 opens the JSON of Rebus 0.x. UTF-7 spells every bracket as a run that begins with +A.
func (d *Decoder) openUTF7(c *Content) bool {
	if !bytes.HasPrefix(c.Data, []byte("+A")) {
		return false
	}
	d.text = utf7.AppendDecoded(d.text[:0], c.Data)
	kind := markupKind(d.text)
	if kind != PlainText {
		c.Kind, c.Charset, c.Data, c.encode = kind, "UTF-7", d.text, encodeUTF7
	}
	return kind != PlainText
}

// openNarrow opens text in which ASCII takes one byte.
func openNarrow(c *Content) bool {
	text := trimMark(bytes.TrimRight(c.Data, "\x00"))
	kind := markupKind(text)
	if kind == PlainText && !isText(text) {
		return false
	}
	c.noteEnds(c.Data, 1)
	c.Kind, c.Data = kind, text
	return true
}

func trimMark(text []byte) []byte { return bytes.TrimPrefix(text, []byte(byteOrderMark)) }

// head returns enough of a text to tell how it begins.
func head(text []byte) []byte { return text[:min(len(text), 256)] }

// ebcdicDeclaration is "<?xm" as a mainframe writes it.
const ebcdicDeclaration = "\x4c\x6f\xa7\x94"

// openAsDeclared converts XML from the code page that it names.
func openAsDeclared(c *Content) bool {
	start, isEBCDIC := head(c.Data), hasPrefix(c.Data, ebcdicDeclaration)
	if isEBCDIC {
		start, _ = charmap.CodePage037.NewDecoder().Bytes(start) // Every byte has a character.
	} else if !hasPrefix(skipSpace(start), "<?xml") || bytes.Contains(start, []byte(`"utf-8"`)) {
		return false
	}
	name := charset.Declared(start)
	if name == "" {
		return false
	}
	if strings.EqualFold(name, "utf-7") {
		c.Kind, c.Charset, c.Data, c.encode = XML, "UTF-7", utf7.AppendDecoded(nil, c.Data), encodeUTF7
		return true
	}
	e := charset.CodePage(name)
	if e == nil && isEBCDIC {
		e, name = charmap.CodePage037, "IBM037" // The others differ in a few signs and accents.
	}
	// Text in a code page of single bytes is hardly ever valid UTF-8 by chance, so then the declaration is wrong.
	isUTF8 := utf8.Valid(c.Data)
	if e == nil || isUTF8 && charset.IsSingleByte(e) {
		return false
	}
	return c.convert(name, e, 1, func(text []byte) bool {
		return !isUTF8 || !bytes.ContainsRune(text, utf8.RuneError)
	})
}

// isCleanText tells UTF-8 without control characters. Its last character may be cut.
func isCleanText(text []byte) bool {
	for len(text) > 0 {
		if c := text[0]; c >= ' ' && c < utf8.RuneSelf || c == '\t' || c == '\r' || c == '\n' {
			text = text[1:]
			continue
		}
		character, size := utf8.DecodeRune(text)
		if size == 1 || character == utf8.RuneError {
			return !utf8.FullRune(text)
		}
		text = text[size:]
	}
	return true
}

// IsUnknown tells a body in no known format, also one that passes for text. Protocol Buffers and MessagePack
// do if they hold mostly strings. The first has control characters that no text protocol uses as
// separators, and the second begins with the mark of a map or an array.
func (c Content) IsUnknown() bool {
	if c.Kind != PlainText || c.Charset != "" {
		return c.Kind == Bytes
	}
	isTag := func(b byte) bool { return b >= 0x04 && b <= 0x08 || b >= 0x0e && b <= 0x19 }
	return slices.ContainsFunc(c.Data, isTag) || len(c.Data) > 0 && c.Data[0] >= 0x80 && c.Data[0] <= 0x9f
}

func isControl(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// isText allows a few odd characters, such as an escape or a letter of another code page.
func isText(text []byte) bool {
	odd, total := 0, 0
	for _, character := range string(text) {
		total++
		if character == 0 {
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
