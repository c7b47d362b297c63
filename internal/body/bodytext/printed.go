package bodytext

import (
	"bytes"
	"slices"
	"strings"
	"unicode"

	"github.com/mqrescue/mqrescue/internal/body/wcf"
)

// Printing tells which WCF bodies a search must print as XML, after it has found no pattern
// in their bytes or with [Query.Decode]. Printing takes several times as long as either.
// It is seldom needed for a pattern that is one word, since a word cannot span markup.
type Printing struct {
	always bool
	forms  Form
}

// NewPrinting takes the patterns of a [Query]. It allows for any letter case.
func NewPrinting(patterns []string) Printing {
	p := Printing{forms: Coded | Opaque | CodePage}
	// These are printed without being stored: references, and binary XML's well-known names.
	unstored := bytes.ToLower(bytes.Join(append(slices.Clone(wcf.StaticStrings()), []byte("amp lt gt quot xmlns")), []byte(" ")))
	for _, pattern := range patterns[:min(len(patterns), maxKeyedPatterns)] {
		lower := strings.ToLower(pattern)
		p.always = p.always || !isWord(pattern) || mayBeInReference(lower) || bytes.Contains(unstored, []byte(lower))
		if mayBeInBinaryValue(pattern) || mayBeInShortArray(pattern) {
			p.forms |= Typed
		}
	}
	p.always = p.always || len(patterns) > maxKeyedPatterns
	return p
}

// MayAdd says whether printing a well-formed WCF body could reveal a pattern.
func (p Printing) MayAdd(data []byte, form Form) bool {
	// A processing instruction is not printed, which joins the text around it.
	return p.always || form&p.forms != 0 || form&Typed == 0 && bytes.IndexByte(data, '?') >= 0
}

// isWord is false for a pattern with a hyphen at either end, which could belong to a comment's markup.
func isWord(pattern string) bool {
	return !strings.HasPrefix(pattern, "-") && !strings.HasSuffix(pattern, "-") &&
		!strings.ContainsFunc(pattern, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
		})
}

// mayBeInReference says whether a pattern in lower case can be part of a character reference such as &#xFEFF;.
func mayBeInReference(lower string) bool {
	digits := strings.TrimPrefix(lower, "x")
	return len(digits) <= len("10ffff") && strings.Trim(digits, "0123456789abcdef") == ""
}

// mayBeInShortArray says whether a pattern can be part of the base64 of a byte array that is too short to make its body Coded.
func mayBeInShortArray(pattern string) bool {
	const longest = 20
	return len(pattern) <= longest && !strings.ContainsAny(pattern, "-_.")
}
