package main

import (
	"strings"
	"testing"
)

func TestHelpFitsEightyColumns(t *testing.T) {
	t.Setenv("COLUMNS", "80")
	for _, cmd := range newRootCommand(&app{}).Commands() {
		help := runExpecting(t, 0, cmd.Name(), "--help")
		for line := range strings.Lines(help) {
			if len(line) > 80+len("\n") {
				t.Errorf("%s: a terminal would break %q", cmd.Name(), line)
			}
		}
		if pasted := strings.ReplaceAll(help, continuation()+"\n     ", ""); !strings.Contains(pasted, cmd.Example) {
			t.Errorf("%s: the examples are not the same commands in\n%s", cmd.Name(), help)
		}
		if !containsInOrder(strings.Fields(help), strings.Fields(cmd.Long)) {
			t.Errorf("%s: words of the description are missing from\n%s", cmd.Name(), help)
		}
		if got, want := strings.Fields(help), strings.Fields(cmd.LocalFlags().FlagUsages()); !containsInOrder(got, want) {
			t.Errorf("%s: words of the flags are missing from\n%s", cmd.Name(), help)
		}
	}
}

func containsInOrder(words, wanted []string) bool {
	for _, word := range words {
		if len(wanted) > 0 && word == wanted[0] {
			wanted = wanted[1:]
		}
	}
	return len(wanted) == 0
}
