package splice

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func TestApply(t *testing.T) {
	edits := []Edit{{0, 0, []byte("<")}, {1, 3, nil}, {3, 4, []byte("DD")}}
	if got := string(Apply([]byte("abcde"), edits)); got != "<aDDe" || Growth(edits) != 0 {
		t.Errorf("got %q, growth %d", got, Growth(edits))
	}
}

func spread(pieces []string, after string) []string {
	var ends []int
	before := ""
	for _, piece := range pieces {
		before += piece
		ends = append(ends, len(before))
	}
	result := slices.Clone(pieces)
	Divide([]Edit{Between([]byte(before), []byte(after))}, ends, func(i int, edits []Edit) { result[i] = string(Apply([]byte(pieces[i]), edits)) })
	return result
}

func TestDivideTouchesFewPieces(t *testing.T) {
	for after, want := range map[string][]string{
		"//older/q": {"//", "older", "/", "q"},
		"//new/q":   {"//", "new", "/", "q"},
		"/!q":       {"/!", "", "", "q"},
	} {
		if got := spread([]string{"//", "old", "/", "q"}, after); !slices.Equal(got, want) {
			t.Errorf("%s: got %q", after, got)
		}
	}
}

func TestDivideSpellsTheNewValueInWholeCharacters(t *testing.T) {
	// These letters share first or last bytes.
	text := rapid.StringOfN(rapid.SampledFrom([]rune("abéèĩ")), 0, 4, -1)
	for seed := range 2000 {
		pieces, after := rapid.SliceOfN(text, 1, 4).Example(seed), text.Example(seed+5000)
		got := spread(pieces, after)
		if strings.Join(got, "") != after || slices.ContainsFunc(got, func(s string) bool { return !utf8.ValidString(s) }) {
			t.Fatalf("%q to %q: got %q", pieces, after, got)
		}
	}
}
