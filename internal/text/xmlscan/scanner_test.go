package xmlscan

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
	"testing"
)

// outline lists the local names, attribute values and text of a document.
func outline(doc []byte) (string, error) {
	var s Scanner
	var out []byte
	for s.Reset(doc); ; {
		kind := s.Next()
		switch _, local := SplitName(s.Name); kind {
		case StartTag:
			out = append(append(out, '<'), local...)
			for _, a := range s.Attributes {
				out = AppendValue(append(out, ' '), a.Value)
			}
			out = append(out, '>')
		case EndTag:
			out = append(out, "</>"...)
		case Literal, Reference, CDATA:
			out = append(out, s.Text...)
		case Done:
			return string(out), s.Err
		}
	}
}

func standardOutline(doc []byte) (string, error) {
	var out strings.Builder
	for decoder, depth := xml.NewDecoder(bytes.NewReader(doc)), 0; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return out.String(), nil
		} else if err != nil {
			return "", err
		}
		switch token := token.(type) {
		case xml.StartElement:
			depth++
			out.WriteString("<" + token.Name.Local)
			for _, a := range token.Attr {
				out.WriteString(" " + a.Value)
			}
			out.WriteString(">")
		case xml.EndElement:
			depth--
			out.WriteString("</>")
		case xml.CharData:
			if depth > 0 {
				out.Write(token)
			}
		}
	}
}

const everyToken = "\uFEFF<?xml version='1.0'?>\n<!--c--><p:a x = \"1&amp;'\" y='>'><b/>t&lt;&#x1F600;&#65;<![CDATA[<&]]><?i?></p:a >\n"

func TestScan(t *testing.T) {
	if got, err := outline([]byte(everyToken)); err != nil || got != "<a 1&' >><b></>t<😀A<&</>" {
		t.Errorf("got %q, %v", got, err)
	}
	if got, err := outline([]byte("<a>&#x0;</a>")); err != nil || got != "<a>\x00</>" {
		t.Errorf("illegal reference: got %q, %v", got, err)
	}
}

func TestFailures(t *testing.T) {
	for want, docs := range map[error][]string{
		ErrTruncated: {"", "<", "<a", "<a b", "<a b=", "<a b='", "<a/", "<a>", "<a>x", "<a></a", "<a><!-- ", "<a><![CD", "<?x"},
		ErrMalformed: {"x", "<>", "</a>", "<a></b>", "<a/><b/>", "<a/>x", "<a b>", "<a b=c>", "<a b='<'/>", "<a b='&'/>", "<a>&x;</a>", "<a>&#x110000;</a>", "<!DOCTYPE a><a/>"},
		ErrLimit:     {strings.Repeat("<a>", MaxDepth+1), "<a" + strings.Repeat(" b=''", MaxAttributes+1)},
	} {
		for _, doc := range docs {
			if _, err := outline([]byte(doc)); !errors.Is(err, want) {
				t.Errorf("%.30q: got %v, want %v", doc, err, want)
			}
		}
	}
}

func FuzzScanAgreesWithEncodingXML(f *testing.F) {
	f.Add([]byte(everyToken))
	f.Fuzz(func(t *testing.T, doc []byte) {
		got, err := outline(doc)
		want, standardErr := standardOutline(doc)
		// encoding/xml turns CR into LF, and keeps a colon at either end of a name.
		differs := bytes.ContainsRune(doc, '\r') || strings.Contains(want, ":")
		if err == nil && standardErr == nil && !differs && got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func FuzzSkipAgreesWithNext(f *testing.F) {
	const padding = "<z>enough text for a whole word</z></r>"
	for _, content := range []string{
		"", "<a>x</a><b><c>long enough text</c><d/></b>", "<a>x&amp;y</a>", "<a>x&y</a>", "<a>x</b>", "<a>x</ab>", "<ab>x</a>", "<a>x</a >", "<>", "<a b='c'>",
		"</s><s>", "<a>" + strings.Repeat("x", 200) + "&</a>", strings.Repeat("<a>", MaxDepth) + strings.Repeat("</a>", MaxDepth),
	} {
		f.Add([]byte("<r><s>" + content + "</s>" + padding))
		f.Add([]byte("<r><s>" + content))
	}
	f.Fuzz(func(t *testing.T, doc []byte) {
		var skipping, reading Scanner
		for _, s := range []*Scanner{&skipping, &reading} {
			s.Reset(doc)
			s.Next()
			s.Next()
		}
		skipping.Skip()
		for depth := reading.Depth(); reading.Depth() >= depth; {
			if reading.Next() == Done {
				break
			}
		}
		if !errors.Is(skipping.Err, reading.Err) || skipping.Err == nil && (skipping.End != reading.End || skipping.Depth() != reading.Depth()) {
			t.Errorf("Skip ends at %d with %v, and Next at %d with %v", skipping.End, skipping.Err, reading.End, reading.Err)
		}
	})
}
