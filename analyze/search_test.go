package analyze

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
)

type blockSource = iter.Seq2[*dump.Block, error]

func searchableBlock(messages ...dump.Message) blockSource {
	return func(yield func(*dump.Block, error) bool) { yield(dump.NewBlock("test", 0, messages), nil) }
}

func searchableArchive(t *testing.T, messages []dump.Message) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "a.mqa")
	w, err := dump.Create(path, dump.WriterOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, m := range messages {
		if err := w.Write(m); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

// searchAll adds up the results, and counts damage.
func searchAll(t *testing.T, blocks blockSource, o SearchOptions, patterns ...string) (all SearchResult, damage int) {
	t.Helper()
	s, err := NewSearcher(patterns, o)
	if err != nil {
		t.Fatal(err)
	}
	for r, err := range s.Search(blocks) {
		if dump.IsDamage(err) {
			damage++
		} else if err != nil {
			t.Fatal(err)
		}
		all = SearchResult{all.Searched + r.Searched, all.Matched + r.Matched, all.Unreadable + r.Unreadable, all.PlainBytes + r.PlainBytes, append(all.Matches, r.Matches...)}
	}
	return all, damage
}

// searchableWCF is a text envelope whose To and payload are escaped, so that no byte search finds them.
func searchableWCF(payload string) []byte {
	const via = "net.msmq://via.example/q"
	return fmt.Appendf([]byte{0, 1, 0, 1, 4, 2, byte(len(via))}, "%s\x03\x03"+
		`<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://www.w3.org/2005/08/addressing">`+
		`<s:Header><a:To>net.msmq://t&#111;.example/q</a:To></s:Header><s:Body>%s</s:Body></s:Envelope>`, via, payload)
}

func TestSearchSaysWhere(t *testing.T) {
	m := dump.Message{
		Label: "a label -N", Extension: []byte("\x00\x00a\x00n\x00 \x00e\x00x\x00t\x00\x00\x00"), Body: searchableWCF("<p>pa&#121;load</p>"),
		Destination: `DIRECT=OS:host.example\q`, ResponseQueue: `DIRECT=OS:reply.example\q`,
	}
	for _, c := range []struct{ pattern, fields, want string }{
		{"example", "", "body@22 destination@15 response@16 via@15 to@14"},
		{"example", "TO, destination", "destination@15 to@14"},
		{"example", "addresses", "destination@15 response@16 via@15 to@14"},
		{"to.example", "", "body@-1 to@11"},
		{"to.example", "body", "body@-1"},
		{"label", "", "label@2"},
		{"中", "", ""}, // Its UTF-16 is "-N", but a label is known to be text.
		{"ext", "", "extension@8"},
		{"ext", "label,body", ""},
		{"payload", "", "body@-1"},
		{"payload", "all", "body@-1 xml"},
		{"<p>payload", "xml", "xml"},
	} {
		o := SearchOptions{Fields: strings.FieldsFunc(c.fields, func(r rune) bool { return r == ',' })}
		result, _ := searchAll(t, searchableBlock(m), o, c.pattern)
		var got []string
		for _, match := range result.Matches {
			for _, hit := range match.Hits {
				if got = append(got, hit.Field); hit.Field != "xml" {
					got[len(got)-1] += fmt.Sprint("@", hit.Offset)
				}
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%q in %q: got %q, want %q", c.pattern, c.fields, got, c.want)
		}
		o.CountOnly = true
		if counted, _ := searchAll(t, searchableBlock(m), o, c.pattern); counted.Matched != len(result.Matches) || counted.Matches != nil {
			t.Errorf("%q in %q: counted %+v", c.pattern, c.fields, counted)
		}
	}
}

func TestSearchContext(t *testing.T) {
	for body, want := range map[string]Hit{
		"\x01no\x02an id here\x03no":                  {"body", "id", 7, false, "an id here"},
		"\x00\x00\x00\xe9\x00i\x00d\x00!\x00\x00\x00": {"body", "id", 5, true, "éid!"},
		"\x00a\x00i\x00d":                             {"body", "id", 2, true, "aid"},
		strings.Repeat("é", 30) + "xid":               {"body", "id", 61, false, strings.Repeat("é", 11) + "xid"},
	} {
		result, _ := searchAll(t, searchableBlock(dump.Message{Body: []byte(body)}), SearchOptions{}, "id")
		if len(result.Matches) != 1 || result.Matches[0].Hits[0] != want {
			t.Errorf("%q: got %+v, want %+v", body, result.Matches, want)
		}
	}
}

func TestSearchCountsWhatItCannotRead(t *testing.T) {
	blocks := searchableBlock(
		dump.Message{Body: []byte("cipher"), MSMQ: &dump.MSMQ{Encrypted: true}},
		dump.Message{Label: "secret", MSMQ: &dump.MSMQ{Encrypted: true}},
		dump.Message{Body: searchableWCF("<cut")},
		dump.Message{Body: []byte("PK\x03\x04\x14\x00\x00\x00\x08\x00")},
		dump.Message{Body: gzipped([]byte(strings.Repeat("plain text ", 50)))[:20]},
		dump.Message{Origin: dump.Origin{Redacted: true}},
		dump.Message{Body: []byte("<whole>and hiding nothing</whole>")},
		dump.Message{Body: []byte("text in some code p\xe4ge")})
	if got, _ := searchAll(t, blocks, SearchOptions{}, "sécret"); got.Unreadable != 7 {
		t.Errorf("a pattern outside ASCII: %+v", got)
	}
	for field, want := range map[string]int{"label": 0, "body": 5, "all": 5} {
		if got, _ := searchAll(t, blocks, SearchOptions{Fields: []string{"label", field}}, "secret"); got.Matched != 1 || got.Unreadable != want {
			t.Errorf("%s: %+v", field, got)
		}
	}
}

// With two letters, most patterns also lie across the ends of neighbouring messages.
func TestSearchAgreesWithContains(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	word := func(n int) []byte {
		b := make([]byte, n)
		for i := range b {
			b[i] = "ab"[rng.IntN(2)]
		}
		return b
	}
	messages := make([]dump.Message, 10_000)
	for i := range messages {
		messages[i] = dump.Message{ID: fmt.Sprint(i), Body: word(rng.IntN(70)), Label: string(word(rng.IntN(9))), Extension: word(rng.IntN(9)), Destination: string(word(7))}
	}
	r, err := dump.Open(searchableArchive(t, messages))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	odd := func(yield func(*dump.Block, error) bool) {
		for b, err := range r.Blocks() {
			if err == nil {
				b.Keep(func(row dump.Row) bool { return (b.First()+int64(row.Index))%2 == 1 })
			}
			if !yield(b, err) {
				return
			}
		}
	}
	for length := 1; length < 14; length++ {
		pattern := word(length)
		var want, got []string
		for i, m := range messages {
			if i%2 == 1 && bytes.Contains(fmt.Appendf(nil, "%s %s %s %s", m.Body, m.Label, m.Extension, m.Destination), pattern) {
				want = append(want, fmt.Sprint(i, m.ID))
			}
		}
		listed, _ := searchAll(t, odd, SearchOptions{}, string(pattern))
		for _, match := range listed.Matches {
			got = append(got, fmt.Sprint(match.Position, match.ID))
		}
		counted, _ := searchAll(t, odd, SearchOptions{CountOnly: true}, string(pattern))
		if len(want) == 0 || !slices.Equal(got, want) || counted.Matched != len(want) || counted.Searched != len(messages)/2 {
			t.Errorf("%s: listed %d, counted %d of %d, want %d", pattern, len(got), counted.Matched, counted.Searched, len(want))
		}
	}
}

func TestSearchNeverCountsADamagedMessage(t *testing.T) {
	messages := make([]dump.Message, 3)
	for i := range messages {
		messages[i] = dump.Message{Destination: "orders", Body: make([]byte, 1<<20)}
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(messages[i].Body)
	}
	path := searchableArchive(t, messages)
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	stored[len(stored)/2] ^= 1
	if err := os.WriteFile(path, stored, 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := dump.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	// The first two decompress no body.
	for _, o := range []SearchOptions{{CountOnly: true}, {Fields: []string{"destination"}}, {}} {
		if got, damage := searchAll(t, r.Blocks(), o, "orders"); got.Matched != 2 || damage != 1 {
			t.Errorf("%+v: %d matched, %d damaged", o, got.Matched, damage)
		}
	}
}
