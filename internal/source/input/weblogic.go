package input

import (
	"bytes"
	"io"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/weblogic"
)

// isWebLogic also accepts an export whose start is damaged or lost, if a message follows.
func isWebLogic(text []byte) bool {
	return weblogic.IsExport(text) || bytes.Contains(text, []byte("<mes:WLJMSMessage "))
}

func readWebLogic(name string, content io.Reader) iter.Seq2[dump.Message, error] {
	return weblogic.Read(name, content)
}
