package carve

import (
	"testing"

	"github.com/mqrescue/mqrescue/internal/text/charset"
)

func TestOverwrittenEndShowsInEveryKindOfDocument(t *testing.T) {
	for _, document := range []string{"<O><L>abc</L></O>", "\ufeff<?xml?><O/>\r\n", "{\n  \"a\": [1, 2]\n}", `[["1","2"]]`, "[1, 2, 3]"} {
		for _, encoding := range []charset.Encoding{charset.UTF8, charset.UTF16LE, charset.UTF16BE} {
			body := encoding.AppendEncoded(nil, []byte(document))
			if opened, closed := documentEnds(body); !opened || !closed {
				t.Errorf("%q is whole, got %v, %v", body, opened, closed)
			}
			copy(body[len(body)-4:], "\x9c\x41\x03\x77")
			if opened, closed := documentEnds(body); !opened || closed {
				t.Errorf("%q is overwritten, got %v, %v", body, opened, closed)
			}
		}
	}
	if opened, _ := documentEnds([]byte("[INFO] started")); opened {
		t.Error("a line of a log counts as JSON")
	}
}
