package input

import (
	"errors"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/capfile"
)

func isCapture(head []byte) bool { return capfile.Sniff(head) }

// captureAdvice returns the rest of a sentence that starts with name, for a
// capture that must be converted first, or "".
func captureAdvice(name string, head []byte) string { return "" }

// readCaptures is a placeholder. It sets findings when the iteration ends.
func readCaptures(captures []*File, findings *[]dump.Finding) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) { yield(dump.Message{}, errors.New("not built yet")) }
}
