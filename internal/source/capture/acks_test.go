package capture_test

import (
	"bytes"
	"math/rand/v2"
	"net/netip"
	"strconv"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

func express(n int) dump.Message {
	m := message(n)
	m.Recoverable = false
	return m
}

func transactional(n int) dump.Message {
	m := message(n)
	m.Transactional, m.Priority = true, 0
	m.MSMQ = &dump.MSMQ{Transaction: &dump.MSMQTransaction{First: true, Last: true, SequenceID: 77, Number: uint32(n), Previous: uint32(n - 1)}}
	return m
}

func orderAck(n uint32) msmq.Ack {
	return msmq.Ack{Kind: msmq.OrderAck, Class: msmq.ClassOrderAck, Sequence: msmq.Sequence{SequenceID: 77, Number: n}}
}

// callBack opens a connection from the server's host to the client's, and returns it with the server's host as Server.
func callBack(w *synthcap.Writer, from string) *synthcap.Session {
	c := w.Dial(netip.AddrPortFrom(netip.MustParseAddr(from), 60000), client(1801))
	c.Client, c.Server = c.Server, c.Client
	return synthcap.NewSession(c)
}

func TestOnlyTheMaskAcknowledgesARecoverableMessage(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		s := w.Session(client(50000), server())
		for _, m := range []dump.Message{express(1), message(2), message(3), message(4), express(5), express(6)} {
			s.Send(m)
		}
		s.Server.Send(msmq.SessionHeader{AckSequenceNumber: 5, RecoverableMsgAckSeqNumber: 1, RecoverableMsgAckFlags: 0b101}.AppendAck(nil))
	}).wantFates("SSMSSM").wantFindings("unacknowledged").wantText("2 messages were never acknowledged")
}

func TestPiggybackedAcknowledgment(t *testing.T) {
	r := read(t, func(w *synthcap.Writer) {
		s := w.Session(client(50000), server())
		s.Send(express(1))
		s.Send(express(2))
		u, _ := mqmessage.Packet(new(express(3)))
		b, _ := (&msmq.Packet{User: u, HasSession: true, Session: msmq.SessionHeader{AckSequenceNumber: 1}}).Append(nil)
		s.Server.Send(append(b, packet(express(4))...))
		s.Client.Send(msmq.SessionHeader{AckSequenceNumber: 1}.AppendAck(nil))
	}).want("1 2 3 4", 0).wantFates("SMSM")
	if !strings.HasSuffix(r.kinds(), "message message message session-ack message session-ack") {
		t.Errorf("got events %s", r.kinds())
	}
}

func TestSessionCountsWrap(t *testing.T) {
	const n = 1<<16 + 100
	r := read(t, func(w *synthcap.Writer) {
		s := w.Session(client(50000), server())
		for i := range n {
			s.Send(dump.Message{Destination: `DIRECT=TCP:192.0.2.1\q`, Recoverable: i%1000 != 0})
			if i%50 == 49 && i < n-30 {
				s.Acknowledge()
			}
		}
	})
	r.wantFates(strings.Repeat("S", 65600) + strings.Repeat("M", n-65600))
}

func TestPositionsAreNotGuessed(t *testing.T) {
	t.Run("start in mid-stream", func(t *testing.T) {
		read(t, func(w *synthcap.Writer) {
			s := synthcap.NewSession(w.Join(client(50000), server()))
			s.Send(express(1))
			s.Server.Send(msmq.SessionHeader{AckSequenceNumber: 500}.AppendAck(nil))
			s.Send(express(2))
		}).want("1 2", 0).wantFates("UM")
	})
	t.Run("start at the handshake", func(t *testing.T) {
		read(t, func(w *synthcap.Writer) {
			s := synthcap.NewSession(w.Join(client(50000), server()))
			s.Handshake()
			s.Send(message(1))
			s.Acknowledge()
			s.Send(message(2))
		}).wantFates("SM")
	})
	t.Run("a gap of unknown content", func(t *testing.T) {
		read(t, func(w *synthcap.Writer) {
			s := w.Session(client(50000), server())
			s.Send(express(1))
			s.Client.Segments(packet(express(2)))
			s.Send(express(3))
			s.Server.Send(msmq.SessionHeader{AckSequenceNumber: 2}.AppendAck(nil))
		}).want("1 3", 1).wantFates("SU")
	})
	t.Run("a gap inside one message", func(t *testing.T) {
		read(t, func(w *synthcap.Writer) {
			s := w.Session(client(50000), server())
			b := packet(express(1))
			s.Client.Send(b[:200])
			s.Client.Segments(b[200:])
			s.Send(express(2))
			s.Send(express(3))
			s.Server.Send(msmq.SessionHeader{AckSequenceNumber: 2}.AppendAck(nil))
		}).want("2 3", 1).wantFates("SM")
	})
	t.Run("one direction only", func(t *testing.T) {
		read(t, func(w *synthcap.Writer) {
			w.Join(client(50000), server()).Client.Send(packets(1))
		}).wantFates("U").wantFindings("one-direction", "acknowledgment-unknown")
	})
}

func TestAcknowledgmentThatOvertakesItsMessage(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		s := w.Session(client(50000), server())
		late := s.Client.Segments(packet(express(1)))
		s.Server.Send(msmq.SessionHeader{AckSequenceNumber: 1}.AppendAck(nil))
		w.Write(late...)
		s.Send(express(2))
	}).wantFates("SM")
}

func TestNackOutweighsTheSessionAcknowledgment(t *testing.T) {
	r := read(t, func(w *synthcap.Writer) {
		s := w.Session(client(50000), server())
		s.Send(message(1))
		s.Send(message(2))
		s.Send(message(3))
		s.Acknowledge()
		s.Send(message(4))
		s.Reply(msmq.Ack{Kind: msmq.AdminAck, Class: msmq.NackQuota, Of: idOf(1)})
		s.Close()
		back := callBack(w, "192.0.2.1")
		back.Reply(msmq.Ack{Kind: msmq.AdminAck, Class: msmq.NackBadQueue, Of: idOf(3)})
		back.Reply(msmq.Ack{Kind: msmq.AdminAck, Class: msmq.ClassReachQueue, Of: idOf(4)})
	}).want("1 2 3 4", 0).wantFates("RSRS").wantFindings("nack", "nack")
	r.wantText("the queue does not exist", "over its quota")
}

func TestTransactionalMessagesNeedAnOrderAck(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		s := w.Session(client(50000), server())
		for n := 1; n <= 4; n++ {
			s.Send(transactional(n))
		}
		s.Acknowledge()
		s.Send(transactional(5))
		s.Reply(orderAck(1))
		back := callBack(w, "192.0.2.1")
		back.Reply(orderAck(3))
		back.Reply(msmq.Ack{Kind: msmq.FinalAck, Class: msmq.NackNotTransactionalQueue, Of: idOf(2)})
		callBack(w, "192.0.2.99").Reply(orderAck(5))
	}).want("1 2 3 4 5", 0).wantFates("SRSUM")
}

func TestResends(t *testing.T) {
	changed := message(2)
	changed.Body, changed.Label = []byte("other"), "2b"
	r := read(t, func(w *synthcap.Writer) {
		for port := range uint16(3) {
			s := w.Session(client(50000+port), server())
			s.Send(message(1))
			s.Send(message(2))
			if port > 0 {
				s.Send(changed)
			}
			if port == 2 {
				s.Acknowledge()
			}
			s.Server.Reset()
		}
	}).want("1 2 2b", 0).wantFates("SSU").wantFindings("acknowledgment-unknown", "resend-storm", "id-reused")
	if got := r.messages[0].Origin.Sender; got != "198.51.100.7:50000" {
		t.Errorf("the message came from %s, want its first copy", got)
	}
	if c := r.Conversations(); len(c) != 1 || c[0].Connections != 3 || c[0].Resends != 5 {
		t.Errorf("got conversations %+v", c)
	}
}

// TestFatesAreNeverWrong loses, repeats and swaps frames of both directions. A fate may become unknown, but not false.
func TestFatesAreNeverWrong(t *testing.T) {
	decided := 0
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 2))
		sent, acknowledged := 1+random.IntN(20), 0
		frames := split(record(t, func(w *synthcap.Writer) {
			s := w.Session(client(50000), server())
			s.Client.MSS, s.Server.MSS = 30+random.IntN(1500), 10+random.IntN(600)
			for n := 1; n <= sent; n++ {
				s.Send([]dump.Message{message(n), express(n)}[random.IntN(2)])
				if random.IntN(4) == 0 {
					s.Acknowledge()
					acknowledged = n
				}
			}
			s.Close()
		}), 1)
		file := spoil(random, frames, seed%3 == 2)
		for _, m := range readSources(t, source("lossy", file)).messages {
			n, _ := strconv.Atoi(m.Label)
			if m.Acknowledged == dump.AckSeen && n > acknowledged || m.Acknowledged == dump.AckMissing && n <= acknowledged {
				t.Fatalf("seed %d: message %d is called %v, though the first %d were acknowledged", seed, n, m.Acknowledged, acknowledged)
			}
			if m.Acknowledged != dump.AckUnknown {
				decided++
			}
		}
	}
	if decided < 2000 {
		t.Errorf("only %d fates were decided", decided)
	}
}

func spoil(random *rand.Rand, frames [][]byte, startLate bool) []byte {
	file, last := bytes.Clone(frames[0][:24]), len(frames)-3 // the closing frames stay, or the capture would just be shorter
	for range random.IntN(10) {
		i := random.IntN(last)
		j := min(last-1, i+random.IntN(4))
		frames[i], frames[j] = frames[j], frames[i]
	}
	loss := random.IntN(3) * random.IntN(8)
	for i, frame := range frames {
		for range 1 + random.IntN(8)/7 {
			if i >= last || (!startLate || i >= last/3) && random.IntN(100) >= loss {
				file = append(file, frame[24:]...)
			}
		}
	}
	return file
}
