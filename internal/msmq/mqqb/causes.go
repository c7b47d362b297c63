package mqqb

import (
	"errors"
	"net"
)

// Failure is a way in which a session does not come about. Its value is the status that reports show.
type Failure string

// The failures, in the order in which they can happen.
const (
	Unresolved  Failure = "unresolved"
	Unreachable Failure = "unreachable"
	NotMSMQ     Failure = "not-msmq"
	Refused     Failure = "refused"
)

// FailureOf sorts an error of dialling or of the handshake.
func FailureOf(err error) Failure {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return Unresolved
	}
	if dial, ok := errors.AsType[*net.OpError](err); ok && dial.Op == "dial" {
		return Unreachable
	}
	if errors.Is(err, ErrRefused) {
		return Refused
	}
	return NotMSMQ
}

// Advice names the likely causes, and what to do about each.
func (f Failure) Advice() string {
	return map[Failure]string{
		Unresolved: "check the name, or give the host's IP address",
		Unreachable: "check the address, and that no firewall blocks the port. MSMQ must run at that very address: a cluster role has one of its own. " +
			"In hardened mode MSMQ listens on no port, and is reached only by --transport local with a DIRECT=HTTP name",
		NotMSMQ: "check that MSMQ is what listens on that port",
		Refused: "it may be at its limit of connections or of client licences",
	}[f]
}
