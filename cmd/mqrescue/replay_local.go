package main

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/replay"
)

// localServiceRuns reports whether this machine has an MSMQ service that answers, if only to deny access.
// On a cluster's node it is also true while the role is out of reach, so that the operator learns how to reach it.
func localServiceRuns() bool {
	service, err := mqrt.Load()
	if err != nil {
		return false
	}
	_, err = service.Machine()
	return err == nil || errors.Is(err, mqrt.ErrAccessDenied) || mqrt.IsRoleUnreached(err)
}

// localTransportAt tells receivers to reach this machine at ackAddress, or else at that of ackListen, or else by its name.
func localTransportAt(ackListen, ackAddress string) (replay.LocalTransport, error) {
	service, err := loadService("use --transport wire")
	if err != nil {
		return nil, fmt.Errorf("--transport local: %w", err)
	}
	transport := &localsend.Transport{Service: service, LocalAccount: localsend.RunsUnderLocalAccount()}
	if ackListen != "" {
		endpoint, err := netip.ParseAddrPort(ackListen)
		if err != nil || endpoint.Addr().IsUnspecified() || endpoint.Port() != 1801 {
			return nil, errors.New("with --transport local the MSMQ service takes the acknowledgments, so --ack-listen must be an address of this machine with port 1801, such as 192.0.2.10:1801")
		}
		transport.AckHost = endpoint.Addr().String()
	}
	if ip, ok := address.ParseIP(ackAddress); ok { // replay.Run refuses anything else.
		transport.AckHost = ip.String()
	}
	return advisingTransport{transport}, nil
}

// advisingTransport adds the flag that helps to a refusal of the service, which reaches the report as text.
type advisingTransport struct{ replay.LocalTransport }

func (t advisingTransport) Send(destination string, m *dump.Message) (string, error) {
	id, err := t.LocalTransport.Send(destination, m)
	if errors.Is(err, mqrt.ErrTransactionUsage) {
		err = fmt.Errorf("%w; choose with --transactional=yes or no", err)
	}
	return id, err
}
