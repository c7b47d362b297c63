package capfile

import (
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"
)

// Block types and options of draft-ietf-opsawg-pcapng.
const (
	blockSection   = 0x0A0D0D0A
	blockInterface = 1
	blockObsolete  = 2
	blockSimple    = 3
	blockEnhanced  = 6
	blockJournal   = 9
	blockCustom    = 0x00000BAD
	blockNoCopy    = 0x40000BAD

	byteOrderMagic   = 0x1A2B3C4D
	optionResolution = 9
	optionTimeOffset = 14

	blockFraming  = 12 // type, length and the length again
	packetFields  = 20
	maxBlock      = MaxFrame + 1<<20
	maxInterfaces = 1 << 16
)

type pcapng struct {
	order      binary.ByteOrder
	interfaces []captureInterface
}

type captureInterface struct {
	link       LinkType
	snapLength int
	// perSecond is the timestamp units in a second.
	perSecond  uint64
	timeOffset int64
}

func (p *pcapng) next(w *window, f *Frame) error {
	for {
		offset := w.offset
		if len(w.peek(1)) == 0 {
			return io.EOF
		}
		if len(w.peek(blockFraming)) < blockFraming {
			return w.cut(offset, "a block header")
		}
		kind, size, order := p.header(w)
		if !p.whole(w, size, order) {
			return p.broken(w, f, kind, size)
		}
		p.order = order
		body := w.peek(size)[8 : size-4]
		w.advance(size)
		switch kind {
		case blockSection:
			p.interfaces = p.interfaces[:0]
		case blockInterface:
			if len(p.interfaces) < maxInterfaces {
				p.interfaces = append(p.interfaces, p.parseInterface(body))
			}
		case blockEnhanced, blockObsolete, blockSimple:
			f.Number++
			f.Offset = offset
			return p.parsePacket(kind, body, f)
		case blockJournal, blockCustom, blockNoCopy:
			f.Number++ // Wireshark numbers these too
		}
	}
}

// header reads the block header at hand. A section states its own byte order.
func (p *pcapng) header(w *window) (kind uint32, size int, order binary.ByteOrder) {
	head := w.peek(blockFraming)
	order = p.order
	kind = order.Uint32(head)
	if kind == blockSection {
		order = binary.LittleEndian
		if binary.BigEndian.Uint32(head[8:]) == byteOrderMagic {
			order = binary.BigEndian
		}
	}
	return kind, int(min(order.Uint32(head[4:]), maxBlock+1)), order
}

func possibleBlock(size int) bool { return size >= blockFraming && size%4 == 0 && size <= maxBlock }

// whole reports whether the block at hand ends with the length that it starts with.
func (p *pcapng) whole(w *window, size int, order binary.ByteOrder) bool {
	if !possibleBlock(size) {
		return false
	}
	b := w.peek(size)
	return len(b) == size && int(order.Uint32(b[size-4:])) == size
}

// broken handles a block that is not whole: the file's cut end, or damage with more blocks after it.
func (p *pcapng) broken(w *window, f *Frame, kind uint32, size int) error {
	offset := w.offset
	lengthField := 8 + 12
	if kind == blockSimple {
		lengthField = 8
	}
	isPacket := kind == blockEnhanced || kind == blockObsolete || kind == blockSimple
	if isPacket {
		f.Number++
	}
	if b := w.peek(size); possibleBlock(size) && len(b) < size {
		if !isPacket || len(b) < 8+packetFields {
			return w.cut(offset, "a block")
		}
		// A block that is much longer than its frame has a damaged length instead.
		if size-int(p.order.Uint32(b[lengthField:])) < 1024 {
			f.Offset, f.Cut, w.deferred = offset, true, w.cut(offset, fmt.Sprintf("frame %d", f.Number))
			return p.parsePacket(kind, b[8:], f)
		}
	}
	return w.resync("a block's length is damaged", func() bool {
		if len(w.peek(blockFraming)) < blockFraming {
			return false
		}
		kind, size, order := p.header(w)
		return (kind == blockSection || kind >= blockInterface && kind <= blockEnhanced) && p.whole(w, size, order)
	})
}

func (p *pcapng) parseInterface(body []byte) captureInterface {
	in := captureInterface{link: LinkUnknown, perSecond: 1e6}
	if len(body) < 8 {
		return in
	}
	in.link, in.snapLength = LinkType(p.order.Uint16(body)), int(min(p.order.Uint32(body[4:]), MaxFrame))
	for options := body[8:]; len(options) >= 4; {
		code, size := p.order.Uint16(options), int(p.order.Uint16(options[2:]))
		if code == 0 || 4+size > len(options) {
			break
		}
		switch value := options[4 : 4+size]; {
		case code == optionResolution && size == 1:
			in.perSecond = unitsPerSecond(value[0])
		case code == optionTimeOffset && size == 8:
			in.timeOffset = int64(p.order.Uint64(value))
		}
		options = options[min(len(options), 4+(size+3)&^3):]
	}
	return in
}

func unitsPerSecond(resolution byte) uint64 {
	if resolution&0x80 != 0 {
		return 1 << min(resolution&0x7F, 63)
	}
	units := uint64(1)
	for range min(resolution, 19) {
		units *= 10
	}
	return units
}

func (p *pcapng) parsePacket(kind uint32, body []byte, f *Frame) error {
	fields := packetFields
	if kind == blockSimple {
		fields = 4
	}
	if len(body) < fields {
		return damagef(f.Offset, "the block of frame %d is too short to hold a packet; skipped it", f.Number)
	}
	var index uint32
	switch kind {
	case blockEnhanced:
		index = p.order.Uint32(body)
	case blockObsolete:
		index = uint32(p.order.Uint16(body))
	}
	if index >= uint32(len(p.interfaces)) {
		return damagef(f.Offset, "frame %d names interface %d, which the file does not describe; skipped it", f.Number, index)
	}
	in := p.interfaces[index]
	f.Link, f.Data, f.Length = in.link, body[fields:], int(min(p.order.Uint32(body[fields-4:]), 1<<30))
	if kind == blockSimple { // it has no time of its own and keeps the previous frame's
		f.Data = f.Data[:min(len(f.Data), f.Length)]
		if in.snapLength > 0 {
			f.Data = f.Data[:min(len(f.Data), in.snapLength)]
		}
		return nil
	}
	captured := int(min(p.order.Uint32(body[12:]), maxBlock))
	if captured > len(f.Data) && !f.Cut {
		return damagef(f.Offset, "frame %d claims more bytes than its block holds; skipped it", f.Number)
	}
	f.Data = f.Data[:min(captured, len(f.Data))]
	f.Time = in.nanoseconds(uint64(p.order.Uint32(body[4:]))<<32 | uint64(p.order.Uint32(body[8:])))
	return nil
}

func (in captureInterface) nanoseconds(units uint64) int64 {
	high, low := bits.Mul64(units%in.perSecond, 1e9)
	fraction, _ := bits.Div64(high, low, in.perSecond)
	return (int64(units/in.perSecond)+in.timeOffset)*1e9 + int64(fraction)
}
