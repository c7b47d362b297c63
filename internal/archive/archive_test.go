package archive

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
)

func TestNumbersRoundTrip(t *testing.T) {
	for _, values := range [][]int64{{0}, {7, 7}, {1, 255, 256}, {1000, 5000, 70_000_000}, {-5, 1 << 40}, {math.MinInt64, 1_700_000_000_000, math.MaxInt64}} {
		c := Cursor{Rest: AppendNumbers(nil, values)}
		got := make([]int64, len(values))
		c.Numbers(got)
		if c.Err() != nil || len(c.Rest) > 0 || !slices.Equal(got, values) {
			t.Errorf("%v came back as %v, %v", values, got, c.Err())
		}
	}
}

// patched returns a header record with its head edited and its checksum made right again.
func patched(edit func(head []byte)) File {
	b := (&Record{Kind: Header, Sections: []Section{Plain(Manifest, []byte("{}"))}}).Append(nil)
	head := b[:headSize(1)-checksumSize]
	edit(head)
	binary.LittleEndian.PutUint32(b[len(head):], checksum(head))
	return File{bytes.NewReader(b), int64(len(b))}
}

func TestANewerVersionIsRefusedByName(t *testing.T) {
	var last error
	for _, last = range patched(func(head []byte) { head[12] = Version + 1 }).Records() { //nolint:revive // Only the last error counts.
	}
	if last == nil || !strings.Contains(last.Error(), "newer mqrescue") {
		t.Errorf("got %v", last)
	}
}

func TestAHugeSectionIsRefusedBeforeAllocating(t *testing.T) {
	f := patched(func(head []byte) { binary.LittleEndian.PutUint32(head[fixedSize+8:], math.MaxUint32) })
	if _, err := f.RecordAt(0); !errors.Is(err, errHeadLimits) {
		t.Errorf("got %v", err)
	}
}

func TestADecompressionBombStopsAtItsStatedSize(t *testing.T) {
	s, err := Compressed(Bodies, make([]byte, 8<<20), Small)
	if err != nil {
		t.Fatal(err)
	}
	s.Size = 100
	if content, err := s.Read(bytes.NewReader(s.Stored), nil); !errors.Is(err, ErrCorrupt) {
		t.Errorf("got %d bytes, %v", len(content), err)
	}
}
