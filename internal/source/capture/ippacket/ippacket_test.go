package ippacket

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
)

// The headers are written out here, so that no encoder shares a fault with the decoder.
func unhex(s string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	if err != nil {
		panic(err)
	}
	return b
}

const macs = "020000000001 020000000002"

// segment goes from port 50000 to 1801 and has one option, whose length is impossible.
func segment(payload []byte) []byte {
	return append(unhex("c350 0709 00000064 000000c8 60 18 ffff 0000 0000 fe ff 0000"), payload...)
}

func ip4(protocol byte, fragment uint16, payload []byte) []byte {
	b := unhex("45 00 0000 1234 0000 40 00 0000 c6336407 c0000201")
	if b[9] = protocol; len(payload) < 65000 {
		binary.BigEndian.PutUint16(b[2:], uint16(len(b)+len(payload)))
	}
	binary.BigEndian.PutUint16(b[6:], fragment)
	return append(b, payload...)
}

func ip6(next byte, payload []byte) []byte {
	b := unhex("60000000 0000 00 40 20010db8000000000000000000000007 20010db8000000000000000000000001")
	if b[6] = next; len(payload) < 65000 {
		binary.BigEndian.PutUint16(b[4:], uint16(len(payload)))
	}
	return append(b, payload...)
}

func frames(payload []byte) map[string]capfile.Frame {
	v4, v6 := ip4(6, 0x4000, segment(payload)), ip6(6, segment(payload))
	frame := func(link capfile.LinkType, header string, rest ...[]byte) capfile.Frame {
		data := append(unhex(header), slices.Concat(rest...)...)
		return capfile.Frame{Link: link, Data: data, Length: len(data)}
	}
	ethernet := frame(1, macs+"0800", v4).Data
	return map[string]capfile.Frame{
		"Ethernet":          frame(1, macs+"0800", v4),
		"VLAN":              frame(1, macs+"8100 0005 86dd", v6),
		"QinQ":              frame(1, macs+"88a8 0005 8100 0006 0800", v4),
		"old QinQ":          frame(1, macs+"9100 0005 8100 0006 0800", v4),
		"cooked":            frame(113, "0000 0304 ffff 0000000000000000 0800", v4),
		"cooked v2":         frame(276, "86dd 0000 00000001 0001 00 06 0200000000010000", v6),
		"raw":               frame(101, "", v4),
		"raw IPv6":          frame(229, "", v6),
		"loopback":          frame(0, "02000000", v4),
		"Windows loopback":  frame(0, "18000000", v6),
		"OpenBSD loopback":  frame(108, "00000002", v4),
		"extension headers": frame(101, "", ip6(0, append(unhex("3c00 010400000000 0600 010400000000"), segment(payload)...))),
		"ERSPAN":            frame(101, "", ip4(47, 0, append(unhex("1000 88be 00000001 1000000100000000"), ethernet...))),
		"VXLAN":             frame(101, "", ip4(17, 0, append(unhex("c000 12b5 0000 0000 0800000000000100"), ethernet...))),
	}
}

func TestLinks(t *testing.T) {
	// The long payload is an offloaded segment, whose IP length is 0.
	for _, payload := range [][]byte{[]byte("hello"), bytes.Repeat([]byte("offload"), 10000)} {
		for name, f := range frames(payload) {
			var d Decoder
			var p Packet
			if kind := d.Decode(&f, &p); kind != TCP || !bytes.Equal(p.Payload, payload) || p.Missing != 0 {
				t.Fatalf("%s: got kind %d with %d of %d bytes", name, kind, len(p.Payload), len(payload))
			}
			ends := p.Source.String() + " " + p.Destination.String()
			if ends != "198.51.100.7:50000 192.0.2.1:1801" && ends != "[2001:db8::7]:50000 [2001:db8::1]:1801" || p.Seq != 100 || p.Ack != 200 || !p.ACK || p.SYN {
				t.Errorf("%s: got %s, seq %d, ack %d", name, ends, p.Seq, p.Ack)
			}
			f.Data = f.Data[:len(f.Data)-len(payload)-2]
			if kind := d.Decode(&f, &p); kind != TCP || len(p.Payload) != 0 || p.Missing != len(payload) {
				t.Errorf("%s, cut in its options: got kind %d with %d missing", name, kind, p.Missing)
			}
		}
	}
}

func TestPaddingIsNoPayload(t *testing.T) {
	f := frames([]byte("x"))["Ethernet"]
	f.Data = append(f.Data, "padding"...)
	f.Length = len(f.Data)
	var p Packet
	if new(Decoder).Decode(&f, &p); string(p.Payload) != "x" {
		t.Errorf("got %q", p.Payload)
	}
}

func fragmentsOf(whole []byte, v6 bool) (list []capfile.Frame) {
	for at := 0; at < len(whole); at += 64 {
		piece, more := whole[at:min(len(whole), at+64)], uint16(0)
		if at+64 < len(whole) {
			more = 1
		}
		data := ip4(6, more<<13|uint16(at/8), piece)
		if v6 {
			data = ip6(44, slices.Concat([]byte{6, 0}, binary.BigEndian.AppendUint16(nil, uint16(at)|more), []byte{0, 0, 0, 9}, piece))
		}
		list = append(list, capfile.Frame{Link: capfile.LinkRaw, Data: data, Length: len(data)})
	}
	return list
}

func decodeAll(d *Decoder, list []capfile.Frame) (payloads []string) {
	for _, f := range list {
		if p := (Packet{}); d.Decode(&f, &p) == TCP {
			payloads = append(payloads, string(p.Payload))
		}
	}
	return payloads
}

func TestFragments(t *testing.T) {
	first, second := strings.Repeat("first ", 70), strings.Repeat("again!", 70)
	for seed := range uint64(100) {
		list := fragmentsOf(segment([]byte(first)), seed%2 == 0)
		if got := decodeAll(new(Decoder), list[1:]); got != nil {
			t.Fatalf("an incomplete datagram gave %q", got)
		}
		start := decodeAll(new(Decoder), list[:1])
		if len(start) != 1 || start[0] == "" || !strings.HasPrefix(first, start[0]) {
			t.Fatalf("the first fragment gave %q", start)
		}
		list = append(list, list...)
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(list), func(i, j int) { list[i], list[j] = list[j], list[i] })
		// The next datagram has the same id, and must not be mixed with the first.
		list = append(list, fragmentsOf(segment([]byte(second)), seed%2 == 0)...)
		got := slices.DeleteFunc(decodeAll(new(Decoder), list), func(payload string) bool { return len(payload) == len(start[0]) })
		if !slices.Equal(got, []string{first, second}) {
			t.Fatalf("seed %d: got %q", seed, got)
		}
	}
}

func TestFragmentMemoryIsBounded(t *testing.T) {
	var d Decoder
	for id := range 2000 {
		data := ip4(6, 1<<13|7000, make([]byte, 64))
		binary.BigEndian.PutUint16(data[4:], uint16(id))
		decodeAll(&d, []capfile.Frame{{Link: capfile.LinkRaw, Data: data, Length: len(data)}})
	}
	if n := len(d.fragments.byKey); n == 0 || n*56000 > maxFragmentMemory {
		t.Errorf("%d datagrams are held", n)
	}
}

func FuzzDecode(f *testing.F) {
	for _, frame := range frames([]byte("hello")) {
		f.Add(uint16(frame.Link), frame.Data, []byte{}, uint16(0))
	}
	pieces := fragmentsOf(segment(make([]byte, 80)), false)
	f.Add(uint16(capfile.LinkRaw), pieces[0].Data, pieces[1].Data, uint16(0))
	f.Fuzz(func(t *testing.T, link uint16, first, second []byte, missing uint16) {
		var d Decoder
		for _, data := range [][]byte{first, second} {
			var p Packet
			d.Decode(&capfile.Frame{Link: capfile.LinkType(link), Data: data, Length: len(data) + int(missing)}, &p)
			if p.Missing < 0 || len(p.Payload) > len(first)+len(second) {
				t.Fatalf("got %d bytes with %d missing", len(p.Payload), p.Missing)
			}
		}
	})
}
