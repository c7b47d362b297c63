package weblogic

import (
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

func TestTheImportFileLeavesOutWhatWouldDoubleOrVanish(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	for state, want := range map[string]string{
		"": "", "visible": "", "delayed": "", "ordered": "", "paused": "", "redelivery-count-exceeded": "",
		"send transaction": "jms-not-committed", "receive": "jms-in-flight", "transaction": "jms-in-flight", "expired": "expired",
	} {
		if got := WhyLeftOut(&dump.Message{State: state, Expires: now.Add(time.Second)}, now); got.Code != want {
			t.Errorf("%q: %+v", state, got)
		}
	}
	if got := WhyLeftOut(&dump.Message{Expires: now}, now); got.Code != "expired" {
		t.Errorf("past its expiration: %+v", got)
	}
}
