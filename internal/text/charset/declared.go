package charset

import (
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
)

var declaration = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\s*<\?xml[^>]*\sencoding\s*=\s*["']([^"'>]+)["']`)
})

// Declared returns the encoding that XML names at its start, or "". A byte-order mark
// hides the declaration, and so outranks one that an editor left behind.
func Declared(start []byte) string {
	if match := declaration().FindSubmatch(start); match != nil {
		return string(match[1])
	}
	return ""
}

// IsUnicode reports whether name is that of a Unicode encoding.
func IsUnicode(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, "utf") || strings.HasPrefix(name, "unicode") || strings.HasPrefix(name, "ucs")
}

// CodePage returns nil for a name that is unknown, or Unicode's.
func CodePage(name string) encoding.Encoding {
	if name == "" || IsUnicode(name) {
		return nil
	}
	if e, err := htmlindex.Get(name); err == nil && e != encoding.Replacement {
		return e
	}
	e, _ := ianaindex.IANA.Encoding(name)
	return e
}
