package input

import (
	"errors"
	"io"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
)

// isWebLogic is a placeholder. text is the first 64 KiB, in UTF-8 and trimmed.
func isWebLogic(text []byte) bool { return false }

func readWebLogic(name string, content io.Reader) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) { yield(dump.Message{}, errors.New("not built yet")) }
}
