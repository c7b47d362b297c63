// Package ippacket finds the TCP segment or UDP datagram in a captured frame.
//
// gopacket's layers decode the headers. Payloads are measured here, because
// its 16-bit lengths cut offloaded segments short.
package ippacket

import (
	"encoding/binary"
	"net/netip"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
)

// Kind says what a frame turned out to hold.
type Kind uint8

// The kinds of frame.
const (
	// Other is a protocol that cannot carry MSMQ, or a fragment that neither starts nor completes a segment.
	Other Kind = iota
	TCP
	UDP
	// Undecoded is a frame that could not be read as far as TCP or UDP, so that it may hold anything.
	Undecoded
)

// Packet is a TCP segment or a UDP datagram.
type Packet struct {
	Source, Destination netip.AddrPort
	Seq, Ack            uint32
	SYN, ACK, FIN, RST  bool
	// Payload aliases the frame or the decoder, and is valid until the next Decode.
	Payload []byte
	// Missing counts the bytes after Payload that were sent but not captured.
	Missing int
	// Obstacle alone is set for an Undecoded frame.
	Obstacle Obstacle
}

// Decoder decodes the frames of one capture. Its zero value is ready to use.
type Decoder struct {
	ethernet  layers.Ethernet
	vlan      layers.Dot1Q
	cooked    layers.LinuxSLL
	loopback  layers.Loopback
	geneve    layers.Geneve
	ip4       layers.IPv4
	ip6       layers.IPv6
	tcp       layers.TCP
	udp       layers.UDP
	header    [ip6Header]byte
	fragments fragments

	// The frame at hand.
	time    int64
	missing int
	tunnels int
	packet  *Packet
}

const (
	ip4Header = 20
	ip6Header = 40
	tcpHeader = 20
	udpHeader = 8
)

// Decode fills p unless it returns Other.
func (d *Decoder) Decode(f *capfile.Frame, p *Packet) Kind {
	d.time, d.missing, d.tunnels, d.packet = f.Time, f.Length-len(f.Data), 0, p
	return d.decodeLink(f.Link, f.Data)
}

// datagram is an IP packet's payload.
type datagram struct {
	source, destination netip.Addr
	protocol            layers.IPProtocol
	data                []byte
	missing             int
}

// measure trims link padding, or notes what the capture left out. An offloaded
// segment states no length and fills the frame.
func (d *Decoder) measure(g *datagram, rest []byte, stated int, offloaded bool) {
	if offloaded {
		stated = len(rest) + d.missing
	}
	g.data = rest[:min(stated, len(rest))]
	g.missing = stated - len(g.data)
}

func (d *Decoder) decodeIP(data []byte) Kind {
	switch {
	case len(data) >= ip4Header && data[0]>>4 == 4:
		return d.decodeIPv4(data)
	case len(data) >= ip6Header && data[0]>>4 == 6:
		return d.decodeIPv6(data)
	}
	return d.malformed()
}

func (d *Decoder) decodeIPv4(data []byte) Kind {
	size, total := int(data[0]&0x0F)*4, int(binary.BigEndian.Uint16(data[2:]))
	if size < ip4Header || size > len(data) || total != 0 && total < size {
		return d.malformed()
	}
	header := d.header[:copy(d.header[:], data[:ip4Header])]
	header[0] = 0x45 // without options: an odd one must not cost the payload
	if d.ip4.DecodeFromBytes(header, gopacket.NilDecodeFeedback) != nil {
		return d.malformed()
	}
	g := datagram{source: netip.AddrFrom4([4]byte(d.ip4.SrcIP)), destination: netip.AddrFrom4([4]byte(d.ip4.DstIP)), protocol: d.ip4.Protocol}
	d.measure(&g, data[size:], total-size, total == 0)
	if more := d.ip4.Flags&layers.IPv4MoreFragments != 0; more || d.ip4.FragOffset != 0 {
		if f := (fragment{uint32(d.ip4.Id), int(d.ip4.FragOffset) * 8, more, d.time}); !d.fragments.add(&g, f) {
			return d.decodeUnfinished(&g, f)
		}
	}
	return d.decodeTransport(&g)
}

func (d *Decoder) decodeIPv6(data []byte) Kind {
	header := d.header[:copy(d.header[:], data)]
	header[5], header[6] = 1, byte(layers.IPProtocolNoNextHeader) // gopacket refuses length 0 without a jumbo option
	if d.ip6.DecodeFromBytes(header, gopacket.NilDecodeFeedback) != nil {
		return d.malformed()
	}
	g := datagram{source: netip.AddrFrom16([16]byte(d.ip6.SrcIP)), destination: netip.AddrFrom16([16]byte(d.ip6.DstIP)), protocol: layers.IPProtocol(data[6])}
	stated := int(binary.BigEndian.Uint16(data[4:]))
	d.measure(&g, data[ip6Header:], stated, stated == 0)
	return d.decodeTransport(&g)
}

// decodeTransport steps over extension headers and tunnels to TCP or UDP.
func (d *Decoder) decodeTransport(g *datagram) Kind {
	for reassembled := false; len(g.data) >= 8; {
		b := g.data
		switch g.protocol {
		case layers.IPProtocolTCP:
			return d.decodeTCP(g)
		case layers.IPProtocolUDP:
			return d.decodeUDP(g)
		case layers.IPProtocolGRE:
			d.missing = g.missing
			return d.inTunnel((*Decoder).decodeGRE, b)
		case layers.IPProtocolIPv4, layers.IPProtocolIPv6:
			d.missing = g.missing
			return d.inTunnel((*Decoder).decodeIP, b)
		case layers.IPProtocolESP:
			return d.decodeESP(g)
		case layers.IPProtocolIPv6HopByHop, layers.IPProtocolIPv6Routing, layers.IPProtocolIPv6Destination:
			g.protocol, g.data = layers.IPProtocol(b[0]), b[min(len(b), 8+8*int(b[1])):]
		case layers.IPProtocolAH:
			g.protocol, g.data = layers.IPProtocol(b[0]), b[min(len(b), 8+4*int(b[1])):]
		case layers.IPProtocolIPv6Fragment:
			g.protocol, g.data = layers.IPProtocol(b[0]), b[8:]
			position := binary.BigEndian.Uint16(b[2:])
			if reassembled {
				return d.malformed()
			}
			if f := (fragment{binary.BigEndian.Uint32(b[4:]), int(position &^ 7), position&1 != 0, d.time}); !d.fragments.add(g, f) {
				return d.decodeUnfinished(g, f)
			}
			reassembled = true
		default:
			return d.otherIPProtocol(g.protocol)
		}
	}
	if d.otherIPProtocol(g.protocol) == Other {
		return Other
	}
	return d.malformed()
}

// decodeUnfinished passes on the start of a segment at once, so that its loss shows if the other fragments never come.
func (d *Decoder) decodeUnfinished(g *datagram, f fragment) Kind {
	if f.offset != 0 || g.protocol != layers.IPProtocolTCP || d.decodeTCP(g) != TCP {
		return Other
	}
	d.packet.FIN = false
	return TCP
}

func (d *Decoder) decodeTCP(g *datagram) Kind {
	if len(g.data) < tcpHeader {
		return d.malformed()
	}
	size := int(g.data[12]>>4) * 4
	if size < tcpHeader || size > len(g.data)+g.missing {
		return d.malformed()
	}
	header := d.header[:copy(d.header[:], g.data[:tcpHeader])]
	header[12] = tcpHeader / 4 << 4 // without options, which a short snap length cuts
	if d.tcp.DecodeFromBytes(header, gopacket.NilDecodeFeedback) != nil {
		return d.malformed()
	}
	payload := g.data[min(size, len(g.data)):]
	*d.packet = Packet{
		Source:      netip.AddrPortFrom(g.source, uint16(d.tcp.SrcPort)),
		Destination: netip.AddrPortFrom(g.destination, uint16(d.tcp.DstPort)),
		Seq:         d.tcp.Seq, Ack: d.tcp.Ack,
		SYN: d.tcp.SYN, ACK: d.tcp.ACK, FIN: d.tcp.FIN, RST: d.tcp.RST,
		Payload: payload, Missing: len(g.data) + g.missing - size - len(payload),
	}
	return TCP
}

func (d *Decoder) decodeUDP(g *datagram) Kind {
	if d.udp.DecodeFromBytes(g.data, gopacket.NilDecodeFeedback) != nil {
		return d.malformed()
	}
	*d.packet = Packet{
		Source:      netip.AddrPortFrom(g.source, uint16(d.udp.SrcPort)),
		Destination: netip.AddrPortFrom(g.destination, uint16(d.udp.DstPort)),
		Payload:     d.udp.Payload, Missing: g.missing,
	}
	return d.decodeUDPTunnel(g, uint16(d.udp.SrcPort), uint16(d.udp.DstPort))
}
