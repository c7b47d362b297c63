package ippacket

import (
	"encoding/binary"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"

	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
)

// Link types of tcpdump.org, and the numbers that some systems write for raw IP.
const (
	linkNull       = 0
	linkRawBSD     = 12
	linkRawOpenBSD = 14
	linkLoop       = 108
	linkCooked     = 113
	linkIPv4       = 228
	linkIPv6       = 229
	linkCooked2    = 276

	cookedHeader  = 16
	cooked2Header = 20

	etherTypeOldQinQ = 0x9100
	etherTypeERSPAN2 = 0x88BE
	vxlanPort        = 4789
	vxlanHeader      = 8
	maxTunnels       = 4
)

func (d *Decoder) decodeLink(link capfile.LinkType, data []byte) Kind {
	switch link {
	case capfile.LinkEthernet:
		return d.decodeEthernet(data)
	case capfile.LinkRaw, linkRawBSD, linkRawOpenBSD, linkIPv4, linkIPv6:
		return d.decodeIP(data)
	case linkNull, linkLoop:
		if d.loopback.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
			return Other
		}
		return d.decodeIP(d.loopback.Payload)
	case linkCooked:
		if len(data) < cookedHeader {
			return Other
		}
		header := d.header[:copy(d.header[:], data[:cookedHeader])]
		header[4], header[5] = 0, 0 // gopacket slices by this address length without checking it
		if d.cooked.DecodeFromBytes(header, gopacket.NilDecodeFeedback) != nil {
			return Other
		}
		return d.decodeEtherType(d.cooked.EthernetType, data[cookedHeader:])
	case linkCooked2: // gopacket has no layer for it
		if len(data) < cooked2Header {
			return Other
		}
		return d.decodeEtherType(layers.EthernetType(binary.BigEndian.Uint16(data)), data[cooked2Header:])
	case capfile.LinkMetadata:
		return Other
	}
	return UnknownLink
}

func (d *Decoder) decodeEthernet(data []byte) Kind {
	if d.ethernet.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return Other
	}
	return d.decodeEtherType(d.ethernet.EthernetType, d.ethernet.Payload)
}

func (d *Decoder) decodeEtherType(kind layers.EthernetType, data []byte) Kind {
	for kind == layers.EthernetTypeDot1Q || kind == layers.EthernetTypeQinQ || kind == etherTypeOldQinQ {
		if len(data) < 4 || d.vlan.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
			return Other
		}
		kind, data = d.vlan.Type, d.vlan.Payload
	}
	if kind != layers.EthernetTypeIPv4 && kind != layers.EthernetTypeIPv6 {
		return Other
	}
	return d.decodeIP(data)
}

// decodeTunnel opens the wrappings in which switches and clouds mirror traffic.
func (d *Decoder) decodeTunnel(g *datagram) Kind {
	if d.tunnels++; d.tunnels > maxTunnels {
		return Other
	}
	d.missing = g.missing
	switch g.protocol {
	case layers.IPProtocolUDP:
		return d.decodeEthernet(after(g.data, udpHeader+vxlanHeader))
	case layers.IPProtocolGRE:
		return d.decodeGRE(g.data)
	default:
		return d.decodeIP(g.data)
	}
}

// decodeGRE follows RFC 2890. gopacket's layer panics on a short packet.
func (d *Decoder) decodeGRE(data []byte) Kind {
	const checksum, key, sequence, erspanHeader = 0x80, 0x20, 0x10, 8
	size := 4
	for _, flag := range [...]byte{checksum, key, sequence} {
		if data[0]&flag != 0 {
			size += 4
		}
	}
	kind := layers.EthernetType(binary.BigEndian.Uint16(data[2:]))
	switch {
	case kind == etherTypeERSPAN2 && data[0]&sequence != 0:
		return d.decodeEthernet(after(data, size+erspanHeader))
	case kind == etherTypeERSPAN2, kind == layers.EthernetTypeTransparentEthernetBridging:
		return d.decodeEthernet(after(data, size))
	}
	return d.decodeEtherType(kind, after(data, size))
}

func after(data []byte, n int) []byte { return data[min(n, len(data)):] }
