package safetext

import (
	"regexp"
	"strings"
)

// JSON may escape the slashes. A password ends at the last @ before the path, since people leave an @ in it unescaped.
var uriPassword = regexp.MustCompile(`(:\\?/\\?/[^\s/:"<>\[]*:)[^\s/"<>]+@`)

// WithoutPasswords replaces the password of each URI in s with ***.
func WithoutPasswords(s string) string {
	if !strings.Contains(s, "@") || !strings.Contains(s, "://") && !strings.Contains(s, `:\/`) {
		return s
	}
	return uriPassword.ReplaceAllString(s, "${1}***@")
}
