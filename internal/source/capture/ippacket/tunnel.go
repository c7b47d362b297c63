package ippacket

import (
	"encoding/binary"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
)

const (
	etherTypeERSPAN2 = 0x88BE

	vxlanPort, linuxVXLANPort = 4789, 8472
	genevePort                = 6081
	mplsPort                  = 6635
	natTraversalPort          = 4500

	vxlanHeader, geneveHeader, pppoeHeader, mplsLabel = 8, 8, 6, 4

	maxTunnels = 8
)

// inTunnel decodes what a tunnel holds, unless tunnels are nested too deeply.
func (d *Decoder) inTunnel(decode func(*Decoder, []byte) Kind, data []byte) Kind {
	d.tunnels++
	if d.tunnels > maxTunnels {
		return d.undecoded(layerDepth, 0)
	}
	return decode(d, data)
}

// decodeUDPTunnel opens the wrappings in which switches and clouds carry or mirror traffic. It returns UDP for any other datagram.
func (d *Decoder) decodeUDPTunnel(g *datagram, from, to uint16) Kind {
	const lastServicePort = 1023
	payload := g.data[udpHeader:]
	d.missing = g.missing
	switch {
	case to == vxlanPort || to == linuxVXLANPort:
		return d.inTunnel((*Decoder).decodeEthernet, after(payload, vxlanHeader))
	case to == genevePort:
		return d.inTunnel((*Decoder).decodeGeneve, payload)
	case to == mplsPort:
		return d.inTunnel((*Decoder).decodeMPLS, payload)
	case to == natTraversalPort || from == natTraversalPort:
		if len(payload) > espHeader && binary.BigEndian.Uint32(payload) != 0 { // else it is IKE or a keep-alive
			g.data = payload
			return d.decodeESP(g)
		}
	case tunnelOnPort(to) != "" && from > lastServicePort: // a reply from DNS may go to such a port by chance
		return d.undecoded(layerUDP, to)
	}
	return UDP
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
	case kind == etherTypeERSPAN2:
		return d.decodeEthernet(after(data, size))
	}
	return d.decodeEtherType(kind, after(data, size))
}

func (d *Decoder) decodeGeneve(data []byte) Kind {
	if len(data) < geneveHeader {
		return d.malformed()
	}
	const optionWords = 0x3F
	header := d.header[:copy(d.header[:], data[:geneveHeader])]
	header[0] &^= optionWords // gopacket misreads the length of a long option
	if d.geneve.DecodeFromBytes(header, gopacket.NilDecodeFeedback) != nil {
		return d.malformed()
	}
	return d.decodeEtherType(d.geneve.Protocol, after(data, geneveHeader+4*int(data[0]&optionWords)))
}

// firstLayer decodes one header of a kind that gopacket reads only as part of a packet.
func firstLayer[L gopacket.Layer](kind gopacket.LayerType, data []byte) (L, bool) {
	layer, ok := gopacket.NewPacket(data, kind, gopacket.DecodeOptions{Lazy: true, NoCopy: true}).Layer(kind).(L)
	return layer, ok
}

func (d *Decoder) decodePPPoE(data []byte) Kind {
	if len(data) < pppoeHeader {
		return d.malformed()
	}
	header := d.header[:copy(d.header[:], data[:pppoeHeader])]
	header[4], header[5] = 0, 0 // gopacket slices by this length, which a short snap length or an offloaded segment belies
	if pppoe, ok := firstLayer[*layers.PPPoE](layers.LayerTypePPPoE, header); !ok || pppoe.Code != layers.PPPoECodeSession {
		return d.malformed()
	}
	return d.decodePPP(data[pppoeHeader:])
}

func (d *Decoder) decodePPP(data []byte) Kind {
	const longestHeader, firstControlProtocol = 4, 0x8000
	if len(data) < longestHeader {
		return d.malformed()
	}
	switch ppp, ok := firstLayer[*layers.PPP](layers.LayerTypePPP, data); {
	case !ok:
		return d.malformed()
	case ppp.PPPType == layers.PPPTypeIPv4 || ppp.PPPType == layers.PPPTypeIPv6:
		return d.decodeIP(ppp.Payload)
	case ppp.PPPType == layers.PPPTypeMPLSUnicast:
		return d.inTunnel((*Decoder).decodeMPLS, ppp.Payload)
	case ppp.PPPType >= firstControlProtocol:
		return Other
	default:
		return d.undecoded(layerPPP, uint16(ppp.PPPType))
	}
}

func (d *Decoder) decodeMPLS(data []byte) Kind {
	for bottom := false; !bottom; data = data[mplsLabel:] {
		if len(data) <= mplsLabel {
			return d.malformed()
		}
		label, ok := firstLayer[*layers.MPLS](layers.LayerTypeMPLS, data[:mplsLabel])
		bottom = !ok || label.StackBottom
	}
	// No label says what follows: IP, or Ethernet with or without a control word, whose first four bits are zero.
	const controlWord = 4
	kind := d.decodeIP(data)
	if kind == Undecoded && data[0]>>4 == 0 {
		kind = d.inTunnel((*Decoder).decodeEthernet, after(data, controlWord))
	}
	if obstacle := d.packet.Obstacle; kind == Undecoded && (obstacle.layer == layerMalformed || obstacle.layer == layerEtherType) {
		kind = d.inTunnel((*Decoder).decodeEthernet, data)
	}
	return kind
}
