package seen

import (
	"encoding/binary"
	"testing"

	"github.com/zeebo/xxh3"
)

func increment(old uint32) uint32 { return old + 1 }

func checkCounts(t *testing.T, count func(Key) (uint32, error)) {
	t.Helper()
	model := map[Key]uint32{}
	for i := range uint64(20_000) {
		key := Key(xxh3.Hash128(binary.AppendUvarint(nil, i*i%7919)).Bytes())
		if before, err := count(key); err != nil || before != model[key] {
			t.Fatalf("key %d came %d times before, not %d: %v", i, model[key], before, err)
		}
		model[key]++
	}
}

func TestCountsAcrossTheEndOfMemory(t *testing.T) {
	table := Table{memory: make(map[[keySize]byte]uint32, maxInMemory)}
	defer table.Close()
	for i := range uint32(maxInMemory - 2000) {
		var key [keySize]byte
		binary.LittleEndian.PutUint32(key[:], i)
		table.memory[key] = 1
	}
	checkCounts(t, func(key Key) (uint32, error) { return table.Update(key, increment) })
	if len(table.memory) != maxInMemory || len(table.files) != 1 {
		t.Errorf("%d keys in memory, and %d files", len(table.memory), len(table.files))
	}
}

func TestCountsInSeveralFiles(t *testing.T) {
	var table Table
	defer table.Close()
	checkCounts(t, func(key Key) (uint32, error) { return table.updateInFiles([keySize]byte(key[:]), increment, 4096) })
	if len(table.files) != 3 {
		t.Errorf("%d files", len(table.files))
	}
}
