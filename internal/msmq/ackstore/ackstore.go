// Package ackstore keeps acknowledgments that reached one replay but concern another.
//
// A receiver has one outgoing queue for all senders on an address, and forgets an
// acknowledgment once any of them has taken it (MS-MQQB 3.1.7.15). So the replay that takes
// one leaves it here, in a folder that every replay of this user looks into.
package ackstore

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"strings"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

const suffix = ".acks"

// Ack is an acknowledgment, and who sent it.
type Ack struct {
	msmq.Ack
	From    netip.Addr
	Manager msmq.GUID
	// Hosts are those at which the keeping run had reached this sender. They let the owner
	// recognise a cluster node's acknowledgments before it has dialled, as in a dry run.
	Hosts []string `json:",omitempty"`
}

// Owner stands for the sender that an acknowledgment is meant for.
type Owner string

// SourceOwner owns the acknowledgments of single messages sent under a GUID.
func SourceOwner(source msmq.GUID) Owner { return Owner(source.String()) }

// SequenceOwner owns the OrderAcks of a sequence, which name no GUID.
func SequenceOwner(id uint64) Owner { return Owner(fmt.Sprintf("%016x", id)) }

// Owner returns whom the acknowledgment is meant for.
func (a Ack) Owner() Owner {
	if a.Kind == msmq.OrderAck {
		return SequenceOwner(a.SequenceID)
	}
	return SourceOwner(a.Of.Source)
}

// Store is a folder. Its files never change, so any number of processes can share it without a lock.
type Store string

// Put returns when the acknowledgments are on disk.
func (s Store) Put(acks []Ack) error {
	byOwner := map[Owner][]Ack{}
	for _, a := range acks {
		byOwner[a.Owner()] = append(byOwner[a.Owner()], a)
	}
	for owner, acks := range byOwner {
		if err := write(filepath.Join(string(s), string(owner)+"."+rand.Text()+suffix), acks); err != nil {
			return err
		}
	}
	return nil
}

func write(path string, acks []Ack) error {
	folder := filepath.Dir(path)
	if _, err := os.Stat(folder); err != nil {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		if err := safefile.SyncDir(filepath.Dir(folder)); err != nil {
			return err
		}
	}
	f, err := safefile.Create(path, safefile.Options{})
	if err != nil {
		return err
	}
	defer f.Abort()
	if err := json.NewEncoder(f).Encode(acks); err != nil {
		return err
	}
	return f.Commit()
}

// Files returns the paths of each owner's files. A folder that cannot be listed holds none of this user's.
func (s Store) Files() map[Owner][]string {
	files := map[Owner][]string{}
	entries, _ := os.ReadDir(string(s))
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, suffix) {
			owner, _, _ := strings.Cut(name, ".")
			files[Owner(owner)] = append(files[Owner(owner)], filepath.Join(string(s), name))
		}
	}
	return files
}

// Read returns the acknowledgments in a file. One that has gone meanwhile holds none.
func Read(path string) (acks []Ack, err error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err == nil {
		err = json.Unmarshal(text, &acks)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the acknowledgments in %s: %w", path, err)
	}
	return acks, nil
}
