package bodytext

import (
	"encoding/base64"
	"iter"
	"math/bits"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/text/bytemask"
)

// base64Finder finds the documents that applications pack into a text with base64. The zero value is ready.
type base64Finder struct {
	marks           bytemask.Mask
	digits, decoded []byte
	probe           readable.Decoder
}

var base64Digits = bytemask.Of("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")

const (
	// A shorter run is too often a name. Its headSize bytes tell most documents.
	minBase64 = 24
	headSize  = minBase64 / 4 * 3
	// Deflate has no signature, and yields its first bytes only after a table of codes.
	minDeflateBase64, deflateHeadBase64 = 64, 512
)

func (f *base64Finder) holdsDocument(text []byte) bool {
	f.marks = base64Digits.Mark(f.marks, text)
	_, _, found := f.next(text, 0)
	return found
}

// documents yields, decoded, each run of base64 that begins like a document.
func (f *base64Finder) documents(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		f.marks = base64Digits.Mark(f.marks, text)
		for from := 0; ; {
			start, end, found := f.next(text, from)
			if !found {
				return
			}
			decoded, length := f.decode(text[start:], len(text))
			from = max(end, start+length)
			if !yield(decoded) {
				return
			}
		}
	}
}

// next returns the first such run that starts at from or later.
func (f *base64Finder) next(text []byte, from int) (start, end int, found bool) {
	m := f.marks
	for i := from / 64; i < len(m)-1; i++ {
		// A bit of starts stands at each digit that begins minBase64 in a row.
		low, high := eightInARow(m, i)
		for starts := low & (low>>8 | high<<56) & (low>>16 | high<<48); starts != 0; starts &= starts + starts&-starts {
			if start = 64*i + bits.TrailingZeros64(starts); start < from {
				continue
			}
			from = runEnd(m, start)
			for at := start; at <= start+strayDigits(text, start); at++ {
				if f.beginsDocument(text[at:], from-at) {
					return at, from, true
				}
			}
		}
	}
	return 0, 0, false
}

// strayDigits says how many bytes at the start of a run may be the length that a binary format puts before a value.
func strayDigits(text []byte, start int) int {
	for _, c := range text[max(start-2, 0):start] {
		if c < ' ' || c > '~' {
			return 2
		}
	}
	return 0
}

func (f *base64Finder) beginsDocument(text []byte, run int) bool {
	const zlibStart = 0x78
	head, _ := f.decode(text, minBase64)
	switch {
	case len(head) < headSize:
		return false
	case isTextHead(head) || readable.HasSignature(head):
		return true
	case run < minDeflateBase64 && head[0] != zlibStart:
		return false
	}
	head, _ = f.decode(text, deflateHeadBase64)
	return f.probe.BeginsUnsigned(head)
}

// decode reads up to most digits, across line ends and indents, and says how much of text they took.
func (f *base64Finder) decode(text []byte, most int) (decoded []byte, length int) {
	for limit := min(len(text), most); length < limit && base64Digits.Has(text[length]); {
		length++
	}
	f.digits = append(f.digits[:0], text[:length]...)
	for lineStart := false; length < len(text) && len(f.digits) < most; length++ {
		c := text[length]
		lineStart = c == '\r' || c == '\n' || lineStart && (c == ' ' || c == '\t')
		if base64Digits.Has(c) {
			f.digits = append(f.digits, c)
		} else if !lineStart {
			break
		}
	}
	// Decoding stops only at a last digit that stands alone, which holds no byte.
	f.decoded, _ = base64.RawStdEncoding.AppendDecode(f.decoded[:0], f.digits)
	return f.decoded, length
}

// isTextHead accepts UTF-8, ASCII in UTF-16 or UTF-32, and markup in a code page. Random bytes are hardly ever any of them.
func isTextHead(head []byte) bool {
	if hasPrefix(head, "\xff\xfe") || hasPrefix(head, "\xfe\xff") {
		head = head[2:]
	}
	oddAllowed := 0
	if hasPrefix(head, "<") || hasPrefix(head, `{"`) {
		oddAllowed = 2
	}
	for utf8.FullRune(head) {
		character, size := utf8.DecodeRune(head)
		if character == utf8.RuneError {
			oddAllowed--
		}
		if oddAllowed < 0 || character < ' ' && character != 0 && character != '\t' && character != '\r' && character != '\n' {
			return false
		}
		head = head[size:]
	}
	return true
}
