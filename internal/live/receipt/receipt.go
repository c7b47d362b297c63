// Package receipt is the file in which a sender records the originals that it
// has removed, so that a closing record written elsewhere can count them.
package receipt

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

// Suffix ends the name of a receipt, which by default starts with its archive's.
const Suffix = ".receipt"

const (
	version = 1
	keySize = 8
)

// Key stands for one original in one queue. Rewriting, merging and renaming an archive leave it as it is.
type Key [keySize]byte

// KeyOf returns the key of the message with this id and origin.
func KeyOf(id string, o dump.Origin) Key {
	text := binary.AppendUvarint(nil, o.LookupID)
	for _, field := range [...]string{id, strings.ToLower(o.Machine), strings.ToLower(o.Queue), o.BodySHA256} {
		text = append(binary.AppendUvarint(text, uint64(len(field))), field...)
	}
	sum := sha256.Sum256(text)
	return Key(sum[:keySize])
}

// Receipt holds every run of remove that wrote to one file.
type Receipt struct {
	Version int   `json:"mqrescue_receipt"`
	Runs    []Run `json:"runs"`
}

// Run is one run of remove.
type Run struct {
	Time          time.Time `json:"time"`
	User          string    `json:"user"`
	Machine       string    `json:"machine"`
	Archive       string    `json:"archive"`
	ArchiveSHA256 string    `json:"archive_sha256"`
	// Journals held the proof. A run that discarded has none.
	Journals  []string `json:"journals,omitempty"`
	Discarded bool     `json:"discarded,omitempty"`

	Removed     int `json:"removed"`
	AlreadyGone int `json:"already_gone"`
	Kept        int `json:"kept"`
	// RemovedKeys and GoneKeys hold the keys of the originals that Removed and AlreadyGone count, end to end.
	RemovedKeys []byte `json:"removed_keys"`
	GoneKeys    []byte `json:"gone_keys"`
}

// Read reads the receipt at path.
func Read(path string) (*Receipt, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var r Receipt
	err = json.Unmarshal(text, &r)
	switch {
	case err != nil || r.Version == 0 || slices.ContainsFunc(r.Runs, Run.isDamaged):
		return nil, fmt.Errorf("%s is not a receipt of 'mqrescue remove', or is damaged; copy it from the sender again, or move it away", path)
	case r.Version != version:
		return nil, fmt.Errorf("%s has format version %d, and this program reads version %d; use the mqrescue that wrote it", path, r.Version, version)
	}
	return &r, nil
}

func (r Run) isDamaged() bool {
	return len(r.RemovedKeys) != r.Removed*keySize || len(r.GoneKeys) != r.AlreadyGone*keySize
}

// Commit writes the receipt to f, and gives f its final name.
func (r *Receipt) Commit(f *safefile.File) error {
	r.Version = version
	encoder := json.NewEncoder(f)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(r); err != nil {
		return err
	}
	return f.Commit()
}
