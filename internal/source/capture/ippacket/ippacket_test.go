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
	b[9] = protocol
	if len(payload) < 65000 {
		binary.BigEndian.PutUint16(b[2:], uint16(len(b)+len(payload)))
	}
	binary.BigEndian.PutUint16(b[6:], fragment)
	return append(b, payload...)
}

func ip6(next byte, payload []byte) []byte {
	b := unhex("60000000 0000 00 40 20010db8000000000000000000000007 20010db8000000000000000000000001")
	b[6] = next
	if len(payload) < 65000 {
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
		"Ethernet":                    frame(1, macs+"0800", v4),
		"VLAN":                        frame(1, macs+"8100 0005 86dd", v6),
		"QinQ":                        frame(1, macs+"88a8 0005 8100 0006 0800", v4),
		"old QinQ":                    frame(1, macs+"9100 0005 8100 0006 0800", v4),
		"cooked":                      frame(113, "0000 0304 ffff 0000000000000000 0800", v4),
		"cooked v2":                   frame(276, "86dd 0000 00000001 0001 00 06 0200000000010000", v6),
		"raw":                         frame(101, "", v4),
		"raw IPv6":                    frame(229, "", v6),
		"loopback":                    frame(0, "02000000", v4),
		"Windows loopback":            frame(0, "18000000", v6),
		"OpenBSD loopback":            frame(108, "00000002", v4),
		"extension headers":           frame(101, "", ip6(0, append(unhex("3c00 010400000000 0600 010400000000"), segment(payload)...))),
		"ERSPAN":                      frame(101, "", ip4(47, 0, append(unhex("1000 88be 00000001 1000000100000000"), ethernet...))),
		"PPPoE":                       frame(1, macs+"8864 1100 0001 ffff 0021", v4),
		"PPP":                         frame(9, "ff03 0057", v6),
		"MPLS":                        frame(1, macs+"8847 00010040 00020140", v6),
		"MPLS pseudowire":             frame(1, macs+"8847 00020140 00000000", ethernet),
		"MPLS without a control word": frame(1, macs+"8847 00020140", ethernet),
		"Geneve":                      frame(101, "", ip4(17, 0, slices.Concat(unhex("c000 17c1 0000 0000 1200 6558 00000100 01020311"), make([]byte, 68), ethernet))),
		"Geneve around IP":            frame(101, "", ip4(17, 0, append(unhex("c000 17c1 0000 0000 0000 0800 00000100"), v4...))),
		"802.3 with SNAP":             frame(113, "0000 0001 0006 0000000000000000 0004 aaaa03000000 0800", v4),
		"802.11 from pktmon":          frame(1, "0841 0000"+macs+"020000000003 0000 aaaa03000000 0800", v4),
		"802.11 with QoS":             frame(105, "8801 0000"+macs+"020000000003 0000 0000 aaaa03000000 86dd", v6),
		"radiotap":                    frame(127, "0000 0800 00000000 8801 0000"+macs+"020000000003 0000 0000 0000 aaaa03000000 0800", v4),
		"VXLAN":                       frame(101, "", ip4(17, 0, append(unhex("c000 12b5 0000 0000 0800000000000100"), ethernet...))),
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

func decode(link capfile.LinkType, data []byte) (Kind, Packet) {
	var p Packet
	return new(Decoder).Decode(&capfile.Frame{Link: link, Data: data, Length: len(data)}, &p), p
}

func TestFramesThatMayHoldIPAreToldFromTheRest(t *testing.T) {
	filler := make([]byte, 40)
	for want, frames := range map[string][][]byte{
		"":                             {unhex("0806"), unhex("88cc"), unhex("0026 424203"), unhex("8864 1100 0001 0002 c021"), append(unhex("0800"), ip4(1, 0, filler)...)},
		"EtherType 0x88E5":             {unhex("88e5")},
		"unknown 802.3 content":        {unhex("0026 123456")},
		"PPP protocol 0x00FD":          {unhex("8864 1100 0001 0002 00fd")},
		"PGM multicast":                {append(unhex("0800"), ip4(113, 0, filler)...)},
		"WireGuard on UDP port 51820":  {append(unhex("0800"), ip4(17, 0, unhex("c000 ca6c 0008 0000"))...)},
		"malformed or cut-off headers": {unhex("0800"), append(unhex("0800"), ip4(6, 0, filler)...)},
		"more than 8 nested tunnels":   {bytes.Repeat(unhex("6558"+macs), 10)},
	} {
		for _, frame := range frames {
			kind, p := decode(capfile.LinkEthernet, slices.Concat(unhex(macs), frame, filler))
			if want == "" && kind != Other || want != "" && (kind != Undecoded || p.Obstacle.String() != want) {
				t.Errorf("%x: got kind %d, %s; want %q", frame, kind, p.Obstacle, want)
			}
		}
	}
}

func TestESPIsOpenedOnlyIfUnencrypted(t *testing.T) {
	// A SYN with its checksum, from 198.51.100.7 to 192.0.2.1.
	syn := unhex("c350 0709 00000064 00000000 50 02 ffff f8e8 0000")
	esp := func(vector int, content []byte, next byte, checkValue int) []byte {
		return slices.Concat(unhex("00000100 00000001"), make([]byte, vector), content, []byte{1, 2, 2, next}, bytes.Repeat([]byte{0x11}, checkValue))
	}
	for name, data := range map[string][]byte{
		"SHA-1":         ip4(50, 0, esp(0, syn, 6, 12)),
		"SHA-256":       ip4(50, 0, esp(0, syn, 6, 16)),
		"AES-GMAC":      ip4(50, 0, esp(8, syn, 6, 16)),
		"tunnel mode":   ip4(50, 0, esp(0, ip6(6, segment(nil)), 41, 12)),
		"NAT traversal": ip4(17, 0, append(unhex("1194 1194 0000 0000"), esp(0, syn, 6, 12)...)),
	} {
		if kind, p := decode(capfile.LinkRaw, data); kind != TCP || p.Destination.Port() != 1801 || len(p.Payload) != 0 {
			t.Errorf("%s: got kind %d, %+v", name, kind, p)
		}
	}
	syn[7]++
	if kind, _ := decode(capfile.LinkRaw, ip4(50, 0, esp(0, syn, 6, 12))); kind != Undecoded {
		t.Errorf("a wrong checksum gave kind %d", kind)
	}
	random, encrypted := rand.NewChaCha8([32]byte{}), make([]byte, 96)
	for range 20_000 {
		_, _ = random.Read(encrypted) // documented never to fail
		if kind, _ := decode(capfile.LinkRaw, ip4(50, 0, encrypted)); kind != Undecoded {
			t.Fatalf("%x gave kind %d", encrypted, kind)
		}
	}
}

func TestPaddingIsNoPayload(t *testing.T) {
	f := frames([]byte("x"))["Ethernet"]
	f.Data = append(f.Data, "padding"...)
	f.Length = len(f.Data)
	var p Packet
	new(Decoder).Decode(&f, &p)
	if string(p.Payload) != "x" {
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
