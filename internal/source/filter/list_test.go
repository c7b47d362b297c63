package filter

import (
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

func TestListsAsPeopleSaveThem(t *testing.T) {
	for text, want := range map[string]string{
		"\uFEFFa\r\n\r\n b \r\n":            "a|b",
		"\xff\xfea\x00\r\x00\n\x00\xfc\x00": "a|ü",
		"a\rb":                              "a|b",
		"\"a,1\"\n\"say \"\"b\"\"\"":        `a,1|say "b"`,
		"Contoso, Ltd\nFabrikam, Inc":       "Contoso, Ltd|Fabrikam, Inc",
		"M\xfcller":                         "line 1 is not text in UTF-8",
		"a\n1\t2":                           "line 2 has several columns",
		`"a","b"`:                           "line 1 has several columns",
		"a;1\nb;2":                          "every line has a comma or a semicolon",
		" \n":                               "the list is empty",
	} {
		values, err := readList(textfile.NewReader(strings.NewReader(text)))
		if got := strings.Join(values, "|"); err == nil && got != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func FuzzListsAndExtractions(f *testing.F) {
	f.Add("\"a\"\nb,c")
	f.Add("n=Order/@Id")
	f.Fuzz(func(t *testing.T, text string) {
		if values, err := readList(strings.NewReader(text)); err == nil && len(values) == 0 {
			t.Error("an empty list is accepted")
		}
		if e, err := ParseExtractions([]string{text}); err == nil {
			NewColumns(e.Names(), e, testNow())
		}
	})
}
