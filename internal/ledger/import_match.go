package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"os"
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

	files map[string]*askedFile
	// unsure has the messages that a position of the run being read may stand for, if there are several.
	unsure map[int][]int
	// archiveRead is set if that run's own archive has shown its messages, which the first release's hashes do less well.
	archiveRead bool
}

// askedFile is a file whose messages are asked about.
type askedFile struct {
	// archive is nil for any other kind of file. It has no hash until pieces is set.
	archive    *Archive
	pieces     []piece
	oldRewrite bool
	stretches  []stretch
}

// stretch is some messages that follow each other both in a file and in the query.
type stretch struct{ position, n, count int }

func (s stretch) leadsTo(position, n int) bool {
	return s.position+s.count == position && s.n+s.count == n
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
		f = examine(path)
		im.files[path] = f
	}
	if i := len(f.stretches) - 1; i >= 0 && f.stretches[i].leadsTo(position, n) {
		f.stretches[i].count++
	} else if f.archive != nil {
		f.stretches = append(f.stretches, stretch{position, n, 1})
	}
	if im.needsFingerprints || f.oldRewrite {
		im.fingerprints.put(n, im.fingerprinter.of(m), isFirst)
	}
	if im.needsFirstHashes {
		im.firstHashes.put(n, firstHash(m), isFirst)
	}
}

func (t *table) put(n int, k key, findable bool) {
	t.set(n, k)
	if findable && k != (key{}) {
		t.insert(n)
	}
}

// aliases returns the fingerprint of each message, if a run has to record them for the sake of an old archive's inputs.
func (im *importer) aliases() []key {
	for _, f := range im.files {
		if f.oldRewrite {
			return im.fingerprints.keys
		}
	}
	return nil
}

func examine(path string) *askedFile {
	content, size, err := openRegular(path)
	if err != nil {
		return &askedFile{}
	}
	defer content.Close()
	header, _ := archive.File{ReaderAt: content, Size: size}.RecordAt(0)
	if header == nil {
		return &askedFile{}
	}
	m := dump.NewReader(path, content, size).Manifest()
	return &askedFile{archive: &Archive{Messages: int(m.Messages), Inputs: m.Inputs}, oldRewrite: m.Rewritten && header.Version < 3}
}

// HashFile returns the SHA-256 of a regular file.
func HashFile(path string) (sum [sha256.Size]byte, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return sum, &os.PathError{Op: "hash", Path: path, Err: os.ErrInvalid}
	}
	f, err := os.Open(path)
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
func (q *Query) link(g *log) (err error) {
	q.importer.unsure, q.importer.archiveRead = map[int][]int{}, false
	for path, f := range q.importer.files {
		if f.archive == nil || g.old == nil && !f.oldRewrite {
			continue
		}
		if f.pieces == nil {
			if f.archive.SHA256, err = HashFile(path); err != nil {
				return err
			}
			f.pieces = f.archive.pieces()
		}
		for _, theirs := range g.archive().pieces() {
			if i := slices.IndexFunc(f.pieces, func(p piece) bool { return p.sha256 == theirs.sha256 && p.count == theirs.count }); i >= 0 {
				q.linkPiece(f, f.pieces[i], theirs)
			}
		}
	}
	if g.old != nil || !g.run.aliased && q.importer.aliases() != nil {
		return q.linkByArchive(g)
	}
	return nil
}

func (q *Query) linkPiece(f *askedFile, ours, theirs piece) {
	for _, s := range f.stretches {
		for position := max(s.position, ours.first); position < min(s.position+s.count, ours.first+ours.count); position++ {
			q.ask(theirs.first+position-ours.first, s.n+position-s.position)
		}
	}
}

// linkByArchive works out the identities and fingerprints that a log lacks, if its archive lies beside its journal.
func (q *Query) linkByArchive(g *log) error {
	name, a := g.journalName(), g.archive()
	if name == "" && g.run != nil {
		name = g.run.written
	}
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
			n, q.historyOf = q.Len(), append(q.historyOf, 0)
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
