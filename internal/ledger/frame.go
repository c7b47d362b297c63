package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
)

const (
	// frameMagic starts every frame. A checksum and the length of the content follow.
	frameMagic      = "\x89MQJRNL\n"
	frameHeaderSize = len(frameMagic) + 8
	frameTarget     = 1 << 20
	maxFrameSize    = 2 << 20
)

// Sniff says whether a file that starts with head is a journal.
func Sniff(head []byte) bool { return bytes.HasPrefix(head, []byte(frameMagic)) }

// checksum covers a frame's length and content.
func checksum(frame []byte) uint32 {
	return crc32.Checksum(frame[len(frameMagic)+4:], crc32.MakeTable(crc32.Castagnoli))
}

func storedChecksum(frame []byte) uint32 { return binary.LittleEndian.Uint32(frame[len(frameMagic):]) }

// seal fills in the header, for which frame starts with room.
func seal(frame []byte) []byte {
	copy(frame, frameMagic)
	binary.LittleEndian.PutUint32(frame[len(frameMagic)+4:], uint32(len(frame)-frameHeaderSize))
	binary.LittleEndian.PutUint32(frame[len(frameMagic):], checksum(frame))
	return frame
}

// scan shows the whole frames that r starts with. rest is the start of what follows them, and is valid until the next call.
func (l *Ledger) scan(r io.Reader, visit func(frame []byte) error) (rest []byte, err error) {
	for l.in.Reset(r); ; {
		frame, _ := l.in.Peek(frameHeaderSize)
		if len(frame) < frameHeaderSize || !Sniff(frame) {
			break
		}
		size := frameHeaderSize + int(min(binary.LittleEndian.Uint32(frame[len(frameMagic)+4:]), maxFrameSize))
		if frame, _ = l.in.Peek(size); len(frame) < size || checksum(frame) != storedChecksum(frame) {
			break
		}
		if err := visit(frame); err != nil {
			return nil, err
		}
		_, _ = l.in.Discard(size)
	}
	if rest, err = l.in.Peek(l.in.Size()); errors.Is(err, io.EOF) {
		err = nil
	}
	return rest, err
}
