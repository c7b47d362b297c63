package selector

import (
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

// The specification's own cases run through the command line, in cmd/mqrescue.
// These cover the choices made where it is silent.

func verdict(t *testing.T, source string) truth {
	t.Helper()
	message := map[string]Value{
		"n": IntegerValue(7), "most": IntegerValue(math.MaxInt64), "s": StringValue("b"), "t": StringValue("a"),
		"nan": DoubleValue(math.NaN()), "f": FloatValue(16777216), "many": StringValue("a", "b"),
	}
	s, err := Dialect{}.Parse(source)
	if err != nil {
		t.Fatalf("%.80s: %v", source, err)
	}
	var values []Value
	for _, name := range s.Identifiers() {
		values = append(values, message[name])
	}
	return s.root.evaluate(values).outcome().least
}

func TestOpenQuestions(t *testing.T) {
	for want, sources := range map[truth][]string{
		yes: {
			"2147483647 + 1 = 2147483648", "1.0 / 0 > 1e308", "-0.0 = 0.0", "nan <> nan", "f = 16777217", "f + 1 = f",
			"0xFFFFFFFFFFFFFFFF = -1", "-9223372036854775808 < 0", "09.5 = 9.5", "5f = 5", "0x1e+1 = 31", "NOT s",
			"many = 'a' AND many = 'b'", "many <> 'c'", "many LIKE 'b'", "many IN ('b')", "many NOT IN ('c')", "many = s",
			"ſ IS NULL", "n\u00a0=\u00a07",
		},
		no: {
			"s > t", "s < t", "n NOT LIKE 'a'", "n NOT IN ('a')", "s NOT BETWEEN 1 AND 2", "nan = nan", "nan >= 0", "s", "f = 16777217.0",
			"many <> 'a'", "many NOT LIKE 'b'", "many NOT IN ('a')",
		},
		neither: {"n / 0 = 0", "most + 1 < 0", "most * 2 < 0", "-(-9223372036854775808) < 0", "s + 1 = 1", "-s = 1"},
	} {
		for _, source := range sources {
			if got := verdict(t, source); got != want {
				t.Errorf("%s is %d, want %d", source, got, want)
			}
		}
	}
}

func TestErrorsPointAndSuggest(t *testing.T) {
	for _, c := range []struct {
		source string
		column int
		fix    string
	}{
		{"ID=<982769.1294675696539.0>", 3, "JMSMessageID = 'ID:<982769.1294675696539.0>'"},
		{"JMSMessageID = ID:<982769.1294675696539.0>", 18, "JMSMessageID = 'ID:<982769.1294675696539.0>'"},
		{"JMSMessageID = 982769.1294675696539.0", 16, "'ID:<982769.1294675696539.0>'"},
		{"ID=<1.2.3>", 3, "'ID:<1.2.3>'"},
		{`größe = "it's"`, 9, "single quotes: 'it''s'"},
		{"via = net.msmq://a.example/private/q", 10, "'net.msmq://a.example/private/q'"},
		{"host = 192.168.100.200", 8, "'192.168.100.200'"},
		{"a == 1", 3, "write ="},
		{"a != 1", 3, "write <>"},
		{"a = ‘x’", 5, "straight"},
		{"a = NULL", 5, "IS NULL"},
		{`a = 'it\'s'`, 11, "'it''s'"},
		{"a = 1 AND (b = 2", 11, "missing )"},
		{"a = 1)", 6, "remove it"},
		{"a = 1 AND\n b > 'x'", 6, "only numbers"},
		{"a = 9223372036854775808", 5, "64 bits"},
		{"a = 1e999", 5, "64 bits"},
		{"a > 1MB", 5, "no unit"},
		{"a = 1_000", 5, "numbers look like"},
		{"a = 08", 5, "octal"},
		{"a LIKE 'x!y' ESCAPE '!'", 8, "double it"},
		{"a LIKE 'x!' ESCAPE '!'", 8, "double it"},
		{"'a' LIKE 'a'", 1, "without quotes"},
		{"a = '\xff'", 6, "encoding"},
	} {
		_, err := Dialect{}.Parse(c.source)
		fault, ok := errors.AsType[*Error](err)
		if !ok {
			t.Errorf("%s: got %v, want an error", c.source, err)
		} else if _, caret := fault.Excerpt(); fault.Column != c.column || len(caret) != c.column || !strings.Contains(fault.Fix, c.fix) {
			t.Errorf("%s: %v; %s\nwant column %d and %s", c.source, fault, fault.Fix, c.column, c.fix)
		}
	}
}

func TestLimits(t *testing.T) {
	for _, shape := range [][3]string{{"(", "n = 7", ")"}, {"NOT ", "n = 7", ""}, {"- ", "n = 7", ""}} {
		nest := func(depth int) string {
			return strings.Repeat(shape[0], depth) + shape[1] + strings.Repeat(shape[2], depth)
		}
		if verdict(t, nest(MaxDepth)) != yes {
			t.Errorf("%q nested to the limit is not true", shape[0])
		}
		if _, err := (Dialect{}).Parse(nest(MaxDepth + 1)); err == nil || !strings.Contains(err.Error(), "nested") {
			t.Errorf("%q nested beyond the limit: %v", shape[0], err)
		}
	}
	for _, flat := range []string{strings.Repeat("n = 1 OR ", 20000) + "n = 7", strings.Repeat("1 + ", 20000) + "n = 20007"} {
		if verdict(t, flat) != yes {
			t.Errorf("the long chain %.20s is not true", flat)
		}
	}
	if _, err := (Dialect{}).Parse(strings.Repeat(" ", MaxLength+1)); err == nil {
		t.Error("a selector beyond MaxLength was accepted")
	}
}

func TestLikeAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	word := func(alphabet []rune) string {
		runes := make([]rune, random.IntN(7))
		for i := range runes {
			runes[i] = alphabet[random.IntN(len(alphabet))]
		}
		return string(runes)
	}
	for range 2000 {
		text := word([]rune("aé%%_"))
		compiled, err := compilePattern(text, noEscape)
		if err != nil {
			t.Fatal(err)
		}
		plain := regexp.MustCompile("(?s)^" + strings.NewReplacer("%", ".*", "_", ".").Replace(text) + "$")
		for range 20 {
			if s := word([]rune("aaé\n")); compiled.matches(s) != plain.MatchString(s) {
				t.Fatalf("%q LIKE %q is %t", s, text, compiled.matches(s))
			}
		}
	}
}

func TestIntegersAreExactOrNull(t *testing.T) {
	edges := []int64{math.MinInt64, math.MinInt64 + 1, -1 << 32, -2, -1, 0, 1, 2, 1 << 31, 1 << 32, math.MaxInt64 - 1, math.MaxInt64}
	for op, plain := range map[operator]func(z, x, y *big.Int) *big.Int{plus: (*big.Int).Add, minus: (*big.Int).Sub, times: (*big.Int).Mul, divide: (*big.Int).Quo} {
		for _, a := range edges {
			for _, b := range edges {
				var want Value
				if op != divide || b != 0 {
					if z := plain(new(big.Int), big.NewInt(a), big.NewInt(b)); z.IsInt64() {
						want = IntegerValue(z.Int64())
					}
				}
				if got := calculate(op, IntegerValue(a), IntegerValue(b)); got.kind != want.kind || got.bits != want.bits {
					t.Errorf("operator %d on %d and %d gives %v, want %v", op, a, b, got, want)
				}
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"JMSType = 'car' AND color = 'blue' AND weight > 2500", "NOT (a NOT BETWEEN -1 AND 0x1FL * .5e1f) OR b IS NOT NULL",
		`c NOT LIKE '\_%''' ESCAPE '\' AND d IN ('a', '')`, "ID=<1.2.3>", `a = "b`,
	} {
		f.Add(seed, "text", int64(3))
	}
	f.Fuzz(func(t *testing.T, source, text string, n int64) {
		s, err := Dialect{}.Parse(source)
		if fault, ok := errors.AsType[*Error](err); ok {
			if excerpt, _ := fault.Excerpt(); fault.Column < 1 || fault.Fix == "" || strings.Contains(excerpt, "\n") {
				t.Fatalf("incomplete error %+v", fault)
			}
			return
		}
		choices := []Value{StringValue(text), IntegerValue(n), {}, BooleanValue(n&1 == 0), DoubleValue(float64(n) / 3)}
		values := make([]Value, len(s.Identifiers()))
		for i := range values {
			values[i] = choices[(uint64(n)+uint64(i))%uint64(len(choices))]
		}
		if opposite, err := (Dialect{}).Parse("NOT (" + source + ")"); err == nil && opposite.root.evaluate(values).outcome() != s.root.evaluate(values).outcome().not() {
			t.Fatal("NOT does not reverse the verdict")
		}
	})
}
