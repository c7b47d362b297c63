package readable

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/text/charset"
)

func wide(text string) string { return string(charset.UTF16LE.AppendEncoded(nil, []byte(text))) }

func eightBytes(bits uint64) string { return string(binary.LittleEndian.AppendUint64(nil, bits)) }

// describe returns the kind, each value with its path, and any fault.
func describe(d *Decoder, b Body) string {
	c := d.Open(b)
	parts := []string{string(c.Kind)}
	err := d.Walk(c, func(v bodypath.Value) bool {
		parts = append(parts, fmt.Sprintf("%s=%s", v.Path, v.Text))
		return true
	})
	if err != nil {
		parts = append(parts, err.Error())
	}
	return strings.Join(parts, "; ")
}

func TestWalk(t *testing.T) {
	const binaryXML = "\x40\x01a\x40\x01n\x8b\x39\x30\x40\x01s\x98\x01x\xb7\x02y\x00\x03\x40\x01i\x01\x8b\x02\x01\x00\x02\x00\x01"
	var d Decoder
	for _, c := range []struct {
		body     string
		bodyType uint32
		want     string
	}{
		{`<p:a xmlns:p="u" p:k="1&amp;2"> <b>x<![CDATA[<]]>&#xFC;</b><c/><d p:nil="true"/>tail<!--no--></p:a>`, 0, "xml; a/k=1&2; a/b=x<ü; a/c=; a/d/nil=true; a=tail"},
		{`<?xml version="1.0"?><!DOCTYPE a SYSTEM "http://192.0.2.1/a.dtd" [<!ELEMENT a ANY>]><a>x</a>`, 0, "xml; a=x"},
		{"<?xml version='1.0' encoding='windows-1252'?><a>K\xf6ln</a>", 0, "xml; a=Köln"},
		{"<a><b>1</b><c>12", 0, "xml; a/b=1; the body is cut short"},
		{wide("<a>x</a>") + "\x00\x00\x00", 0, "xml; a=x"},
		{"<a>x</a>", typeBSTR, "xml; a=x"},
		{`<string>{"id":"&lt;n>5&lt;/n>"}</string>`, 0, `xml; string={"id":"<n>5</n>"}; string/id=<n>5</n>; string/id/n=5`},
		{`{"Lines":{"$type":"List","$values":[{"<Sku>k__BackingField":1},2]},"b":3}`, 0, "json; Lines/$type=List; Lines/Sku=1; Lines=2; b=3"},
		{"<a><_x003C_Id_x003E_k__BackingField>1</_x003C_Id_x003E_k__BackingField></a>", 0, "xml; a/Id=1"},
		{`{"a":"[1,2]"}`, 0, "json; a=[1,2]"},
		{`{"a":"<b>not whole"}`, 0, "json; a=<b>not whole"},
		{`[{"a":[1,[true,{"b":"\u00fc\n"}],null],"\u0063":{}},{"a":2.50}]`, 0, "json; a=1; a=true; a/b=ü\n; a=2.50"},
		{`{"a":1,"b":23`, 0, "json; a=1; the JSON is cut short"},
		{"+AHsAIg-a+ACI-:1+AH0-", 0, "json; a=1"},
		{"[INFO] {started}", 0, "text; .=[INFO] {started}"},
		{"[{0}] failed", 0, "text; .=[{0}] failed"},
		{"[{a:1}]", 0, "json; a=1"},
		{"[{}]", 0, "json"},
		{`<e xmlns="http://www.w3.org/2001/04/xmlenc#"><CipherValue>AA</CipherValue></e>`, 0, "xml; e/CipherValue=AA; " + ErrClosed.Error()},
		{"-----BEGIN PGP MESSAGE-----", 0, "text; .=-----BEGIN PGP MESSAGE-----; " + ErrClosed.Error()},
		{"<3 you", 0, "text; .=<3 you"},
		{binaryXML, 0, "binary-xml; a/n=12345; a/s=xy; a/i=1; a/i=2"},
		{binaryXML + "\x00\x00\x00", 0, "binary-xml; a/n=12345; a/s=xy; a/i=1; a/i=2"},
		{gzipOf(t, []byte(binaryXML)) + "\x00\x00", 0, "binary-xml; a/n=12345; a/s=xy; a/i=1; a/i=2"},
		{gzipOf(t, []byte(wide(`{"a":1}`))), 0, "json; a=1"},
		{strings.TrimSuffix(gzipOf(t, []byte(`{"a":1}`)), "\x00"), 0, "json; a=1; the gzip stream is damaged or cut short"},
		{wide("你好"), typeLPWSTR, "text; .=你好"},
		{wide("订单已提交等待处理"), 0, "text; .=订单已提交等待处理"},
		{wide("Заказ отправлен"), 0, "text; .=Заказ отправлен"},
		{wide("注文を受け付けました"), 0, "text; .=注文を受け付けました"},
		{wide("تم إرسال الطلب"), 0, "text; .=تم إرسال الطلب"},
		{"Заказ 订单 Bestellung", 0, "text; .=Заказ 订单 Bestellung"},
		{"\xfe\xff\xff\xff", typeInt32, "scalar; .=-2"},
		{"\xfe\xff", typeUint16, "scalar; .=65534"},
		{"\xff\xff", typeBoolean, "scalar; .=true"},
		{eightBytes(35215500), typeCurrency, "scalar; .=3521.55"},
		{eightBytes(math.Float64bits(1.5)), typeDouble, "scalar; .=1.5"},
		{eightBytes(638775148200000000), typeDate, "scalar; .=2025-03-14T02:07:00"},
		{eightBytes(math.Float64bits(45730.25)), typeDate, "scalar; .=2025-03-14T06:00:00"},
		{"F\xd0\x86\x82@\x97\xe4\xa3\x95\xcf\xffFi\x9cs\xc4", typeGUID, "scalar; .=8286d046-9740-a3e4-95cf-ff46699c73c4"},
		{"not four bytes", typeInt32, "text; .=not four bytes"},
		{"\x00\xff\x01\x02", 0, "bytes; the body is in no known format"},
	} {
		if got := describe(&d, Body{Data: []byte(c.body), Type: c.bodyType}); got != c.want {
			t.Errorf("%q:\n got %q\nwant %q", c.body, got, c.want)
		}
	}
	listing := Body{Data: []byte("String \"city\" = Os\n\tlo\nnull \"zip\"\nInt \"n\" = 5\n"), JMSKind: "Map"}
	if got := describe(&d, listing); got != "jms-map; city=Os\nlo; n=5" {
		t.Errorf("got %q", got)
	}
}

func TestADocumentThatIsAllOfABodyHasItsDamage(t *testing.T) {
	const stream = "\x00\x01\x00\x00\x00\xff\xff\xff\xff\x01\x00\x00\x00\x00\x00\x00\x00\x06\x01\x00\x00\x00"
	var d Decoder
	for body, damaged := range map[string]bool{
		"<string>&lt;a>&lt;b>1</string>\n": true, `"{\"a\":1"`: true, stream + "\x07<a><b>1\x0b": true,
		"<string>&lt;a/></string>": false, `{"note":"<a><b>1"}`: false,
		"<string>&lt;Name> is required</string>": false, "<string>&lt;Handle>d__5</string>": false,
	} {
		if err := d.Damage(d.Open(Body{Data: []byte(body)})); (err != nil) != damaged {
			t.Errorf("%q: got %v", body, err)
		}
	}
}

func TestEveryWCFEncodingHoldsThePrintedValues(t *testing.T) {
	files, _ := filepath.Glob("../wcf/testdata/bodies/*.bin")
	var d Decoder
	values := 0
	for _, file := range files {
		body, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		view := decode(body)
		if view.Form != XMLForm {
			continue
		}
		want := string(WCF)
		for envelope := range strings.SplitSeq(strings.ReplaceAll(view.Text, ">\n\n<", ">\x00<"), "\x00") {
			want += strings.TrimPrefix(describe(&d, Body{Data: []byte(envelope)}), string(XML))
		}
		// Only the message's traits say that a WCF body is encrypted.
		if got := describe(&d, Body{Data: body}); got != strings.TrimSuffix(want, "; "+ErrClosed.Error()) {
			t.Errorf("%s:\n got %.500q\nwant %.500q", file, got, want)
		}
		values += strings.Count(want, "; ")
	}
	if values < 200 {
		t.Errorf("compared only %d values", values)
	}
}

func TestRandomBytesAreSeldomTakenForText(t *testing.T) {
	random, mistaken := rand.NewChaCha8([32]byte{}), 0
	var d Decoder
	for range 5000 {
		body := make([]byte, 32)
		_, _ = random.Read(body)
		if d.Open(Body{Data: body}).Kind != Bytes {
			mistaken++
		}
	}
	if mistaken > 5 {
		t.Errorf("%d of 5000", mistaken)
	}
}

// randomDocument spells the same few names in many ways, and nests documents in strings.
func randomDocument(r *rand.Rand, asJSON bool, depth int) string {
	name := []string{"id", "ID", "other", "idle", "pad", "pad"}[r.IntN(6)]
	var parts []string
	for range r.IntN(4) {
		text := strings.Repeat("x", r.IntN(3)*r.IntN(200)) + fmt.Sprint(r.IntN(1000))
		if depth < 3 && r.IntN(6) == 0 {
			text = randomDocument(r, r.IntN(2) == 0, depth+2)
		}
		switch quoted, _ := json.Marshal(text); {
		case depth < 4 && r.IntN(2) == 0:
			parts = append(parts, randomDocument(r, asJSON, depth+1))
		case asJSON:
			parts = append(parts, string(quoted))
		default:
			parts = append(parts, strings.NewReplacer("&", "&amp;", "<", "&lt;", "i", []string{"i", "i", "&#105;"}[r.IntN(3)]).Replace(text))
		}
	}
	if !asJSON {
		return "<" + name + []string{"", "", " id='7'"}[r.IntN(3)] + ">" + strings.Join(parts, "") + "</" + name + ">"
	}
	if r.IntN(8) == 0 {
		name = strings.Replace(name, "i", `\u0069`, 1)
	}
	return `{"` + name + `":[` + strings.Join(parts, ",") + `],"pad":"` + strings.Repeat("x", r.IntN(2)*500) + `"}`
}

// checkFocus compares the walk that ends early with the plain one, and reports whether it did end early.
func checkFocus(t *testing.T, d *Decoder, c Content, pattern bodypath.Pattern) bool {
	t.Helper()
	var found [2][]string
	var visited [2]int
	for i, focus := range []*bodypath.Focus{nil, bodypath.NewFocus([]bodypath.Pattern{pattern})} {
		_ = d.WalkFor(focus, c, func(v bodypath.Value) bool {
			visited[i]++
			if pattern.Matches(v.Path) {
				found[i] = append(found[i], string(v.Text))
			}
			return true
		})
	}
	if !slices.Equal(found[0], found[1]) {
		t.Fatalf("%s in %s:\n got %q\nwant %q", pattern, c.Data, found[1], found[0])
	}
	return visited[1] < visited[0]
}

func TestAFocusChangesNoAnswer(t *testing.T) {
	r, early := rand.New(rand.NewPCG(1, 5)), 0
	var d Decoder
	for i := range 3000 {
		pattern, _ := bodypath.Parse([]string{"id", "other/id", "idle"}[i%3])
		if checkFocus(t, &d, d.Open(Body{Data: []byte(randomDocument(r, i%2 == 0, 0))}), pattern) {
			early++
		}
	}
	if early < 100 {
		t.Errorf("only %d walks ended early", early)
	}
}

func FuzzWalk(f *testing.F) {
	f.Add([]byte(`<a id="1"><id>{"id":[2]}</id><b>                                            </b></a>`), uint32(0))
	f.Add([]byte("\x40\x01a\x40\x02id\x8b\x39\x30\x01"), uint32(typeBSTR))
	f.Add([]byte(`{"id":[1,{"id":2},3],"pad":"                                     "}`), uint32(typeDate))
	pattern, _ := bodypath.Parse("id")
	f.Fuzz(func(t *testing.T, body []byte, bodyType uint32) {
		var d Decoder
		c := d.Open(Body{Data: body, Type: bodyType})
		if c.Kind != BinaryFormatter { // There a focus adds paths.
			checkFocus(t, &d, c, pattern)
		}
		view := d.Print(c)
		if text, err := d.Printed(c); err == nil && string(text) != view.Text {
			t.Errorf("Printed gives %q, and Print %q", text, view.Text)
		}
	})
}
