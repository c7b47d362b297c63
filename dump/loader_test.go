package dump_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
)

// indexedMessages fill a block that is large enough to be indexed, and to be copied as it is.
func indexedMessages() (messages []dump.Message) {
	for i := range uint64(400) {
		body := fmt.Appendf(nil, "net.msmq://192.0.2.1/q %d ", 10_000_000+i)
		for k := range uint64(20) {
			body = fmt.Appendf(body, "%o ", (i*20+k)*0x9E3779B97F4A7C15>>43)
		}
		messages = append(messages, dump.Message{ID: fmt.Sprint(i), Destination: "q", Body: body})
	}
	return messages
}

func blockRecords(t *testing.T, content []byte) (records []*archive.Record) {
	t.Helper()
	for record, err := range (archive.File{ReaderAt: bytes.NewReader(content), Size: int64(len(content))}).Records() {
		must(t, err)
		if record.Kind == archive.Block {
			records = append(records, record)
		}
	}
	return records
}

func TestDamageToARedundantSectionCostsNoMessage(t *testing.T) {
	group := indexedMessages()
	content, want := writeBlocks(t, group, group), slices.Concat(group, group)
	second, tried := blockRecords(t, content)[1], 0
	for _, section := range second.Sections {
		if !section.ID.IsIndex() && section.ID != archive.Traits {
			continue
		}
		tried++
		damaged := bytes.Clone(content)
		damaged[section.Offset+int64(section.StoredSize)/2] ^= 4
		for _, got := range []reading{read(readerOf(damaged).Messages()), read(dump.Messages(readerOf(damaged).Verify()))} {
			if got.damage != 1 || got.lost != 0 || got.failure != nil || !reflect.DeepEqual(got.messages, want) {
				t.Errorf("section %d: %d messages, %d lost in %d places, %v", section.ID, len(got.messages), got.lost, got.damage, got.failure)
			}
		}
		if got := read(readerOf(damaged[:second.End]).Messages()); section.ID.IsIndex() && len(got.messages) != len(want) {
			t.Errorf("section %d, in a file cut after the block: %d messages", section.ID, len(got.messages))
		}
		mended := copyBlocks(t, damaged)
		if got := read(dump.Messages(readerOf(mended).Verify())); got.damage != 0 || !reflect.DeepEqual(got.messages, want) ||
			blockRecords(t, mended)[1].Section(section.ID) == nil {
			t.Errorf("section %d was not made again: %d messages, %d damaged places", section.ID, len(got.messages), got.damage)
		}
	}
	if tried < 2 {
		t.Errorf("the block has %d redundant sections", tried)
	}
}

// copyBlocks returns a new archive of the blocks that can be read.
func copyBlocks(t *testing.T, content []byte) []byte {
	t.Helper()
	path := filepath.Join(t.TempDir(), "b.mqa")
	w, err := dump.Create(path, dump.WriterOptions{})
	must(t, err)
	for b, err := range readerOf(content).Blocks() {
		if err == nil {
			must(t, w.WriteBlock(b))
		}
	}
	must(t, w.Close())
	copied, err := os.ReadFile(path)
	must(t, err)
	return copied
}

func TestBlockAtReadsABlockAgain(t *testing.T) {
	groups, content := threeBlocks(t)
	r := readerOf(content)
	var offsets []int64
	for b, err := range r.Blocks() {
		must(t, err)
		offsets = append(offsets, b.Offset())
	}
	for i, group := range slices.Backward(groups) {
		b, err := r.BlockAt(offsets[i])
		must(t, err)
		if messages, err := b.Messages(); err != nil || b.First() != int64(2*i) || !reflect.DeepEqual(messages, group) {
			t.Errorf("block %d starts at message %d: %v", i, b.First(), err)
		}
	}
	for _, offset := range []int64{-1, 0, offsets[1] + 1, int64(len(content))} {
		if _, err := r.BlockAt(offset); err == nil {
			t.Errorf("offset %d gave a block", offset)
		}
	}
}
