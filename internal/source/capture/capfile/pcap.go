package capfile

import (
	"encoding/binary"
	"fmt"
	"io"
)

const (
	pcapFileHeader   = 24
	pcapRecordHeader = 16
	// resyncSeconds is how far from the last good frame a record found after damage may lie.
	resyncSeconds = 30 * 24 * 3600
)

// pcap reads the format of draft-ietf-opsawg-pcap.
type pcap struct {
	order binary.ByteOrder
	// tick is the nanoseconds in one unit of a timestamp's fraction.
	tick int64
	// header is the size of a record header, which one patched tcpdump made longer.
	header  int
	link    LinkType
	started bool
	seconds int64
}

type pcapRecord struct {
	seconds, fraction int64
	captured, length  int64
}

func newPcap(magic []byte) (*pcap, bool) {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		switch order.Uint32(magic) {
		case 0xA1B2C3D4:
			return &pcap{order: order, tick: 1000, header: pcapRecordHeader}, true
		case 0xA1B23C4D:
			return &pcap{order: order, tick: 1, header: pcapRecordHeader}, true
		case 0xA1B2CD34:
			return &pcap{order: order, tick: 1000, header: pcapRecordHeader + 8}, true
		}
	}
	return nil, false
}

func (p *pcap) next(w *window, f *Frame) error {
	if !p.started {
		p.started = true
		head := w.peek(pcapFileHeader)
		if len(head) < pcapFileHeader {
			return w.cut(0, "the file header")
		}
		p.link = LinkType(p.order.Uint32(head[20:])) // the upper bits describe the frame check sequence
		w.advance(pcapFileHeader)
	}
	offset := w.offset
	head := w.peek(p.header)
	if len(head) == 0 {
		return io.EOF
	}
	f.Number++
	if len(head) < p.header {
		return w.cut(offset, fmt.Sprintf("the header of frame %d", f.Number))
	}
	record := p.parse(head)
	// Two equal lengths vouch for each other. Otherwise the next header must.
	if !record.possible() || record.captured != record.length && !p.followed(w, record) {
		cause := fmt.Sprintf("the header of frame %d is damaged (it claims %d of %d bytes)", f.Number, record.captured, record.length)
		return w.resync(cause, func() bool { return p.atRecord(w) })
	}
	size := p.header + int(record.captured)
	whole := w.peek(size)
	p.seconds = record.seconds
	f.Offset, f.Time, f.Link = offset, record.seconds*1e9+record.fraction*p.tick, p.link
	f.Data, f.Length = whole[p.header:], int(record.length)
	w.advance(len(whole))
	if len(whole) < size {
		f.Cut, w.deferred = true, w.cut(offset, fmt.Sprintf("frame %d", f.Number))
	}
	return nil
}

func (p *pcap) parse(b []byte) pcapRecord {
	return pcapRecord{
		seconds: int64(p.order.Uint32(b)), fraction: int64(p.order.Uint32(b[4:])),
		captured: int64(p.order.Uint32(b[8:])), length: int64(p.order.Uint32(b[12:])),
	}
}

// possible rules out absurd lengths and the zeros that a crash leaves at a file's end.
func (r pcapRecord) possible() bool {
	return r.captured <= MaxFrame && r.length <= 1<<30 && r != pcapRecord{}
}

// followed reports whether another record or the end of the file comes after the one at hand.
func (p *pcap) followed(w *window, r pcapRecord) bool {
	size := p.header + int(r.captured)
	b := w.peek(size + p.header)
	if len(b) < size+p.header {
		return len(b) >= size || r.captured <= r.length
	}
	next := p.parse(b[size:])
	near := max(next.seconds-r.seconds, r.seconds-next.seconds) <= resyncSeconds
	return next.possible() && (near || next.captured > 0 && next.captured <= next.length && next.length <= 1<<16)
}

// atRecord is strict, since it is tried on every byte of a damaged stretch.
func (p *pcap) atRecord(w *window) bool {
	head := w.peek(p.header)
	if len(head) < p.header {
		return false
	}
	r := p.parse(head)
	near := p.seconds == 0 || max(r.seconds-p.seconds, p.seconds-r.seconds) <= resyncSeconds
	if !near || !p.tidy(r) {
		return false
	}
	size := p.header + int(r.captured)
	b := w.peek(size + p.header)
	if len(b) < size+p.header {
		return len(b) == size
	}
	next := p.parse(b[size:])
	return p.tidy(next) && max(next.seconds-r.seconds, r.seconds-next.seconds) <= resyncSeconds
}

func (p *pcap) tidy(r pcapRecord) bool {
	const shortestPacket = 20
	return r.captured >= shortestPacket && r.captured <= r.length && r.length <= MaxFrame && r.fraction*p.tick < 1e9
}
