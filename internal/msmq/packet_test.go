package msmq

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"strings"
	"testing"
)

// vector was laid out field by field from MS-MQMQ 2.2.19 and 2.2.20, with junk in its padding. It uses
// what Append never writes: relative queue names, a larger allocation, and an unpadded SoapHeader.
func vector(t testing.TB) []byte {
	t.Helper()
	b, err := hex.DecodeString(strings.Join(strings.Fields(`
		10 c0 1000 4c494f52 d4000000 3c000000
		0102030405060708090a0b0c0d0e0f10 1112131415161718191a1b1c1d1e1f20 ffffffff 00000060 2a000000 224c3c10
		07000000 08000000 09000000
		5c000000 0100000002000000 03000000 02000000
		0100 0200 0000 0000 00000000 00000000 5349cccc
		05 03 0000 aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa 11100000 07000000 02000000 04000000 00000000 04800000 01680000 01000000
		680000d80000 65 6f6b cccc cc
		2003 0000 01000000 0000 8403 0000 01000000 0000
		0100 0100 01000000 0200 0200 4000 cccc`), ""))
	if err != nil {
		t.Fatal(err)
	}
	b[8] = byte(len(b) - sessionHeaderSize)
	return b
}

func TestDecodeVector(t *testing.T) {
	var p Packet
	if err := p.Decode(vector(t)); err != nil {
		t.Fatal(err)
	}
	m := p.User
	const source = `04030201-0605-0807-090a-0b0c0d0e0f10`
	_, exact := m.Label.Decode()
	for _, c := range [][2]any{
		{m.ID.String(), source + `\42`},
		{m.Destination.String(), `PRIVATE=14131211-1615-1817-191a-1b1c1d1e1f20\00000007`},
		{m.Admin.String(), `PRIVATE=` + source + `\00000008`},
		{m.Response.String(), `PRIVATE=` + source + `\00000009`},
		{m.Transaction, Transaction{ID: 5, First: true, Last: true, Sequence: Sequence{2<<32 | 1, 3, 2}}},
		{m.TimeToReachQueue, uint32(60)}, {m.Hops, uint8(2)}, {m.Recoverable, true}, {m.Acknowledge, uint8(5)}, {m.BodyType, uint32(0x1011)},
		{m.Label.String(), "h\uFFFD"}, {exact, false},
		{string(m.Security.SenderID) + string(m.Extension) + string(m.Body), "SIeok"},
		{m.SOAP != nil && len(m.Trailing) == 0, true},
		{p.Session, SessionHeader{1, 1, 1, 2, 2, 64}},
	} {
		if c[0] != c[1] {
			t.Errorf("got %v, want %v", c[0], c[1])
		}
	}
}

func randomMessage(r *rand.Rand) UserMessage {
	yes := func() bool { return r.IntN(2) == 0 }
	blob := func() []byte {
		if yes() {
			return nil
		}
		return bytes.Repeat([]byte{byte(1 + r.IntN(255))}, 1+r.IntN(9))
	}
	text := func() Text { return AppendText(nil, strings.Repeat("é😀", r.IntN(3))+"q") }
	queue := func() Queue {
		return []Queue{{Kind: PublicQueue, GUID: GUID{1}}, {Kind: PrivateQueue, GUID: GUID{2}, Number: 3}, {Kind: DirectQueue, Direct: text()}}[r.IntN(3)]
	}
	m := UserMessage{
		Priority: uint8(r.IntN(8)), TimeToReachQueue: r.Uint32(), TimeToBeReceived: r.Uint32(), SentTime: r.Uint32(),
		ID: MessageID{GUID{9}, r.Uint32()}, QueueManagerAddress: GUID{2}, Recoverable: yes(), Journal: yes(), DeadLetter: yes(), Trace: yes(),
		Destination: queue(), Admin: queue(), Response: queue(), ConnectorType: GUID{byte(r.IntN(2))},
		HashAlgorithm: 1, EncryptionAlgorithm: 2, Label: text(), Extension: blob(), Body: blob(), Trailing: blob(),
		Security: Security{SenderID: blob(), EncryptionKey: blob(), Signature: blob(), SenderCert: blob(), ProviderInfo: blob(), Encrypted: yes()},
	}
	if m.Transactional = yes(); m.Transactional {
		m.Transaction = Transaction{r.Uint32N(1 << 20), yes(), yes(), yes(), Sequence{r.Uint64(), 2, 1}, GUID{byte(r.IntN(2))}}
	}
	if yes() {
		m.Debug = &Debug{GUID{byte(r.IntN(2))}}
	}
	if yes() {
		m.SOAP = &SOAP{text(), text()}
	}
	if yes() {
		m.MultiQueue = &MultiQueue{Destinations: []Queue{queue(), queue(), {Kind: DistributionList}}, Responses: []Queue{queue()}, Signature: blob()}
	}
	return m
}

func TestRoundTripAndEveryTruncation(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		want := Packet{User: randomMessage(r)}
		if want.HasSession = r.IntN(2) == 0; want.HasSession {
			want.Session = SessionHeader{1, 2, 3, 4, 5, 6}
		}
		b, err := want.Append([]byte{0xEE}) // Padding counts from the packet's start, not the buffer's.
		if err != nil {
			t.Fatal(err)
		}
		var got Packet
		err = got.Decode(b[1:])
		got.User.PacketSize = 0
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%v\n got %+v\nwant %+v", err, got, want)
		}
		for end := 1; end < len(b); end++ {
			if err := got.Decode(b[1:end]); !errors.Is(err, ErrTruncated) {
				t.Fatalf("%d of %d bytes: %v", end-1, len(b)-1, err)
			}
		}
	}
}

func TestPiggybackedSessionHeaderInsideAndOutsidePacketSize(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		want := Packet{User: randomMessage(r), HasSession: true, Session: SessionHeader{1, 2, 3, 4, 5, 6}}
		want.User.Trailing = nil
		outside, _ := want.Append(nil)
		inside := bytes.Clone(outside)
		binary.LittleEndian.PutUint32(inside[8:], uint32(len(inside)))
		for _, frame := range [][]byte{outside, inside} {
			stated, _ := PacketSize(frame)
			if size, err := FrameSize(frame[:stated]); err != nil || size != len(frame) {
				t.Fatalf("a frame of %d bytes that states %d measures %d, %v", len(frame), stated, size, err)
			}
			var got Packet
			err := got.Decode(frame)
			got.User.PacketSize = 0
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%v\n got %+v\nwant %+v", err, got, want)
			}
		}
	}
	padded := Packet{User: UserMessage{Trailing: make([]byte, sessionHeaderSize)}, HasSession: true}
	frame, _ := padded.Append(nil)
	if size, _ := FrameSize(frame); size != len(frame) {
		t.Errorf("16 bytes of padding were taken for the session header: %d of %d bytes", size, len(frame))
	}
}

func TestMalformedIsKnownBeforeTheEnd(t *testing.T) {
	for name, edit := range map[string][2]int{
		"version": {0, 0x11}, "signature": {5, 'X'}, "size": {11, 1}, "destination type": {61, 0x44}, "no properties": {62, 0x1c},
		"label length": {117, 251}, "body size": {149, 1},
	} {
		b := vector(t)
		b[edit[0]] = byte(edit[1])
		if err := new(Packet).Decode(b[:176]); !errors.Is(err, ErrMalformed) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestSizeLimitCountsHeaders(t *testing.T) {
	m := UserMessage{Body: make([]byte, MaxPacketSize-minUserSize)}
	if b, err := m.Append(nil); err != nil || len(b) != MaxPacketSize {
		t.Fatalf("%d bytes, %v", len(b), err)
	}
	m.Extension = []byte{1}
	if b, err := m.Append([]byte("kept")); !errors.Is(err, ErrTooLarge) || string(b) != "kept" {
		t.Fatalf("%d bytes, %v", len(b), err)
	}
}

func TestAcks(t *testing.T) {
	order, of := OrderQueue(netip.MustParseAddr("::ffff:192.0.2.1")), MessageID{GUID{1}, 2}
	if got := order.String(); got != `DIRECT=TCP:192.0.2.1\PRIVATE$\order_queue$` {
		t.Error(got)
	}
	for _, c := range []struct {
		ack Ack
		to  Queue
	}{
		{Ack{Kind: OrderAck, Class: ClassOrderAck, Sequence: Sequence{7, 2, 1}}, order},
		{Ack{FinalAck, NackQuota, Sequence{7, 2, 1}, of}, order},
		{Ack{FinalAck, ClassReceived, Sequence{7, 2, 1}, of}, Queue{Kind: PrivateQueue, Number: orderQueueNumber}},
		{Ack{Kind: AdminAck, Class: ClassReachQueue, Of: of}, Queue{Kind: PublicQueue}},
		{Ack{}, order},
	} {
		if m := c.ack.Message(c.to); m.Ack() != c.ack {
			t.Errorf("got %+v, want %+v", m.Ack(), c.ack)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(vector(f))
	f.Add(Establish{}.Append(nil, true))
	f.Add(Parameters{}.Append(nil, false))
	f.Add(SessionHeader{}.AppendAck(nil))
	f.Add(Ping{}.Append(nil))
	for r, i := rand.New(rand.NewPCG(3, 4)), 0; i < 8; i++ {
		m := randomMessage(r)
		b, _ := m.Append(nil)
		f.Add(b)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		DecodePing(b)
		var p, again Packet
		if p.Decode(b) != nil {
			return
		}
		p.User.Ack()
		encoded, err := p.Append(nil)
		if err != nil {
			return // A label may lack its NUL, and then be one unit too long to send.
		}
		if err := again.Decode(encoded); err != nil || !bytes.Equal(again.User.Body, p.User.Body) || !again.User.Destination.Equal(p.User.Destination) {
			t.Fatalf("%v\n got %+v\nwant %+v", err, again, p)
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	queue, _ := ParseQueue(`DIRECT=TCP:192.0.2.1\private$\orders`)
	packet, _ := (&UserMessage{Destination: queue, Body: make([]byte, 1024)}).Append(nil)
	var p Packet
	for b.Loop() {
		if err := p.Decode(packet); err != nil {
			b.Fatal(err)
		}
	}
}
