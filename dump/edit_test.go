package dump_test

import (
	"math/rand/v2"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
)

func TestEditLeavesItsBlockAndWritesFreshTraits(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	original := make([]dump.Message, 30)
	for i := range original {
		original[i] = randomMessage(r, 50)
	}
	stored := func() (b *dump.Block) {
		for b = range readerOf(writeBlocks(t, original)).Blocks() { //nolint:revive // There is one block.
		}
		return b
	}
	read, narrowed := stored(), stored()
	_, err := read.Messages()
	must(t, err)
	narrowed.Keep(func(row dump.Row) bool { return row.Index >= 7 })

	for name, b := range map[string]*dump.Block{"stored": stored(), "read": read, "narrowed": narrowed, "in memory": dump.NewBlock("", 0, slices.Clone(original))} {
		before := original[len(original)-b.Len():]
		want := slices.Clone(before)
		move := func(i int, m *dump.Message) bool {
			if i%3 == 0 {
				m.Destination, m.Body = "moved", []byte("new")
			}
			return i%3 == 0
		}
		for i := range want {
			if i%3 == 0 {
				want[i].KeepIdentity()
			}
			move(i, &want[i])
		}
		edited, err := b.Edit(move)
		must(t, err)
		if still, err := b.Messages(); err != nil || !reflect.DeepEqual(still, before) {
			t.Errorf("%s: the block itself changed: %v", name, err)
		}

		path := filepath.Join(t.TempDir(), "b.mqa")
		w, err := dump.Create(path, dump.WriterOptions{})
		must(t, err)
		must(t, w.WriteBlock(edited))
		must(t, w.Close())
		written, err := dump.Open(path)
		must(t, err)
		var got []dump.Message
		for b, err := range written.Blocks() {
			must(t, err)
			if got, err = b.Messages(); err != nil || !reflect.DeepEqual(b.Rows(), dump.NewBlock("", 0, want).Rows()) {
				t.Errorf("%s: the rows are not those of the edited messages: %v", name, err)
			}
		}
		must(t, written.Close())
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%s: other messages were written", name)
		}
	}
}
