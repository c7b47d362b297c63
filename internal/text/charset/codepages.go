package charset

import (
	_ "embed" // for codepages.txt
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/transform"
)

var numbered = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:x-)?(ibm|cp|windows|dos|ms|iso-?8859)-?0*(\d+)$`)
})

// CodePage takes the names of IANA, .NET and Java. It returns nil for one that is unknown, or Unicode's.
func CodePage(name string) encoding.Encoding {
	if name == "" || IsUnicode(name) {
		return nil
	}
	names := []string{name, strings.ReplaceAll(strings.ToLower(name), "_", "-")}
	if match := numbered().FindStringSubmatch(names[1]); match != nil && strings.HasPrefix(match[1], "iso") {
		names = append(names, "iso-8859-"+match[2])
	} else if match != nil {
		n := match[2]
		eastern := map[string]string{"932": "shift_jis", "936": "gbk", "949": "euc-kr", "950": "big5"}
		names = append(names, n, eastern[n], "windows-"+n, "ibm"+n, "ibm0"+n, "ibm00"+n)
	}
	for _, name := range names {
		if e, err := htmlindex.Get(name); err == nil && e != encoding.Replacement {
			return e
		}
		if e, _ := ianaindex.IANA.Encoding(name); e != nil {
			return e
		}
		if page := furtherPages()[name]; page != nil {
			return page
		}
	}
	return nil
}

// IsSingleByte reports whether each character of a code page takes one byte.
func IsSingleByte(e encoding.Encoding) bool {
	switch e.(type) {
	case *charmap.Charmap, *table:
		return true
	}
	return false
}

//go:embed codepages.txt
var pageList string

var furtherPages = sync.OnceValue(func() map[string]*table {
	models := map[string]*charmap.Charmap{"IBM037": charmap.CodePage037, "IBM437": charmap.CodePage437, "macintosh": charmap.Macintosh}
	pages := map[string]*table{}
	for line := range strings.Lines(pageList) {
		fields, page := strings.Fields(line), new(table)
		if fields[0] == "#" {
			continue
		}
		for b := range page {
			page[b] = models[fields[1]].DecodeByte(byte(b))
		}
		for _, difference := range fields[2:] {
			var b byte
			var character rune
			_, _ = fmt.Sscanf(difference, "%X=%X", &b, &character) // The list is our own.
			page[b] = character
		}
		pages[fields[0]] = page
	}
	return pages
})

// table holds the character of each byte.
type table [256]rune

var errNoByte = errors.New("the code page lacks a character")

func (t *table) NewDecoder() *encoding.Decoder {
	return &encoding.Decoder{Transformer: &characterwise{step: func(out, in []byte) ([]byte, int, error) {
		return utf8.AppendRune(out, t[in[0]]), 1, nil
	}}}
}

func (t *table) NewEncoder() *encoding.Encoder {
	return &encoding.Encoder{Transformer: &characterwise{step: func(out, in []byte) ([]byte, int, error) {
		character, size := utf8.DecodeRune(in)
		b := slices.Index(t[:], character)
		switch {
		case !utf8.FullRune(in):
			return nil, 0, transform.ErrShortSrc
		case b < 0 || character == utf8.RuneError:
			return nil, 0, errNoByte
		}
		return append(out, byte(b)), size, nil
	}}}
}

// characterwise converts one character at a time. step appends it, and says how much of in it took.
type characterwise struct {
	transform.NopResetter
	step    func(out, in []byte) ([]byte, int, error)
	scratch [utf8.UTFMax]byte
}

func (c *characterwise) Transform(dst, src []byte, _ bool) (written, read int, err error) {
	for read < len(src) {
		converted, size, err := c.step(c.scratch[:0], src[read:])
		if err != nil {
			return written, read, err
		}
		if len(converted) > len(dst)-written {
			return written, read, transform.ErrShortDst
		}
		written += copy(dst[written:], converted)
		read += size
	}
	return written, read, nil
}
