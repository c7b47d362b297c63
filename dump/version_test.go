package dump

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"testing"
)

// The first release refuses a later version, and so cannot replay what was redacted.
func TestOnlyRedactedBlocksRaiseTheFormatVersion(t *testing.T) {
	for redacted, want := range map[bool]uint16{false: 1, true: 2} {
		body := make([]byte, 2*minCopiedSize)
		_, _ = rand.NewChaCha8([32]byte{}).Read(body) // It never fails.
		b := NewBlock("", 0, []Message{{Body: body, Origin: Origin{Redacted: redacted}}})
		for _, step := range []string{"written", "copied"} {
			path := filepath.Join(t.TempDir(), "a.mqa")
			w, err := Create(path, WriterOptions{})
			if err != nil {
				t.Fatal(err)
			}
			if err := errors.Join(w.WriteBlock(b), w.Close()); err != nil {
				t.Fatal(err)
			}
			r, err := Open(path)
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = r.Close() })
			for b, err = range r.Blocks() {
				if err != nil || b.stored.record.Version != want {
					t.Fatalf("redacted %v, %s: want version %d, got %+v, %v", redacted, step, want, b, err)
				}
			}
		}
	}
}
