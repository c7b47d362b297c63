package proof

import (
	"context"
	"encoding/hex"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/journal"
)

// InOrder reports whether a journal counts positions as an archive does: its own archive
// is that one, or one of the two holds all of the other, or both hold all of the same inputs.
func InOrder(h journal.Header, sha256 [32]byte, m dump.Manifest) bool {
	if int64(h.Messages) != m.Messages {
		return false
	}
	theirInputs := make([]dump.Input, len(h.InputSHA256))
	for i, hash := range h.InputSHA256 {
		theirInputs[i] = dump.Input{SHA256: hash, Messages: h.InputMessages[i]}
	}
	theirs := [][]string{{hex.EncodeToString(h.ArchiveSHA256[:])}, wholeInputs(theirInputs, m.Messages)}
	for _, ours := range [][]string{{hex.EncodeToString(sha256[:])}, wholeInputs(m.Inputs, m.Messages)} {
		if ours != nil && slices.ContainsFunc(theirs, func(hashes []string) bool { return slices.Equal(hashes, ours) }) {
			return true
		}
	}
	return false
}

// wholeInputs returns the hashes of the inputs that gave an archive messages, or nil unless it holds every one of those.
func wholeInputs(inputs []dump.Input, messages int64) (hashes []string) {
	for _, in := range inputs {
		if in.Messages > 0 && in.SHA256 == "" {
			return nil
		} else if in.Messages > 0 {
			hashes, messages = append(hashes, in.SHA256), messages-in.Messages
		}
	}
	if messages != 0 {
		return nil
	}
	return hashes
}

// ConsultAll consults each journal about messages that were added in the order of an archive.
func (q *Inquiry) ConsultAll(ctx context.Context, js Journals, sha256 [32]byte, m dump.Manifest) error {
	for j, err := range js.All() {
		var link Link
		switch {
		case err != nil:
		case InOrder(j.Header, sha256, m):
			link = SamePosition
		case j.HasFirstReleaseRuns():
			j.fingerprints, err = fingerprintsOf(ctx, j)
		}
		if err == nil {
			_, err = q.Consult(j, link)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// fingerprintsOf works out the fingerprints that the first release did not record, if the journal's archive lies beside it.
func fingerprintsOf(ctx context.Context, j Journal) (prints []journal.Fingerprint, err error) {
	for _, path := range []string{strings.TrimSuffix(j.Path, journal.Suffix), filepath.Join(filepath.Dir(j.Path), filepath.Base(j.ArchiveName))} {
		if sum, _ := journal.HashFile(path); sum != hex.EncodeToString(j.ArchiveSHA256[:]) {
			continue
		}
		r, err := dump.Open(path)
		if err != nil {
			return nil, err
		}
		var p fingerprinter
		err = eachMessage(ctx, r, func(m *dump.Message) { prints = append(prints, p.of(m)) })
		return prints, errors.Join(err, r.Close())
	}
	return nil, nil
}

// OfArchive asks journals about every message of an archive, in the queue where a real run last
// wanted it. The messages' numbers are their positions. Damage to the archive is an error.
func OfArchive(ctx context.Context, archivePath string, journalPaths []string) (*Inquiry, error) {
	js, err := Open(journalPaths)
	if err != nil {
		return nil, err
	}
	f, err := os.Open(archivePath)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	sum, err := journal.Hash(f)
	if err != nil {
		return nil, err
	}
	r, err := dump.Open(archivePath)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	q := NewInquiry(js)
	q.Grow(int(min(max(r.Manifest().Messages, 0), journal.MaxMessages)))
	if err := eachMessage(ctx, r, func(m *dump.Message) { q.Add(m, "") }); err != nil {
		return nil, err
	}
	return q, q.ConsultAll(ctx, js, sum, r.Manifest())
}

func eachMessage(ctx context.Context, r *dump.Reader, visit func(*dump.Message)) error {
	for b, err := range r.Blocks() {
		var messages []dump.Message
		if err == nil {
			messages, err = b.Messages()
		}
		if err := errors.Join(err, context.Cause(ctx)); err != nil {
			return err
		}
		for i := range messages {
			visit(&messages[i])
		}
	}
	return nil
}
