package localsend

import (
	"net"
	"os"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// SendsSID reports whether a message for a destination gets the user's SID if it asks for it. That of
// a local account holds on this machine only, and MSMQ sends it to no other (PROPID_M_SENDERID_TYPE).
func (t *Transport) SendsSID(destination string) bool {
	if !t.LocalAccount {
		return true
	}
	here, known := t.ownDestinations[destination]
	if !known {
		if t.ownDestinations == nil {
			t.ownDestinations = map[string]bool{}
		}
		here = isThisMachine(address.HostOf(destination))
		t.ownDestinations[destination] = here
	}
	return here
}

// isThisMachine resolves no name, as a dry run asks it too.
func isThisMachine(host string) bool {
	if ip, isIP := address.ParseIP(host); isIP {
		own, _ := net.InterfaceAddrs() // Without them, only loopback counts.
		return ip.IsLoopback() || slices.ContainsFunc(own, func(a net.Addr) bool { return strings.HasPrefix(a.String(), ip.String()+"/") })
	}
	computer, _, _ := strings.Cut(address.HostKey(host), ".")
	name, err := os.Hostname()
	return computer == "localhost" || err == nil && strings.EqualFold(computer, name)
}
