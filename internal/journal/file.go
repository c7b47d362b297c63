package journal

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/mqrescue/mqrescue/internal/safefile"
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
		return nil, 0, errors.New("it is not a replay journal; name another file with --journal")
	case err == nil || holdsFrame(tail):
		return nil, 0, fmt.Errorf("it is damaged at offset %d, before its end, so what was sent is no longer known; "+
			"restore it from a copy, or move it away and compare the queue with the archive before replaying", end)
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
func Read(path string) (*Ledger, error) { return read(path, nil) }

// Sends reads the ledger's journal again, as fingerprints are too many to keep. It shows the
// state that each message reached on each lane, also where it was later sent anew.
func (l *Ledger) Sends(path string, visit func(Fingerprint, LaneID, State)) error {
	_, err := read(path, func(s Send, before Entry) {
		if s.Position >= l.Len() || max(s.Lane, before.Lane) > l.Lanes() {
			return // A running replay has added it since.
		}
		visit(s.Fingerprint, before.Lane, before.State())
		if last := l.Entry(s.Position); last.Lane == s.Lane {
			visit(s.Fingerprint, last.Lane, last.State())
		}
	})
	return err
}

func read(path string, observe sendObserver) (*Ledger, error) {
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
	l, _, err := load(io.LimitReader(f, info.Size()), observe)
	if err != nil {
		return nil, describe(path, err)
	}
	return l, nil
}

// IsJournal reports whether path is a regular file that starts like a journal.
func IsJournal(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	head := make([]byte, len(frameMagic))
	_, err = io.ReadFull(f, head)
	return err == nil && string(head) == frameMagic
}

// InUse reports whether a replay holds the journal at path. It takes the lock for an instant to find out.
func InUse(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	return errors.Is(safefile.Lock(f), safefile.ErrLocked)
}

// Open locks the journal at path for one replay, and cuts off a torn end. It
// returns a nil ledger for a file that records nothing. With create it makes a
// new file, and otherwise fails with fs.ErrNotExist if there is none.
func Open(path string, create bool) (File, *Ledger, error) {
	flags := os.O_RDWR
	if create {
		flags |= os.O_CREATE | os.O_EXCL
	} else if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, nil, describe(path, errors.New("it is a folder or a device; name a file with --journal"))
	}
	f, err := safefile.OpenPrivate(path, flags)
	if errors.Is(err, fs.ErrExist) {
		return nil, nil, describe(path, errInUse)
	} else if err != nil {
		return nil, nil, fmt.Errorf("%w; name another place with --journal", describe(path, err))
	}
	l, err := resume(f)
	if create && l != nil {
		err = errInUse // Another replay got in between creating the file and locking it.
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, describe(path, err)
	}
	return f, l, nil
}

var errInUse = errors.New("another replay is using it; wait for that one to end")

// lock outwaits another replay's call of InUse.
func lock(f *os.File) error {
	err := safefile.Lock(f)
	for tries := 0; tries < 5 && errors.Is(err, safefile.ErrLocked); tries++ {
		time.Sleep(10 * time.Millisecond)
		err = safefile.Lock(f)
	}
	return err
}

func resume(f *os.File) (*Ledger, error) {
	if err := lock(f); errors.Is(err, safefile.ErrLocked) {
		return nil, errInUse
	} else if err != nil {
		return nil, fmt.Errorf("it cannot be locked (%w); put it on a local disk with --journal", err)
	}
	l, end, err := load(f, nil)
	if err != nil && !errors.Is(err, ErrEmpty) {
		return nil, err
	}
	if err := f.Truncate(end); err != nil {
		return nil, err
	}
	if _, err := f.Seek(end, io.SeekStart); err != nil {
		return nil, err
	}
	// A killed run may have left frames that were written but never synced.
	return l, errors.Join(f.Sync(), safefile.SyncDir(filepath.Dir(f.Name())))
}

// Hash returns the SHA-256 that binds a journal to an archive.
func Hash(content io.Reader) (sum [sha256.Size]byte, err error) {
	h := sha256.New()
	_, err = io.Copy(h, content)
	h.Sum(sum[:0])
	return sum, err
}

// CheckArchive fails unless the file at path is the archive that the journal is about.
func (l *Ledger) CheckArchive(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	sum, err := Hash(f)
	if err == nil && sum != l.ArchiveSHA256 {
		return fmt.Errorf("the journal is not about %s but about another archive, %s with SHA-256 %x", path, l.ArchiveName, l.ArchiveSHA256)
	}
	return err
}
