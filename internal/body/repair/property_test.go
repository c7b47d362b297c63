package repair

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
	"github.com/mqrescue/mqrescue/internal/body/readable"
)

type sample struct {
	Label string
	Type  uint32 `json:"body_type"`
	Body  []byte
}

func (s sample) with(data []byte) readable.Body { return readable.Body{Data: data, Type: s.Type} }

// samples returns bodies that .NET and Mono wrote: WCF in each encoding, and orders in seven formats.
func samples(t testing.TB) (all []sample) {
	t.Helper()
	read := func(name string) []byte {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	names, _ := filepath.Glob("../wcf/testdata/bodies/*.bin")
	for _, name := range names {
		all = append(all, sample{Label: filepath.Base(name), Body: read(name)})
	}
	for _, line := range slices.Collect(bytes.Lines(read("../../../cmd/mqrescue/testdata/bodies/orders.jsonl")))[:21] {
		var s sample
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

type value struct {
	path, text string
	storage    bodypath.Storage
	named      bool
	holdsMore  bool
}

func values(b readable.Body, p bodypath.Pattern) (all []value, err error) {
	var d readable.Decoder
	err = d.Walk(d.Open(b), func(v bodypath.Value) bool {
		all = append(all, value{v.Path.String(), string(v.Text), v.Storage, p.Matches(v.Path), v.Document})
		return true
	})
	return all, err
}

func set(t testing.TB, b readable.Body, path, text string) ([]byte, error) {
	t.Helper()
	return mendBody(t, "--set "+path+"="+strings.ReplaceAll(text, "=", `\=`), b)
}

// checkOnlyNamedChanged compares every value. A string that holds a document changes with it.
func checkOnlyNamedChanged(t *testing.T, before, after readable.Body, path, text string) {
	t.Helper()
	pattern, _ := bodypath.Parse(path)
	want, _ := values(before, pattern)
	got, err := values(after, pattern)
	if err != nil || len(got) != len(want) {
		t.Fatalf("%s=%q: %v, and %d values of %d\n%q", path, text, err, len(got), len(want), after.Data)
	}
	for i, w := range want {
		g := got[i]
		if g.path != w.path || g.storage != w.storage && w.text != "" && text != "" || w.named && !dotnet.SameValue(text, g.text) || !w.named && !w.holdsMore && g.text != w.text {
			t.Fatalf("%s=%q made %+v of %+v", path, text, g, w)
		}
	}
}

// another returns a random value of v's type.
func another(random *rand.Rand, v value) string {
	_, _, zoned, isTime := dotnet.ParseDateTime(v.text)
	_, isDuration := dotnet.ParseDuration(v.text)
	switch {
	case v.text == "true", v.text == "false":
		return fmt.Sprint(v.text == "false")
	case strings.HasPrefix(v.text, "/Date("):
		return fmt.Sprintf("/Date(%d)/", random.Int32())
	case v.storage == bodypath.AsBytes:
		return []string{"AQID", "AQIDBA==", strings.Repeat("AAAA", 100)}[random.IntN(3)]
	case v.storage == bodypath.AsNumber, v.text != "" && strings.Trim(v.text, "-.0123456789") == "":
		return fmt.Sprint(2 + random.IntN(1<<random.IntN(15)))
	case v.storage == bodypath.AsText && dotnet.KeepsForm([]byte(v.text), nil, true):
		parts := []string{"x", "Oslo", "é", "東京", "😀", "<", ">", "&", `"`, "'", "\\n", "=", "/", " ", "\t", "\n", strings.Repeat("y", 250)}
		text := "a"
		if len(v.text) > utf8.RuneCountInString(v.text) {
			text = "å" // Otherwise nothing may be left to show whether the document escapes such letters.
		}
		for range random.IntN(5) {
			text += parts[random.IntN(len(parts))]
		}
		return text + "z"
	case isTime && zoned:
		return fmt.Sprintf("%d-02-03T04:05:06.7Z", 1900+random.IntN(200))
	case isTime:
		return fmt.Sprintf("%d-02-03T04:05:06", 1900+random.IntN(200))
	case isDuration:
		return fmt.Sprintf("P%dDT2H", random.IntN(1000))
	}
	return fmt.Sprintf("%08x-0000-4000-8000-%012x", random.Uint32(), random.Uint32())
}

// Of these, an edit cannot know the old spelling once it has replaced it: records and references that
// were put together by hand, a string that two places shared, and an entry that a full table had no room for.
var respelled = []string{"21-", "38-", "22-", "23-", "27-", "28-", "36-"}

func TestAnEditChangesOnlyItsValuesAndCanBeUndone(t *testing.T) {
	random := rand.New(rand.NewPCG(25, 1))
	edited, restored := 0, 0
	for _, s := range samples(t) {
		all, err := values(s.with(s.Body), bodypath.Pattern{})
		if err != nil || strings.Contains(s.Label, "signed") {
			continue
		}
		for _, v := range all {
			if v.holdsMore || strings.HasSuffix(v.path, "/nil") || strings.HasSuffix(v.path, "/type") {
				continue
			}
			path, text := "/"+v.path, another(random, v)
			if v.path == "." {
				path = "."
			}
			mixed := slices.ContainsFunc(all, func(w value) bool { return strings.EqualFold(w.path, v.path) && w.text != v.text })
			body, err := set(t, s.with(s.Body), path, text)
			if err != nil {
				if !mixed {
					t.Errorf("%s: %s=%q: %v", s.Label, path, text, err)
				}
				continue
			}
			edited++
			checkOnlyNamedChanged(t, s.with(s.Body), s.with(body), path, text)
			if mixed {
				continue
			}
			if isUndone(t, s.with(s.Body), s.with(body), path, v.text) {
				restored++
			} else if !slices.ContainsFunc(respelled, func(prefix string) bool { return strings.HasPrefix(s.Label, prefix) }) {
				t.Errorf("%s: undoing %s=%q (%q) gives other bytes", s.Label, path, text, v.text)
			}
		}
	}
	if edited < 500 || restored < 400 {
		t.Errorf("only %d edits were made, and %d undone", edited, restored)
	}
}

// isUndone sets a path back to its old text, and reports whether that gives the original bytes.
func isUndone(t *testing.T, original, edited readable.Body, path, text string) bool {
	t.Helper()
	var err error
	if edited.Data, err = set(t, edited, path, text); err != nil {
		t.Fatalf("%s=%q: %v", path, text, err)
	}
	checkOnlyNamedChanged(t, original, edited, path, text)
	return bytes.Equal(content(edited), content(original))
}

// content returns a body's bytes, or what they decompress to.
func content(b readable.Body) []byte {
	var d readable.Decoder
	c := d.Open(b)
	if envelopes, _ := d.Unpack(c); len(envelopes) > 0 && len(envelopes[0]) > 0 {
		return envelopes[0]
	}
	if c.Packed() {
		return c.Data
	}
	return b.Data
}

func FuzzRepair(f *testing.F) {
	for i, s := range samples(f) {
		f.Add(s.Body, []byte(`{"rbs2-msg-type":"Shop.Order, Shop","k":"v"}`), s.Type, uint16(i), "12")
	}
	f.Add([]byte(`{"$id":"1","a":{"$id":"2","v":"x","up":{"$ref":"1"}},"b":[{"$ref":"2"}]}`), []byte(nil), uint32(0), uint16(2), "y")
	f.Add([]byte(`<r><a href="#1"/><b z:Id="2">x</b><c z:Ref="2"/><m id="1"><v>x</v></m></r>`), []byte(nil), uint32(0), uint16(2), "y")
	f.Add([]byte(`{"$type":"Shop.Order","s":"<a b='1'>&#65;<![CDATA[x]]><c/></a>"}`), []byte("<ArrayOfHeaderInfo><HeaderInfo><Key>k</Key><Value/></HeaderInfo></ArrayOfHeaderInfo>"), uint32(0), uint16(3), "x&")
	f.Fuzz(func(t *testing.T, body, extension []byte, bodyType uint32, pick uint16, text string) {
		before := readable.Body{Data: body, Type: bodyType}
		all, _ := values(before, bodypath.Pattern{})
		if len(all) == 0 {
			return
		}
		v, original := all[int(pick)%len(all)], bytes.Clone(body)
		escaped := strings.ReplaceAll(text, "=", `\=`)
		rule, err := Parse(Set, v.path+"="+escaped)
		header, _ := Parse(Set, "header:k="+escaped)
		rename, _ := Parse(RenameType, "Shop=Sales.Shop")
		if err != nil {
			return
		}
		_, _ = NewMender([]Rule{header, rename}).Message(busheader.Parts{Body: body, Extension: extension}, before, false)
		after, err := NewMender([]Rule{rule}).Message(busheader.Parts{Body: body}, before, false)
		if !bytes.Equal(body, original) {
			t.Fatal("the original was written to")
		}
		// A new text may add values or paths of its own: a document, an xsi:nil, or a dictionary's key.
		reshapes := strings.ContainsAny(text, `<{["/`) || strings.TrimSpace(text) == "" || strings.Contains(strings.ToLower(v.path), "nil") || strings.Contains(v.path, "Key") ||
			slices.ContainsFunc(all, func(w value) bool {
				return w.holdsMore && strings.HasSuffix(strings.ToLower(w.path), strings.ToLower(rule.Path.String()))
			})
		if err == nil && !reshapes && !bytes.Equal(after.Body, body) {
			checkOnlyNamedChanged(t, before, readable.Body{Data: after.Body, Type: bodyType}, rule.Path.String(), rule.New)
		}
	})
}
