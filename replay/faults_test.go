package replay

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// mute is a stand-in queue manager that gives session acks, and whatever its test sends.
type mute struct {
	mu        sync.Mutex
	ids       []msmq.MessageID
	tags      []uint32
	onMessage func(*mqqb.Session, *msmq.UserMessage)
}

type muteSession struct {
	*mute
	session *mqqb.Session
}

func (m muteSession) Commit() error { return nil }

func (m muteSession) Acknowledged(tags []uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.tags = append(m.tags, tags...)
}

func (m muteSession) Message(u *msmq.UserMessage) error {
	m.mu.Lock()
	m.ids = append(m.ids, u.ID)
	m.mu.Unlock()
	if m.onMessage != nil {
		m.onMessage(m.session, u)
	}
	return nil
}

func standInConfig() mqqb.Config {
	return mqqb.Config{GUID: msmq.GUID{1}, Window: mqqb.DefaultWindow, Timeout: time.Minute}
}

func (m *mute) serve(conn net.Conn) {
	if session, err := mqqb.Accept(conn, standInConfig()); err == nil {
		_ = session.Run(muteSession{m, session})
	}
}

func (m *mute) seen() (messages, acknowledged int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return len(m.ids), len(m.tags)
}

func sendBack(s *mqqb.Session, m msmq.UserMessage) {
	m.Recoverable = true
	packet, _ := m.Append(nil)
	_ = s.Send(packet, []mqqb.Sent{{Recoverable: true}})
}

func reached(u *msmq.UserMessage) msmq.UserMessage {
	return msmq.Ack{Kind: msmq.AdminAck, Class: msmq.ClassReachQueue, Of: u.ID}.Message(u.Admin)
}

// deaf shakes hands and then acknowledges nothing.
func deaf(conn net.Conn) {
	if _, err := mqqb.Accept(conn, standInConfig()); err == nil {
		_, _ = io.Copy(io.Discard, conn)
	}
}

func TestSilentlyDroppedCanaryStopsTheDestination(t *testing.T) {
	simulate(t, func(w *world) {
		path, silent := w.archive("a.mqa", numbered(5, false)), &mute{}
		stop := w.serve(hostA, silent.serve)
		started := time.Now()
		report := w.send(path, Options{Timeout: 5 * time.Second}, Counts{InDoubt: 1, NotSent: 4})
		w.expectIn(report.Destinations[0].Stopped, "no such queue", "permission", "wrong kind", "blocked")
		if n, _ := silent.seen(); n != 1 || report.Complete() || time.Since(started) > 7*time.Second {
			w.Errorf("%d messages were sent in %v; complete: %v", n, time.Since(started), report.Complete())
		}

		stop()
		q := w.receiver(hostA, peer.Options{})
		w.send(path, Options{}, Counts{InDoubt: 1, Confirmed: 4})
		w.expect("after a rerun", q.labels(), "1 2 3 4")
		w.send(path, Options{Resend: Resend{InDoubt: true}}, Counts{Confirmed: 5})
		w.expect("after a resend", q.labels(), "1 2 3 4 0")
	})
}

func TestOrderAckAloneIsOnlyAccepted(t *testing.T) {
	simulate(t, func(w *world) {
		w.serve(hostA, (&mute{onMessage: func(s *mqqb.Session, u *msmq.UserMessage) {
			ack := msmq.Ack{Kind: msmq.OrderAck, Class: msmq.ClassOrderAck, Sequence: u.Transaction.Sequence}
			sendBack(s, ack.Message(msmq.OrderQueue(netip.MustParseAddr(senderIP))))
		}}).serve)
		if w.send(w.archive("a.mqa", numbered(3, true)), Options{}, Counts{Accepted: 1, NotSent: 2}).Complete() {
			w.Error("the run counts as complete")
		}
	})
}

func TestConfirmBySession(t *testing.T) {
	simulate(t, func(w *world) {
		path, silent := w.archive("a.mqa", numbered(200, false)), &mute{}
		w.serve(hostA, silent.serve)
		w.send(path, Options{}, Counts{InDoubt: 1, NotSent: 199})
		report := w.send(path, Options{ConfirmBySession: true}, Counts{Accepted: 200})
		if n, _ := silent.seen(); n != 200 || !report.Complete() {
			w.Errorf("%d messages were sent; complete: %v", n, report.Complete())
		}
	})
}

func TestPlainMessageIsRepeatedOnlyWhileItWouldBeRecognised(t *testing.T) {
	for _, c := range []struct {
		transactional  bool
		pause, history time.Duration
		want           Counts
		labels         string
	}{
		{false, time.Second, 0, Counts{Confirmed: 2, InDoubt: 1}, "1 2"},
		{false, time.Minute, usualDuplicateHistory, Counts{Confirmed: 3}, "0 1 2"},
		{false, time.Hour, usualDuplicateHistory, Counts{Confirmed: 2, InDoubt: 1}, "1 2"},
		{true, 100 * time.Hour, 0, Counts{Confirmed: 3}, "0 1 2"},
	} {
		simulate(t, func(w *world) {
			path := w.archive("a.mqa", numbered(3, c.transactional))
			stop := w.serve(hostA, deaf)
			w.send(path, Options{}, Counts{InDoubt: 1, NotSent: 2})
			stop()
			time.Sleep(c.pause)
			q := w.receiver(hostA, peer.Options{})
			report := w.send(path, Options{DuplicateHistory: c.history}, c.want)
			w.expect("findings", codes(report), []string{"repeated=1", "in-doubt=1"}[c.want.InDoubt])
			w.expect(fmt.Sprint("after ", c.pause), q.labels(), c.labels)
		})
	}
}

func TestLaterTrafficAgesTheDuplicateHistoryToo(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(forgetAfter+1, false)
		for i := range messages[1:] {
			messages[i+1].Destination = orders + "2"
		}
		path, stop := w.archive("a.mqa", messages), w.serve(hostA, deaf)
		w.send(path, Options{Select: positions(0, 1)}, Counts{InDoubt: 1})
		stop()
		q := w.receiver(hostA, peer.Options{})
		w.send(path, Options{To: orders + "2", Select: positions(1, len(messages))}, Counts{InDoubt: 1, Confirmed: forgetAfter})
		w.send(path, Options{Select: positions(0, 1), DuplicateHistory: time.Hour}, Counts{InDoubt: 1, Confirmed: forgetAfter})
		if n := len(q.messages()); n != forgetAfter {
			w.Errorf("the receiver holds %d messages", n)
		}
	})
}

func TestRejectedMessagesGoToACorrectedDestination(t *testing.T) {
	simulate(t, func(w *world) {
		path := w.archive("a.mqa", numbered(3, true))
		q := w.receiver(hostA, peer.Options{Judge: peer.OnlyQueues([]string{`private$\orders`}, []string{`private$\fixed`})})
		report := w.send(path, Options{}, Counts{Rejected: 1, NotSent: 2})
		w.expectIn(report.Destinations[0].Stopped, "the queue is not transactional")
		w.expectIn(report.Findings[0].Text, "--transactional=no")
		w.expectIn(w.send(path, Options{To: orders + "x"}, Counts{Rejected: 1, NotSent: 2}).Findings[0].Text, "does not exist")
		w.send(path, Options{To: hostA + `\private$\fixed`}, Counts{Confirmed: 3})
		w.expect("held", q.labels(), "0 1 2")
	})
}

func TestAQueueThatFailsMidwayStopsTheDestination(t *testing.T) {
	simulate(t, func(w *world) {
		w.receiver(hostA, peer.Options{Window: 10, Judge: func(m *msmq.UserMessage) msmq.Class {
			if m.ID.Number > 10 {
				return msmq.NackQuota
			}
			return msmq.ClassNormal
		}})
		w.serve(hostB, (&mute{onMessage: func(s *mqqb.Session, u *msmq.UserMessage) {
			if u.ID.Number <= 10 {
				sendBack(s, reached(u))
			}
		}}).serve)
		messages := numbered(2000, false)
		report, err := w.try(w.ctx, w.archive("a.mqa", messages), Options{Execute: true})
		if err != nil || report.Confirmed != 10 || report.Rejected < maxRejectedInARow || report.Rejected > maxRejectedInARow+minUnanswered || report.InDoubt > 0 {
			w.Fatalf("%+v, %v", report, err)
		}
		w.send(w.archive("b.mqa", messages), Options{To: hostB + `\q`, Resend: Resend{Repeated: true}}, Counts{Confirmed: 10, InDoubt: minUnanswered, NotSent: 1990 - minUnanswered})
	})
}

func TestUnreachableReceivers(t *testing.T) {
	refusing := standInConfig()
	refusing.Refuse = func(msmq.GUID) bool { return true }
	for says, serve := range map[string]func(net.Conn){
		"cannot connect":      nil,
		"refused the session": func(conn net.Conn) { _, _ = mqqb.Accept(conn, refusing) },
		"handshake":           func(net.Conn) { time.Sleep(time.Minute) },
		"does not follow": func(conn net.Conn) {
			_, _ = conn.Write([]byte("HTTP/1.1 400 Bad Request\r\n\r\n"))
			time.Sleep(time.Second) // To close at once could reset the connection first.
		},
	} {
		simulate(t, func(w *world) {
			if serve != nil {
				w.serve(hostA, serve)
			}
			started := time.Now()
			report := w.send(w.archive("a.mqa", numbered(3, false)), Options{Retries: 3}, Counts{NotSent: 3})
			w.expectIn(report.Destinations[0].Stopped, says)
			if report.Complete() || w.network.dials() > 4 || time.Since(started) > DefaultTimeout {
				w.Errorf("%s: %d dials in %v; complete: %v", says, w.network.dials(), time.Since(started), report.Complete())
			}
		})
	}
}

func TestADeadDestinationHoldsUpNoOther(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(600, true)
		for i := range messages {
			messages[i].Destination = []string{orders, hostB + `\q`, `DIRECT=OS:other.example\q`}[i%3]
		}
		w.serve(hostA, deaf)
		q := w.receiver(hostB, peer.Options{})
		time.AfterFunc(time.Second, func() {
			if n := len(q.messages()); n != 200 {
				w.Errorf("%d messages arrived in a second", n)
			}
		})
		w.send(w.archive("a.mqa", messages), Options{Allow: []string{hostA, hostB + "/32"}}, Counts{Confirmed: 200, InDoubt: 1, NotSent: 199, Skipped: 200})
		for _, to := range w.network.dialled {
			if to != hostA+":1801" && to != hostB+":1801" {
				w.Errorf("%s was dialled", to)
			}
		}
	})
}

func TestATakenAckPortIsOnlyAWarning(t *testing.T) {
	simulate(t, func(w *world) {
		w.serve(senderIP, deaf)
		w.receiver(hostA, peer.Options{})
		w.send(w.archive("a.mqa", numbered(3, true)), Options{}, Counts{Confirmed: 3})
		w.expectIn(fmt.Sprint(w.warnings), "cannot listen", senderIP+":1801")
	})
}

func TestSomebodyElsesMessageIsNeverAcknowledged(t *testing.T) {
	simulate(t, func(w *world) {
		queue, _ := msmq.ParseQueue(`DIRECT=TCP:` + senderIP + `\private$\replies`)
		talkative := &mute{onMessage: func(s *mqqb.Session, _ *msmq.UserMessage) {
			sendBack(s, msmq.UserMessage{Destination: queue, Body: []byte("the only copy")})
		}}
		w.serve(hostA, talkative.serve)
		_, err := w.try(w.ctx, w.archive("a.mqa", numbered(1, false)), Options{Execute: true})
		if sent, acknowledged := talkative.seen(); err != nil || sent == 0 || acknowledged != 0 {
			w.Errorf("%d of %d were acknowledged; %v", acknowledged, sent, err)
		}
	})
}

func TestAReceiverThatLostItsSequenceStillTakesTheRest(t *testing.T) {
	simulate(t, func(w *world) {
		path, first := w.archive("a.mqa", numbered(5, true)), w.receiver(hostA, peer.Options{})
		if !w.send(path, Options{Limit: 2}, Counts{Confirmed: 2, NotSent: 3}).Complete() {
			w.Error("--limit makes a run incomplete")
		}
		first.stop()
		second := w.receiver(hostA, peer.Options{})
		w.send(path, Options{}, Counts{Confirmed: 5})
		w.expect("held", first.labels()+" | "+second.labels(), "0 1 | 2 3 4")
	})
}

func TestAReceiverThatIsReplacedMidwayTakesTheRest(t *testing.T) {
	simulate(t, func(w *world) {
		first, replaced := w.receiver(hostA, peer.Options{}), make(chan *queues, 1)
		time.AfterFunc(2500*time.Millisecond, func() {
			first.stop()
			time.Sleep(50 * time.Millisecond)
			replaced <- w.receiver(hostA, peer.Options{})
		})
		w.send(w.archive("a.mqa", numbered(6, true)), Options{Rate: 1, Timeout: 3 * time.Second}, Counts{Confirmed: 6})
		w.expect("held", first.labels()+" | "+(<-replaced).labels(), "0 1 2 | 3 4 5")
	})
}

// The stand-in answers a second late, and states a window of 64, then 1, then 8.
func TestTheSenderFillsAWindowThatChanges(t *testing.T) {
	simulate(t, func(w *world) {
		var bursts []int
		w.serve(hostA, func(conn net.Conn) {
			if _, err := mqqb.Accept(conn, standInConfig()); err != nil {
				return
			}
			var received uint16
			for _, window := range []uint16{64, 1, 1, 8, 8} {
				_ = conn.SetReadDeadline(time.Now().Add(time.Second))
				rest, _ := io.ReadAll(conn)
				n := 0
				for ; len(rest) > 0; n++ {
					size, _ := msmq.FrameSize(rest)
					rest = rest[size:]
				}
				bursts = append(bursts, n)
				for left := n; left > 0; left -= 32 {
					first := received + 1
					received += uint16(min(left, 32))
					_, _ = conn.Write(msmq.SessionHeader{
						AckSequenceNumber: received, RecoverableMsgAckSeqNumber: first, RecoverableMsgAckFlags: uint32(1<<min(left, 32) - 1), WindowSize: window,
					}.AppendAck(nil))
				}
			}
		})
		w.send(w.archive("a.mqa", numbered(75, false)), Options{ConfirmBySession: true}, Counts{Accepted: 75})
		w.expect("bursts", fmt.Sprint(bursts), "[1 64 1 1 8]")
	})
}

func TestRateAndInterruption(t *testing.T) {
	simulate(t, func(w *world) {
		path, q := w.archive("a.mqa", numbered(100, true)), w.receiver(hostA, peer.Options{})
		ctx, cancel := context.WithTimeout(w.ctx, 4950*time.Millisecond)
		defer cancel()
		done := 0
		report, err := w.try(ctx, path, Options{Execute: true, Rate: 10, Progress: func(n, _ int) { done = n }})
		if err != nil || report.Confirmed != 50 || report.NotSent != 50 || done != 50 || !report.Interrupted || report.Complete() {
			w.Fatalf("%+v, %v; progress %d", report, err, done)
		}
		w.send(path, Options{Rate: 0.01, Limit: 3}, Counts{Confirmed: 53, NotSent: 47})
		w.send(path, Options{}, Counts{Confirmed: 100})
		if n := len(q.messages()); n != 100 {
			w.Errorf("%d messages arrived", n)
		}
	})
}

func TestCountersWrap(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(1<<16+500, false)
		for i := range messages {
			messages[i].Transactional = i%2 == 0
		}
		q := w.receiver(hostA, peer.Options{})
		w.send(w.archive("a.mqa", messages), Options{}, Counts{Confirmed: len(messages)})
		if n := len(q.messages()); n != len(messages) || w.network.dials() != 1 {
			w.Errorf("%d messages arrived over %d connections", n, w.network.dials())
		}
	})
}
