package main

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"compress/gzip"
	"compress/zlib"
	"context"
	"encoding/binary"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// bodyMaker makes orders in every format, nesting, encoding and packing. It writes only to memory, which cannot fail.
type bodyMaker struct {
	*rand.Rand
	// how lists the choices made.
	how []string
}

func (g *bodyMaker) choose(choices ...string) string {
	choice := choices[g.IntN(len(choices))]
	g.how = append(g.how, choice)
	return choice
}

func (g *bodyMaker) filler() (text string) {
	for range 60 {
		text += fmt.Sprintf("w%d ", g.IntN(1e5))
	}
	return text
}

func asXML(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text))
	return out.String()
}

func asJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted)
}

func withLength(text string) string {
	return string(binary.AppendUvarint(nil, uint64(len(text)))) + text
}

func objectID(n int) string { return string(binary.LittleEndian.AppendUint32(nil, uint32(n))) }

// objectStream, classRecord, stringRecord and referenceRecord are just enough of MS-NRBF.
func objectStream(records ...string) string {
	return "\x00" + objectID(1) + objectID(-1) + objectID(1) + objectID(0) + "\x0c" + objectID(2) + withLength("Shop") + strings.Join(records, "") + "\x0b"
}

func classRecord(id int, name string, namesAndValues ...string) string {
	var names, values string
	for pair := range slices.Chunk(namesAndValues, 2) {
		names, values = names+withLength(pair[0]), values+pair[1]
	}
	count := len(namesAndValues) / 2
	return "\x05" + objectID(id) + withLength(name) + objectID(count) + names + strings.Repeat("\x02", count) + objectID(2) + values
}

func stringRecord(id int, text string) string { return "\x06" + objectID(id) + withLength(text) }
func referenceRecord(id int) string           { return "\x09" + objectID(id) }

func binaryElement(name, text string) string {
	return "\x40" + withLength(name) + "\x9b" + string(binary.LittleEndian.AppendUint16(nil, uint16(len(text)))) + text
}

// document returns XML or JSON in which the path Line/Sku finds first and last.
func (g *bodyMaker) document(first, last string) string {
	switch g.choose("XML", "JSON", "loose JSON") {
	case "XML":
		return "<Order><Line><Sku>" + asXML(first) + "</Sku></Line><Note>" + g.filler() + "</Note><Line Sku='" + asXML(last) + "'/></Order>"
	case "JSON":
		return `{"Line":[{"Sku":` + asJSON(first) + `,"Note":"` + g.filler() + `"},{"Sku":` + asJSON(last) + `}]}`
	}
	return "/* order */ {Line: [{Sku: '" + first + "', Note: '" + g.filler() + "',}, // next\n {'Sku': " + asJSON(last) + "},]}"
}

// carry puts a document into a string of a body, and says whether that body is text.
func (g *bodyMaker) carry(doc string) (body string, isText bool) {
	switch g.choose("alone", "alone", "in XML", "in JSON", "in an object", "in a shared object", "in binary XML", "in WCF") {
	case "in XML":
		return "<string>" + asXML(doc) + "</string>", true
	case "in JSON":
		return `{"Payload":` + asJSON(doc) + `}`, true
	case "in an object":
		return objectStream(classRecord(1, "Shop.Job", "Payload", stringRecord(3, doc))), false
	case "in a shared object":
		return objectStream(classRecord(1, "Shop.Job", "A", referenceRecord(3), "B", referenceRecord(3)), classRecord(3, "Shop.Part", "Payload", stringRecord(4, doc))), false
	case "in binary XML":
		return "\x40\x03Job" + binaryElement("A", "1") + binaryElement("B", "2") + binaryElement("Payload", doc) + "\x01", false
	case "in WCF":
		return "\x00\x01\x00\x01\x04\x02\x0enet.msmq://h/q\x03\x07\x56\x02\x0b\x01s\x04\x56\x0e" + binaryElement("Payload", doc) + "\x01\x01", false
	}
	return doc, true
}

func (g *bodyMaker) encode(text string) string {
	encodings := map[string]encoding.Encoding{
		"utf-8": unicode.UTF8, "marked": unicode.UTF8BOM, "utf-16": unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"utf-16be": unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "utf-32": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"utf-32be": utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), "iso-2022-jp": japanese.ISO2022JP, "shift_jis": japanese.ShiftJIS,
		"gb2312": simplifiedchinese.GBK, "koi8-r": charmap.KOI8R, "IBM855": charmap.CodePage855,
	}
	names := []string{"utf-8", "marked", "utf-16", "utf-16be", "utf-32", "utf-32be"}
	if text[0] == '<' {
		names = append(names, "iso-2022-jp", "shift_jis", "gb2312", "koi8-r", "IBM855")
	}
	name := g.choose(names...)
	if text[0] == '<' && name != "marked" {
		text = `<?xml version="1.0" encoding="` + name + `"?>` + text
	}
	encoded, _ := encodings[name].NewEncoder().String(text) // All of them have Cyrillic.
	return encoded
}

func (g *bodyMaker) pack(body string) string {
	var out bytes.Buffer
	var w io.WriteCloser
	switch how := g.choose("plain", "plain", "plain", "gzip", "length and gzip", "zlib", "deflate", "ZIP", "ZIP of two"); how {
	case "plain":
		return body
	case "length and gzip":
		out.WriteString(objectID(len(body)))
		fallthrough
	case "gzip":
		w = gzip.NewWriter(&out)
	case "zlib":
		w = zlib.NewWriter(&out)
	case "deflate":
		w, _ = flate.NewWriter(&out, flate.DefaultCompression)
	default:
		archive := zip.NewWriter(&out)
		if how == "ZIP of two" {
			file, _ := archive.Create("read me")
			_, _ = io.WriteString(file, "nothing")
		}
		file, _ := archive.Create("order")
		_, _ = io.WriteString(file, body)
		_ = archive.Close()
		return out.String()
	}
	_, _ = io.WriteString(w, body)
	_ = w.Close()
	return out.String()
}

// body damages the order at one of its layers, or at none.
func (g *bodyMaker) body(first, last string) (body, damage string) {
	damage = g.choose("whole", "whole", "whole", "document cut", "content cut", "body cut", "content wiped")
	cut := func(at, text string) string {
		if damage != at {
			return text
		}
		return text[:len(text)/2+g.IntN(len(text)/2-8)]
	}
	body, isText := g.carry(cut("document cut", g.document(first, last)))
	if isText && g.IntN(3) == 0 {
		body, isText = g.carry(body)
	}
	if isText {
		body = g.encode(body)
	}
	if damage == "content wiped" {
		body = body[:len(body)/2] + strings.Repeat("\xff", len(body)-len(body)/2)
	}
	return cut("body cut", g.pack(cut("content cut", body))), damage
}

func runForCode(args ...string) (code int, stdout string) {
	var out strings.Builder
	return run(context.Background(), args, strings.NewReader(""), &out, io.Discard), out.String()
}

// extractedSkus returns what --extract finds.
func extractedSkus(t *testing.T, input string) (skus []string, code int) {
	t.Helper()
	code, out := runForCode("show", input, "--extract", "v=Line/Sku", "--columns", "v", "--format", "json")
	var report struct{ Listing []struct{ V json.RawMessage } }
	if err := json.Unmarshal([]byte(out), &report); err != nil || len(report.Listing) != 1 {
		t.Fatalf("show gave %d and %q: %v", code, out, err)
	}
	if value := report.Listing[0].V; json.Unmarshal(value, &skus) != nil {
		skus = make([]string, 1)
		_ = json.Unmarshal(value, &skus[0]) // What is no string is no Sku either, and is dropped below.
	}
	return slices.DeleteFunc(skus, func(sku string) bool { return !strings.HasPrefix(sku, "S-") }), code
}

func isFoundIn(input string) func(string) bool {
	return func(text string) bool {
		_, out := runForCode("search", "-c", text, input)
		return out == "1\n"
	}
}

// Whatever --extract yields, search finds, paths lists and redact keeps; and only a whole answer has exit code 0.
func TestEveryCommandSeesTheSameValues(t *testing.T) {
	t.Chdir(t.TempDir())
	// A second message makes the block large enough for indexes.
	if err := os.WriteFile("b.jsonl", fmt.Appendf(nil, `{"body_text":"%s"}`, strings.Repeat("padding ", 3000)), 0o600); err != nil {
		t.Fatal(err)
	}
	seeds := uint64(300)
	if testing.Short() {
		seeds = 30
	}
	for seed := range seeds {
		g := bodyMaker{Rand: rand.New(rand.NewPCG(seed, 23))}
		truth := []string{fmt.Sprintf("S-%d Жук & <Co>", g.IntN(1e9)), fmt.Sprintf(`S-%d "Ёж"`, g.IntN(1e9))}
		body, damage := g.body(truth[0], truth[1])
		record, _ := json.Marshal(map[string][]byte{"body": []byte(body)})
		if err := os.WriteFile("a.jsonl", record, 0o600); err != nil {
			t.Fatal(err)
		}
		runExpecting(t, 0, "dump", "a.jsonl", "b.jsonl", "-o", "a.mqa", "--force")
		fail := func(format string, args ...any) {
			t.Helper()
			t.Errorf("seed %d, %q: %s", seed, g.how, fmt.Sprintf(format, args...))
		}

		skus, code := extractedSkus(t, "a.jsonl")
		if whole := damage == "whole"; whole != (code == 0) || whole && !slices.Equal(skus, truth) {
			fail("--extract gave %q and exit code %d", skus, code)
		}
		for _, input := range []string{"a.jsonl", "a.mqa"} {
			if missed := slices.DeleteFunc(slices.Clone(skus), isFoundIn(input)); len(missed) > 0 {
				fail("search of %s does not find %q", input, missed)
			}
			// A document that was cut before it was put into a string leaves the body itself whole.
			want := map[bool]int{true: exitNoMatch, false: exitIncomplete}[damage == "whole"]
			if code, _ := runForCode("search", "-c", "S-192.0.2.1", input); code != want && damage != "document cut" {
				fail("search of %s for something else gave exit code %d", input, code)
			}
		}
		if pathsCode, out := runForCode("paths", "a.jsonl"); pathsCode != code || len(skus) > 0 && !strings.Contains(out, "Line/Sku") {
			fail("paths gave exit code %d and\n%s", pathsCode, out)
		}
		if redactCode, _ := runForCode("redact", "a.jsonl", "--keep", "Line/Sku", "-o", "v.mqa", "--force"); redactCode != code {
			fail("redact gave exit code %d", redactCode)
		}
		if kept, _ := extractedSkus(t, "v.mqa"); code == 0 && !slices.Equal(slices.Compact(slices.Sorted(slices.Values(kept))), slices.Sorted(slices.Values(skus))) || code != 0 && len(kept) > 0 {
			fail("redact kept %q", kept)
		}
	}
}
