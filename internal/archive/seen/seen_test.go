package seen

import (
	"encoding/binary"
	"testing"

	"github.com/zeebo/xxh3"
)

func TestCountsInMemoryAndInAFile(t *testing.T) {
	for _, inFile := range []bool{false, true} {
		var table Table
		model := map[Key]uint32{}
		for i := range uint64(20_000) {
			if inFile && i == 10_000 {
				for table.size <= maxInMemory {
					if err := table.grow(); err != nil {
						t.Fatal(err)
					}
				}
			}
			key := Key(xxh3.Hash128(binary.AppendUvarint(nil, i*i%7919)).Bytes())
			if before, err := table.Count(key); err != nil || before != model[key] {
				t.Fatalf("key %d came %d times before, not %d: %v", i, model[key], before, err)
			}
			model[key]++
		}
		if _, isMemory := table.store.(memory); isMemory == inFile {
			t.Errorf("a table of %d bytes is in a %T", table.size, table.store)
		}
		table.Close()
	}
}
