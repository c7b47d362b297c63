package capfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

const (
	netmonMagic        = "GMBU"
	netmonFieldsEnd    = 32 // the rest of the header locates tables that are not read
	netmonFileHeader   = 72
	netmonPaddedHeader = 128 // as editcap writes it
	netmonRecordHeader = 16
	maxNetmonFrames    = 8 << 20
	// fileTimeEpoch is 1970 in Windows' units of 100 ns since 1601.
	fileTimeEpoch = 116444736000000000
)

// netmon reads Network Monitor 2 and 3 files. The layout was taken from a file
// of version 2.3 and from editcap's output.
type netmon struct {
	open    func() (io.ReadCloser, error)
	started bool
	ended   bool
	// trailer is the size of what follows each frame, which depends on the version.
	trailer     int
	medium      uint16
	start       int64
	tableOffset int64
	// table lists the frames still to read, by offset. Without it, frames are taken to abut.
	table    []netmonEntry
	hasTable bool
}

type netmonEntry struct{ offset, number uint32 }

func (n *netmon) next(w *window, f *Frame) error {
	if !n.started {
		n.started = true
		if err := n.readHeader(w); err != nil {
			n.ended = true
			return err
		}
	}
	switch {
	case n.ended, n.hasTable && len(n.table) == 0:
		return io.EOF
	case n.hasTable:
		entry := n.table[0]
		n.table, f.Number = n.table[1:], int64(entry.number)
		if int64(entry.offset) < max(w.offset, netmonFieldsEnd) || int64(entry.offset) >= n.tableOffset {
			return damagef(n.tableOffset+4*(f.Number-1), "the frame table's entry for frame %d is damaged; skipped that frame", f.Number)
		}
		w.skip(int64(entry.offset) - w.offset)
	case w.offset == n.tableOffset || len(w.peek(1)) == 0:
		n.ended = true
		offset := w.offset
		w.skip(1 << 62)
		return w.cut(offset, "or before its frame table")
	default:
		f.Number++
	}
	return n.readFrame(w, f)
}

func (n *netmon) readHeader(w *window) error {
	head := w.peek(netmonFileHeader)
	if len(head) < netmonFileHeader {
		return w.cut(0, "the file header")
	}
	if head[5] != 2 {
		return damagef(4, "Network Monitor format %d.%d is not read; convert it with: editcap -T ether -F pcapng IN OUT", head[5], head[4])
	}
	field := func(i int) int { return int(binary.LittleEndian.Uint16(head[8+2*i:])) }
	n.trailer = [...]int{0, 2, 6, 15}[min(head[4], 3)]
	n.medium = binary.LittleEndian.Uint16(head[6:])
	n.start = time.Date(field(0), time.Month(field(1)), field(3), field(4), field(5), field(6), field(7)*1e6, time.UTC).UnixNano()
	n.tableOffset = int64(binary.LittleEndian.Uint32(head[24:]))
	frames := binary.LittleEndian.Uint32(head[28:]) / 4
	if err := n.readTable(frames); err != nil || n.hasTable {
		return err
	}
	w.advance(netmonFileHeader)
	// A record's lengths are never zero, so zeros there are the header's padding.
	if b := w.peek(netmonRecordHeader); len(b) == netmonRecordHeader && binary.LittleEndian.Uint64(b[8:]) == 0 {
		w.skip(netmonPaddedHeader - netmonFileHeader)
	}
	return nil
}

// readTable leaves hasTable false for a file that was cut or never closed.
func (n *netmon) readTable(frames uint32) (err error) {
	if n.tableOffset < netmonFieldsEnd || frames > maxNetmonFrames {
		return nil
	}
	file, err := n.open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	w := window{source: file}
	if !w.skip(n.tableOffset) {
		return nil
	}
	var table []netmonEntry
	for number := range frames {
		b := w.peek(4)
		if len(b) < 4 {
			return nil
		}
		table = append(table, netmonEntry{binary.LittleEndian.Uint32(b), number + 1})
		w.advance(4)
	}
	slices.SortStableFunc(table, func(a, b netmonEntry) int { return cmp.Compare(a.offset, b.offset) })
	n.table, n.hasTable = table, true
	return nil
}

func (n *netmon) readFrame(w *window, f *Frame) error {
	f.Offset = w.offset
	head := w.peek(netmonRecordHeader)
	if len(head) < netmonRecordHeader {
		n.ended = true
		return w.cut(f.Offset, fmt.Sprintf("the header of frame %d", f.Number))
	}
	f.Time = n.start + int64(binary.LittleEndian.Uint64(head))*1000
	f.Length = int(min(binary.LittleEndian.Uint32(head[8:]), 1<<30))
	captured := int(min(binary.LittleEndian.Uint32(head[12:]), MaxFrame+1))
	end := netmonRecordHeader + captured
	overlaps := len(n.table) > 0 && f.Offset+int64(end) > int64(n.table[0].offset) && captured != f.Length
	if captured > MaxFrame || overlaps {
		n.ended = !n.hasTable
		return damagef(f.Offset, "the length of frame %d is damaged; copy the file again if the original is whole", f.Number)
	}
	size := end + n.trailerAt(f.Offset+int64(end))
	record := w.peek(size)
	w.advance(len(record))
	f.Data, f.Link = record[netmonRecordHeader:min(end, len(record))], netmonLink(n.medium)
	if len(record) < size {
		n.ended, f.Cut, w.deferred = true, true, w.cut(f.Offset, fmt.Sprintf("frame %d", f.Number))
		return nil
	}
	n.readTrailer(record[end:], f)
	return nil
}

// trailerAt returns the size of the trailer at an offset. The table overrules the version, for a writer that leaves it out.
func (n *netmon) trailerAt(offset int64) int {
	next := n.tableOffset
	if len(n.table) > 0 {
		next = int64(n.table[0].offset)
	}
	if room := next - offset; n.hasTable && room >= 0 {
		return int(min(room, int64(n.trailer)))
	}
	return n.trailer
}

// readTrailer takes the frame's own medium and, from version 2.3, its time in
// UTC. The file header has only the local time of an unknown zone.
func (n *netmon) readTrailer(trailer []byte, f *Frame) {
	if len(trailer) >= 2 {
		f.Link = netmonLink(binary.LittleEndian.Uint16(trailer))
	}
	if len(trailer) < 14 {
		return
	}
	if utc := int64(binary.LittleEndian.Uint64(trailer[6:])); utc > fileTimeEpoch {
		n.start += (utc-fileTimeEpoch)*100 - f.Time // for a last frame that has lost its trailer
		f.Time = (utc - fileTimeEpoch) * 100
	}
}

func netmonLink(medium uint16) LinkType {
	const pcapBase, firstMetadata = 0xE000, 0xFFFB
	switch {
	case medium == 1:
		return LinkEthernet
	case medium >= 7 && medium <= 9: // tunnel, wireless WAN and raw IP
		return LinkRaw
	case medium&0xF000 == pcapBase:
		return LinkType(medium &^ pcapBase)
	case medium >= firstMetadata:
		return LinkMetadata
	}
	return LinkUnknown
}
