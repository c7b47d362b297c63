package readable

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode/utf32"
)

func packed(t *testing.T, m method, plain string) string {
	t.Helper()
	body, err := layer{method: m}.pack([]byte(plain))
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

func zipOf(t *testing.T, flags uint16, files ...string) string {
	t.Helper()
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, content := range files {
		file, err := w.CreateHeader(&zip.FileHeader{Name: "order", Method: zip.Deflate, Flags: flags})
		if err == nil {
			_, err = file.Write([]byte(content))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestEveryLayerHasAWayBack(t *testing.T) {
	const doc = "<a>Köln</a>"
	inUTF32, _ := utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewEncoder().String(doc)
	inEBCDIC, _ := charmap.CodePage037.NewEncoder().String(`<?xml version="1.0" encoding="IBM037"?>` + doc)
	var d Decoder
	for _, body := range []string{
		doc, "\uFEFF" + doc + "\x00\x00\x00", wide("\uFEFF"+doc) + "\x00\x00", inUTF32, inEBCDIC, "<?xml version='1.0' encoding='cp850'?><a>K\x94ln</a>",
		"+AHsAIg-a+ACI-:+ACI-K+APY-ln+ACIAfQ-", packed(t, gzipped, wide(doc)), packed(t, zlibbed, doc), packed(t, deflated, doc), zipOf(t, 0, doc),
		zipOf(t, 0, packed(t, gzipped, doc)), string(binary.LittleEndian.AppendUint32(nil, uint32(len(doc)))) + packed(t, gzipped, doc),
		string(binary.BigEndian.AppendUint32(nil, uint32(len(doc)))) + packed(t, zlibbed, doc), zipOf(t, 0, doc) + strings.Repeat("\x00", 70_000),
		string(binary.LittleEndian.AppendUint32(nil, uint32(len(doc)))) + packed(t, deflated, doc),
	} {
		if got := describe(&d, Body{Data: []byte(body)}); !strings.HasSuffix(got, "; a=Köln") {
			t.Errorf("%q: got %s", body, got)
		}
		c := d.Open(Body{Data: []byte(body)})
		if same, err := c.Seal(c.Data); err != nil || !c.Packed() && string(same) != body {
			t.Errorf("%q came back as %q: %v", body, same, err)
		}
		description := d.Print(c).Description
		edited, err := c.Seal(bytes.Replace(c.Data, []byte("Köln"), []byte("Tromsø"), 1))
		if got := describe(&d, Body{Data: edited}); err != nil || !strings.HasSuffix(got, "; a=Tromsø") || decode(edited).Description != description {
			t.Errorf("%q became %q, which holds %s: %v", body, edited, got, err)
		}
	}
	c := d.Open(Body{Data: []byte(inEBCDIC)})
	if _, err := c.Seal([]byte("<a>東京</a>")); !errors.Is(err, errNotEncoding) {
		t.Errorf("got %v", err)
	}
}

func TestWhatIsNotOursToReadIsNoDamage(t *testing.T) {
	long := packed(t, zlibbed, strings.Repeat("<Order><Id>A-1042</Id></Order>", 9))
	var d Decoder
	for body, damaged := range map[string]bool{
		"%PDF-1.7": false, zipOf(t, 1, "<a/>"): false, zipOf(t, 0, "<a/>", "\x00\xff\x01"): false, "\x08\x07\x12\x02ab": false, "<p>Dear Ann<br>Yours": false,
		"[2026-03-01] started": false, "[1] see below": false, "{name} has paid": false, "{note: call Ann}": false, "//server/share": false,
		"<a><b>": true, "{id: 1, name: ": true, "[1,2,3": true, `"{\"id\":`: true, long[:len(long)-5]: true, zipOf(t, 0, "<a/>")[:40]: true, zipOf(t, 0, "<a/>", "<a>"): true,
	} {
		if err := d.Damage(d.Open(Body{Data: []byte(body)})); (err != nil) != damaged {
			t.Errorf("%q: got %v", body, err)
		}
	}
	random := rand.NewChaCha8([32]byte{1})
	for i := range 20_000 {
		body := make([]byte, 8+i%200)
		_, _ = random.Read(body) // It cannot fail.
		if c := d.Open(Body{Data: body}); c.Packed() && !seemsZlib(body) {
			t.Errorf("%x passes for packed", body)
		}
	}
}

func TestAppendJSON(t *testing.T) {
	var d Decoder
	for body, want := range map[string]string{
		`{a: 'x"', b: [1.50,NaN,,], c: new Date(5)} // end`: `{"a":"x\"","b":[1.50,"NaN",null],"c":[5]}`,
		`{"a":1}{"a":[2,{"b":`:                              `[{"a":1},{"a":[2,{"b":null}]}]`,
		`<o id="7"><l><s>a</s><n>1</n></l><l><s>b</s></l><p c="EUR">2</p><z p:nil="true"/></o>`: `{"o":{"id":"7","l":[{"s":"a","n":"1"},{"s":"b"}],"p":{"c":"EUR","#text":"2"},"z":null}}`,
		`<string>{"a":[1]}</string>`:      `{"string":{"a":[1]}}`,
		`<string>&lt;a>1&lt;/a></string>`: `{"string":{"a":"1"}}`,
		"\x40\x01a\x40\x01n\x8b\x39\x30\x03\x40\x01i\x01\x8b\x02\x01\x00\x02\x00\x01": `{"a":{"n":12345,"i":[1,2]}}`,
		"K\xf6ln am Rhein": "\"K\uFFFDln am Rhein\"", "": "null", "\x00\xff\x01": "null",
	} {
		if got, _ := d.AppendJSON(nil, d.Open(Body{Data: []byte(body)})); string(got) != want {
			t.Errorf("%q:\n got %s\nwant %s", body, got, want)
		}
	}
}

func FuzzOpenedBodies(f *testing.F) {
	for _, body := range []string{`{a:[1,{'b':"<c>1</c>"}],}`, `<a b="1">x<c>{"d":1}</c>y</a>`, "\x4b\x4c\x4a\x06\x00", "<\x00\x00\x00a\x00\x00\x00/\x00\x00\x00>\x00\x00\x00"} {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var d Decoder
		c := d.Open(Body{Data: body})
		if same, err := c.Seal(c.Data); err == nil && !c.Packed() && !bytes.Equal(same, body) {
			t.Errorf("it came back as %q", same)
		}
		if text, _ := d.AppendJSON(nil, c); !json.Valid(text) {
			t.Errorf("%s is no JSON", text)
		}
	})
}
