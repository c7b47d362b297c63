package bodytext

import (
	"bytes"
	"encoding/base64"
	"io"
	"iter"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"

	"github.com/mqrescue/mqrescue/internal/body/nrbf"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
	"github.com/mqrescue/mqrescue/internal/text/bytemask"
)

// unpacker finds the documents that applications pack into a value with base64 and compression.
// The zero value is ready.
type unpacker struct {
	marks           bytemask.Mask
	digits, decoded []byte
	xml             wcf.Walker

	source   bytes.Reader
	gzip     gzip.Reader
	deflate  io.ReadCloser
	inflated bytes.Buffer
}

const base64Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// A run of base64 may hold JSON's escapes for its plus signs and slashes.
var base64Digits, base64Run = bytemask.Of(base64Alphabet), bytemask.Of(base64Alphabet + `\`)

const (
	// A shorter run is too often a name. Its headSize bytes tell most documents.
	minBase64 = 24
	headSize  = minBase64 / 4 * 3
	// Deflate has no signature, and yields its first bytes only after a table of codes.
	minDeflateBase64, deflateHeadBase64 = 64, 512
	maxInflatedSize                     = 16 << 20
)

func (u *unpacker) holdsBase64(text []byte) bool {
	u.marks = base64Run.Mark(u.marks, text)
	_, _, found := u.nextBase64(text, 0)
	return found
}

// base64Documents yields, decoded, each run of base64 that begins like a document.
func (u *unpacker) base64Documents(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		u.marks = base64Run.Mark(u.marks, text)
		for from := 0; ; {
			start, end, found := u.nextBase64(text, from)
			if !found {
				return
			}
			decoded, length := u.decode(text[start:], math.MaxInt)
			if from = max(end, start+length); !yield(decoded) {
				return
			}
		}
	}
}

// nextBase64 returns the first such run that starts at from or later.
func (u *unpacker) nextBase64(text []byte, from int) (start, end int, found bool) {
	m := u.marks
	for i := from / 64; i < len(m)-1; i++ {
		// A bit of starts stands at each digit that begins minBase64 in a row.
		low, high := eightInARow(m, i)
		for starts := low & (low>>8 | high<<56) & (low>>16 | high<<48); starts != 0; starts &= starts + starts&-starts {
			if start = 64*i + bits.TrailingZeros64(starts); start < from {
				continue
			}
			from = runEnd(m, start)
			for at := start; at <= start+strayDigits(text, start); at++ {
				if u.beginsDocument(text[at:], from-at) {
					return at, from, true
				}
			}
		}
	}
	return 0, 0, false
}

// strayDigits says how many bytes at the start of a run may belong to something
// else: to an escape, or to the length that a binary format puts before a value.
func strayDigits(text []byte, start int) int {
	for _, c := range text[max(start-2, 0):start] {
		if c < ' ' || c > '~' {
			return 2
		}
	}
	if text[start] == '\\' {
		return 2
	}
	return 0
}

func (u *unpacker) beginsDocument(text []byte, run int) bool {
	head, _ := u.decode(text, minBase64)
	switch {
	case len(head) < headSize:
		return false
	case isTextHead(head) || isBinaryHead(head):
		return true
	case run < minDeflateBase64:
		return false
	}
	head, _ = u.decode(text, deflateHeadBase64)
	return u.xml.IsBinaryXML(head) || u.isDeflate(head)
}

// decode reads up to most digits, through escapes and line ends, and says how much of text they took.
func (u *unpacker) decode(text []byte, most int) (decoded []byte, length int) {
	if len(text) >= most {
		// Most runs are plain digits.
		if u.decoded, _ = base64.StdEncoding.AppendDecode(u.decoded[:0], text[:most]); len(u.decoded) == most/4*3 {
			return u.decoded, most
		}
	}
	u.digits = u.digits[:0]
	for length < len(text) && len(u.digits) < most {
		character, size := rune(text[length]), 1
		if character == '\\' || character == '&' {
			character, size = escapeAt(text[length:])
		}
		if character < utf8.RuneSelf && base64Digits.Has(byte(character)) || character == '=' {
			u.digits = append(u.digits, byte(character))
		} else if character != '\r' && character != '\n' {
			break
		}
		if length += size; character == '=' && len(u.digits)%4 == 0 {
			break
		}
	}
	// An incomplete group is dropped: in a binary format it is the start of the next record.
	u.decoded, _ = base64.StdEncoding.AppendDecode(u.decoded[:0], u.digits[:len(u.digits)&^3])
	return u.decoded, length
}

// isTextHead accepts UTF-8, and ASCII in UTF-16. Random bytes are hardly ever either.
func isTextHead(head []byte) bool {
	if hasPrefix(head, "\xff\xfe") || hasPrefix(head, "\xfe\xff") {
		head = head[2:]
	}
	for utf8.FullRune(head) {
		character, size := utf8.DecodeRune(head)
		if character == utf8.RuneError || character < ' ' && character != 0 && character != '\t' && character != '\r' && character != '\n' {
			return false
		}
		head = head[size:]
	}
	return true
}

// isBinaryHead allows for the length that applications often write before gzip.
func isBinaryHead(head []byte) bool {
	const lengthSize = 4
	return hasPrefix(head, gzipSignature) || hasPrefix(head[lengthSize:], gzipSignature) || nrbf.IsStream(head) || wcf.IsFramed(head) || isContainer(head)
}

// isContainer tells the usual attachments, which compress their text in ways that are not read here.
func isContainer(data []byte) bool { return hasPrefix(data, "PK\x03\x04") || hasPrefix(data, "%PDF-") }

func (u *unpacker) isDeflate(data []byte) bool {
	// Random bytes are often valid for a while, so all of the head must be, and must give something known.
	const checksumSize, enough = 4, 16 << 10
	plain, _ := u.inflate(u.openDeflate(data[:min(len(data), deflateHeadBase64/4*3)]), enough)
	valid := u.source.Len() <= checksumSize || len(plain) == enough
	return valid && len(plain) >= headSize && (isTextHead(plain[:headSize]) || nrbf.IsStream(plain) || u.xml.IsBinaryXML(plain))
}

// decompress reads the first gzip stream anywhere in data, or else data as deflate. It returns nil if there is neither.
func (u *unpacker) decompress(data []byte) (plain []byte, whole bool) {
	if at := bytes.Index(data, []byte(gzipSignature)); at >= 0 {
		if u.source.Reset(data[at:]); u.gzip.Reset(&u.source) == nil {
			u.gzip.Multistream(false)
			return u.inflate(&u.gzip, maxInflatedSize)
		}
	}
	if !u.isDeflate(data) {
		return nil, true
	}
	return u.inflate(u.openDeflate(data), maxInflatedSize)
}

// openDeflate passes over the header of zlib, if there is one.
func (u *unpacker) openDeflate(data []byte) io.Reader {
	if len(data) > 2 && data[0] == 0x78 && (int(data[0])<<8|int(data[1]))%31 == 0 {
		data = data[2:]
	}
	if u.source.Reset(data); u.deflate == nil {
		u.deflate = flate.NewReader(&u.source)
	} else {
		_ = u.deflate.(flate.Resetter).Reset(&u.source, nil) // It cannot fail.
	}
	return u.deflate
}

func (u *unpacker) inflate(source io.Reader, most int64) (plain []byte, whole bool) {
	u.inflated.Reset()
	size, err := u.inflated.ReadFrom(io.LimitReader(source, most))
	return u.inflated.Bytes(), err == nil && size < most
}
