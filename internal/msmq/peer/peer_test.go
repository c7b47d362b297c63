package peer

import (
	"errors"
	"net"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

func TestTransactionalOrder(t *testing.T) {
	var o order
	for i, c := range []struct {
		id               uint64
		number, previous uint32
		want             verdict
	}{
		{5, 2, 1, outOfOrder}, {5, 1, 0, fresh}, {5, 1, 0, duplicate}, {5, 3, 2, outOfOrder}, {5, 3, 1, fresh},
		{5, 2, 1, duplicate}, {4, 9, 0, duplicate}, {6, 2, 1, outOfOrder}, {5, 4, 3, fresh}, {6, 1, 0, fresh},
	} {
		if got, err := o.advance(stream{}, msmq.Sequence{SequenceID: c.id, Number: c.number, Previous: c.previous}); got != c.want || err != nil {
			t.Errorf("step %d: %v, %v", i, got, err)
		}
	}
}

func TestDuplicateHistoryIsBounded(t *testing.T) {
	var o order
	for number := range uint32(historySize + 1) {
		o.remember(msmq.MessageID{Number: number})
	}
	if o.remember(msmq.MessageID{Number: 1}) != duplicate || o.remember(msmq.MessageID{Number: 0}) != fresh || len(o.seen) != historySize {
		t.Errorf("%d ids are remembered", len(o.seen))
	}
}

var errFull = errors.New("the disk is full")

type fullDisk struct{}

func (fullDisk) Write(dump.Message) error { return nil }
func (fullDisk) Sync() error              { return errFull }

type heard struct{ acknowledgments int }

func (h *heard) Commit() error         { return nil }
func (h *heard) Acknowledged([]uint32) { h.acknowledgments++ }

func (h *heard) Message(*msmq.UserMessage) error {
	h.acknowledgments++
	return nil
}

func TestWhatCannotBeSyncedIsNotAcknowledged(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() {
		_, err := Serve(t.Context(), listener, fullDisk{}, Options{Window: mqqb.DefaultWindow})
		served <- err
	}()
	conn, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	session, err := mqqb.Initiate(conn, mqqb.Config{GUID: msmq.GUID{1}, Window: mqqb.DefaultWindow, Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	m := msmq.UserMessage{Recoverable: true, Transactional: true, Acknowledge: msmq.AckArrival, Admin: msmq.Queue{Kind: msmq.PublicQueue}}
	m.Transaction.Sequence = msmq.Sequence{SequenceID: 1, Number: 1}
	packet, _ := m.Append(nil)
	if err := session.Send(packet, []mqqb.Sent{{Recoverable: true}}); err != nil {
		t.Fatal(err)
	}
	var h heard
	_ = session.Run(&h)
	if err := <-served; !errors.Is(err, errFull) || h.acknowledgments > 0 {
		t.Errorf("%d acknowledgments, %v", h.acknowledgments, err)
	}
}
