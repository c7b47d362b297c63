package wcf

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func FuzzRemainder(f *testing.F) {
	paths, _ := filepath.Glob(filepath.Join("testdata", "bodies", "*.bin"))
	for _, path := range paths {
		body, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(body)
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		var parser Parser
		var before, after bytes.Buffer
		written := parser.WriteRemainder(&before, body)
		moved, _ := new(Splicer).Splice(body, func(field string, _ []byte) []byte { return []byte("net.msmq://new.example/" + field) })
		// A body with a string table may keep an old address of another scheme there.
		if moved == nil || len(parser.dictionary.entries) > 0 {
			return
		}
		if !written || !parser.WriteRemainder(&after, moved) || !bytes.Equal(before.Bytes(), after.Bytes()) {
			t.Errorf("the remainder %q has become %q", &before, &after)
		}
	})
}
