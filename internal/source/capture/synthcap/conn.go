package synthcap

import (
	"net/netip"
	"slices"
	"time"
)

// Conn is a made-up TCP connection.
type Conn struct {
	Client, Server *End
}

// End is one end of a connection.
type End struct {
	Address netip.AddrPort
	// Seq is the sequence number of the next byte or flag that this end sends.
	Seq uint32
	// MSS is the most payload in one segment, 1460 at first.
	MSS int

	writer *Writer
	peer   *End
}

// Join returns a connection without writing anything, as if it were older than the capture.
func (w *Writer) Join(client, server netip.AddrPort) *Conn {
	const mss = 1460
	seed := uint32(w.Now.UnixMicro()) * 2654435761 // differs from one connection to the next
	c := &Conn{
		Client: &End{Address: client, Seq: seed, MSS: mss, writer: w},
		Server: &End{Address: server, Seq: ^seed, MSS: mss, writer: w},
	}
	c.Client.peer, c.Server.peer = c.Server, c.Client
	return c
}

// Dial writes a three-way handshake and returns the connection.
func (w *Writer) Dial(client, server netip.AddrPort) *Conn {
	c := w.Join(client, server)
	c.Open()
	return c
}

// Unanswered writes a connection attempt and its two retries, after 3 and 9 seconds.
func (w *Writer) Unanswered(client, server netip.AddrPort) {
	syn := w.Join(client, server).Client.syn()
	for _, wait := range []time.Duration{0, 3 * time.Second, 6 * time.Second} {
		w.Now = w.Now.Add(wait)
		w.Write(syn)
	}
}

// Refused writes a connection attempt to a closed port, and the reset that answers it.
func (w *Writer) Refused(client, server netip.AddrPort) {
	c := w.Join(client, server)
	w.Write(c.Client.syn())
	c.Server.Seq = 0
	c.Server.Reset()
}

// Open writes the three-way handshake.
func (c *Conn) Open() {
	w := c.Client.writer
	w.Write(c.Client.syn())
	answer := c.Server.syn()
	answer.ACK, answer.Ack = true, c.Client.Seq
	w.Write(answer, c.Client.segment())
}

// Close writes an orderly shutdown that the client begins.
func (c *Conn) Close() {
	for _, e := range []*End{c.Client, c.Server} {
		fin := e.segment()
		fin.FIN = true
		e.Seq++
		e.writer.Write(fin)
	}
	c.Client.Acknowledge()
}

// Send writes data in segments of at most MSS bytes.
func (e *End) Send(data []byte) { e.writer.Write(e.Segments(data)...) }

// Segments is Send without the writing, so that the caller can drop, repeat or
// reorder the segments first. They alias data.
func (e *End) Segments(data []byte) []Segment {
	var segments []Segment
	for payload := range slices.Chunk(data, e.MSS) {
		s := e.segment()
		s.Payload = payload
		e.Seq += uint32(len(payload))
		segments = append(segments, s)
	}
	return segments
}

// Acknowledge writes a TCP acknowledgment of all that the other end has sent.
func (e *End) Acknowledge() { e.writer.Write(e.segment()) }

// Reset writes a reset.
func (e *End) Reset() {
	s := e.segment()
	s.RST = true
	e.writer.Write(s)
}

func (e *End) segment() Segment {
	return Segment{From: e.Address, To: e.peer.Address, Seq: e.Seq, Ack: e.peer.Seq, ACK: true}
}

func (e *End) syn() Segment {
	e.Seq++
	return Segment{From: e.Address, To: e.peer.Address, Seq: e.Seq - 1, SYN: true}
}
