package input

import (
	"fmt"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
)

// MaxListed is how many inputs an archive records. It keeps the manifest within its section when every message is a file.
const MaxListed = 50_000

// Lineage returns what an archive made from the inputs records of them: each
// one's SHA-256, and the findings. Call it once the messages have been read.
func (s *Set) Lineage() ([]dump.Input, []dump.Finding, error) {
	digests, err := s.firstDigests(MaxListed)
	// Each message of a live queue names it, and it has no SHA-256.
	digests = slices.DeleteFunc(digests, func(in dump.Input) bool { return in.SHA256 == "" })
	findings := s.Findings()
	if len(s.files) > MaxListed {
		findings = append(findings, dump.Finding{Code: "inputs-not-listed", Text: fmt.Sprintf(
			"The archive was made from %d files, and records the SHA-256 of the first %d. Each message still names its file.", len(s.files), MaxListed)})
	}
	return digests, findings, err
}

// HashWhileReading spares [Set.Lineage] a second reading of the JSON inputs, which are the large ones that are read once.
func (s *Set) HashWhileReading() {
	for _, f := range s.ofKind(JSON) {
		f.hashes = true
	}
}

// Finish records the lineage in w, and closes it.
func (s *Set) Finish(w *dump.Writer) error {
	digests, findings, err := s.Lineage()
	if err != nil {
		return err
	}
	for _, digest := range digests {
		w.AddInput(digest)
	}
	for _, finding := range findings {
		w.AddFinding(finding)
	}
	return w.Close()
}

// Digests returns each input's size and SHA-256. For a pipe that is what has
// been read, so call it last.
func (s *Set) Digests() ([]dump.Input, error) { return s.firstDigests(len(s.files)) }

// firstDigests is Digests for no more than limit inputs.
func (s *Set) firstDigests(limit int) ([]dump.Input, error) {
	digests := make([]dump.Input, min(limit, len(s.files)))
	// A buffer for each of many small bodies would keep the collector busy for minutes.
	buffer := make([]byte, 64<<10)
	for i, f := range s.files[:len(digests)] {
		var err error
		if digests[i], err = f.digest(buffer); err != nil {
			return nil, err
		}
		digests[i].Messages = f.count.Load()
	}
	return digests, nil
}
