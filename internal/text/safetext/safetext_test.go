package safetext

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestTerminal(t *testing.T) {
	for in, want := range map[string]string{
		`DIRECT=TCP:192.0.2.1\private$\new`: `DIRECT=TCP:192.0.2.1\private$\new`,
		"注文 é \uFFFD":                       "注文 é \uFFFD",
		"\x1b[2Ja\r\nb\t":                   "<U+001B>[2Ja<U+000D><U+000A>b<U+0009>",
		"a\u202Eb\u009B\u200B\u2028\x7f":    "a<U+202E>b<U+009B><U+200B><U+2028><U+007F>",
		"\x9b\xff":                          "<0x9B><0xFF>",
	} {
		if got := Terminal(in); got != want {
			t.Errorf("Terminal(%q) = %q, want %q", in, got, want)
		}
	}
	if got, want := Lines("\r\na\tb\rc\n\x1b"), "\na\tb<U+000D>c\n<U+001B>"; got != want {
		t.Errorf("Lines = %q, want %q", got, want)
	}
}

func TestCommand(t *testing.T) {
	args := []string{"mqrescue", "--to", `DIRECT=OS:a\private$\q`, "", "a,b", "it's’", "192.0.2.1=b", "-o.x", "a\nb"}
	const before, after = `mqrescue --to 'DIRECT=OS:a\private$\q' '' 'a,b' `, ` 192.0.2.1=b '-o.x' 'a<U+000A>b'`
	if got, want := command(args, false), before+`'it'"'"'s’'`+after; got != want {
		t.Errorf("POSIX: got %s, want %s", got, want)
	}
	if got, want := command(args, true), before+`'it''s’’'`+after; got != want {
		t.Errorf("PowerShell: got %s, want %s", got, want)
	}
}

func FuzzTerminal(f *testing.F) {
	f.Add("a\x1b]0;title\a\xc2\u202e")
	f.Fuzz(func(t *testing.T, s string) {
		got := Terminal(s)
		if !utf8.ValidString(got) || strings.ContainsFunc(got, Hidden) || Terminal(got) != got {
			t.Errorf("Terminal(%q) = %q", s, got)
		}
	})
}
