package option

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"testing"
)

func TestOnlyNamesAreSpelledAnew(t *testing.T) {
	inner := Errorf("%w; name another with %s", fs.ErrExist, Name("Journal"))
	outer := Errorf("%s %q: %w", Name("To"), "Options.To", inner)
	err := fmt.Errorf("replay: %w", errors.Join(outer, Errorf("add %s", Name("Merge"))))
	if got, want := err.Error(), "replay: Options.To \"Options.To\": file already exists; name another with Options.Journal\nadd Options.Merge"; got != want {
		t.Errorf("a Go program reads %q, want %q", got, want)
	}
	got := Spell(err, func(n Name) string { return "--" + strings.ToLower(string(n)) })
	if want := "replay: --to \"Options.To\": file already exists; name another with --journal\nadd --merge"; got != want {
		t.Errorf("the command prints %q, want %q", got, want)
	}
	if !errors.Is(err, fs.ErrExist) {
		t.Error("the cause is lost")
	}
}
