package ippacket

import (
	"encoding/binary"

	"github.com/google/gopacket/layers"
)

const espHeader = 8

// decodeESP opens IPsec that only authenticates, which is what Windows' connection security rules do by default.
//
// Nothing in a packet says that it is unencrypted. It is taken to be if its trailer is laid out as RFC 4303 2.4
// prescribes and its content checks out too. Encrypted bytes pass both tests less than once in a hundred million packets.
func (d *Decoder) decodeESP(g *datagram) Kind {
	// Only AES-GMAC has an initialisation vector without encrypting.
	for _, sizes := range [...]struct{ vector, checkValue int }{{0, 12}, {0, 16}, {0, 24}, {0, 32}, {8, 16}} {
		start, end := espHeader+sizes.vector, len(g.data)-sizes.checkValue
		if g.missing > 0 || end-start < 2 {
			continue
		}
		content, padded := trimESPTrailer(g.data[start:end])
		inner := datagram{source: g.source, destination: g.destination, protocol: layers.IPProtocol(g.data[end-1]), data: content}
		if padded && inner.checksOut() {
			d.tunnels++
			if d.tunnels > maxTunnels {
				return d.undecoded(layerDepth, 0)
			}
			return d.decodeTransport(&inner)
		}
	}
	return d.undecoded(layerIP, uint16(layers.IPProtocolESP))
}

// trimESPTrailer cuts off the next header, the padding's length and the padding, which must count 1, 2, 3.
func trimESPTrailer(b []byte) (content []byte, ok bool) {
	end := len(b) - 2 - int(b[len(b)-2])
	if end < 0 {
		return nil, false
	}
	for i, pad := range b[end : len(b)-2] {
		if int(pad) != i+1 {
			return nil, false
		}
	}
	return b[:end], true
}

// checksOut reports whether 16 bits of the datagram, a checksum or a length, agree with the rest of it.
func (g *datagram) checksOut() bool {
	b := g.data
	states := func(at, size int) bool { return int(binary.BigEndian.Uint16(b[at:])) == size }
	switch g.protocol {
	case layers.IPProtocolTCP:
		sum := sum16(g.source.AsSlice()) + sum16(g.destination.AsSlice()) + uint64(g.protocol) + uint64(len(b)) + sum16(b)
		return len(b) >= tcpHeader && sum%0xFFFF == 0
	case layers.IPProtocolUDP:
		return len(b) >= udpHeader && states(4, len(b))
	case layers.IPProtocolIPv4:
		return len(b) >= ip4Header && b[0]>>4 == 4 && states(2, len(b))
	case layers.IPProtocolIPv6:
		return len(b) >= ip6Header && b[0]>>4 == 6 && states(4, len(b)-ip6Header)
	default:
		return false
	}
}

func sum16(b []byte) (sum uint64) {
	for ; len(b) >= 2; b = b[2:] {
		sum += uint64(binary.BigEndian.Uint16(b))
	}
	if len(b) == 1 {
		sum += uint64(b[0]) << 8
	}
	return sum
}
