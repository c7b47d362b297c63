package safetext

import (
	"runtime"
	"strings"
	"unicode"
)

// Command joins args into a line to paste into a shell: PowerShell on Windows,
// a POSIX shell elsewhere. The line is the same for both unless an argument
// holds a quotation mark. An argument with a control character is spelled out
// as by Terminal, so that it is safe to paste but must be corrected by hand.
func Command(args []string) string { return command(args, runtime.GOOS == "windows") }

func command(args []string, powerShell bool) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = quote(Terminal(arg), powerShell)
	}
	return strings.Join(quoted, " ")
}

func quote(arg string, powerShell bool) string {
	if isBareWord(arg) {
		return arg
	}
	var out strings.Builder
	out.WriteByte('\'')
	for _, r := range arg {
		switch {
		case r == '\'' && !powerShell:
			// Unlike '\'', this form is also harmless if pasted into PowerShell.
			out.WriteString(`'"'"`)
		case powerShell && (r == '\'' || '\u2018' <= r && r <= '\u201B'):
			// PowerShell takes typographic quotes for plain ones.
			out.WriteRune(r)
		}
		out.WriteRune(r)
	}
	out.WriteByte('\'')
	return out.String()
}

func isBareWord(arg string) bool {
	if arg == "" || arg[0] == '=' {
		return false
	}
	// PowerShell splits an argument such as -o.mqa at the dot or colon.
	if arg[0] == '-' && !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, ".:") {
		return false
	}
	return !strings.ContainsFunc(arg, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_./:=+", r)
	})
}
