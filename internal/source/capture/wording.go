package capture

import (
	"net/netip"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

func listHosts(hosts []netip.Addr) string {
	const shown = 4
	var names []string
	for _, host := range hosts[:min(len(hosts), shown)] {
		names = append(names, host.String())
	}
	if len(hosts) > shown {
		names = append(names, phrase.Count(len(hosts)-shown, "other"))
	}
	if len(names) == 1 {
		return names[0]
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

func countedWere[N int | int64](n N, noun string) string {
	if n == 1 {
		return phrase.Count(n, noun) + " was"
	}
	return phrase.Count(n, noun) + " were"
}
