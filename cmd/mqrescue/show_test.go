package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestShowDoesNotListAMessageWhoseBodyIsDamaged(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.mqa")
	var out bytes.Buffer
	if code := run(t.Context(), []string{"dump", "-", "-o", path}, strings.NewReader(`{"label":"one","body":"bWFya2Vy"}`), &out, &out); code != exitDone {
		t.Fatal(&out)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	// A body this short is stored as it is.
	if err := os.WriteFile(path, bytes.Replace(content, []byte("marker"), []byte("Marker"), 1), 0o600); err != nil {
		t.Fatal(err)
	}
	out.Reset()
	if code := run(t.Context(), []string{"show", path, "--format", "json"}, nil, &out, &out); code != exitIncomplete || strings.Contains(out.String(), `"one"`) {
		t.Errorf("exit code %d: %s", code, &out)
	}
}
