package msmq

// Ping is the UDP packet of MS-MQQB 2.2.7, which serves as request and as answer.
type Ping struct {
	// Workstation says that the initiator is no server. Refused says that the acceptor would refuse it a session.
	Workstation, Refused bool
	Cookie               uint32
	Manager              GUID
}

const (
	pingSize      = 24
	pingSignature = 0x5548
)

// DecodePing reads a datagram, and reports whether it is a ping.
func DecodePing(datagram []byte) (Ping, bool) {
	c := cursor{data: datagram, size: len(datagram)}
	flags, signature := c.uint16(), c.uint16()
	if len(datagram) != pingSize || signature != pingSignature {
		return Ping{}, false
	}
	return Ping{flags&1 != 0, flags&2 != 0, c.uint32(), c.guid()}, true
}

// Append appends the datagram to b.
func (p Ping) Append(b []byte) []byte {
	b = append16(b, flag[uint16](p.Workstation, 1)|flag[uint16](p.Refused, 2), pingSignature)
	return append(append32(b, p.Cookie), p.Manager[:]...)
}
