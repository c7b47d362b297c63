package charset

import (
	"regexp"
	"strings"
	"sync"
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
