package replay

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/ackstore"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// breakableFile is a journal whose disk is full once broken is set.
type breakableFile struct {
	unsynced
	broken *atomic.Bool
}

func (f breakableFile) Write(b []byte) (int, error) {
	if f.broken.Load() {
		return 0, errors.New("the disk is full")
	}
	return f.unsynced.Write(b)
}

func breakable(broken *atomic.Bool) func(ledger.File) ledger.File {
	return func(f ledger.File) ledger.File { return breakableFile{unsynced{f}, broken} }
}

func TestAnAckIsNotAcknowledgedUnlessTheJournalHasIt(t *testing.T) {
	simulate(t, func(w *world) {
		s, j, broken := w.start(&server{redial: time.Second}), w.job("a", 1, false), new(atomic.Bool)
		time.AfterFunc(time.Second/2, func() { broken.Store(true) })
		if _, err := w.try(w.ctx, j.path, Options{Execute: true, wrapFile: breakable(broken)}); err == nil || s.waiting() != 1 {
			w.Errorf("%d acknowledgments are left; %v", s.waiting(), err)
		}
	})
}

func TestAKeptAckIsNotDeletedUnlessTheJournalHasIt(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(&server{redial: 10 * time.Second})
		a, b, broken := w.job("a", 1, false), w.job("b", 1, false), new(atomic.Bool)
		w.strand(a, 0)
		w.send(b.path, b.Options, Counts{Confirmed: 1})
		broken.Store(true)
		if _, err := w.try(w.ctx, a.path, Options{Execute: true, State: a.State, wrapFile: breakable(broken)}); err == nil {
			w.Fatal("the journal was written")
		}
		w.send(a.path, a.Options, Counts{Confirmed: 1})
	})
}

func TestALateAckOfAnEarlierCopySaysNothingOfTheNewOne(t *testing.T) {
	for _, to := range []string{orders, orders + "2"} {
		simulate(t, func(w *world) {
			var first atomic.Pointer[msmq.UserMessage]
			w.serve(hostA, (&mute{onMessage: func(s *mqqb.Session, u *msmq.UserMessage) {
				nack := msmq.Ack{Kind: msmq.AdminAck, Class: msmq.NackQuota, Of: u.ID}.Message(adminQueue(ip(senderIP)))
				first.CompareAndSwap(nil, &nack)
				sendBack(s, *first.Load())
			}}).serve)
			path := w.archive("a.mqa", numbered(1, false))
			w.send(path, Options{}, Counts{Rejected: 1})
			// Taken for rejected, the second copy would be sent a third time.
			w.send(path, Options{To: to}, Counts{InDoubt: 1})
		})
	}
}

func TestOneReceiverCannotConfirmForAnother(t *testing.T) {
	simulate(t, func(w *world) {
		overheard := make(chan msmq.UserMessage, 1)
		w.serve(hostA, (&mute{onMessage: func(_ *mqqb.Session, u *msmq.UserMessage) {
			time.Sleep(time.Second)
			overheard <- msmq.Ack{Kind: msmq.AdminAck, Class: msmq.ClassReachQueue, Of: u.ID}.Message(adminQueue(ip(senderIP)))
		}}).serve)
		other := &mute{onMessage: func(s *mqqb.Session, _ *msmq.UserMessage) { sendBack(s, <-overheard) }}
		w.serve(hostB, func(conn net.Conn) {
			config := standInConfig()
			config.GUID = msmq.GUID{2}
			if session, err := mqqb.Accept(conn, config); err == nil {
				_ = session.Run(muteSession{other, session})
			}
		})
		messages := numbered(2, false)
		messages[1].Destination = hostB + `\q`
		w.send(w.archive("a.mqa", messages), Options{Allow: []string{hostA, hostB}}, Counts{InDoubt: 2})
	})
}

func TestAnApplicationsAckIsNeverAcknowledged(t *testing.T) {
	simulate(t, func(w *world) {
		queue, _ := msmq.ParseQueue(`DIRECT=TCP:` + senderIP + `\private$\billing_acks`)
		talkative := &mute{onMessage: func(s *mqqb.Session, _ *msmq.UserMessage) {
			sendBack(s, msmq.Ack{Kind: msmq.AdminAck, Class: msmq.ClassReachQueue, Of: msmq.MessageID{Source: msmq.GUID{5}}}.Message(queue))
		}}
		w.serve(hostA, talkative.serve)
		_, err := w.try(w.ctx, w.archive("a.mqa", numbered(1, false)), Options{Execute: true})
		if sent, acknowledged := talkative.seen(); err != nil || sent == 0 || acknowledged != 0 {
			w.Errorf("%d of %d were acknowledged; %v", acknowledged, sent, err)
		}
	})
}

func TestConfirmBySessionAcceptsNothingThatWasNotTaken(t *testing.T) {
	simulate(t, func(w *world) {
		w.serve(hostA, deaf)
		path := w.archive("a.mqa", numbered(1, false))
		for range 2 {
			w.send(path, Options{ConfirmBySession: true}, Counts{InDoubt: 1})
		}
	})
}

func TestAMessageThatExpiresWhileItWaitsIsSkipped(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(2, true)
		messages[1].Expires = time.Now().Add(5 * time.Second)
		q := w.receiver(hostA, peer.Options{})
		w.send(w.archive("a.mqa", messages), Options{Rate: 0.1}, Counts{Confirmed: 1, Skipped: 1})
		w.expect("held", q.labels(), "0")
	})
}

func TestOnlyAnUnbrokenRowOfRefusalsStopsADestination(t *testing.T) {
	for class, every := range map[msmq.Class]uint32{
		msmq.NackQuota: 2, msmq.NackReachQueueTimeout: 1, msmq.NackNotTransactionalMessage: 1, msmq.NackNotTransactionalQueue: 1,
	} {
		simulate(t, func(w *world) {
			w.receiver(hostA, peer.Options{Window: 10, Judge: func(m *msmq.UserMessage) msmq.Class {
				if m.ID.Number > 1 && m.ID.Number%every == 0 {
					return class
				}
				return msmq.ClassNormal
			}})
			rejected := 600 / int(every)
			w.send(w.archive("a.mqa", numbered(601, false)), Options{}, Counts{Confirmed: 601 - rejected, Rejected: rejected})
		})
	}
}

func TestNothingIsRepeatedAfterTheClockWasSetBack(t *testing.T) {
	var path string
	var state string
	simulate(t, func(w *world) {
		time.Sleep(time.Hour)
		w.serve(hostA, deaf)
		path, state = w.archive("a.mqa", numbered(1, false)), w.state
		w.send(path, Options{}, Counts{InDoubt: 1})
	})
	simulate(t, func(w *world) { // Each world starts at the same time.
		w.receiver(hostA, peer.Options{})
		w.send(path, Options{State: state, DuplicateHistory: time.Hour}, Counts{InDoubt: 1})
	})
}

// The first queue's canary is lost, and must still be in the host's history when it is repeated.
func TestOtherQueuesWaitForAMessageThatMayNeedRepeating(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(forgetAfter+10, false)
		for i := range messages[1:] {
			messages[i+1].Destination = orders + "2"
		}
		path, stop := w.archive("a.mqa", messages), w.serve(hostA, deaf)
		w.send(path, Options{Select: positions(0, 1)}, Counts{InDoubt: 1})
		stop()
		w.receiver(hostA, peer.Options{})
		// The route with a message in doubt pauses before it repeats, which gives the other time to run ahead.
		w.send(path, Options{Allow: []string{hostA}, DuplicateHistory: time.Hour}, Counts{Confirmed: len(messages)})
	})
}

func TestReplayNeverTakesTheDialledPort(t *testing.T) {
	simulate(t, func(w *world) {
		first, restarted := w.receiver(senderIP, peer.Options{}), make(chan *queues, 1)
		time.AfterFunc(1500*time.Millisecond, func() {
			first.stop()
			time.Sleep(5 * inboxPoll)
			restarted <- w.receiver(senderIP, peer.Options{})
		})
		w.send(w.archive("a.mqa", numbered(4, true)), Options{To: senderIP + `\q`, Rate: 1}, Counts{Confirmed: 4})
		w.expect("held", first.labels()+" | "+(<-restarted).labels(), "0 1 | 2 3")
	})
}

// breakingLocal is a local service beside which the journal's disk fills up at a chosen call.
type breakingLocal struct {
	localStandIn
	broken atomic.Bool
	onSend bool
}

func (s *breakingLocal) Acks() ([]Ack, error) {
	if s.onSend || len(s.acks) > 0 {
		s.broken.Store(true)
	}
	return s.localStandIn.Acks()
}

func TestTheLocalServiceIsAskedOnlyAfterTheJournalIsWritten(t *testing.T) {
	for onSend, sent := range map[bool]int{true: 0, false: 1} {
		simulate(t, func(w *world) {
			service := &breakingLocal{onSend: onSend}
			_, err := w.try(w.ctx, w.archive("a.mqa", numbered(1, true)), Options{Execute: true, Local: service, wrapFile: breakable(&service.broken)})
			if err == nil || len(service.sent) != sent || len(service.acks) != sent || service.settled {
				w.Errorf("sent %q, with the acknowledgments %v left; %v", service.sent, service.acks, err)
			}
		})
	}
}

func TestALocalSendWithoutProofIsOnlyAccepted(t *testing.T) {
	simulate(t, func(w *world) {
		w.send(w.archive("a.mqa", numbered(2, true)), Options{Local: &localStandIn{paused: true}, ConfirmBySession: true}, Counts{Accepted: 2})
	})
}

// lateLocal answers only its first message, and only once a second has been sent.
type lateLocal struct{ localStandIn }

func (s *lateLocal) Send(destination string, m *dump.Message) (string, error) {
	id, err := s.localStandIn.Send(destination, m)
	s.paused, s.acks = len(s.sent) == 1, s.acks[:1]
	s.acks[0].Class = uint16(msmq.NackQuota)
	return id, err
}

func TestALateLocalAckSaysNothingOfTheNewCopy(t *testing.T) {
	simulate(t, func(w *world) {
		path, o := w.archive("a.mqa", numbered(1, true)), Options{Local: &lateLocal{}, Timeout: time.Second}
		w.send(path, o, Counts{InDoubt: 1})
		o.Resend.InDoubt = true
		w.send(path, o, Counts{InDoubt: 1})
	})
}

func TestConfirmBySessionNeverAcceptsWhatWasRejected(t *testing.T) {
	simulate(t, func(w *world) {
		w.start(&server{deny: []string{"0"}}) // It stores the message first, and rejects it later.
		path := w.archive("a.mqa", numbered(1, false))
		w.send(path, Options{}, Counts{Rejected: 1})
		w.send(path, Options{ConfirmBySession: true, SettleOnly: true}, Counts{Rejected: 1})
	})
}

func TestAnAckForAnIDThatWasNeverGivenOutConfirmsNothing(t *testing.T) {
	simulate(t, func(w *world) {
		w.serve(hostA, (&mute{onMessage: func(s *mqqb.Session, u *msmq.UserMessage) {
			for _, u.ID.Number = range []uint32{0, 2, ledger.TransactionalBase, ledger.TransactionalBase + 1} {
				sendBack(s, reached(u))
			}
		}}).serve)
		w.send(w.archive("a.mqa", numbered(2, false)), Options{}, Counts{InDoubt: 1, NotSent: 1})
	})
}

func TestALinkThatKeepsBreakingIsRedialledWhileThereIsProgress(t *testing.T) {
	simulate(t, func(w *world) {
		q := w.receiver(hostA, peer.Options{})
		w.network.tamper = func(out, _ *simPipe) error {
			time.AfterFunc(2500*time.Millisecond, out.reset)
			return nil
		}
		w.send(w.archive("a.mqa", numbered(20, true)), Options{Rate: 1, Retries: 1}, Counts{Confirmed: 20})
		if len(q.messages()) != 20 || w.network.dials() < 4 {
			w.Errorf("%d dials brought %s", w.network.dials(), q.labels())
		}
	})
}

func TestMoreQueuesThanMayHoldALargeMessageTakeTurns(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(maxLargePackets+1, true)
		for i := range messages {
			messages[i].Destination, messages[i].Body = fmt.Sprint(orders, i), make([]byte, minBatch)
		}
		w.receiver(hostA, peer.Options{})
		w.send(w.archive("a.mqa", messages), Options{Allow: []string{hostA}}, Counts{Confirmed: len(messages)})
	})
}

func TestNoAnswerIsAwaitedThatWasNotAskedFor(t *testing.T) {
	simulate(t, func(w *world) {
		w.serve(hostA, (&mute{}).serve)
		path := w.archive("a.mqa", numbered(2, false))
		w.send(path, Options{ConfirmBySession: true}, Counts{Accepted: 2})
		if w.send(path, Options{}, Counts{Accepted: 2}); w.network.dials() != 1 {
			w.Errorf("%d dials", w.network.dials())
		}
	})
}

func TestAKeptFileStaysWhileAnyOfItsAcksDoesNotCount(t *testing.T) {
	simulate(t, func(w *world) {
		var id atomic.Pointer[msmq.MessageID]
		w.serve(hostA, (&mute{onMessage: func(_ *mqqb.Session, u *msmq.UserMessage) { id.Store(new(u.ID)) }}).serve)
		j := w.job("a", 1, false)
		w.strand(j, 0)
		ack := msmq.Ack{Kind: msmq.AdminAck, Class: msmq.ClassReachQueue, Of: *id.Load()}
		if err := j.keptAcks().Put([]ackstore.Ack{{Ack: ack, From: ip(hostB), Hosts: []string{hostB}}, {Ack: ack, From: ip(hostA)}}); err != nil {
			w.Fatal(err)
		}
		if w.send(j.path, j.Options, Counts{Confirmed: 1}); len(j.keptAcks().Files()) != 1 {
			w.Error("the file was deleted")
		}
	})
}

// twoQueues returns an archive with one message for each of two queues.
func (w *world) twoQueues() string {
	messages := numbered(2, true)
	messages[1].Destination += "2"
	return w.archive("a.mqa", messages)
}

func TestTheLocalAckQueueOutlivesARunThatLeavesAnotherQueueInDoubt(t *testing.T) {
	simulate(t, func(w *world) {
		path, service := w.twoQueues(), &localStandIn{paused: true}
		o := Options{Allow: []string{hostA}, Local: service, Select: positions(0, 1)}
		w.send(path, o, Counts{InDoubt: 1})
		late := service.acks
		service.acks, service.paused, o.Select = []Ack{{ID: msmq.MessageID{Source: msmq.GUID{8}, Number: 101}.String(), Class: late[0].Class}}, false, positions(1, 2)
		if w.send(path, o, Counts{Confirmed: 1, InDoubt: 1}); service.settled {
			w.Error("the queue is deleted, although an acknowledgment may still come")
		}
		service.acks = late
		if w.send(path, o, Counts{Confirmed: 2}); !service.settled {
			w.Error("the queue is kept, although nothing is in doubt")
		}
	})
}

func TestALocalRunWaitsForASlowAckAndEndsWhenInterrupted(t *testing.T) {
	simulate(t, func(w *world) {
		service := &slowLocal{until: time.Now().Add(time.Minute)}
		o := Options{Allow: []string{hostA}, Local: service, Execute: true}
		ctx, cancel := context.WithTimeout(w.ctx, 10*time.Second)
		defer cancel()
		path := w.twoQueues()
		if report, err := w.try(ctx, path, o); err != nil || !report.Interrupted || report.InDoubt != 2 || report.Elapsed > 11*time.Second {
			w.Fatalf("%+v, %v", report, err)
		}
		w.send(path, o, Counts{Confirmed: 2})
	})
}

// slowLocal has no acknowledgments until some time.
type slowLocal struct {
	localStandIn
	until time.Time
}

func (s *slowLocal) Acks() ([]Ack, error) {
	s.paused = time.Now().Before(s.until)
	return s.localStandIn.Acks()
}

func TestALocalMessageThatExpiresWhileItWaitsIsNotSent(t *testing.T) {
	simulate(t, func(w *world) {
		messages, service := numbered(2, true), &localStandIn{}
		messages[1].Expires = time.Now().Add(5 * time.Second)
		w.send(w.archive("a.mqa", messages), Options{Local: service, Rate: 0.1}, Counts{Confirmed: 1, Skipped: 1})
		w.expect("sent", fmt.Sprint(service.sent), "[0]")
	})
}

func TestOnlyOneQueueThatTheTransportCanReachIsATarget(t *testing.T) {
	const guid = "11111111-2222-3333-4444-555555555555"
	for name, want := range map[string][2]skip{
		`DIRECT=OS:app\SYSTEM$;DEADXACT`:       {skipSystemQueue, skipSystemQueue},
		orders + "," + orders + "2":            {skipNotOneQueue, skipNotOneQueue},
		"MULTICAST=233.252.0.1:8001":           {skipNotOneQueue, skipNotOneQueue},
		"DL=" + guid:                           {skipNotOneQueue, skipNotOneQueue},
		`DIRECT=OS:.\private$\orders`:          {skipNotDirect, noSkip},
		"DIRECT=HTTP://app/msmq/private$/mine": {skipNotDirect, noSkip},
		// No list of hosts can cover a name that has none.
		"PUBLIC=" + guid: {skipNotDirect, skipNotAllowed},
	} {
		for i, local := range []bool{false, true} {
			all, _ := newTargets(&Options{})
			if local {
				all.transport = service{}
			}
			if _, got, err := all.find(name); got != want[i] || err != nil {
				t.Errorf("%s, local %t: %q, %v", name, local, got.reason().Code, err)
			}
		}
	}
}
