package journal

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"

	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

const (
	// Suffix ends the default name of a journal.
	Suffix = ".journal"

	// frameMagic starts every frame, and so the file.
	frameMagic      = "\x89MQJRNL\n"
	frameHeaderSize = len(frameMagic) + 8
	frameTarget     = 1 << 20
	maxFrameSize    = 2 << 20
)

// ErrEmpty means that a journal was cut off before its first frame was whole. Nothing was sent under it.
var ErrEmpty = errors.New("it records nothing")

// PathFor returns the default path of an archive's journal.
func PathFor(archivePath string) string { return archivePath + Suffix }

// checksum covers a frame's length and records.
func checksum(frame []byte) uint32 {
	return crc32.Checksum(frame[len(frameMagic)+4:], crc32.MakeTable(crc32.Castagnoli))
}

// seal fills in the header, for which frame starts with room.
func seal(frame []byte) []byte {
	copy(frame, frameMagic)
	binary.LittleEndian.PutUint32(frame[len(frameMagic)+4:], uint32(len(frame)-frameHeaderSize))
	binary.LittleEndian.PutUint32(frame[len(frameMagic):], checksum(frame))
	return frame
}

// frameSize returns the size that the frame at the start of b claims, or 0.
func frameSize(b []byte) int {
	if len(b) < frameHeaderSize || !bytes.HasPrefix(b, []byte(frameMagic)) {
		return 0
	}
	if size := binary.LittleEndian.Uint32(b[len(frameMagic)+4:]); size <= maxFrameSize {
		return frameHeaderSize + int(size)
	}
	return 0
}

func startsWithFrame(b []byte) bool {
	size := frameSize(b)
	return size > 0 && size <= len(b) && checksum(b[:size]) == binary.LittleEndian.Uint32(b[len(frameMagic):])
}

// load applies every whole frame, and returns where they end.
func load(r io.Reader, observe sendObserver) (l *Ledger, end int64, err error) {
	l = &Ledger{}
	in := bufio.NewReaderSize(r, frameHeaderSize+maxFrameSize+1)
	for {
		head, _ := in.Peek(frameHeaderSize)
		frame, _ := in.Peek(frameSize(head))
		if !startsWithFrame(frame) {
			break
		}
		if err := l.apply(frame[frameHeaderSize:], observe); err != nil {
			return nil, 0, fmt.Errorf("at offset %d: %w", end, err)
		}
		n, _ := in.Discard(len(frame))
		end += int64(n)
	}
	tail, err := in.Peek(in.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, 0, err
	}
	switch {
	case end == 0 && !couldStartJournal(tail):
		return nil, 0, option.Errorf("it is not a replay journal; name another file with %s", option.Name("Journal"))
	case err == nil || holdsFrame(tail):
		return nil, 0, fmt.Errorf("it is damaged at offset %d, before its end, so what was sent is no longer known; "+
			"restore it from the latest copy (an older one does not know what was sent since, and that may go again), "+
			"or move it away and compare the queue with the archive before replaying", end)
	case l.entries == nil:
		return nil, 0, ErrEmpty
	}
	return l, end, nil
}

// couldStartJournal allows for the zeros that a power loss leaves of a first frame.
func couldStartJournal(b []byte) bool {
	b = bytes.TrimRight(b, "\x00")
	return bytes.HasPrefix(b, []byte(frameMagic)) || bytes.HasPrefix([]byte(frameMagic), b) || holdsFrame(b)
}

// holdsFrame tells damage from a torn write, which no whole frame can follow.
func holdsFrame(b []byte) bool {
	// So many false starts are no torn write either, and checking them all would take long.
	for range 64 {
		i := bytes.Index(b, []byte(frameMagic))
		if i < 0 {
			return false
		}
		if startsWithFrame(b[i:]) {
			return true
		}
		b = b[i+1:]
	}
	return true
}

func describe(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("cannot use the journal %s: %w", path, err)
}

// Read returns the ledger in a journal, which may be in use or torn at its end.
func Read(path string) (*Ledger, error) { return read(path, math.MaxInt64, nil) }

// Sent is one sending of a message, with all that was learned of it.
type Sent struct {
	Position int
	Entry    Entry
	// Superseded means that the message was later sent anew.
	Superseded bool
	// OldFingerprint means that Fingerprint is the first release's, of id and body alone.
	Fingerprint    Fingerprint
	OldFingerprint bool
}

// Sends shows each sending once. It reads the ledger's journal again, as fingerprints are too many to keep.
func (l *Ledger) Sends(path string, visit func(Sent)) error {
	shown := make([]bool, l.Len())
	again, err := read(path, l.size, func(s Sent, before Entry) {
		if s.Position >= l.Len() || max(s.Entry.Lane, before.Lane) > l.Lanes() || int(before.reason) > len(l.reasons) {
			return // The file has been replaced, which is reported below.
		}
		last := l.Entry(s.Position)
		isLast := last.Lane == s.Entry.Lane && (last.ID == s.Entry.ID || l.Lane(last.Lane).Local)
		if before.State() >= InDoubt {
			visit(Sent{s.Position, before, true, s.Fingerprint, s.OldFingerprint})
		}
		if isLast && !shown[s.Position] {
			s.Entry, shown[s.Position] = last, true
			visit(s)
		}
	})
	if err == nil && (again.GUID != l.GUID || again.size != l.size) {
		return describe(path, errors.New("it was replaced while it was being read; run the command again"))
	}
	return err
}

func read(path string, limit int64, observe sendObserver) (*Ledger, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, describe(path, err)
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, describe(path, err)
	}
	// Frames that a running replay adds meanwhile would make its last one look like damage.
	l, end, err := load(io.LimitReader(f, min(info.Size(), limit)), observe)
	if err != nil {
		return nil, describe(path, err)
	}
	l.size = end
	return l, nil
}

// IsJournal reports whether path is a journal, though perhaps one that is damaged at its start
// or that this user may not read. Reading such a one gives the error.
func IsJournal(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || strings.HasSuffix(path, spareSuffix) {
		return false
	}
	named := strings.HasSuffix(path, Suffix)
	f, err := os.Open(path)
	if err != nil {
		return named
	}
	defer f.Close()
	var head [len(frameMagic)]byte
	if _, err := io.ReadFull(f, head[:]); err != nil {
		return false
	}
	matching := 0
	for i, b := range head {
		matching += int(number(b == frameMagic[i]))
	}
	if matching >= len(head)-2 {
		return true
	}
	if !named && head != [len(head)]byte{} {
		return false
	}
	rest, _ := io.ReadAll(io.LimitReader(f, 2*maxFrameSize))
	return holdsFrame(rest)
}

// Extends reports whether the file at path starts with the first size bytes of the file at older.
func Extends(path, older string, size int64) bool {
	hash := func(name string) (sum [sha256.Size]byte, ok bool) {
		f, err := os.Open(name)
		if err != nil {
			return sum, false
		}
		defer f.Close()
		sum, err = Hash(io.LimitReader(f, size))
		return sum, err == nil
	}
	a, okA := hash(path)
	b, okB := hash(older)
	return okA && okB && a == b
}

// Size returns how many bytes of its file the ledger was read from.
func (l *Ledger) Size() int64 { return l.size }

// InUse reports whether a replay holds the journal at path. It takes the lock for an instant to find out.
func InUse(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(safefile.Lock(f), safefile.ErrLocked)
}

// HashFile returns the [Hash] of a regular file, in hex.
func HashFile(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	sum, err := Hash(f)
	return hex.EncodeToString(sum[:]), err
}

// Hash returns the SHA-256 that binds a journal to an archive.
func Hash(content io.Reader) (sum [sha256.Size]byte, err error) {
	h := sha256.New()
	_, err = io.Copy(h, content)
	h.Sum(sum[:0])
	return sum, err
}
