package ledger

import (
	"bufio"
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
	// maxFalseStarts bounds the checksums that a search for the next frame works out.
	maxFalseStarts = 64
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

// frameReader keeps one buffer for all files.
type frameReader struct {
	in  *bufio.Reader
	err error
}

// each shows the whole frames of r with their offsets, and steps over the bytes between them.
// It gives up where more of those are in a row than a torn write leaves.
func (fr *frameReader) each(r io.Reader, visit func(offset int64, frame []byte) error) (gaveUp bool, err error) {
	if fr.in == nil {
		fr.in = bufio.NewReaderSize(nil, frameHeaderSize+maxFrameSize)
	}
	fr.in.Reset(r)
	fr.err = nil
	var offset int64
	for skipped, falseStarts := 0, 0; skipped <= fr.in.Size() && falseStarts <= maxFalseStarts; {
		step := 0
		if frame := fr.peekFrame(); frame != nil {
			fr.err, step, skipped = visit(offset, frame), len(frame), 0
		} else if rest := fr.peek(fr.in.Size()); len(rest) > 0 {
			if step = bytes.Index(rest[1:], []byte(frameMagic)) + 1; step == 0 {
				step = max(len(rest)-len(frameMagic), 1)
			} else {
				falseStarts++
			}
			skipped += step
		}
		if step == 0 || fr.err != nil {
			return false, fr.err
		}
		_, _ = fr.in.Discard(step)
		offset += int64(step)
	}
	return true, nil
}

func (fr *frameReader) peek(n int) []byte {
	b, err := fr.in.Peek(n)
	if err != nil && !errors.Is(err, io.EOF) {
		fr.err = err
	}
	return b
}

// peekFrame returns nil unless a whole frame comes next.
func (fr *frameReader) peekFrame() []byte {
	head := fr.peek(frameHeaderSize)
	if len(head) < frameHeaderSize || !Sniff(head) {
		return nil
	}
	size := frameHeaderSize + int(min(binary.LittleEndian.Uint32(head[len(frameMagic)+4:]), maxFrameSize))
	if frame := fr.peek(size); len(frame) == size && checksum(frame) == storedChecksum(frame) {
		return frame
	}
	return nil
}
