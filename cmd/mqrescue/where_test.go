package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The verdicts come from ActiveMQ 5.17.2 and a reading of the specification, not from this parser.
func TestSelectorCases(t *testing.T) {
	command := func(args ...string) (code int, stdout, stderr string) {
		var out, diagnostics strings.Builder
		code = run(t.Context(), args, strings.NewReader(""), &out, &diagnostics)
		return code, out.String(), diagnostics.String()
	}
	export, archive := filepath.Join("testdata", "selectors", "messages.xml"), filepath.Join(t.TempDir(), "a.mqa")
	if code, _, stderr := command("dump", export, "-o", archive); code != exitDone {
		t.Fatal(stderr)
	}
	cases, err := os.ReadFile(filepath.Join("testdata", "selectors", "cases.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	count := 0
	for line := range strings.Lines(string(cases)) {
		count++
		var c struct {
			Selector string
			Matches  []string
			Error    bool
		}
		if err := json.Unmarshal([]byte(line), &c); err != nil {
			t.Fatal(err)
		}
		for _, input := range []string{export, archive} {
			code, stdout, stderr := command("export", input, "--where", c.Selector)
			var ids []string
			for record := range strings.Lines(stdout) {
				var m struct{ ID string }
				if err := json.Unmarshal([]byte(record), &m); err != nil {
					t.Fatal(err)
				}
				ids = append(ids, m.ID)
			}
			refused := code == exitFailed && strings.Contains(stderr, "column ") && strings.Contains(stderr, "^\nhint: ")
			if !slices.Equal(ids, c.Matches) || c.Error && !refused || !c.Error && code != exitDone {
				t.Errorf("%s on %s: exit code %d and %q, want %q\n%s", c.Selector, input, code, ids, c.Matches, stderr)
			}
		}
	}
	if count != 420 {
		t.Errorf("ran %d cases, want 420", count)
	}
}
