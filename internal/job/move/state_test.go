package move

import (
	"log"
	"os"
	"testing"
)

// TestMain keeps the replays out of the user's own state folder.
func TestMain(m *testing.M) {
	state, err := os.MkdirTemp("", "mqrescue-state")
	if err == nil {
		err = os.Setenv("MQRESCUE_STATE", state)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(state)
	m.Run()
}
