package srmp

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
)

const (
	testGUID     = "11111111-2222-3333-4444-555555555555"
	testEnvelope = `<?xml version="1.0"?><s:Envelope xmlns:s="http://schemas.xmlsoap.org/soap/envelope/" xmlns:rp="http://schemas.xmlsoap.org/rp/"><s:Header>
<rp:path><rp:action>MSMQ:fish &amp; chips </rp:action><rp:to>
 http://app.example/msmq/private$/orders </rp:to><rp:id>uuid:42@` + testGUID + `</rp:id><rp:rev><rp:via>MSMQ:PUBLIC=` + testGUID + `</rp:via></rp:rev></rp:path>
<properties><expiresAt>20380119T031407</expiresAt><sentAt>20260301T020000</sentAt></properties>
<services><durable/><deliveryReceiptRequest><sendTo>http://ops.example/msmq/private$/admin</sendTo></deliveryReceiptRequest></services>
<Msmq><Class>0</Class><Priority>6</Priority><Journal/><Correlation>AQAAAAAAAAAAAAAAAAAAAAAAAAI=</Correlation><App>9</App><BodyType>8</BodyType>
<TTrq>20260301T030000</TTrq></Msmq></s:Header><s:Body/></s:Envelope>`
	// testBody holds the boundary, and ends as a line does.
	testBody = "a--MSMQ - b, 1\r\nb\r\n"
)

func content(beforeBoundary string) string {
	var b strings.Builder
	for _, p := range [][2]string{{"", testEnvelope}, {"extension@x", "ext"}, {"<body@x>", testBody}} {
		fmt.Fprintf(&b, "--MSMQ - b, 1\r\nContent-Id: %s\r\ncontent-length: %d\r\n\r\n%s%s", p[0], len(p[1]), p[1], beforeBoundary)
	}
	return b.String() + "--MSMQ - b, 1--\r\n"
}

func requests() map[string]string {
	const head = "POST %s HTTP/1.1\r\nContent-Type: multipart/related;\r\n boundary=\"MSMQ - b, 1\"; type=text/xml\r\n%s\r\n\r\n%s"
	plain := func(target, body string) string {
		return fmt.Sprintf(head, target, fmt.Sprint("Content-Length: ", len(body)), body)
	}
	var chunks strings.Builder
	for chunk := range slices.Chunk([]byte(content("")), 100) {
		fmt.Fprintf(&chunks, "%x;note\r\n%s\r\n", len(chunk), chunk)
	}
	return map[string]string{
		"as MSMQ writes it": plain("/msmq/private$/orders", content("")),
		"as MIME has it":    plain("/MSMQ/private$/orders", content("\r\n")),
		"through a proxy":   plain("http://app.example/msmq/private$/orders", content("")),
		"chunked":           fmt.Sprintf(head, "/msmq/q", "Transfer-Encoding: chunked", chunks.String()+"0\r\nTrailer: x\r\n\r\n"),
	}
}

func parse(request string) (*Post, error) {
	h, err := ParseHead([]byte(request))
	if err == nil {
		err = h.Measure([]byte(request))
	}
	if err != nil {
		return nil, err
	}
	if !h.MSMQ || h.Size > len(request) {
		return nil, ErrIncomplete
	}
	return ParsePost(&h, []byte(request))
}

func TestPost(t *testing.T) {
	sent := time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC)
	want := dump.Message{
		ID: testGUID + `\42`, Label: "fish & chips ", Destination: "DIRECT=http://app.example/msmq/private$/orders",
		ResponseQueue: "PUBLIC=" + testGUID, AdminQueue: "DIRECT=http://ops.example/msmq/private$/admin",
		Sent: sent, Expires: sent.Add(time.Hour), Priority: 6, Recoverable: true, CorrelationID: "01" + strings.Repeat("00", 18) + "02",
		AppSpecific: 9, BodyType: 8, Extension: []byte("ext"), Body: []byte(testBody),
		MSMQ: &dump.MSMQ{TimeToReachQueue: new(uint32(3600)), Acknowledge: 1, Journal: true, SOAPEnvelope: testEnvelope},
	}
	for name, request := range requests() {
		post, err := parse(request + "POST the next one")
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got := post.Message(new(mqmessage.Decoder)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v with %+v", name, got, got.MSMQ)
		}
		for size := range len(request) {
			if _, err := parse(request[:size]); !errors.Is(err, ErrIncomplete) {
				t.Fatalf("%s, cut at %d: got %v", name, size, err)
			}
		}
	}
}

func TestBadPosts(t *testing.T) {
	for _, c := range [][3]string{
		{"--MSMQ - b, 1--", "--MSMQ - b, 2--", "closing boundary"},
		{"rp:to>", "rp:no>", "no destination"},
		{"<App>9", "<App>x", `msmq/app has the invalid value "x"`},
		{"20260301T02", "20261301T02", "properties/sentat"},
		{"Content-Length: ", "Content-Length:-", "not an HTTP"},
	} {
		if _, err := parse(strings.ReplaceAll(requests()["as MSMQ writes it"], c[0], c[1])); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %q: got %v, want %q", c[1], err, c[2])
		}
	}
}

func FuzzPost(f *testing.F) {
	for _, request := range requests() {
		f.Add(request)
	}
	f.Fuzz(func(t *testing.T, request string) {
		if post, err := parse(request); err == nil {
			if m := post.Message(new(mqmessage.Decoder)); len(m.Body) > len(request) {
				t.Fatalf("a body of %d bytes came from %d", len(m.Body), len(request))
			}
		}
	})
}
