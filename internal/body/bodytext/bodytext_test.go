package bodytext

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/search"
	"github.com/mqrescue/mqrescue/internal/text/charset"
)

func keysOf(text []byte) []uint64 {
	var f keyFinder
	f.add(text)
	return f.keys
}

func TestATextHasTheKeysOfItsParts(t *testing.T) {
	rng, compared := rand.New(rand.NewPCG(1, 2)), 0
	pieces := []string{"6f9619ff-8b86-d011-b42d-00c04fc964ff", "1234567", "0", "-", "abcDEF", "x", "é", " ", strings.Repeat("7", 70)}
	for range 2000 {
		var text []rune
		for range 1 + rng.IntN(20) {
			text = append(text, []rune(pieces[rng.IntN(len(pieces))])...)
		}
		start := rng.IntN(len(text))
		part := strings.ToUpper(string(text[start : start+rng.IntN(len(text)-start+1)]))
		encoding := charset.Encoding(rng.IntN(3))
		all := keysOf(encoding.AppendEncoded(make([]byte, rng.IntN(64)), []byte(string(text))))
		for _, key := range keysOf([]byte(part)) {
			if compared++; !slices.Contains(all, key) {
				t.Fatalf("%q in encoding %d lacks a key of %q", string(text), encoding, part)
			}
		}
	}
	if compared < 10_000 {
		t.Errorf("only %d keys were compared", compared)
	}
}

func TestWhichPatternsMayBeInBinaryValues(t *testing.T) {
	for _, value := range []string{
		"urn:uuid:6f9619ff-8b86-d011-b42d-00c04fc964ff", "2025-03-14T02:07:00.1234567Z", "2025-03-14T02:07:00.5-05:00",
		"-P1DT2H3M4.5S", "-1.5E+17", "-INF", "NaN", "false",
	} {
		for start := range value {
			for end := start + 1; end <= len(value); end++ {
				if !mayBeInBinaryValue(value[start:end]) {
					t.Errorf("%q is part of %q", value[start:end], value)
				}
			}
		}
	}
	for _, pattern := range []string{"192.0.2.15", "SKU-01234", "ORD-12345678", "Müller", "Shipped"} {
		if mayBeInBinaryValue(pattern) {
			t.Errorf("%q would have every binary body decoded", pattern)
		}
	}
}

// FuzzShortcuts checks that neither a form nor a filter rules out a body in which decoding finds the pattern.
func FuzzShortcuts(f *testing.F) {
	f.Add([]byte(`{"a":"\u0031234567 &amp; co"}`), "1234567 &")
	f.Add([]byte("\x40\x01a\x40\x01b\x8d\x15\xcd\x5b\x07\x40\x01c\x98\x01x\x99\x01y\x01"), "123456789")
	f.Add([]byte("\x40\x01a\x40\x01b\xb10123456789abcdef\x01"), "33323130-3534-3736-3839-616263646566")
	f.Fuzz(func(t *testing.T, data []byte, pattern string) {
		q, err := NewQuery([]string{pattern}, false)
		if err != nil {
			return
		}
		var r Reader
		body := readable.Body{Data: data}
		_, stored := q.Find(data)
		decoded := false
		q.Decode(&r, body, func([]byte, search.Hit) { decoded = true })

		var indexer Indexer
		var index Index
		indexer.Reset(nil)
		indexer.Add(body, func([]byte) {})
		if usable, err := index.Decode(indexer.Encode(1 << 10)); !usable {
			t.Fatal(err)
		}
		if form := index.Forms[0]; (stored || decoded) && q.RulesOut(&index) || decoded && !stored && !q.MayHide(&r, data, form) {
			t.Errorf("%q would be missed in a body of form %b", pattern, form)
		}
	})
}

func FuzzIndex(f *testing.F) {
	f.Add((&Index{Forms: []Form{0, 0, Typed}, filter: []byte{7}, probes: 2}).encode())
	f.Fuzz(func(t *testing.T, section []byte) {
		var x, again Index
		if usable, _ := x.Decode(section); !usable {
			return
		}
		if _, err := again.Decode(x.encode()); err != nil || !slices.Equal(again.Forms, x.Forms) ||
			x.HasFilter() && again.mayHold([]uint64{1}) != x.mayHold([]uint64{1}) {
			t.Errorf("%+v came back as %+v: %v", x, again, err)
		}
	})
}
