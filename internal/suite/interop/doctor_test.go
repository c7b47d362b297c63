//go:build interop

package interop

import (
	"testing"
)

func TestDoctorSendsThePeerNothing(t *testing.T) {
	peer := replayPeer(t)
	t.Setenv("MQRESCUE_STATE", peer.state)
	var report struct {
		Hosts []struct {
			Status       string
			QueueManager string `json:"queue_manager"`
		}
	}
	runMQRescue(t, "doctor", replayQueue, "--port", peer.port, "--ack-listen", peer.ackListen, "--format", "json").expect(t, 0).decode(t, &report)
	if len(report.Hosts) != 1 || report.Hosts[0].Status != "answers" || len(report.Hosts[0].QueueManager) != 36 {
		t.Errorf("%+v", report)
	}
	// stop fails the test on a violation or a warning.
	if got := peer.stop(); len(got) > 0 {
		t.Errorf("peer.py got %+v", got)
	}
}
