package decimal

import (
	"math/big"
	"strings"
	"testing"
)

func TestSumsAreExact(t *testing.T) {
	for terms, want := range map[string]string{
		"0.1 0.2": "0.3", "1.50 2 -0.5": "3.00", "9223372036854775807 1 0.01": "9223372036854775808.01",
		"1e3 25E-3 +.5 007 5.": "1012.525", "-0.05": "-0.05", "": "0",
	} {
		var sum, term Number
		for text := range strings.FieldsSeq(terms) {
			if !term.Parse(text) {
				t.Fatalf("%s is refused", text)
			}
			sum.Add(&term)
		}
		if sum.String() != want {
			t.Errorf("%s add up to %s, want %s", terms, &sum, want)
		}
	}
}

func TestWhatIsNoNumber(t *testing.T) {
	for _, text := range []string{"", ".", "-", "1,5", "1.2.3", ".-5", "0x10", "1_000", "NaN", "INF", "1e", "e5", "1e999", "1 000", "$5", strings.Repeat("9", 500)} {
		if new(Number).Parse(text) {
			t.Errorf("%q is taken for a number", text)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("-12.50e2")
	f.Add("123456789.123456789")
	f.Fuzz(func(t *testing.T, text string) {
		var n Number
		if !n.Parse(text) {
			return
		}
		if want, ok := new(big.Rat).SetString(strings.TrimSpace(text)); !ok || want.Cmp(n.Rat()) != 0 {
			t.Fatalf("%q is read as %s", text, &n)
		}
	})
}
