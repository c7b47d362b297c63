package busheader

import (
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/splice"
	"github.com/mqrescue/mqrescue/internal/text/xmlscan"
)

// ForRetry returns the label and extension that h was read from as the bus's own
// tools leave them when they return a failed message. ServiceControl removes the
// failure headers and the count of delayed retries, the tool of NServiceBus 2
// removes FailedQ from the label, and Rebus's tools change nothing.
func (h Headers) ForRetry(label string, extension []byte) (string, []byte) {
	if h.Bus != NServiceBus {
		return label, extension
	}
	return replaceFailedQueues(label, func(labelTag) string { return "" }), h.without(extension, isFailureHeader)
}

// without returns the extension that h was read from, less some of NServiceBus's headers.
func (h Headers) without(extension []byte, unwanted func(name string) bool) []byte {
	var edits []splice.Edit
	for _, header := range h.All {
		if header.end > 0 && unwanted(header.Name) {
			start := header.start
			for xmlscan.IsSpace(extension[start-1]) {
				start--
			}
			edits = append(edits, splice.Edit{Start: start, End: header.end})
		}
	}
	if len(edits) == 0 {
		return extension
	}
	return splice.Apply(extension, edits)
}

func isFailureHeader(name string) bool {
	return slices.ContainsFunc([]string{
		"NServiceBus.Retries", "NServiceBus.FailedQ", "NServiceBus.TimeOfFailure", "NServiceBus.ExceptionInfo.", "ServiceControl.EditOf",
	}, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
