package selfcheck

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"

	"github.com/mqrescue/mqrescue/internal/job/doctor"
)

// doctor asks about this machine as it would about another. A message makes the queue active, so that it tells its kind.
func (t *test) doctor(ctx context.Context) (string, error) {
	path, _, err := t.roundTrip(ctx, "doctor", true, samples()[0])
	if err != nil {
		return "", err
	}
	var targets doctor.Targets
	for _, name := range []string{path[1:], path[1:] + "-absent"} {
		if err := targets.AddName("DIRECT=TCP:127.0.0.1" + name); err != nil {
			return "", err
		}
	}
	report, err := doctor.Run(ctx, doctor.Options{
		Targets: &targets, Port: t.Port, Timeout: t.Timeout, Service: t.service, AckListen: netip.MustParseAddrPort("127.0.0.1:0"),
	})
	if err != nil {
		return "", err
	}
	h := report.Hosts[0]
	if err := cmp.Or(h.Err, h.Unasked); err != nil {
		return "", err
	}
	made, absent := h.Queues[0], h.Queues[1]
	if made.Exists != doctor.Yes || made.Transactional != doctor.Yes || absent.Exists != doctor.No || h.BytesInUse < 0 {
		return "", fmt.Errorf("a transactional queue exists: %s, is transactional: %s; an absent one exists: %s; bytes in use: %d",
			made.Exists, made.Transactional, absent.Exists, h.BytesInUse)
	}
	own, err := t.service.GUID()
	return fmt.Sprintf("it told the queue, its kind and the bytes in use; the handshake gave the service's own id: %t", own == h.QueueManager), err
}
