package main

import (
	"strings"
	"unicode"

	"github.com/mqrescue/mqrescue/internal/text/option"
)

// irregularFlags are the options whose flag is not their own name with hyphens.
var irregularFlags = map[option.Name]string{
	"Select":           "--where",
	"ConfirmBySession": "--confirm session",
	"DropSender":       "--keep-sender=false",
	"Local":            "--transport local",
}

// flagFor returns the flag that sets a library's option.
func flagFor(name option.Name) string {
	if flag, ok := irregularFlags[name]; ok {
		return flag
	}
	var flag strings.Builder
	flag.WriteByte('-')
	for _, r := range string(name) {
		if unicode.IsUpper(r) {
			flag.WriteByte('-')
		}
		flag.WriteRune(unicode.ToLower(r))
	}
	return flag.String()
}

// flagError is a library's error that names flags in place of options.
type flagError struct{ error }

func (e flagError) Error() string { return option.Spell(e.error, flagFor) }
func (e flagError) Unwrap() error { return e.error }

func withFlags(err error) error {
	if err == nil {
		return nil
	}
	return flagError{err}
}
