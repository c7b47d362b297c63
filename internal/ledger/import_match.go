package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
)

// importer finds a query's messages where identities do not help: in the journals of the earlier releases, and
// between an archive that one of those rewrote and its inputs, as such an archive has lost its messages' identities.
// It goes by position where two files hold the same messages in the same order, and otherwise by the old hashes.
type importer struct {
	// needsFingerprints and needsFirstHashes are set if the ledger names messages by those.
	needsFingerprints, needsFirstHashes bool
	fingerprints, firstHashes           table
	fingerprinter                       fingerprinter
	// hasOldRewrite is set if one of the files is such an archive. A run then records fingerprints for the sake of its inputs.
	hasOldRewrite bool

	files map[string]*askedFile
	// unsure has the messages that a position of the run being read may stand for, if there are several.
	unsure map[int][]int
	// archiveRead is set if that run's own archive has shown its messages, which the first release's hashes do less well.
	archiveRead bool
}

// askedFile is a file whose messages are asked about.
type askedFile struct {
	oldRewrite bool
	// pieces is nil unless it is an archive whose positions are needed. numbers has one more than the number at each of them.
	pieces  []piece
	numbers []uint32
}

// piece says that the messages of the file with a hash lie in an archive from the position first on.
type piece struct {
	sha256       string
	first, count int
}

func newImporter(l *Ledger) importer {
	im := importer{files: map[string]*askedFile{}}
	for _, g := range l.logs {
		im.needsFingerprints = im.needsFingerprints || g.old != nil || g.run.aliased
		im.needsFirstHashes = im.needsFirstHashes || g.old != nil && g.old.firstRelease
	}
	return im
}

func (im *importer) add(n int, m *dump.Message, isFirst bool, path string, position int) {
	f := im.files[path]
	if f == nil {
		f = im.examine(path)
		im.files[path] = f
	}
	if position < len(f.numbers) {
		f.numbers[position] = uint32(n + 1)
	}
	if im.needsFingerprints || f.oldRewrite {
		im.fingerprints.put(n, im.fingerprinter.of(m), isFirst)
	}
	if im.needsFirstHashes {
		im.firstHashes.put(n, firstHash(m), isFirst)
	}
}

func (im *importer) examine(path string) *askedFile {
	a, oldRewrite := readArchive(path)
	f := &askedFile{oldRewrite: oldRewrite}
	im.hasOldRewrite = im.hasOldRewrite || f.oldRewrite
	if a.Messages > 0 && (im.needsFingerprints || f.oldRewrite) {
		a.SHA256, _ = HashFile(path) // What keeps it from being read stops the reading of its messages too.
		f.pieces, f.numbers = a.pieces(), make([]uint32, a.Messages)
	}
	return f
}

// readArchive leaves the hash out. For any other kind of file it returns no messages.
func readArchive(path string) (a Archive, oldRewrite bool) {
	content, size, err := openRegular(path)
	if err != nil {
		return a, false
	}
	defer content.Close()
	header, _ := archive.File{ReaderAt: content, Size: size}.RecordAt(0)
	if header == nil {
		return a, false
	}
	m := dump.NewReader(path, content, size).Manifest()
	return Archive{Name: path, Messages: int(min(max(m.Messages, 0), MaxMessages)), Inputs: m.Inputs}, m.Rewritten && header.Version < 3
}

// HashFile returns the SHA-256 of a regular file.
func HashFile(path string) (sum [sha256.Size]byte, err error) {
	f, _, err := openRegular(path)
	if err != nil {
		return sum, err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return [sha256.Size]byte(h.Sum(nil)), err
}

// pieces lists the archive itself, and its inputs if it holds every message of those.
func (a Archive) pieces() []piece {
	list, first := []piece{{hex.EncodeToString(a.SHA256[:]), 0, a.Messages}}, 0
	for _, in := range a.Inputs {
		if in.Messages < 0 || in.Messages > int64(a.Messages-first) {
			return list[:1]
		} else if in.SHA256 != "" {
			list = append(list, piece{in.SHA256, first, int(in.Messages)})
		}
		first += int(in.Messages)
	}
	if first != a.Messages {
		return list[:1]
	}
	return list
}

// link comes before a log is read, and finds the messages that it can by their positions.
func (q *Query) link(g *log) error {
	q.importer.unsure, q.importer.archiveRead = map[int][]int{}, false
	for _, f := range q.importer.files {
		if g.old != nil || f.oldRewrite {
			q.linkByPosition(f, g.run.Archive)
		}
	}
	if g.old != nil || !g.run.aliased && q.importer.hasOldRewrite {
		return q.linkByArchive(g.run.Journal, g.run.Archive)
	}
	return nil
}

func (q *Query) linkByPosition(f *askedFile, a Archive) {
	for _, theirs := range a.pieces() {
		i := slices.IndexFunc(f.pieces, func(p piece) bool { return p.sha256 == theirs.sha256 && p.count == theirs.count })
		for step := 0; i >= 0 && step < theirs.count; step++ {
			if n := f.numbers[f.pieces[i].first+step]; n > 0 {
				q.ask(theirs.first+step, int(n-1))
			}
		}
	}
}

// linkByArchive works out the identities and fingerprints that a log lacks, if its archive lies beside its journal.
func (q *Query) linkByArchive(name string, a Archive) error {
	for _, path := range []string{strings.TrimSuffix(name, Suffix), filepath.Join(filepath.Dir(name), filepath.Base(a.Name))} {
		if sum, _ := HashFile(path); sum != a.SHA256 {
			continue
		}
		r, err := dump.Open(path)
		if err != nil {
			return err
		}
		defer r.Close()
		position := 0
		for m, err := range r.Messages() {
			if err != nil || position >= a.Messages {
				return err
			}
			if n := q.identities.find(keyOf(m.Identity())); n >= 0 {
				q.ask(position, n)
			}
			q.recognise(position, aliasRecord, q.importer.fingerprinter.of(&m))
			position++
		}
		q.importer.archiveRead = true
		break
	}
	return nil
}

// recognise finds the message at a position by an old hash, unless it is known by better means.
func (q *Query) recognise(position int, kind recordKind, k key) {
	t := &q.importer.fingerprints
	if kind == firstHashRecord {
		if q.importer.archiveRead {
			return
		}
		t = &q.importer.firstHashes
	}
	n, found := q.at(position), t.alike(k)
	switch {
	case q.all && len(found) == 0 && k != (key{}):
		if n < 0 {
			n, q.length = q.length, q.length+1
		}
		t.put(n, k, true)
		q.ask(position, n)
	case n >= 0:
	case len(found) == 1:
		q.ask(position, found[0])
	case len(found) > 1:
		q.importer.unsure[position] = found
	}
}

func (t *table) alike(k key) (found []int) {
	for n := range t.near(k) {
		if sameFingerprint(t.keys[n], k) {
			found = append(found, n)
		}
	}
	return found
}

// takeUnsure keeps each message that may have been the one sent from going again, and lets none pass for delivered.
func (q *Query) takeUnsure(note *note) {
	s := note.step
	s.unsure = true
	for _, n := range q.importer.unsure[note.position] {
		q.advance(n, s, 0)
	}
}

// find returns the numbers under which [Ledger.All] has a message by its old hashes.
func (im *importer) find(m *dump.Message) (found []int) {
	if im.fingerprints.used > 0 {
		found = im.fingerprints.alike(new(fingerprinter).of(m))
	}
	if im.firstHashes.used > 0 {
		found = append(found, im.firstHashes.alike(firstHash(m))...)
	}
	return found
}
