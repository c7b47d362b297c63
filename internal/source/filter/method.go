package filter

import (
	"regexp"

	"github.com/mqrescue/mqrescue/internal/body/busheader"
)

var (
	// A frame begins with "at" in the language of the machine that failed.
	stackFrame = regexp.MustCompile(`(?m)(?:^[ \t]*at|^[ \t]+\pL{1,12}|^\pL{1,3}|\s{3}at) +([\pL_<][^\s(:]*\.[^\s(:]+) ?\(`)
	// The compiler moves the body of an async method, an iterator or a lambda into code of such a name.
	generatedName = regexp.MustCompile(`(?:[.+]<>c[^.+]*)?[.+]<+([^<>]+)>.*`)
)

// failedMethod returns the method at the top of a failed message's stack trace, as its source names it.
func failedMethod(h busheader.Headers) string {
	frame := stackFrame.FindStringSubmatch(h.Get("NServiceBus.ExceptionInfo.StackTrace", "rbs2-error-details", "rebus-error-message", "MT-Fault-StackTrace"))
	if frame == nil {
		return ""
	}
	return generatedName.ReplaceAllString(frame[1], ".$1")
}
