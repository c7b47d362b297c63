package search

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

func compile(t testing.TB, ignoreCase bool, patterns ...string) *Matcher {
	t.Helper()
	m, err := Compile(patterns, ignoreCase)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// encode does not share the package's encoder.
func encode(text string, encoding Encoding) []byte {
	if encoding == UTF8 {
		return []byte(text)
	}
	order := map[Encoding]binary.ByteOrder{UTF16LE: binary.LittleEndian, UTF16BE: binary.BigEndian}[encoding]
	out, _ := binary.Append(nil, order, utf16.Encode([]rune(text)))
	return out
}

// plainFind tries every spelling of every pattern at every position.
func plainFind(patterns []string, ignoreCase bool, text []byte, last Encoding) (best Hit, found bool) {
	for i, pattern := range patterns {
		for encoding := range last + 1 {
			letters := spellLetters(pattern, ignoreCase, encoding)
			for start := range text {
				hit := Hit{i, start, plainEnd(letters, text, start), encoding}
				if hit.End > 0 && (!found || hit.before(best)) {
					best, found = hit, true
				}
			}
		}
	}
	return best, found
}

func spellLetters(pattern string, ignoreCase bool, encoding Encoding) (letters [][][]byte) {
	for _, r := range pattern {
		forms := [][]byte{encode(string(r), encoding)}
		for other := unicode.SimpleFold(r); ignoreCase && other != r; other = unicode.SimpleFold(other) {
			if (other > unicode.MaxASCII) == (r > unicode.MaxASCII) {
				forms = append(forms, encode(string(other), encoding))
			}
		}
		letters = append(letters, forms)
	}
	return letters
}

func plainEnd(letters [][][]byte, text []byte, at int) int {
	for _, forms := range letters {
		i := slices.IndexFunc(forms, func(form []byte) bool { return bytes.HasPrefix(text[at:], form) })
		if i < 0 {
			return 0
		}
		at += len(forms[i])
	}
	return at
}

// checkRoutes compares the filters and the automaton with the plain search.
func checkRoutes(t *testing.T, m *Matcher, text []byte) bool {
	t.Helper()
	var found bool
	for _, last := range []Encoding{UTF8, UTF16BE} {
		var want Hit
		want, found = plainFind(m.patterns, m.ignoreCase, text, last)
		check := func(route string, got Hit, ok bool) {
			if got != want || ok != found {
				t.Fatalf("%s: %+v %t, want %+v %t\nignore case %t, patterns %q\ntext %q",
					route, got, ok, want, found, m.ignoreCase, m.patterns, text)
			}
		}
		got, ok := m.find(text, last)
		check("find", got, ok)
		got, ok = m.automaton().find(text, last)
		check("automaton", got, ok)
		unlimited := scan{matcher: m, text: text, last: last, budget: 1 << 30}
		for _, g := range m.groups {
			g.search(&unlimited)
		}
		check("filters", unlimited.best, unlimited.found)
	}
	return found
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		name, patterns, text string
		ignoreCase           bool
		want                 *Hit
	}{
		{"utf-8", "queue", "a queue", false, &Hit{0, 2, 7, UTF8}},
		{"case matters", "queue", "a Queue", false, nil},
		{"case ignored", "qUeue", "a QueuE", true, &Hit{0, 2, 7, UTF8}},
		{"only letters have cases", "[a]", "{a}", true, nil},
		{"little endian at an odd offset", "ab", "\x07a\x00b\x00", false, &Hit{0, 1, 5, UTF16LE}},
		{"big endian", "ab", "\x00a\x00b", false, &Hit{0, 0, 4, UTF16BE}},
		{"half a code unit", "ab", "a\x00b", false, nil},
		{"surrogate pair", "😀", "\x3d\xd8\x00\xde", false, &Hit{0, 0, 4, UTF16LE}},
		{"cyrillic", "очередь заказов", "ОЧЕРЕДЬ ЗАКАЗОВ", true, &Hit{0, 0, 29, UTF8}},
		{"cyrillic in utf-16", "яр", "\x2f\x04\x20\x04", true, &Hit{0, 0, 4, UTF16LE}},
		{"a code unit's byte is no letter", "с", "\x61\x04", true, nil},
		{"three sigmas", "οδός", "ΟΔΌΣ", true, &Hit{0, 0, 8, UTF8}},
		{"cases of different sizes", "straße", "STRAẞE", true, &Hit{0, 0, 8, UTF8}},
		{"kelvin is not k", "k", "\u212a", true, nil},
		{"a bad byte is no replacement character", "\ufffd", "\xff", true, nil},
		{"leftmost", "cd|abcdefghij", "abcdefghij", false, &Hit{1, 0, 10, UTF8}},
		{"longest", "192.0.2.1|192.0.2.15", "192.0.2.15", false, &Hit{1, 0, 10, UTF8}},
		{"empty text", "a", "", false, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := compile(t, c.ignoreCase, strings.Split(c.patterns, "|")...)
			if got, ok := m.Find([]byte(c.text)); ok != (c.want != nil) || ok && got != *c.want {
				t.Errorf("got %+v %t, want %+v", got, ok, c.want)
			}
			checkRoutes(t, m, []byte(c.text))
		})
	}
}

func TestCompileRefuses(t *testing.T) {
	for want, patterns := range map[string][]string{
		"no pattern":       nil,
		"is empty":         {"a", ""},
		"not valid UTF-8":  {"caf\xe9"},
		"100,000 patterns": slices.Repeat([]string{"a"}, MaxPatterns+1),
		"5 MiB":            {strings.Repeat("a", MaxPatternBytes+1)},
	} {
		if _, err := Compile(patterns, false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func randomWord(rng *rand.Rand, letters []rune, length int) string {
	word := make([]rune, length)
	for i := range word {
		word[i] = letters[rng.IntN(len(letters))]
	}
	return string(word)
}

// randomText joins noise with whole, cut and recased patterns in every encoding.
func randomText(rng *rand.Rand, letters []rune, patterns []string) (text []byte) {
	for range rng.IntN(8) {
		piece := patterns[rng.IntN(len(patterns))]
		switch rng.IntN(6) {
		case 0:
			piece = strings.ToUpper(piece)
		case 1, 2:
			piece = randomWord(rng, letters, rng.IntN(40))
		case 3:
			piece = strings.Repeat("~", rng.IntN(70))
		}
		encoded := encode(piece, Encoding(rng.IntN(3)))
		if len(encoded) > 0 && rng.IntN(2) == 0 {
			encoded = encoded[:len(encoded)-1]
		}
		text = append(text, encoded...)
	}
	return text
}

func TestEveryRouteAgreesWithPlainSearch(t *testing.T) {
	alphabets := []string{"ab", "aAbB\x00 ", "abcdefghijklmnopqrstuvwxyz0123456789./:", "sSſkK\u212aßẞσςΣяЯрР", "a中-N😀𐐀𐐨\ufffd"}
	rng := rand.New(rand.NewPCG(1, 2))
	hits, sampled := 0, 0
	const rounds, texts = 500, 6
	for range rounds {
		letters := []rune(alphabets[rng.IntN(len(alphabets))])
		patterns := make([]string, []int{1, 1, 3, 12, 40}[rng.IntN(5)])
		shortest, prefix := []int{1, 2, 4, 9, 40}[rng.IntN(5)], randomWord(rng, letters, 6*rng.IntN(2))
		for i := range patterns {
			patterns[i] = prefix + randomWord(rng, letters, shortest+rng.IntN(8))
		}
		m := compile(t, rng.IntN(2) == 0, patterns...)
		if m.groups[len(m.groups)-1].samples != nil {
			sampled++
		}
		for range texts {
			if checkRoutes(t, m, randomText(rng, letters, patterns)) {
				hits++
			}
		}
	}
	if hits < rounds*texts/5 || hits > rounds*texts*4/5 || sampled < rounds/5 || sampled > rounds*4/5 {
		t.Errorf("lopsided cases: %d texts with a hit, %d matchers that sample", hits, sampled)
	}
}

func addresses(n int) []string {
	list := make([]string, n)
	for i := range list {
		list[i] = fmt.Sprintf("net.msmq://192.0.2.%d/private/orders%03d", i*7%250, i)
	}
	return list
}

func TestHitAtEveryOffset(t *testing.T) {
	for _, patterns := range [][]string{{"q"}, {"que"}, addresses(1), addresses(64), strings.Fields("abcd efgh ijkl mnop qrst uvwx yz01 2345 6789")} {
		m := compile(t, false, patterns...)
		for before := range 100 {
			for after := range 40 {
				text := strings.Repeat("~", before) + patterns[0] + strings.Repeat("~", after)
				if hit, ok := m.Find([]byte(text)); !ok || hit.Start != before {
					t.Fatalf("%q: got %+v %t", text, hit, ok)
				}
			}
		}
	}
}

// Without the budget, each of these would compare 2³⁶ bytes or so.
func TestRepetitiveTextGoesToTheAutomaton(t *testing.T) {
	pattern := strings.Repeat("a", 60_000) + "b" + strings.Repeat("a", 5000)
	text := []byte(strings.Repeat("a", 1<<20) + pattern)
	for _, ignoreCase := range []bool{false, true} {
		m := compile(t, ignoreCase, pattern)
		build, used := m.automaton, false
		m.automaton = func() *automaton { used = true; return build() }
		if hit, ok := m.Find(text); !ok || hit.Start != 1<<20 || !used {
			t.Errorf("got %+v %t; automaton used: %t", hit, ok, used)
		}
	}
}

func TestFindDoesNotAllocate(t *testing.T) {
	text := []byte(strings.Repeat("to net.msmq://192.0.2.7/private/other ", 20))
	for _, m := range []*Matcher{compile(t, true, addresses(1)...), compile(t, false, addresses(64)...)} {
		if n := testing.AllocsPerRun(10, func() { m.Find(text) }); n != 0 {
			t.Errorf("%v allocations", n)
		}
	}
}

func FuzzFind(f *testing.F) {
	f.Add("queue|192.0.2.1", []byte("q\x00u\x00e\x00u\x00e\x00 192.0.2.15"), false)
	f.Add("straße|оч|a", []byte(strings.Repeat("~", 40)+"STRAẞE"), true)
	f.Add(strings.Join(addresses(12), "|"), []byte(addresses(12)[7]), true)
	f.Fuzz(func(t *testing.T, list string, text []byte, ignoreCase bool) {
		patterns := strings.Split(list, "|")
		if !utf8.ValidString(list) || slices.Contains(patterns, "") || len(list) > 2000 || len(text) > 2000 {
			t.Skip()
		}
		checkRoutes(t, compile(t, ignoreCase, patterns...), text)
	})
}
