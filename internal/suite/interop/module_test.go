//go:build interop

package interop

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// Another module cannot import our internal packages, so this shows that the public ones do the main job.
func TestTheExampleCompilesInAnotherModule(t *testing.T) {
	root, err := filepath.Abs(checkout)
	if err != nil {
		t.Fatal(err)
	}
	module := t.TempDir()
	for from, edit := range map[string]*strings.Replacer{
		"go.sum": strings.NewReplacer(),
		"go.mod": strings.NewReplacer("module github.com/mqrescue/mqrescue",
			"module example.com/rescue\nrequire github.com/mqrescue/mqrescue v0.0.0\nreplace github.com/mqrescue/mqrescue => \""+filepath.ToSlash(root)+"\""),
		"dump/source/example_test.go": strings.NewReplacer("package source_test", "package main", "func Example()", "func main()"),
	} {
		text, err := os.ReadFile(filepath.Join(root, from))
		name := strings.Replace(filepath.Base(from), "_test", "", 1)
		if err := errors.Join(err, os.WriteFile(filepath.Join(module, name), []byte(edit.Replace(string(text))), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	build := exec.Command("go", "build", ".")
	build.Dir = module
	runCommand(t, build).expect(t, 0)
}
