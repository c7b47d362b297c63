package ackstore

import (
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

func TestEachOwnerFindsItsOwn(t *testing.T) {
	blocked := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(blocked, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	from := netip.MustParseAddr("192.0.2.1")
	reached := Ack{msmq.Ack{Kind: msmq.AdminAck, Class: msmq.ClassReachQueue, Of: msmq.MessageID{Source: msmq.GUID{1}, Number: 9}}, from, msmq.GUID{2}, nil}
	ordered := Ack{msmq.Ack{Kind: msmq.OrderAck, Sequence: msmq.Sequence{SequenceID: 1<<63 + 1, Number: 3}}, from, msmq.GUID{2}, []string{"orders"}}
	if err := Store(blocked).Put([]Ack{reached}); err == nil {
		t.Error("a store without a folder took an acknowledgment")
	}
	s := Store(filepath.Join(t.TempDir(), "new", "acks"))
	if err := s.Put([]Ack{reached, ordered, reached}); err != nil {
		t.Fatal(err)
	}
	for owner, want := range map[Owner][]Ack{SourceOwner(msmq.GUID{1}): {reached, reached}, SequenceOwner(1<<63 + 1): {ordered}} {
		paths := s.Files()[owner]
		if len(paths) != 1 {
			t.Fatalf("%s has the files %q", owner, paths)
		}
		if got, err := Read(paths[0]); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s reads %+v, %v", owner, got, err)
		}
	}
	if _, err := Read(blocked); err == nil {
		t.Error("an empty file was read without an error")
	}
}
