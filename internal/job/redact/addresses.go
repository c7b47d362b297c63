package redact

import (
	"regexp"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/withheld"
)

var (
	// A password may hold any sign unescaped, so after a colon that no port follows, the user part ends at the last @.
	userPart = regexp.MustCompile(`(:[/\\]{2})(?:[^/:@\[]*:\d*[^\d/\\].*@|[^/?#]*@)`)
	// A queue's own name may hold a question mark.
	queryPart = regexp.MustCompile(`(?s)(:[/\\]{2}[^?#]*)[?#].*|\?[^?]*=.*`)
)

// withoutSecrets drops the user, the password, the query and the fragment of a URI.
func withoutSecrets(address string) string {
	if !strings.ContainsAny(address, "@?#") {
		return address
	}
	return queryPart.ReplaceAllString(userPart.ReplaceAllString(address, "$1"), "$1")
}

// dropSecrets cleans every address among the properties of a redacted message.
func dropSecrets(m *dump.Message) {
	m.MapQueues(func(a dump.Address) string { return withoutSecrets(a.Value) })
	m.Origin.Queue = withoutSecrets(m.Origin.Queue)
	if q := m.MSMQ; q != nil {
		q.ReportQueue = withoutSecrets(q.ReportQueue)
		if q.Transaction != nil {
			q.Transaction.StatusQueue = withoutSecrets(q.Transaction.StatusQueue)
		}
	}
}

// furtherAddresses leaves out the queues in the message's own fields. Traits
// list those first, and take them from the redacted message itself.
func furtherAddresses(m dump.Message, t *dump.Traits) (pairs []withheld.Pair) {
	own := 0
	m.MSMQ = nil // Traits take the queues that it names from the summary.
	m.MapQueues(func(a dump.Address) string {
		own++
		return a.Value
	})
	for _, a := range t.Addresses[own:] {
		pairs = append(pairs, withheld.Pair{Name: a.Field, Value: withoutSecrets(a.Value)})
	}
	return slices.Compact(pairs)
}
