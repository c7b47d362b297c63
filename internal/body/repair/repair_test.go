package repair

import (
	"bytes"
	"encoding/binary"
	"math"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/busheader"
	"github.com/mqrescue/mqrescue/internal/body/readable"
	"github.com/mqrescue/mqrescue/internal/text/charset"
	"github.com/mqrescue/mqrescue/internal/text/utf7"
)

// newMender takes rules as they are typed, with " && " between them.
func newMender(t testing.TB, typed string) *Mender {
	t.Helper()
	var rules []Rule
	for flag := range strings.SplitSeq(typed, " && ") {
		kind, text, _ := strings.Cut(flag, " ")
		rule, err := Parse(Kind(kind), text)
		if err != nil {
			t.Fatalf("%s: %v", flag, err)
		}
		rules = append(rules, rule)
	}
	return NewMender(rules)
}

func mendBody(t testing.TB, typed string, b readable.Body) ([]byte, error) {
	t.Helper()
	after, err := newMender(t, typed).Message(busheader.Parts{Body: b.Data}, b, false)
	return after.Body, err
}

func wide(text string) string { return string(charset.UTF16LE.AppendEncoded(nil, []byte(text))) }

// bare is binary XML whose element v ends with the given records.
func bare(records string) string { return "\x40\x01r\x40\x01v" + records + "\x01" }

func bits(n uint64, size int) string { return string(binary.LittleEndian.AppendUint64(nil, n)[:size]) }
func single(f float32) string        { return bits(uint64(math.Float32bits(f)), 4) }
func double(f float64) string        { return bits(math.Float64bits(f), 8) }

func sized(text string) string { return string(binary.AppendUvarint(nil, uint64(len(text)))) + text }

// session is a sessiongram of one envelope with a string table.
func session(entry, payload string) string {
	envelope := sized(sized(entry)) + "\x56\x02\x0b\x01s\x04\x56\x0e" + payload + "\x01\x01"
	return "\x00\x01\x00\x01\x03\x02" + sized("net.msmq://h/q") + "\x03\x08\x0c\x06" + sized(envelope) + "\x07"
}

func soap(header, payload string) string {
	return "\x00\x01\x00\x01\x04\x02" + sized("net.msmq://h/q") + "\x03\x03" +
		`<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"><s:Header>` + header + "</s:Header><s:Body>" + payload + "</s:Body></s:Envelope>"
}

const (
	utc, noon = 1 << 62, 637134768000000000 // 2020-01-01T12:00:00
	hour      = 3600e7
	latin     = `<?xml version="1.0" encoding="windows-1252"?>`
	signature = `<Signature xmlns="http://www.w3.org/2000/09/xmldsig#"><SignatureValue>AA==</SignatureValue></Signature>`
)

func TestOnlyTheNamedBytesChange(t *testing.T) {
	for _, c := range []struct{ rules, before, after string }{
		{"--set v=a<b&c>\r", `<r><v>x</v><w>x</w></r>`, `<r><v>a&lt;b&amp;c&gt;&#xD;</v><w>x</w></r>`},
		{"--set v='\"\t", `<r v="x"><e v='x'/></r>`, `<r v="'&quot;&#x9;"><e v='&apos;"&#x9;'/></r>`},
		{"--set v=x", `<r><v/><v a="1" ></v><v i:nil="true"/></r>`, `<r><v>x</v><v a="1" >x</v><v i:nil="true"/></r>`},
		{"--replace v=a=bb", `<r v="a&#34;a"><v>a&quot;<!--a--><![CDATA[<a]]>&#97;</v></r>`, `<r v="bb&#34;bb"><v>bb&quot;<!--a--><![CDATA[<bb]]>bb</v></r>`},
		{"--replace v=x=", `<v>]]x></v>`, `<v>]]&gt;</v>`},
		{"--set v=]]>", `<v><![CDATA[x]]></v>`, `<v><![CDATA[]]]]>&gt;<![CDATA[]]></v>`},
		{"--set v=é東", latin + "<r><v>x</v>\xe5</r>", latin + "<r><v>\xe9&#x6771;</v>\xe5</r>"},
		{"--set v=é", latin + "<v>x</v>", latin + "<v>&#xE9;</v>"},
		{"--set v=y", "<!DOCTYPE v><v>x</v>", "<!DOCTYPE v><v>y</v>"},
		{"--set v=😀", wide("\uFEFF<r>😀<v>x</v></r>\x00"), wide("\uFEFF<r>😀<v>😀</v></r>\x00")},
		{"--replace v=a=b && --replace v=b=a && --replace v=bc=X", `<v>abbc</v>`, `<v>baX</v>`},
		{"--set v=1 && --set b/v=2", `<r><a><v/></a><b><v/></b></r>`, `<r><a><v>1</v></a><b><v>2</v></b></r>`},
		{`--replace v=a\=1=C:\x\=2`, `<v>a=1</v>`, `<v>C:\x=2</v>`},
		{"--set v=a=b", `<v>x</v>`, `<v>a=b</v>`},

		{"--set v=\"\\\n/é", `{"v":"x", "n":null}`, `{"v":"\"\\\n/é", "n":null}`},
		{"--set v=/+ü", `{"v":"x","w":"\/\u002B\u00E9"}`, `{"v":"\/\u002B\u00FC","w":"\/\u002B\u00E9"}`},
		{"--set v=it's", `{v:'x' /* v */}`, `{v:'it\'s' /* v */}`},
		{"--set v=-2.50 && --set b=TRUE", `{"v":[1,"2",null],"b":false}`, `{"v":[-2.50,"-2.50",null],"b":true}`},
		{"--set v=/Date(86400000)/", `{"v":"\/Date(0)\/"}`, `{"v":"\/Date(86400000)\/"}`},
		{"--set v=\"<", `{"s":"<r a=\"\u0031\"><v>x<\/v><v>y<\/v><\/r>"}`, `{"s":"<r a=\"\u0031\"><v>\"&lt;<\/v><v>\"&lt;<\/v><\/r>"}`},
		{"--set v=\"", `<string>{&quot;v&quot;:&quot;x&quot;}</string>`, `<string>{&quot;v&quot;:&quot;\&quot;&quot;}</string>`},
		{"--set v=y", `{"log":"<a><b>cut", "v":"x"}`, `{"log":"<a><b>cut", "v":"y"}`},
		{"--set v=y", `[{"$id":"1","v":"x"},{"$ref":"1"},{"b":{"$ref":"1"}}]`, `[{"$id":"1","v":"y"},{"$ref":"1"},{"b":{"$ref":"1"}}]`},
		{"--set /v=y", `{"$id":"1","v":"x","line":{"order":{"$ref":"1"}}}`, `{"$id":"1","v":"y","line":{"order":{"$ref":"1"}}}`},
		{"--set v=A-1 && --set w=13", `<r><v>1</v><w>12.5</w></r>`, `<r><v>A-1</v><w>13</w></r>`},
		{"--replace .=old=new", "an old text", "an new text"},
		{"--rename-type Shop.Order=Sales.Order", `{"$type":"List[[Shop.Order, S]], m","a":{"$type":"Shop.OrderLine, S"},"b":"Shop.Order"}`,
			`{"$type":"List[[Sales.Order, S]], m","a":{"$type":"Shop.OrderLine, S"},"b":"Shop.Order"}`},

		{"--set v=" + strings.Repeat("x", 256), bare("\x99\x01a"), bare("\x9b\x00\x01" + strings.Repeat("x", 256))},
		{"--replace v=bc=é", bare("\x98\x02ab\xb7\x04" + wide("cd")), bare("\x98\x03aé\xb7\x02" + wide("d"))},
		{"--set v=x", bare("\x01"), bare("\x99\x01x")},
		{"--set v=", bare("\x99\x01x"), bare("\x01")},
		{"--set v=70000", bare("\x83"), bare("\x8d" + bits(70000, 4))},
		{"--set v=0", bare("\x8f" + bits(1<<40, 8)), bare("\x81")},
		{"--set v=true", bare("\x85"), bare("\x87")},
		{"--set v=2.2", bare("\x91" + single(1.5)), bare("\x93" + double(2.2))},
		{"--set v=2.2", bare("\x91" + single(1.1)), bare("\x91" + single(2.2))},
		{"--set v=2020-01-01T14:00:00+01:00", bare("\x97" + bits(utc|noon, 8)), bare("\x97" + bits(utc|noon+hour, 8))},
		{"--set v=AQIDBA==", bare("\x9f\x01z"), bare("\x9e\x03\x01\x02\x03\x9f\x01\x04")},
		{"--replace v=2=300", "\x40\x01r\x03\x40\x01v\x01\x8b\x02\x01\x00\x02\x00\x01", "\x40\x01r\x03\x40\x01v\x01\x8b\x02\x01\x00\x2c\x01\x01"},

		{"--set v=longer", session("x", "\x40\x01v\xab\x01\x40\x01v\xab\x01"), session("longer", "\x40\x01v\xab\x01\x40\x01v\xab\x01")},
		{"--set v=y", session("x", "\x40\x01v\xab\x01\x40\x01w\xab\x01"), session("x", "\x40\x01v\x99\x01y\x40\x01w\xab\x01")},
		{"--set x=y", session("x", "\x42\x01\xab\x01"), session("x", "\x42\x01\x99\x01y")},
		{"--set Header/Action=urn:b", soap("<Action>urn:a</Action>", "<Action>urn:a</Action>"), soap("<Action>urn:b</Action>", "<Action>urn:a</Action>")},
		{"--set v=x", "<r><v>x</v>" + signature + "</r>", "<r><v>x</v>" + signature + "</r>"},
	} {
		got, err := mendBody(t, c.rules, readable.Body{Data: []byte(c.before)})
		if err != nil || string(got) != c.after {
			t.Errorf("%.60s: %v\n got %q\nwant %q", c.rules, err, got, c.after)
		}
	}
}

func TestActiveXAndJMSBodiesKeepTheirTypes(t *testing.T) {
	for _, c := range []struct {
		rules         string
		body          readable.Body
		before, after string
	}{
		{"--set .=-5", readable.Body{Type: 2}, bits(7, 2), "\xfb\xff"},
		{"--set .=70000", readable.Body{Type: 2}, bits(7, 2), ""},
		{"--set .=1.25", readable.Body{Type: 6}, bits(0, 8), bits(12500, 8)},
		{"--set .=2020-01-01T13:00:00", readable.Body{Type: 7}, bits(noon, 8), bits(noon+hour, 8)},
		{"--set .=2020-01-01T06:00:00", readable.Body{Type: 7}, double(40000.5), double(43831.25)},
		{"--set .=true", readable.Body{Type: 11}, bits(0, 2), "\xff\xff"},
		{"--set .=東京", readable.Body{Type: 31}, wide("Oslo"), wide("東京")},
		{"--set .=Malmö", readable.Body{Type: 30}, "Oslo", ""},
		{"--set n=6", readable.Body{JMSKind: "Map"}, "Int \"n\" = 5\nnull \"n\"\n", "Int \"n\" = 6\nnull \"n\"\n"},
		{"--set n=six", readable.Body{JMSKind: "Map"}, "Int \"n\" = 5\n", ""},
	} {
		c.body.Data = []byte(c.before)
		got, err := mendBody(t, c.rules, c.body)
		if refused := c.after == ""; refused != (err != nil) || !refused && string(got) != c.after {
			t.Errorf("%s: %v\n got %q\nwant %q", c.rules, err, got, c.after)
		}
	}
}

func TestWhatCannotBeRepairedIsRefused(t *testing.T) {
	const misfit = "does not fit"
	for _, c := range []struct{ rules, body, reason string }{
		{"--set v=abc", `{"v":1}`, misfit},
		{"--set v=1,\"admin\":true", `{"v":1}`, misfit},
		{"--set v=", `{"v":1}`, misfit},
		{"--set v=2", `{"v":true}`, misfit},
		{"--set v=soon", `{"v":"\/Date(0)\/"}`, misfit},
		{"--set v=14.03.2025", `{"v":"2025-03-14T02:07:00Z"}`, misfit},
		{"--set v=2", `{"v":[` + strings.Repeat("1,", 200_000) + "1]}", "too many"},
		{"--set v=12,50", `<v>12.5</v>`, misfit},
		{"--set v=TRUE", `<v>false</v>`, misfit},
		{"--replace v=8=x", `<r v="8286d046-9740-a3e4-95cf-ff46699c73c4"/>`, misfit},
		{"--set a/v=y", `{"a":{"$id":"1","v":"x"},"b":{"$ref":"1"}}`, "shared"},
		{"--set b/v=y", `{"a":{"$id":"1","v":"x"},"b":{"$ref":"1"}}`, "shared"},
		{"--set a=y", `<r><a z:Id="1">x</a><b z:Ref="1" i:nil="true"/></r>`, "shared"},
		{"--set v=y", "PE9yZGVyPjx2Png8L3Y+PHc+eDwvdz48L09yZGVyPg==", "base64"},
		{"--set v=abc", `<v i:type="x:int">1</v>`, misfit},
		{"--set v=1.5", bare("\x89\x05"), misfit},
		{"--set v=abc", bare("\xb1" + strings.Repeat("g", 16)), misfit},
		{"--set v=2020-01-01T00:00:00Z", bare("\x97" + bits(noon, 8)), misfit},
		{"--set v=40000", "\x40\x01r\x03\x40\x01v\x01\x8b\x01\x01\x00\x01", misfit},
		{"--set v=\x01", `<v>x</v>`, "control character"},
		{"--set v=y", "<r><v>x</v><w>" + strings.Repeat("w", 400) + "</w>" + signature + "</r>", "signed"},
		{"--set v=y", soap(`<Security xmlns="urn:secext"><To Id="1"/><EncryptedData xmlns="http://www.w3.org/2001/04/xmlenc#"/></Security>`, "<v>x</v>"), "encrypted"},
		{"--set v=y", `{"v":"x","a":"` + strings.Repeat("a", 400), "cut short"},
		{"--set v=y", soap("", "<v>x</v><a>"+strings.Repeat("a", 900)+"</b>"), "malformed"},
		{"--set v=y", `{"s":"<a><v>x</v><b>cut"}`, "cut short"},
		{"--set v=y", "\x00\x93\xfe\x07\x00\x81", "no known format"},
		{"--set v=" + strings.Repeat("y", 65536), soap("", "<v>x</v>"), "65,536"},
		{"--replace s=b=c && --set v=y", `{"s":"<b><v>x</v></b>"}`, "one after the other"},
		{"--set messageId=2", `{"messageId":"1","sourceAddress":"msmq://h/q","message":{}}`, "message id"},
	} {
		got, err := mendBody(t, c.rules, readable.Body{Data: []byte(c.body)})
		if err == nil || !strings.Contains(err.Error(), c.reason) || string(got) != c.body {
			t.Errorf("%.60s: got %v, want %q; %.200q", c.rules, err, c.reason, got)
		}
	}
}

// Each function builds a whole message around a value, so the expected bytes owe nothing to the edit.
func TestHeadersChangeInEveryBus(t *testing.T) {
	nServiceBus := func(key, value string) busheader.Parts {
		return busheader.Parts{Extension: []byte("<ArrayOfHeaderInfo><HeaderInfo><Value>" + value + "</Value><Key>" + key + "</Key></HeaderInfo></ArrayOfHeaderInfo>\x00\x00")}
	}
	rebus := func(key, value string) busheader.Parts {
		return busheader.Parts{Extension: []byte(`{"rbs2-msg-id":"1","` + key + `":"` + value + `"}`)}
	}
	oldRebus := func(key, value string) busheader.Parts {
		return busheader.Parts{Extension: utf7.AppendEncoded(nil, rebus(key, value).Extension)}
	}
	label := func(key, value string) busheader.Parts {
		return busheader.Parts{Label: "<CorrId></CorrId><" + key + ">" + value + "</" + key + ">"}
	}
	envelope := func(key, value string) busheader.Parts {
		return busheader.Parts{Body: []byte(` {"sourceAddress":"msmq://h/q","message":{"k":"a"},"headers":{"` + key + `":` + value + `}}`)}
	}
	xmlEnvelope := func(key, value string) busheader.Parts {
		return busheader.Parts{Body: []byte("<envelope><sourceAddress>msmq://h/q</sourceAddress><message/><" + key + ">" + value + "</" + key + "></envelope>")}
	}
	const rename = "--rename-type Shop.Order=Sales.Purchase"
	for _, c := range []struct {
		build                     func(key, value string) busheader.Parts
		rules, key, before, after string
	}{
		{nServiceBus, "--set header:K=a&b", "k", "", "a&amp;b"},
		{rebus, `--set header:k=a"b`, "k", "x", `a\"b`},
		{oldRebus, "--set header:k=å", "k", "x", "å"},
		{label, "--replace header:WinIdName=OLD=NEWER", "WinIdName", `OLD\ann`, `NEWER\ann`},
		{envelope, "--set header:k=b", "k", `"a"`, `"b"`},
		{envelope, "--set header:k=12", "k", "3", "12"},
		{envelope, "--set header:k=b", "k", "null", "null"},
		{nServiceBus, rename, "NServiceBus.EnclosedMessageTypes", "Shop.Order, Shop;Shop.OrderLine, Shop;Shop.Order", "Sales.Purchase, Shop;Shop.OrderLine, Shop;Sales.Purchase"},
		{nServiceBus, rename, "NServiceBus.ExceptionInfo.Message", "Shop.Order", "Shop.Order"},
		{rebus, rename, "rbs2-msg-type", "Shop.Order, Shop", "Sales.Purchase, Shop"},
		{envelope, rename, "messageType", `["urn:message:Shop:Order", "urn:message:A:Fault[[Shop:Order]]", "urn:message:Shop:OrderLine"]`,
			`["urn:message:Sales:Purchase", "urn:message:A:Fault[[Sales:Purchase]]", "urn:message:Shop:OrderLine"]`},
		{xmlEnvelope, rename, "messageType", "urn:message:Shop:Order", "urn:message:Sales:Purchase"},
	} {
		before, want := c.build(c.key, c.before), c.build(c.key, c.after)
		got, err := newMender(t, c.rules).Message(before, readable.Body{Data: before.Body}, false)
		if err != nil || got.Label != want.Label || !bytes.Equal(got.Body, want.Body) || !bytes.Equal(got.Extension, want.Extension) {
			t.Errorf("%s: %v\n got %q\nwant %q", c.rules, err, got, want)
		}
	}
	for rules, before := range map[string]busheader.Parts{
		"--set header:rbs2-msg-id=2":                         rebus("k", "x"),
		"--set header:k=text":                                envelope("k", "3"),
		"--set header:WinIdName=</WinIdName>":                label("WinIdName", "x"),
		"--set header:WinIdName=" + strings.Repeat("x", 250): label("WinIdName", "x"),
	} {
		if got, err := newMender(t, rules).Message(before, readable.Body{Data: before.Body}, false); err == nil {
			t.Errorf("%.50s gave %q", rules, got)
		}
	}
}

func TestSlipsInRulesAreNamed(t *testing.T) {
	for typed, want := range map[string]string{
		"--set Currency": "PATH=VALUE", "--set =EUR": "name is missing", "--set Lines[1]/Sku=x": "no indexes", "--set v=\xe9": "UTF-8",
		"--replace Url=old": "PATH=OLD=NEW", "--replace Url=a=1=a=2": "PATH=OLD=NEW", "--replace Url==x": "OLD is empty",
		"--rename-type Shop": "OLD=NEW", "--rename-type Shop.*=Sales.*": "wildcards", "--rename-type Shop, Version=1.0.0.0=Shop, Version=2.0.0.0": "",
	} {
		kind, text, _ := strings.Cut(typed, " ")
		if _, err := Parse(Kind(kind), text); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", typed, err, want)
		}
	}
	for typed, contradicts := range map[string]bool{
		"--set v=1 && --set V=2": true, "--set v=1 && --replace v=a=b": true, "--replace v=a=b && --replace v=a=c": true,
		"--rename-type A=B && --rename-type A=C": true, "--rename-type A=B && --rename-type B=A": false, "--set v=1 && --set w=2": false,
	} {
		if err := Check(newMender(t, typed).rules); contradicts != (err != nil) {
			t.Errorf("%s: %v", typed, err)
		}
	}
}
