package ippacket

import (
	"bytes"
	"encoding/binary"

	"github.com/google/gopacket/layers"
)

// 802.11 is read here because gopacket's layer takes the last four bytes of every
// frame for a checksum, which pktmon and most drivers leave out.

const (
	// snapPrefix opens the LLC header of RFC 1042, which an EtherType follows.
	snapPrefix = "\xAA\xAA\x03\x00\x00\x00"
	snapHeader = len(snapPrefix) + 2

	wifiHeader = 24
	// These are in the first byte of a frame.
	wifiVersion, wifiType, wifiData, wifiNoBody, wifiQoS = 0x03, 0x0C, 0x08, 0x40, 0x80
)

func hasSNAP(b []byte) bool { return len(b) >= snapHeader && bytes.HasPrefix(b, []byte(snapPrefix)) }

func (d *Decoder) decodeSNAP(b []byte) Kind {
	return d.decodeEtherType(layers.EthernetType(binary.BigEndian.Uint16(b[len(snapPrefix):])), b[snapHeader:])
}

// wifiContent returns what an 802.11 data frame holds, from its SNAP header on, or nil if that is not in the clear.
func wifiContent(frame []byte) []byte {
	if len(frame) < wifiHeader || frame[0]&(wifiVersion|wifiType) != wifiData {
		return nil
	}
	const betweenStations, order, cipherHeader = 0x03, 0x80, 8
	size := wifiHeader
	if frame[1]&betweenStations == betweenStations {
		size += 6
	}
	if frame[0]&wifiQoS != 0 {
		size += 2
		if frame[1]&order != 0 {
			size += 4
		}
	}
	// A driver may pad the header, or leave the cipher's header in a frame that it has decrypted.
	for _, at := range [...]int{size, (size + 3) &^ 3, size + cipherHeader} {
		if content := after(frame, at); hasSNAP(content) {
			return content
		}
	}
	return nil
}

func (d *Decoder) decodeWiFi(frame []byte) Kind {
	switch content := wifiContent(frame); {
	case content != nil:
		return d.decodeSNAP(content)
	case len(frame) == 0 || frame[0]&wifiVersion != 0:
		return d.malformed()
	case frame[0]&wifiType != wifiData || frame[0]&wifiNoBody != 0:
		return Other
	}
	return d.undecoded(layerWiFi, 0)
}

// decodeLLC reads what follows an 802.3 length.
func (d *Decoder) decodeLLC(b []byte) Kind {
	const snap, spanningTree, ipx, netBIOS, osi, rawIPX = 0xAA, 0x42, 0xE0, 0xF0, 0xFE, 0xFF
	if hasSNAP(b) {
		return d.decodeSNAP(b)
	}
	if len(b) >= snapHeader && b[0] == b[1] && bytes.IndexByte([]byte{snap, spanningTree, ipx, netBIOS, osi, rawIPX}, b[0]) >= 0 {
		return Other
	}
	return d.undecoded(layerEtherType, uint16(layers.EthernetTypeLLC))
}
