package mqqb

import (
	"testing"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

func TestNoGUIDOfVersion4IsARehearsals(t *testing.T) {
	g := NewRehearsalGUID()
	if !IsRehearsal(g) || g == NewRehearsalGUID() {
		t.Errorf("%v is not marked, or not random", g)
	}
	if IsRehearsal(msmq.RandomGUID(g)) || IsRehearsal(msmq.GUID{}) {
		t.Error("a real receiver could be taken for a rehearsal")
	}
}
