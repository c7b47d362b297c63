package dump

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/mqrescue/mqrescue/internal/archive"
)

// Manifest is an archive's account of itself.
type Manifest struct {
	// User, Machine, Tool and Command say who made the archive, where and how.
	User    string    `json:"user,omitempty"`
	Machine string    `json:"machine,omitempty"`
	Tool    string    `json:"tool,omitempty"`
	Command []string  `json:"command,omitempty"`
	Created time.Time `json:"created,omitzero"`
	// OnlyCopy is set when the messages came from a source that cannot be read again.
	OnlyCopy bool `json:"only_copy,omitempty"`
	// Rewritten is set when the messages are those of Inputs with their addresses or values changed.
	Rewritten bool `json:"rewritten,omitempty"`
	// NewHosts are the hosts and CIDR blocks that the rules of that rewriting send messages to.
	NewHosts []string `json:"new_hosts,omitempty"`
	// Repairs are the rules by which that rewriting changed values, as they were typed.
	Repairs []string `json:"repairs,omitempty"`
	// Redacted is set when the messages are those of another archive with their content withheld.
	Redacted bool `json:"redacted,omitempty"`

	// The rest comes from the closing index, and is zero in a file that has none.
	Finished time.Time `json:"finished,omitzero"`
	Messages int64     `json:"messages,omitempty"`
	Inputs   []Input   `json:"inputs,omitempty"`
	// Findings are those that the messages alone cannot show, such as a capture's failed connections.
	Findings []Finding `json:"findings,omitempty"`
	// Plan is set in a saved change, which 'mqrescue ticket -o' writes.
	Plan json.RawMessage `json:"plan,omitempty"`
}

// Input identifies a file that an archive was made from.
type Input struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
	// SHA256 is in hex.
	SHA256 string `json:"sha256"`
	// Messages is how many were read from it, before any filter. Captures
	// that were read as one are all counted under the first.
	Messages int64 `json:"messages,omitempty"`
}

func (m *Manifest) section() (archive.Section, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return archive.Section{}, err
	}
	return archive.Compressed(archive.Manifest, text, archive.Fast)
}

func readManifest(f archive.File, record *archive.Record) (Manifest, error) {
	var m Manifest
	if err := f.Check(record); err != nil {
		return m, err
	}
	text, err := record.Section(archive.Manifest).Read(f, nil)
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(text, &m); err != nil {
		return Manifest{}, fmt.Errorf("%w: %w", archive.ErrCorrupt, err)
	}
	// The first release said so only through the command that it recorded.
	m.Rewritten = m.Rewritten || len(m.Command) > 1 && m.Command[1] == "rewrite"
	return m, nil
}

// findManifest returns the fullest intact manifest of f.
func findManifest(f archive.File) (m Manifest, found bool) {
	header, _ := f.RecordAt(0)
	for _, record := range [...]*archive.Record{f.Index(), header} {
		if record != nil {
			if m, err := readManifest(f, record); err == nil {
				return m, true
			}
		}
	}
	return m, false
}
