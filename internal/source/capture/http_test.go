package capture_test

import (
	"bytes"
	"fmt"
	"net/netip"
	"slices"
	"testing"

	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

func webServer() netip.AddrPort { return netip.MustParseAddrPort("192.0.2.1:80") }

// post returns an SRMP post labelled n, with more SOAP headers.
func post(n int, headers string) []byte {
	envelope := fmt.Sprintf(`<se:Envelope xmlns:se="http://schemas.xmlsoap.org/soap/envelope/"><se:Header><path><action>MSMQ:%d</action>`+
		`<to>http://192.0.2.1/msmq/private$/orders</to><id>uuid:%d@%s</id></path>%s</se:Header><se:Body/></se:Envelope>`, n, n, senderGUID, headers)
	content := fmt.Sprintf("--b\r\nContent-Length: %d\r\n\r\n%s--b\r\nContent-Id: body@x\r\nContent-Length: 5\r\n\r\nhello--b--\r\n", len(envelope), envelope)
	return fmt.Appendf(nil, "POST /msmq/private$/orders HTTP/1.1\r\nContent-Type: multipart/related; boundary=\"b\"\r\nContent-Length: %d\r\n\r\n%s", len(content), content)
}

func responses(statuses ...int) (b []byte) {
	for _, status := range statuses {
		b = fmt.Appendf(b, "HTTP/1.1 %d Text\r\n", status)
		if status < 200 {
			b = append(b, "\r\n"...)
		} else {
			b = append(b, "Content-Length: 2\r\n\r\nok"...)
		}
	}
	return b
}

func TestPostsAndTheirResponses(t *testing.T) {
	for _, mss := range []int{1, 7, 1460} {
		r := read(t, func(w *synthcap.Writer) {
			c := w.Dial(client(50000), webServer())
			c.Client.MSS, c.Server.MSS = mss, mss
			c.Client.Send([]byte("GET /health HTTP/1.1\r\n\r\n"))
			c.Client.Send(slices.Concat(post(1, "<Msmq/>"), post(2, ""), post(3, ""), post(4, "<Msmq/>"), post(4, "<Msmq/>"), post(5, "")))
			c.Server.Send(responses(200, 100, 200, 400, 500, 500, 200))
		}).want("1 2 3 4 5", 0).wantFates("SRMSM").wantFindings("http-error", "http-error", "unacknowledged", "resent")
		if m := r.messages[0]; string(m.Body) != "hello" || m.Destination != "DIRECT=http://192.0.2.1/msmq/private$/orders" || m.ID != senderGUID+`\1` {
			t.Errorf("got %+v", m)
		}
	}
}

func TestEqualPostsWithoutAnMsmqElementAreSeparateMessages(t *testing.T) {
	inStream := func(n int) []byte {
		return post(2, fmt.Sprintf(`<Stream><streamId>uid:x\77</streamId><current>%d</current></Stream>`, n))
	}
	r := read(t, func(w *synthcap.Writer) {
		c := w.Dial(client(50000), webServer())
		c.Client.Send(slices.Concat(post(1, ""), post(1, ""), inStream(1), inStream(2), inStream(2)))
		c.Server.Send(responses(200, 200))
	}).want("1 1 2 2", 0).wantFates("SSMM")
	if id := r.messages[0].ID; id != "" {
		t.Errorf("the id %s would make them copies of one message", id)
	}
}

func TestPostsUnderAnyVirtualDirectory(t *testing.T) {
	for _, target := range []string{"/queues/orders", "http://192.0.2.1/queues/orders"} {
		moved := func(n int, action string) []byte {
			return bytes.Replace(post(n, ""), []byte("/msmq/private$/orders HTTP/1.1"), fmt.Appendf(nil, "%s HTTP/1.1\r\nsoapaction: %s", target, action), 1)
		}
		const action = `"MSMQMessage"`
		read(t, func(w *synthcap.Writer) {
			w.Dial(client(50000), webServer()).Client.Send(slices.Concat(moved(1, action), moved(2, `"urn:other"`), moved(3, action)[:100]))
			w.Join(client(50001), webServer()).Client.Send(slices.Concat(moved(4, action)[9:], moved(5, action), moved(6, action)))
		}).want("1 5 6", 2)
		read(t, func(w *synthcap.Writer) {
			w.Join(client(50000), webServer()).Client.Send(slices.Concat(moved(1, "x")[9:], moved(2, "x"), moved(3, "x")[:300]))
		}).want("", 0).wantFindings("no-msmq")
	}
}

func TestPostIsToldByItsBoundaryToo(t *testing.T) {
	moved := bytes.Replace(post(1, ""), []byte("POST /msmq/"), []byte("POST /queues/"), 1)
	moved = bytes.Replace(moved, []byte(`boundary="b"`), []byte(`boundary="MSMQ - SOAP boundary, 1"`), 1)
	head, content, _ := bytes.Cut(moved, []byte("Content-Length: "))
	_, content, _ = bytes.Cut(content, []byte("\r\n\r\n"))
	content = bytes.ReplaceAll(content, []byte("--b"), []byte("--MSMQ - SOAP boundary, 1"))
	read(t, func(w *synthcap.Writer) {
		w.Dial(client(50000), webServer()).Client.Send(fmt.Appendf(head[:len(head):len(head)], "Content-Length: %d\r\n\r\n%s", len(content), content))
	}).want("1", 0)
}

func TestLineBreaksBetweenPosts(t *testing.T) {
	for _, opened := range []bool{true, false} {
		read(t, func(w *synthcap.Writer) {
			c := w.Join(client(50000), webServer())
			if opened {
				c.Open()
			}
			c.Client.Send(fmt.Appendf(nil, "%s\r\n%s\r\n", post(1, ""), post(2, "")))
		}).want("1 2", 0)
	}
}

func TestOtherSpellingsInAnEnvelope(t *testing.T) {
	r := read(t, func(w *synthcap.Writer) {
		w.Dial(client(50000), webServer()).Client.Send(post(1, `<?xml version="1.0" encoding="us-ascii"?><properties><sentAt>2026-03-01T02:00:00Z</sentAt></properties>`))
	}).want("1", 0)
	if sent := r.messages[0].Sent; !sent.Equal(start()) {
		t.Errorf("sent at %v", sent)
	}
}

func TestReceiptsAreEvents(t *testing.T) {
	stream := func(n int) string {
		return fmt.Sprintf(`<Stream><streamId>uid:%s\77</streamId><current>%d</current></Stream>`, senderGUID, n)
	}
	read(t, func(w *synthcap.Writer) {
		c := w.Dial(client(50000), webServer())
		c.Client.Send(slices.Concat(post(1, stream(1)), post(2, stream(2)), post(3, "")))
		c.Server.Send(responses(200, 200, 200))
		back := w.Dial(netip.MustParseAddrPort("192.0.2.1:60000"), client(80))
		back.Client.Send(post(8, `<streamReceipt><streamId>uid:x\77</streamId><lastOrdinal>1</lastOrdinal></streamReceipt>`))
		back.Client.Send(post(9, `<commitmentReceipt><decision>negative</decision><id>uuid:3@`+senderGUID+`</id></commitmentReceipt><Msmq><Class>49153</Class></Msmq>`))
	}).want("1 2 3", 0).wantFates("SUR").wantText("purged")
}

func TestPostsAroundGaps(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		c := w.Join(client(50000), webServer())
		c.Client.Send(slices.Concat(post(1, "")[150:], post(2, ""), post(3, "")[:200]))
		c.Client.Segments(post(3, "")[200:250])
		c.Client.Send(slices.Concat(post(3, "")[250:], post(4, ""), post(5, "<Msmq><Priority>high</Priority></Msmq>")))
		c.Server.Send(responses(200, 200, 200))
	}).want("2 4", 3).wantFates("UU").wantText("msmq/priority")
}
