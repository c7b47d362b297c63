package search

import (
	"slices"
	"strings"
	"testing"
)

func TestReadPatterns(t *testing.T) {
	got, err := ReadPatterns(strings.NewReader("one\r\n\r\n \t\n two \r\u00a0th ree\u200b\t\n\ufefffour"))
	if want := []string{"one", "two", "th ree", "four"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	for _, c := range []struct{ text, want string }{
		{"\n \n", "no pattern"},
		{"a\r\n\r\ncaf\xe9\r\n", "line 3 is not text"},
		{"a\x00b", "line 1 is not text"},
		{strings.Repeat("a\n", MaxPatterns+1), "at most"},
		{strings.Repeat("é", maxListBytes), "at most"},
	} {
		if _, err := ReadPatterns(strings.NewReader(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.20q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func FuzzReadPatterns(f *testing.F) {
	f.Add("one\r\n\ufefftwo\r\xff")
	f.Add("one\n\n two\n")
	f.Fuzz(func(t *testing.T, text string) {
		patterns, err := ReadPatterns(strings.NewReader(text))
		if err != nil {
			return
		}
		m := compile(t, false, patterns...)
		if _, ok := m.Find([]byte(text)); !ok {
			t.Errorf("%q are not in their own list", patterns)
		}
	})
}
