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
	linkPPP        = 9
	linkWiFi       = 105
	linkRadiotap   = 127
	linkLoop       = 108
	linkCooked     = 113
	linkIPv4       = 228
	linkIPv6       = 229
	linkCooked2    = 276

	cookedHeader  = 16
	cooked2Header = 20

	etherTypeOldQinQ = 0x9100
	// longestLength is the highest value that is an 802.3 length and no EtherType.
	longestLength = 1500
)

func (d *Decoder) decodeLink(link capfile.LinkType, data []byte) Kind {
	switch link {
	case capfile.LinkEthernet:
		if content := wifiContent(data); content != nil { // pktmon calls every adapter Ethernet
			return d.decodeSNAP(content)
		}
		return d.decodeEthernet(data)
	case capfile.LinkRaw, linkRawBSD, linkRawOpenBSD, linkIPv4, linkIPv6:
		return d.decodeIP(data)
	case linkNull, linkLoop:
		if d.loopback.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
			return d.malformed()
		}
		return d.decodeIP(d.loopback.Payload)
	case linkCooked:
		if len(data) < cookedHeader {
			return d.malformed()
		}
		header := d.header[:copy(d.header[:], data[:cookedHeader])]
		header[4], header[5] = 0, 0 // gopacket slices by this address length without checking it
		if d.cooked.DecodeFromBytes(header, gopacket.NilDecodeFeedback) != nil {
			return d.malformed()
		}
		return d.decodeEtherType(d.cooked.EthernetType, data[cookedHeader:])
	case linkCooked2: // gopacket has no layer for it
		if len(data) < cooked2Header {
			return d.malformed()
		}
		return d.decodeEtherType(layers.EthernetType(binary.BigEndian.Uint16(data)), data[cooked2Header:])
	case linkPPP:
		return d.decodePPP(data)
	case linkWiFi:
		return d.decodeWiFi(data)
	case linkRadiotap:
		if len(data) < 4 {
			return d.malformed()
		}
		return d.decodeWiFi(after(data, int(binary.LittleEndian.Uint16(data[2:]))))
	case capfile.LinkMetadata:
		return Other
	}
	return d.undecoded(layerLink, uint16(link))
}

func (d *Decoder) decodeEthernet(data []byte) Kind {
	if d.ethernet.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
		return d.malformed()
	}
	return d.decodeEtherType(d.ethernet.EthernetType, d.ethernet.Payload)
}

func (d *Decoder) decodeEtherType(kind layers.EthernetType, data []byte) Kind {
	for kind == layers.EthernetTypeDot1Q || kind == layers.EthernetTypeQinQ || kind == etherTypeOldQinQ {
		if len(data) < 4 || d.vlan.DecodeFromBytes(data, gopacket.NilDecodeFeedback) != nil {
			return d.malformed()
		}
		kind, data = d.vlan.Type, d.vlan.Payload
	}
	switch kind {
	case layers.EthernetTypeIPv4, layers.EthernetTypeIPv6:
		return d.decodeIP(data)
	case layers.EthernetTypePPPoESession:
		return d.decodePPPoE(data)
	case layers.EthernetTypeMPLSUnicast, layers.EthernetTypeMPLSMulticast:
		return d.inTunnel((*Decoder).decodeMPLS, data)
	case layers.EthernetTypeTransparentEthernetBridging:
		return d.inTunnel((*Decoder).decodeEthernet, data)
	default:
		if kind <= longestLength {
			return d.decodeLLC(data)
		}
		return d.otherEtherType(kind)
	}
}

func after(data []byte, n int) []byte { return data[min(n, len(data)):] }
