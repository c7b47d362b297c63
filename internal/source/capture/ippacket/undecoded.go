package ippacket

import (
	"fmt"

	"github.com/google/gopacket/layers"

	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
)

// Obstacle is why a frame was not decoded. It is comparable, so that frames can be counted by it.
type Obstacle struct {
	layer  layer
	number uint16
}

type layer uint8

const (
	layerMalformed layer = iota
	layerLink
	layerWiFi
	layerEtherType
	layerPPP
	layerIP
	layerUDP
	layerDepth
)

// IsLink reports whether the frame's link type is not decoded at all.
func (o Obstacle) IsLink() bool { return o.layer == layerLink }

// String names the kind of frame, for people.
func (o Obstacle) String() string {
	switch o.layer {
	case layerLink:
		if capfile.LinkType(o.number) == capfile.LinkUnknown {
			return "an unknown medium"
		}
		return fmt.Sprintf("link type %d", o.number)
	case layerWiFi:
		return "encrypted or aggregated 802.11"
	case layerEtherType:
		if layers.EthernetType(o.number) == layers.EthernetTypeLLC {
			return "unknown 802.3 content"
		}
		return fmt.Sprintf("EtherType 0x%04X", o.number)
	case layerPPP:
		return fmt.Sprintf("PPP protocol 0x%04X", o.number)
	case layerIP:
		return ipProtocolName(layers.IPProtocol(o.number))
	case layerUDP:
		return fmt.Sprintf("%s on UDP port %d", tunnelOnPort(o.number), o.number)
	case layerDepth:
		return fmt.Sprintf("more than %d nested tunnels", maxTunnels)
	default:
		return "malformed or cut-off headers"
	}
}

func ipProtocolName(protocol layers.IPProtocol) string {
	const pgm = 113
	switch protocol {
	case layers.IPProtocolESP:
		return "IPsec ESP that is encrypted or cut short"
	case pgm:
		return "PGM multicast"
	default:
		return fmt.Sprintf("IP protocol %d", uint8(protocol))
	}
}

// tunnelOnPort names the tunnel that usually has a UDP port, if it is one that is not opened.
func tunnelOnPort(port uint16) string {
	switch port {
	case 1194:
		return "OpenVPN"
	case 1701:
		return "L2TP"
	case 2152:
		return "GTP"
	case 3544:
		return "Teredo"
	case 4754:
		return "GRE"
	case 4790:
		return "VXLAN-GPE"
	case 5247:
		return "CAPWAP"
	case 37008:
		return "TZSP"
	case 51820:
		return "WireGuard"
	}
	return ""
}

func (d *Decoder) undecoded(l layer, number uint16) Kind {
	d.packet.Obstacle = Obstacle{l, number}
	return Undecoded
}

func (d *Decoder) malformed() Kind { return d.undecoded(layerMalformed, 0) }

// otherEtherType sorts out the protocols that are known to carry no IP.
func (d *Decoder) otherEtherType(kind layers.EthernetType) Kind {
	switch kind {
	case layers.EthernetTypeARP, layers.EthernetTypeLinkLayerDiscovery, layers.EthernetTypeEAPOL, layers.EthernetTypePPPoEDiscovery,
		layers.EthernetTypeEthernetCTP, layers.EthernetTypeCiscoDiscovery, layers.EthernetTypeNortelDiscovery,
		0x0842, 0x6002, 0x8035, // Wake-on-LAN, DEC remote console, RARP
		0x809B, 0x80F3, 0x8137, // AppleTalk and its ARP, IPX
		0x8808, 0x8809, 0x8892, 0x8899, // flow control, LACP, PROFINET, Realtek's loop detection
		0x88D9, 0x88E1, 0x88F7, 0x8902, 0x893A: // LLTD, HomePlug, PTP, connectivity checks, IEEE 1905
		return Other
	default:
		return d.undecoded(layerEtherType, uint16(kind))
	}
}

// otherIPProtocol sorts out the protocols that are known to carry neither TCP nor MSMQ.
func (d *Decoder) otherIPProtocol(protocol layers.IPProtocol) Kind {
	const rsvp, eigrp, pim = 46, 88, 103
	switch protocol {
	case layers.IPProtocolICMPv4, layers.IPProtocolICMPv6, layers.IPProtocolIGMP, layers.IPProtocolNoNextHeader,
		layers.IPProtocolOSPF, layers.IPProtocolVRRP, layers.IPProtocolSCTP, rsvp, eigrp, pim:
		return Other
	default:
		return d.undecoded(layerIP, uint16(protocol))
	}
}
