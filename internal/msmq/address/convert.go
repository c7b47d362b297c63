package address

import (
	"fmt"
	"net/url"
	"strconv"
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
		return "", a.noQueueError()
	case a.Port != 0:
		return "", fmt.Errorf("%s has a port, which only SRMP uses; write it as DIRECT=HTTP://HOST:PORT/msmq/QUEUE", Quote(a.text))
	}
	protocol := OS
	if _, isIP := a.IP(); isIP {
		protocol = TCP
	}
	return "DIRECT=" + string(protocol) + ":" + a.computer() + `\` + a.Queue(), nil
}

// PathName returns the address in the form host\private$\queue.
func (a Address) PathName() (string, error) {
	if !a.HasQueue() {
		return "", a.noQueueError()
	}
	return a.computer() + `\` + a.Queue(), nil
}

// URI returns the address as WCF writes it: net.msmq://host/private/queue.
func (a Address) URI() (string, error) {
	if !a.HasQueue() || a.Protocol == IPX {
		return "", a.noQueueError()
	}
	authority := uriHost(strings.ToLower(a.Host))
	if a.Port != 0 {
		authority += ":" + strconv.Itoa(a.Port)
	}
	return "net.msmq://" + authority + "/" + a.queuePath("private/", escape(a.Name)) + a.semicolonSuffix(), nil
}

func (a Address) noQueueError() error {
	return fmt.Errorf("%s does not name a queue by host and name", Quote(a.text))
}

func (a Address) computer() string {
	if a.IsLocal() {
		return "."
	}
	return a.Host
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
