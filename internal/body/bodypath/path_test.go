package bodypath

import (
	"bytes"
	"testing"
	"unicode/utf8"
)

func pathOf(text string) Path {
	if text == "" {
		return nil
	}
	return bytes.Split([]byte(text), []byte(" "))
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, path string
		matches       bool
	}{
		{"orderid", "Order OrderId", true},
		{"b:OrderId", "Order OrderId", true},
		{"dc:title", "book dc:title", true},
		{"Customer/@name", "Order Customer Name", true},
		{"//Customer/Name", "Order Customer Name", true},
		{"Order/Name", "Order Customer Name", false},
		{"Customer", "Order Customer Name", false},
		{"/Customer/Name", "Order Customer Name", false},
		{"/Order", "Order Customer Name", false},
		{"Id", "Order OrderId", false},
		{"GRÖSSE", "grösse", true},
		{`a\/b`, "a/b", true},
		{".", "", true},
		{".", "Order", false},
		{"Order", "", false},
		{"header:Order", "Order", false},
		{"header:Order", "", false},
	} {
		p, err := Parse(c.pattern)
		if path := pathOf(c.path); err != nil || p.Matches(path) != c.matches {
			t.Errorf("%s on %s: matches %t, %v", c.pattern, path, p.Matches(path), err)
		}
	}
	for _, faulty := range []string{"", "/", "a//b", "a/", "Lines[0]", "*/Name", "header:", "@"} {
		if _, err := Parse(faulty); err == nil {
			t.Errorf("%q is accepted", faulty)
		}
	}
}

func FuzzAPrintedPathFindsItself(f *testing.F) {
	for _, name := range []string{"a", "", ".", `""`, "@type", "header:x", `a/b\`, "x[0]", "a:"} {
		f.Add(name, name)
	}
	f.Fuzz(func(t *testing.T, outer, inner string) {
		_, _ = Parse(outer)
		for _, path := range []Path{{[]byte(outer)}, {[]byte(outer), []byte(inner)}} {
			if p, err := Parse(path.String()); utf8.ValidString(outer+inner) && (err != nil || !p.Matches(path)) {
				t.Errorf("%s does not find %q: %v", path, [][]byte(path), err)
			}
		}
	})
}
