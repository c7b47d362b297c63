package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// Each folder is that of a move by a release with --limit 2, killed before it had removed anything.
func TestMoveResumesAFolderOfEachRelease(t *testing.T) {
	for _, folder := range []string{"released", "dbb0945"} {
		s := newMoveScene(t)
		if err := os.CopyFS(s.options.dir, os.DirFS(filepath.Join("testdata", "move", folder))); err != nil {
			t.Fatal(err)
		}
		s.from.Paused, s.to.Messages = true, slices.Clone(s.from.Messages[:2])
		s.expect(moveOutcome{Total: 3, Confirmed: 3, Removed: 3})
		s.checkSafe()
		s.checkFinished()
	}
}

func (s *moveScene) addDefaultWCF(body []byte) {
	m := mqrttest.DefaultWCF(body)
	m.Label, m.DestQueue = fmt.Sprint("m", len(s.labels)), moveFrom
	s.labels = append(s.labels, m.Label)
	s.service.Put(s.from, m)
}

func TestMoveKeepsWhatTheServiceWouldNotAccept(t *testing.T) {
	s := newMoveScene(t)
	s.from.Messages, s.labels = nil, nil
	body := wcfBodyFor("net.msmq://192.0.2.1/private/orders")
	s.addDefaultWCF(body)
	s.addDefaultWCF(body[:len(body)-20])

	s.options.replay.DropSender = true
	s.expect(moveOutcome{Total: 2, Kept: 2, incomplete: true})
	if len(s.to.Messages) > 0 {
		t.Fatalf("copies without a SID were sent: %q", labelsOf(s.to))
	}

	s.options.replay.DropSender, s.options.replay.Release = false, hold.AllowMismatch
	s.expect(moveOutcome{Total: 2, Confirmed: 1, Removed: 1, Kept: 1, incomplete: true})
	if got := s.to.Messages[0]; got.SenderIDType != mqrt.SenderSID || !bytes.Equal(got.Body, wcfBodyFor("net.msmq://198.51.100.7/private/orders2")) {
		t.Errorf("the copy has sender id type %d and the body %q", got.SenderIDType, got.Body)
	}

	s.options.replay.Release |= hold.Poison
	s.expect(moveOutcome{Total: 1, Confirmed: 1, Removed: 1, incomplete: true}) // The cut body is refused by the rewrite.
	s.checkFinished()
}

func TestMoveReturnsFailedMessagesToTheirSources(t *testing.T) {
	const errorQueue = `DIRECT=OS:` + mqrttest.Computer + `\private$\error`
	s := newMoveScene(t)
	s.options.from, s.from = errorQueue, s.service.Queue(errorQueue)
	s.options.replay.To, s.options.maps.returnToSource = "", true
	here, there := s.service.Queue(`DIRECT=OS:`+mqrttest.Computer+`\private$\pay`), s.service.Far(`DIRECT=OS:app2\private$\ship`)
	for label, source := range map[string]string{"here": "pay@" + mqrttest.Computer, "there": "ship@app2", "nowhere": ""} {
		m := mqrt.NewMessage()
		m.Label, m.DestQueue, m.Extension = label, errorQueue, fmt.Appendf(nil, `{"rbs2-msg-id":"1","rbs2-source-queue":%q}`, source)
		s.service.Put(s.from, m)
	}
	s.options.replay.Execute, s.options.replay.Allow = false, []string{"app2"}
	s.expect(moveOutcome{Total: 2, Planned: 2, incomplete: true})
	s.options.replay.Execute, s.options.replay.Allow = true, nil
	s.expect(moveOutcome{Total: 2, Confirmed: 1, Removed: 1, Kept: 2, incomplete: true})
	if len(there.Messages) > 0 {
		t.Error("a host that only a message names was sent to")
	}
	s.options.replay.Allow = []string{"app2"}
	s.expect(moveOutcome{Total: 1, Confirmed: 1, Removed: 1, Kept: 1, incomplete: true})
	if got := fmt.Sprint(labelsOf(here), labelsOf(there), labelsOf(s.from)); got != "[here] [there] [nowhere]" {
		t.Errorf("the queues hold %s", got)
	}
}

func TestMoveToARehearsalRemovesNothing(t *testing.T) {
	s := newMoveScene(t)
	o := &s.options.replay
	o.transport, o.AckListen, o.Timeout = "wire", "127.0.0.1:0", 0
	o.To, o.Port = `127.0.0.1\private$\orders`, startRehearsal(t)
	s.expect(moveOutcome{Total: 3, Confirmed: 3, Kept: 3, incomplete: true})
	o.To, o.transport, o.Port, o.AckListen = moveTo, "", 0, ""
	s.expect(moveOutcome{Total: 3, Confirmed: 3, Removed: 3})
	s.checkFinished()
}

func startRehearsal(t *testing.T) (port int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() {
		if _, err := peer.Serve(t.Context(), listener, &labelStore{}, peer.Options{Rehearsal: true}); err != nil {
			t.Error(err)
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

func TestMoveDoesNotMissTheDoubtfulThatLeftTheQueue(t *testing.T) {
	s := newMoveScene(t)
	s.to.Silent = true
	s.expect(moveOutcome{Total: 3, InDoubt: 1, Kept: 3, incomplete: true})
	s.to.Silent, s.from.Messages = false, s.from.Messages[1:]
	s.options.replay.resend = []string{"accepted"}
	s.expect(moveOutcome{Total: 2, Confirmed: 2, Removed: 2})
}
