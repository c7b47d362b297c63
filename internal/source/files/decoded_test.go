package files

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
)

// writes notes the largest single write.
type writes struct {
	bytes.Buffer
	largest int
}

func (w *writes) Write(p []byte) (int, error) {
	w.largest = max(w.largest, len(p))
	return w.Buffer.Write(p)
}

func TestABlockThatUnpacksToFarMoreIsDecodedInPieces(t *testing.T) {
	const count, size = 12, maxDecoded / 4
	var messages []dump.Message
	for i := range count {
		var body bytes.Buffer
		packer := gzip.NewWriter(&body)
		if _, err := fmt.Fprintf(packer, `{"n":%d,"text":"%s"}`, i, strings.Repeat("ab ", size/3)); err != nil || packer.Close() != nil {
			t.Fatal(err)
		}
		messages = append(messages, dump.Message{Body: body.Bytes()})
	}
	var out writes
	one := func(yield func(*dump.Block, error) bool) { yield(dump.NewBlock("in", 0, messages), nil) }
	if unread, err := WriteDecoded(&out, one, nil); err != nil || unread != nil || out.largest > maxDecoded+2*size {
		t.Fatalf("error %v, unread %v, and a write of %d bytes", err, unread, out.largest)
	}
	lines := json.NewDecoder(&out)
	for i := range count {
		var line struct{ Content struct{ N int } }
		if err := lines.Decode(&line); err != nil || line.Content.N != i {
			t.Fatalf("line %d is of message %d: %v", i, line.Content.N, err)
		}
	}
	if lines.More() {
		t.Error("there are more lines than messages")
	}
}
