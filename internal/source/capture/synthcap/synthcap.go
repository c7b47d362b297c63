// Package synthcap writes made-up packet captures with gopacket, for the sample
// incident, benchmarks and tests. It opens no socket: addresses are only data.
package synthcap

import (
	"bufio"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

const (
	frameInterval = 100 * time.Microsecond
	maxSnapLength = 262144
)

// Writer writes a pcap file of Ethernet frames. It keeps its first error for Flush.
type Writer struct {
	// Now is the time of the next frame. Each frame adds 100 µs; add more to let time pass.
	Now time.Time
	// SnapLength, unless zero, cuts frames as tcpdump -s does.
	SnapLength int

	out    *bufio.Writer
	file   *pcapgo.Writer
	buffer gopacket.SerializeBuffer
	ids    uint32
	err    error
}

// Segment is a TCP segment.
type Segment struct {
	From, To           netip.AddrPort
	Seq, Ack           uint32
	SYN, ACK, FIN, RST bool
	Payload            []byte
}

// NewWriter starts a capture whose first frame has the given time.
func NewWriter(w io.Writer, start time.Time) *Writer {
	out := bufio.NewWriterSize(w, 1<<16)
	file := pcapgo.NewWriter(out)
	err := file.WriteFileHeader(maxSnapLength, layers.LinkTypeEthernet)
	return &Writer{Now: start, out: out, file: file, buffer: gopacket.NewSerializeBuffer(), err: err}
}

// Flush finishes the capture and returns the first error of any write.
func (w *Writer) Flush() error {
	if w.err != nil {
		return w.err
	}
	return w.out.Flush()
}

// Write writes each segment as one frame.
func (w *Writer) Write(segments ...Segment) {
	for _, s := range segments {
		w.write(s.From.Addr(), s.To.Addr(), layers.IPProtocolTCP, s.Payload, &layers.TCP{
			SrcPort: layers.TCPPort(s.From.Port()), DstPort: layers.TCPPort(s.To.Port()),
			Seq: s.Seq, Ack: s.Ack, SYN: s.SYN, ACK: s.ACK, FIN: s.FIN, RST: s.RST, Window: 65535,
		})
	}
}

// UDP writes one datagram.
func (w *Writer) UDP(from, to netip.AddrPort, payload []byte) {
	w.write(from.Addr(), to.Addr(), layers.IPProtocolUDP, payload,
		&layers.UDP{SrcPort: layers.UDPPort(from.Port()), DstPort: layers.UDPPort(to.Port())})
}

type transport interface {
	gopacket.SerializableLayer
	SetNetworkLayerForChecksum(gopacket.NetworkLayer) error
}

type network interface {
	gopacket.SerializableLayer
	gopacket.NetworkLayer
}

func (w *Writer) write(from, to netip.Addr, protocol layers.IPProtocol, payload []byte, t transport) {
	link := &layers.Ethernet{SrcMAC: hardwareAddress(from), DstMAC: hardwareAddress(to), EthernetType: layers.EthernetTypeIPv4}
	var ip network = &layers.IPv4{Version: 4, TTL: 128, Flags: layers.IPv4DontFragment, Protocol: protocol, SrcIP: from.AsSlice(), DstIP: to.AsSlice()}
	if from.Is6() {
		link.EthernetType = layers.EthernetTypeIPv6
		ip = &layers.IPv6{Version: 6, HopLimit: 128, NextHeader: protocol, SrcIP: from.AsSlice(), DstIP: to.AsSlice()}
	}
	if w.err == nil {
		w.err = t.SetNetworkLayerForChecksum(ip)
	}
	if w.err == nil {
		options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
		w.err = gopacket.SerializeLayers(w.buffer, options, link, ip, t, gopacket.Payload(payload))
	}
	if w.err != nil {
		return
	}
	frame := w.buffer.Bytes()
	info := gopacket.CaptureInfo{Timestamp: w.Now, CaptureLength: len(frame), Length: len(frame)}
	if w.SnapLength > 0 {
		info.CaptureLength = min(len(frame), w.SnapLength)
	}
	w.err = w.file.WritePacket(info, frame[:info.CaptureLength])
	w.Now = w.Now.Add(frameInterval)
}

// hardwareAddress makes up a locally administered address for a host.
func hardwareAddress(host netip.Addr) net.HardwareAddr {
	b := host.As16()
	return append(net.HardwareAddr{2, 0}, b[12:]...)
}
