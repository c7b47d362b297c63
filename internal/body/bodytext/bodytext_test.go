package bodytext

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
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
			compared++
			if !slices.Contains(all, key) {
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

// checkShortcuts checks that neither a form nor a filter rules out a body in which decoding finds the pattern.
func checkShortcuts(t *testing.T, r *Reader, indexer *Indexer, data []byte, pattern string) {
	t.Helper()
	q, err := NewQuery([]string{pattern}, false)
	if err != nil {
		return
	}
	body := readable.Body{Data: data}
	_, stored := q.Find(data)
	decoded := false
	q.Decode(r, body, func([]byte, search.Hit) { decoded = true })

	var index Index
	indexer.Reset(nil)
	indexer.Add(body, func([]byte) {})
	if usable, err := index.Decode(indexer.Encode(1 << 10)); !usable {
		t.Fatal(err)
	}
	if form := index.Forms[0]; (stored || decoded) && q.RulesOut(&index) || decoded && !stored && !q.MayHide(r, data, form) {
		t.Fatalf("%q would be missed in %.300q, of form %b", pattern, data, form)
	}
}

func TestBase64IsDecodedHoweverItIsLaidOut(t *testing.T) {
	q, _ := NewQuery([]string{"Köln-4711"}, false) // The pattern is valid.
	for _, body := range []string{
		"<p>\n  %s\n  %s\n</p>", `{"p":"see\n%s\r\n%s"}`, "p=%%22%s%s%%22",
	} {
		for _, doc := range []string{"<Order><Town>Köln-4711</Town></Order>", "<Order><Town>K\xf6ln-4711</Town></Order>"} {
			for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.RawStdEncoding} {
				digits, found := encoding.EncodeToString([]byte(strings.Replace(doc, "<Order>", "<Order>     ", 1))), false
				data := fmt.Appendf(nil, body, digits[:28], digits[28:])
				q.Decode(new(Reader), readable.Body{Data: data}, func([]byte, search.Hit) { found = true })
				if !found {
					t.Errorf("%q is not found in %s", doc, data)
				}
			}
		}
	}
}

var hidingBodies = []string{
	`{"a":"\u0031234567 &amp; co","b":"\\u003112345678\n%3112345678 &amp;#49;12345678 %26lt;"}`,
	`{"a":"PGE+T1JELTEyMzQ1Njc4OSAmYW1wOyBjbzwvYT4=","b":"x%20%C3%BC"}`,
	"\x40\x01a\x40\x01b\x8d\x15\xcd\x5b\x07\x40\x01c\x98\x01x\x99\x01y\x01",
	"\x40\x01a\x40\x01b\xb10123456789abcdef\x40\x01c\x93\x00\x00\x00\x00\x00\x01\x20\x44\x40\x01d\xb7\x0c&\x00#\x004\x009\x00;\x002\x00\x01",
	"\x40\x01a\x9f\x13\x40\x01a\x40\x01b\x8d\x15\xcd\x5b\x07\x40\x01c\x99\x02yz\x01",
}

func TestNoShortcutMissesWhatADamagedBodyDecodesTo(t *testing.T) {
	names, _ := filepath.Glob("../wcf/testdata/bodies/*.bin") // The pattern is valid.
	bodies := slices.Repeat(hidingBodies, 10)
	for _, name := range names {
		body, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		bodies = append(bodies, string(body))
	}
	rng, r, indexer := rand.New(rand.NewPCG(3, 4)), new(Reader), new(Indexer)
	for range 4000 {
		data := []byte(bodies[rng.IntN(len(bodies))])
		for n := rng.IntN(3); n > 0 && len(data) > 0; n-- {
			data[rng.IntN(len(data))] = [...]byte{byte(rng.Uint32()), data[rng.IntN(len(data))]}[rng.IntN(2)]
		}
		var hidden []string
		r.Texts(readable.Body{Data: data}, func(text []byte, _ bodypath.Storage) bool {
			if start := rng.IntN(2) * rng.IntN(len(text)); !bytes.Contains(data, text) {
				hidden = append(hidden, string(text[start:min(len(text), start+1+rng.IntN(40))]))
			}
			return true
		})
		if len(hidden) > 0 {
			checkShortcuts(t, r, indexer, data, hidden[rng.IntN(len(hidden))])
		}
	}
}

func FuzzShortcuts(f *testing.F) {
	for _, body := range hidingBodies {
		f.Add([]byte(body), "123456789")
	}
	f.Fuzz(func(t *testing.T, data []byte, pattern string) {
		checkShortcuts(t, new(Reader), new(Indexer), data, pattern)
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
