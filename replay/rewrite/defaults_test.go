package rewrite

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
)

// sizedWCF returns a binary WCF message whose envelope has size bytes.
func sizedWCF(via string, size int) dump.Message {
	address := string(rune(len(via))) + via
	head := "\x56\x02\x0b\x01s\x04\x0b\x01a\x06\x56\x08\x44\x0c\x1e\x00\x82\x99" + address + "\x01\x56\x0e\x40\x01n\x9b"
	padding := size - len(head) - 4
	body := binary.LittleEndian.AppendUint16([]byte("\x00\x01\x00\x01\x04\x02"+address+"\x03\x07"+head), uint16(padding))
	return dump.Message{Destination: `DIRECT=OS:a\private$\q`, Body: append(append(body, bytes.Repeat([]byte("x"), padding)...), 1, 1)}
}

func TestEnvelopeDoesNotOutgrowADefaultService(t *testing.T) {
	r, err := New([]Rule{{Old: "a", New: "bb"}}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for size, want := range map[int]Status{65535: Rewritten, 65536: Refused, 65537: Rewritten} {
		input := sizedWCF("net.msmq://a/private/q", size)
		m, o := r.Message(input)
		if o.Status != want || bytes.Equal(m.Body, input.Body) != (want == Refused) || m.Destination != `DIRECT=OS:bb\private$\q` {
			t.Errorf("%d bytes: %s: %+v", size, m.Destination, o)
		}
	}
}

func TestRepliesFollowTheHostByDefault(t *testing.T) {
	r, err := New([]Rule{{Old: "a", New: "b"}}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	input := nServiceBusMessage("NServiceBus.ReplyToAddress", "replies@a")
	input.ResponseQueue = `DIRECT=OS:a\private$\replies`
	if m, _ := r.Message(input); m.ResponseQueue != `DIRECT=OS:b\private$\replies` || !bytes.Contains(m.Extension, []byte("replies@b")) {
		t.Errorf("%s %s", m.ResponseQueue, m.Extension)
	}
}

func TestUnreturnedMessageIsLeftOut(t *testing.T) {
	r, err := New(nil, Options{ReturnToSource: true})
	if err != nil {
		t.Fatal(err)
	}
	var messages []dump.Message
	for _, queue := range []string{"orders@localhost", "orders@app1", "orders"} {
		messages = append(messages, nServiceBusMessage("NServiceBus.FailedQ", queue))
	}
	b, outcomes, err := r.Block(dump.NewBlock("", 0, messages))
	if err != nil {
		t.Fatal(err)
	}
	if kept, _ := LeaveOut(b, outcomes).Messages(); len(kept) != 1 || kept[0].Destination != `DIRECT=OS:app1\private$\orders` {
		t.Errorf("%+v", kept)
	}
}
