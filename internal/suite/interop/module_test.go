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

// Another module cannot import our internal packages, so this also shows that the public ones do the main job.
func TestReleasedExamplesWorkInAnotherModule(t *testing.T) {
	root, err := filepath.Abs(checkout)
	if err != nil {
		t.Fatal(err)
	}
	module := t.TempDir()
	sums, sumsErr := os.ReadFile(filepath.Join(root, "go.sum"))
	ours, oursErr := os.ReadFile(filepath.Join(root, "go.mod"))
	theirs := strings.Replace(string(ours), "module github.com/mqrescue/mqrescue",
		"module example.com/rescue\nrequire github.com/mqrescue/mqrescue v0.0.0\nreplace github.com/mqrescue/mqrescue => \""+filepath.ToSlash(root)+"\"", 1)
	err = errors.Join(sumsErr, oursErr, os.CopyFS(module, os.DirFS("testdata/released-examples")),
		os.WriteFile(filepath.Join(module, "go.sum"), sums, 0o600), os.WriteFile(filepath.Join(module, "go.mod"), []byte(theirs), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	// The example in source needs a receiver, so it is only compiled. Its own package runs it.
	for _, arguments := range [][]string{{"vet", "./source"}, {"test", "./analyze", "./dump", "./replay", "./reports", "./rewrite"}} {
		command := exec.Command("go", arguments...)
		command.Dir, command.Env = module, append(os.Environ(), "MQRESCUE_STATE="+t.TempDir())
		runCommand(t, command).expect(t, 0)
	}
}
