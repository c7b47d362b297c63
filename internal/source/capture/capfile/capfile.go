// Package capfile reads the frames of pcap, pcapng and Network Monitor files.
//
// gopacket's readers are not used because they falsify evidence: they take a
// cut file for a whole one, read link type 276 as 20, drop a second link type
// and allocate whatever a length field asks for.
package capfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// MaxFrame is the longest frame that is believed. Offloaded segments reach
// some hundreds of kilobytes.
const MaxFrame = 8 << 20

// LinkType is a LINKTYPE_ number of tcpdump.org. gopacket's type has only 8 bits.
type LinkType uint16

// The link types that Network Monitor's media types translate to.
const (
	LinkEthernet LinkType = 1
	LinkRaw      LinkType = 101
	// LinkMetadata marks a record that describes the capture and holds no traffic.
	LinkMetadata LinkType = 0xFFFF
	// LinkUnknown marks a frame of a medium that has no number, or whose description is lost.
	LinkUnknown LinkType = 0xFFFE
)

// Frame is one captured packet.
type Frame struct {
	// Number counts from 1 in each file, as Wireshark does.
	Number int64
	// Offset is where the frame's record starts in the file.
	Offset int64
	// Time is in Unix nanoseconds.
	Time int64
	Link LinkType
	// Data is valid until the next call of Next.
	Data []byte
	// Length is the size on the wire, which a short snap length leaves above len(Data).
	Length int
	// Cut means that Data is short because the file ends inside this frame.
	Cut bool
}

// DamageError is a part of a file that holds no readable frame. Reading may go on after it.
type DamageError struct {
	Offset int64
	Reason string
	// Cause is the error from the file itself, if reading it failed.
	Cause error
}

func damagef(offset int64, format string, args ...any) *DamageError {
	return &DamageError{Offset: offset, Reason: fmt.Sprintf(format, args...)}
}

func (d *DamageError) Error() string { return fmt.Sprintf("offset %d: %s", d.Offset, d.Reason) }

// ErrFormat is returned for a file that is no capture.
var ErrFormat = errors.New("not a pcap, pcapng or Network Monitor 2 capture; save it as pcapng in Wireshark")

// container reads the records of one file format.
type container interface {
	next(w *window, f *Frame) error
}

// Reader reads one capture file from start to end.
type Reader struct {
	file      io.Closer
	window    window
	container container
	frame     Frame
}

// Sniff reports whether head is the start of a file that Open reads.
func Sniff(head []byte) bool {
	if len(head) < 4 {
		return false
	}
	_, isPcap := newPcap(head)
	return isPcap || binary.LittleEndian.Uint32(head) == blockSection || string(head[:4]) == netmonMagic
}

// IsETL reports whether head is the start of an Event Tracing for Windows log,
// which pktmon and netsh write. The format has no magic number; its first
// buffer opens with a system event that describes the log.
func IsETL(head []byte) bool {
	const bufferHeader = 72
	if len(head) < bufferHeader+8 {
		return false
	}
	size := binary.LittleEndian.Uint32(head)
	event := head[bufferHeader:]
	return size != 0 && size%1024 == 0 && size <= 16<<20 &&
		(event[2] == 1 || event[2] == 2) && event[3] == 0xC0 && bytes.Equal(event[6:8], []byte{0, 0})
}

// Open starts reading the file that open yields. It calls open a second time
// for a Network Monitor file, whose frame table comes last.
func Open(open func() (io.ReadCloser, error)) (*Reader, error) {
	file, err := open()
	if err != nil {
		return nil, err
	}
	r := &Reader{file: file, window: window{source: file}}
	head := r.window.peek(4)
	switch {
	case !Sniff(head):
		err = ErrFormat
		if r.window.failed() {
			err = r.window.err
		}
		return nil, errors.Join(err, file.Close())
	case string(head) == netmonMagic:
		r.container = &netmon{open: open}
	case binary.LittleEndian.Uint32(head) == blockSection:
		r.container = &pcapng{order: binary.LittleEndian}
	default:
		r.container, _ = newPcap(head)
	}
	return r, nil
}

// Next returns the next frame, a *DamageError after which it may be called again,
// or io.EOF. The frame is valid until the next call.
func (r *Reader) Next() (*Frame, error) {
	if d := r.window.deferred; d != nil {
		r.window.deferred = nil
		return nil, d
	}
	r.frame.Cut = false
	err := r.container.next(&r.window, &r.frame)
	if err == nil {
		r.frame.Length = max(r.frame.Length, len(r.frame.Data))
		return &r.frame, nil
	}
	if errors.Is(err, io.EOF) && r.window.failed() {
		return nil, r.window.cut(r.window.offset, "a record")
	}
	return nil, err
}

// Close closes the file.
func (r *Reader) Close() error { return r.file.Close() }
