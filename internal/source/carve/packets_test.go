package carve

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

const sentTime = 1_741_917_000

func le32(values ...uint32) (b []byte) {
	for _, v := range values {
		b = binary.LittleEndian.AppendUint32(b, v)
	}
	return b
}

func utf16z(s string) []byte { return msmq.AppendText(nil, s+"\x00") }

func padded(b []byte) []byte { return append(b, make([]byte, -len(b)&3)...) }

func junk(r *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(r.Uint32())
	}
	return b
}

func encode(t testing.TB, m *msmq.UserMessage) []byte {
	t.Helper()
	b, err := m.Append(nil)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func plain(number uint32, body []byte) *msmq.UserMessage {
	queue, _ := msmq.ParseQueue(`DIRECT=TCP:192.0.2.1\private$\orders`)
	return &msmq.UserMessage{
		ID: msmq.MessageID{Source: msmq.GUID{1, 2, 3}, Number: number}, Destination: queue, Body: body,
		SentTime: sentTime, TimeToReachQueue: 3600, TimeToBeReceived: msmq.Infinite,
	}
}

// trailers are laid out by hand from MS-MQRR 2.2.5.2 to 2.2.5.5: 3 aborts, 2 moves, subqueue "retry", from 192.0.2.7.
func trailers(deadLetterQueue string) []byte {
	subqueue := make([]byte, 148)
	copy(subqueue, append(le32(148, 0, 3, 2, 0), utf16z("retry")...))
	flags, rest := uint32(0x12), subqueue
	if deadLetterQueue != "" {
		name := padded(utf16z(deadLetterQueue))
		flags, rest = 0x13, append(append(rest, le32(uint32(4+len(name)))...), name...)
	}
	rest = append(rest, le32(28, 4|1<<16, 0, 192|2<<16|7<<24, 0, 0, 0)...)
	return append(le32(12, uint32(len(rest)), flags), rest...)
}

// httpHeaders are the SRMPEnvelopeHeader and CompoundMessageHeader of MS-MQRR 2.2.5.1.2.
func httpHeaders(r *rand.Rand, body []byte) []byte {
	envelope, compound := utf16z("<se:Envelope/>"), bytes.Join([][]byte{[]byte("POST"), body, []byte("--")}, nil)
	b := padded(append(le32(400, uint32(len(envelope)/(1+r.IntN(2)))), envelope...))
	return padded(append(append(b, le32(500, uint32(len(compound)), uint32(len(body)), 4)...), compound...))
}

// anyMessage picks each optional header at random.
func anyMessage(r *rand.Rand, number uint32) *msmq.UserMessage {
	yes := func() bool { return r.IntN(2) == 0 }
	guid := func() msmq.GUID { return msmq.GUID(junk(r, 16)) }
	text := func() msmq.Text { return msmq.AppendText(nil, fmt.Sprint(`OS:é\q`, r.IntN(200))) }
	queue := func() msmq.Queue {
		return []msmq.Queue{{Kind: msmq.PublicQueue, GUID: guid()}, {Kind: msmq.PrivateQueue, GUID: guid(), Number: 9}, {Kind: msmq.DirectQueue, Direct: text()}}[r.IntN(3)]
	}
	m := plain(number, append([]byte("order "), junk(r, r.IntN(300))...))
	m.ID.Source, m.Destination, m.Priority, m.Transactional = guid(), queue(), uint8(r.IntN(8)), yes()
	for _, add := range []func(){
		func() { m.Admin = queue() }, func() { m.Response = queue() }, func() { m.ConnectorType = guid() },
		func() { m.Label = text() }, func() { m.Extension = junk(r, r.IntN(9)) }, func() { m.Transaction.Connector = guid() },
		func() { m.Security = msmq.Security{SenderID: junk(r, 28), Signature: junk(r, r.IntN(9))} },
		func() { m.Debug = &msmq.Debug{ReportQueue: msmq.GUID{byte(r.IntN(2))}} }, func() { m.SOAP = &msmq.SOAP{Header: text(), Body: text()} },
		func() {
			m.MultiQueue = &msmq.MultiQueue{Destinations: []msmq.Queue{queue(), queue()}, Signature: junk(r, r.IntN(9))}
		},
	} {
		if yes() {
			add()
		}
	}
	return m
}

// anyForm encodes m in the wire form or in one of the readings of the stored form.
func anyForm(t testing.TB, r *rand.Rand, m *msmq.UserMessage) []byte {
	t.Helper()
	if r.IntN(4) == 0 {
		front := *m
		front.Body, front.SOAP, front.MultiQueue = nil, nil, nil
		emptied := *m
		emptied.Body = nil
		b, at := encode(t, &emptied), len(encode(t, &front))
		b = bytes.Join([][]byte{b[:at], httpHeaders(r, m.Body), b[at:]}, nil)
		b[63] |= 0x02
		return finishForm(r, m, b, true)
	}
	return finishForm(r, m, encode(t, m), r.IntN(2) == 0)
}

func finishForm(r *rand.Rand, m *msmq.UserMessage, b []byte, stored bool) []byte {
	yes := func() bool { return r.IntN(2) == 0 }
	size := len(b)
	b[1] = byte(r.Uint32())
	if yes() {
		b[2] |= 0x10
		b = append(b, le32(1, 1, 1, 64)...)
		if yes() {
			size = len(b)
		}
	}
	if stored {
		copy(b[12:], le32(m.SentTime+m.TimeToReachQueue))
		if m.Destination.Kind == msmq.DirectQueue {
			copy(b[32:], le32(4|1<<16, 0, 192|2<<16|7<<24, 0))
		}
		if yes() {
			copy(b[4:], junk(r, 4))
		}
		if r.IntN(4) > 0 {
			b = append(b, trailers([]string{"", `app1\private$\dead`}[r.IntN(2)])...)
			if yes() {
				size = len(b)
			}
		}
	}
	copy(b[8:], le32(uint32(size)))
	return b
}
