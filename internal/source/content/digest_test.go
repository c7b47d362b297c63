package content

import (
	"testing"

	"github.com/mqrescue/mqrescue/dump"
)

func TestEqualContent(t *testing.T) {
	soap := func(id, body string) string {
		return "\x00\x01\x00\x01\x04\x02\x01v\x03\x03<Envelope><Header><MessageID>" + id + "</MessageID></Header><Body>" + body + "</Body></Envelope>"
	}
	header := func(header string) string {
		return `<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope"><Header>` + header + "</Header><Body>x</Body></Envelope>"
	}
	massTransit := func(id, message string) string {
		return `{"messageId":"` + id + `","messageType":["urn:message:Shop:Pay"],"message":` + message + `}`
	}
	var r Reader
	for _, c := range []struct {
		a, b  string
		equal bool
	}{
		{"\x00\xff", "\x00\xff", true},
		{soap("urn:uuid:1", "<a>x</a>"), soap("urn:uuid:2", "<a>x</a>"), true},
		{soap("1", "<a>x</a>"), soap("2", "<a>x</a>"), false},
		{header("<Security>AAPL</Security>"), header("<Security>MSFT</Security>"), false},
		{header("<Security><Symbol>AAPL</Symbol></Security>"), header("<Security><Symbol>MSFT</Symbol></Security>"), false},
		{header("<Security><Timestamp><Created>1</Created></Timestamp></Security>"), header("<Security><Timestamp><Created>2</Created></Timestamp></Security>"), true},
		{"<Envelope><Header><MessageID>a:1</MessageID></Header><N>1</N></Envelope>", "<Envelope><Header><MessageID>a:2</MessageID></Header><N>1</N></Envelope>", false},
		{soap("1", "<l><a>1</a><b>2</b></l>"), soap("1", "<l><a>1</a></l><l><b>2</b></l>"), false},
		{soap("1", "<a>x</a>"), soap("1", "<b>x</b>"), false},
		{soap("1", "<MessageID>1</MessageID>"), soap("1", "<MessageID>2</MessageID>"), false},
		{soap("1", "<a>x</b>1"), soap("1", "<a>x</b>2"), false},
		{soap("1", `<Include href="cid:a"/>`) + " ", soap("1", `<Include href="cid:a"/>`), false},
		{massTransit("1", `{"n":1}`), massTransit("2", `{"n":1}`), true},
		{massTransit("1", `{"messageId":1}`), massTransit("1", `{"messageId":2}`), false},
		{`{"messageId":"1"}`, `{"messageId":"2"}`, false},
		{"", "", false},
	} {
		a, aOK := r.Digest(&dump.Message{ID: "a", Label: "a", Body: []byte(c.a)})
		b, bOK := r.Digest(&dump.Message{ID: "b", Label: "b", Body: []byte(c.b)})
		if equal := aOK && bOK && a == b; equal != c.equal {
			t.Errorf("%q and %q: equal is %t", c.a, c.b, equal)
		}
	}
}
