package replay

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mqrescue/mqrescue/internal/msmq/ackstore"
)

// stateVariable is the environment variable that moves the state folder.
const stateVariable = "MQRESCUE_STATE"

// userStateFolders returns where the replays of this user keep what must not depend on a journal's
// folder, best place first. The temporary folder is for service accounts, which often have no home.
func userStateFolders() []string {
	if folder := os.Getenv(stateVariable); folder != "" {
		return []string{folder}
	}
	temporary := filepath.Join(os.TempDir(), fmt.Sprint("mqrescue-state-", max(os.Getuid(), 0)))
	if folder, err := os.UserConfigDir(); err == nil {
		return []string{filepath.Join(folder, "mqrescue"), temporary}
	}
	return []string{temporary}
}

// stateFolder returns the first state folder that exists or can be made.
func (o *Options) stateFolder() (string, error) {
	err := errors.New("there is none")
	for _, folder := range o.stateFolders {
		if err = os.MkdirAll(folder, 0o700); err == nil {
			return folder, nil
		}
	}
	return "", fmt.Errorf("cannot use a state folder: %w; set %s to a folder that this user can write to", err, stateVariable)
}

func (o *Options) keptAcks() (store ackstore.Store) {
	for _, folder := range o.stateFolders {
		store = append(store, filepath.Join(folder, "acks"))
	}
	return store
}
