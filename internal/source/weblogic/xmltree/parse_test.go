package xmltree

import (
	"encoding/xml"
	"strings"
	"testing"
)

const sample = "<p:a x='1\t&#9;&lt;' xmlns:p=\"urn:p\"><b>é\r\n&#xD;&amp;<!-- <c> --><![CDATA[&<]]><?pi?></b>\n<c/></p:a>"

func TestParse(t *testing.T) {
	root, err := Parse(sample+"after", "")
	if err != nil {
		t.Fatal(err)
	}
	x, _ := root.Attribute("x")
	if root.Raw != sample || root.Local() != "a" || x != "1 \t<" || root.HasText || len(root.Children) != 2 {
		t.Errorf("root is %+v", root)
	}
	if got := string(root.Children[0].Text()); got != "é\n\r&&<" {
		t.Errorf("text is %q", got)
	}
}

func TestJavaReferences(t *testing.T) {
	e, err := Parse("<a>&#55357;&#56832;&#1;</a>", "")
	if err != nil || string(e.Text()) != "😀\x01" {
		t.Fatal(e, err)
	}
}

// A reader that streams relies on this to know when to fetch more.
func TestEveryPrefixIsShort(t *testing.T) {
	for n := 1; n < len(sample); n++ {
		if _, err := Parse(sample[:n], ""); err == nil || !err.Short {
			t.Errorf("%q: %v", sample[:n], err)
		}
	}
}

func TestFaults(t *testing.T) {
	for source, want := range map[string]string{
		"<a>&secret;</a>":                       "no other entity is ever resolved",
		"<a>&#xD800;</a>":                       "neither a character",
		"<a>\x00</a>":                           "control character",
		"<a>caf\xe9</a>":                        "not valid UTF-8",
		"<a><b></a>":                            "<b> is not closed",
		"<a x='1' x='2'/>":                      "twice",
		"<a x=1/>":                              "not in quotes",
		"<a x='1'y='2'/>":                       "malformed",
		"<a><!DOCTYPE b></a>":                   "starts no element",
		"<a><b><a/></b></a>":                    "cut off",
		"<a>" + strings.Repeat("<b>", MaxDepth): "nested",
		"<a>" + strings.Repeat("<b/>", MaxElements+1) + "</a>": "elements",
	} {
		if _, err := Parse(source, ""); err == nil || err.Short || !strings.Contains(err.Problem, want) {
			t.Errorf("%.40q: got %v, want %s", source, err, want)
		}
	}
}

func FuzzEscapedTextSurvives(f *testing.F) {
	f.Add("a]]>\r\n\t\"'<&é\U0001F600")
	f.Fuzz(func(t *testing.T, text string) {
		if !IsText(text) {
			return
		}
		source := "<a" + Attribute{"x", text}.String() + ">" + string(AppendEscaped(nil, text, false)) + "</a>"
		var standard struct {
			X    string `xml:"x,attr"`
			Text string `xml:",chardata"`
		}
		if err := xml.Unmarshal([]byte(source), &standard); err != nil || standard.X != text || standard.Text != text {
			t.Fatalf("encoding/xml reads %q as %q: %v", source, standard, err)
		}
		if e, err := Parse(source, ""); err != nil || e.Attributes[0].Value != text || string(e.Text()) != text {
			t.Fatalf("%q does not read back: %v", source, err)
		}
	})
}

func FuzzParseAgreesWithEncodingXML(f *testing.F) {
	f.Add(sample)
	f.Add("<a>x&#x41;<![CDATA[]]]]>\r</a>")
	f.Fuzz(func(t *testing.T, source string) {
		e, fault := Parse(source, "b")
		if fault != nil {
			if fault.Offset > len(source) || fault.Resume > fault.Offset {
				t.Fatalf("offsets out of range: %+v", fault)
			}
			return
		}
		var standard string
		// encoding/xml makes U+FFFD of each half of a surrogate pair.
		if len(e.Children) == 0 && xml.Unmarshal([]byte(e.Raw), &standard) == nil && !strings.Contains(standard, "\uFFFD") && standard != string(e.Text()) {
			t.Fatalf("text is %q, and %q to encoding/xml", e.Text(), standard)
		}
	})
}
