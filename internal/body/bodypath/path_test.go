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
		pattern, path   string
		matches, covers bool
	}{
		{"orderid", "Order OrderId", true, true},
		{"b:OrderId", "Order OrderId", true, true},
		{"dc:title", "book dc:title", true, true},
		{"Customer/@name", "Order Customer Name", true, true},
		{"//Customer/Name", "Order Customer Name", true, true},
		{"Order/Name", "Order Customer Name", false, false},
		{"Customer", "Order Customer Name", false, true},
		{"/Customer/Name", "Order Customer Name", false, false},
		{"/Order", "Order Customer Name", false, true},
		{"Id", "Order OrderId", false, false},
		{"GRÖSSE", "grösse", true, true},
		{`a\/b`, "a/b", true, true},
		{".", "", true, true},
		{".", "Order", false, false},
		{"Order", "", false, false},
		{"header:Order", "Order", false, false},
		{"header:Order", "", false, false},
	} {
		p, err := Parse(c.pattern)
		if path := pathOf(c.path); err != nil || p.Matches(path) != c.matches || p.Covers(path) != c.covers {
			t.Errorf("%s on %s: matches %t, covers %t, %v", c.pattern, path, p.Matches(path), p.Covers(path), err)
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
