package address

import (
	"fmt"
	"net/url"
	"strings"
)

// FormatName returns the format name that reaches the queue, without
// FormatName:. A direct name keeps its spelling. Other forms with a host
// become DIRECT=TCP: for an IP address and DIRECT=OS: for a name, as in WCF.
func (a Address) FormatName() (string, error) {
	switch {
	case a.Form == Direct || a.Form == Multiple:
		return a.whole.of(a.text), nil
	case a.Form.IsFormatName():
		return a.identifier() + a.semicolonSuffix(), nil
	case !a.HasQueue():
		return "", fmt.Errorf("%s does not name a queue by host and name", Quote(a.text))
	case a.Port != 0:
		return "", fmt.Errorf("%s has a port, which only SRMP uses; write it as DIRECT=HTTP://HOST:PORT/msmq/QUEUE", Quote(a.text))
	}
	protocol, host := OS, a.Host
	if a.IsLocal() {
		host = "."
	}
	if _, isIP := a.IP(); isIP {
		protocol = TCP
	}
	return "DIRECT=" + string(protocol) + ":" + host + `\` + a.Queue(), nil
}

func uriHost(host string) string {
	switch {
	case host == ".":
		return "localhost"
	case strings.Contains(host, ":"):
		return "[" + host + "]"
	}
	return host
}

func escape(name string) string { return (&url.URL{Path: name}).EscapedPath() }
