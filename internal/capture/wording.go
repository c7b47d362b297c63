package capture

import (
	"net/netip"
	"strconv"
	"strings"
)

func listHosts(hosts []netip.Addr) string {
	const shown = 4
	var names []string
	for _, host := range hosts[:min(len(hosts), shown)] {
		names = append(names, host.String())
	}
	if len(hosts) > shown {
		names = append(names, counted(len(hosts)-shown, "other"))
	}
	if len(names) == 1 {
		return names[0]
	}
	return strings.Join(names[:len(names)-1], ", ") + " and " + names[len(names)-1]
}

func grouped[N int | int64](n N) string {
	text := strconv.FormatInt(int64(n), 10)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

func counted[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return grouped(n) + " " + noun + "s"
}

func countedWere[N int | int64](n N, noun string) string {
	if n == 1 {
		return counted(n, noun) + " was"
	}
	return counted(n, noun) + " were"
}
