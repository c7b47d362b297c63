package live

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

const (
	stuck = `DIRECT=TCP:192.0.2.1\private$\orders`
	local = `DIRECT=OS:.\private$\inbox`

	deadLetters = `DIRECT=OS:.\SYSTEM$;DEADLETTER`
)

func fill(s *mqrttest.Service, name string, n int) *mqrttest.Store {
	q := s.Queue(name)
	for i := range n {
		m := mqrt.NewMessage()
		m.Label, m.Body, m.DestQueue = fmt.Sprint("m", i), fmt.Append(nil, "body ", i), name
		s.Put(q, m)
	}
	return q
}

func peekAll(t *testing.T, s mqrt.Service, name string) ([]dump.Message, Export) {
	t.Helper()
	target, err := Find(s, name, false)
	if err != nil {
		t.Fatal(err)
	}
	var messages []dump.Message
	export, err := Peek(t.Context(), s, target, func(m dump.Message) error {
		messages = append(messages, m)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return messages, export
}

func TestPeekReadsEveryMessageThatStaysExactlyOnce(t *testing.T) {
	for seed := range uint64(300) {
		random, s := rand.New(rand.NewPCG(seed, 5)), mqrttest.New()
		q := fill(s, stuck, 1+random.IntN(200))
		stayed := slices.Clone(q.Messages)
		changes := random.IntN(30)
		s.Before = func(string) error {
			if changes == 0 || random.IntN(8) != 0 {
				return nil
			}
			changes--
			if random.IntN(2) == 0 {
				s.Put(q, &mqrt.Message{Priority: uint8(random.IntN(8))})
			} else if n := len(q.Messages); n > 0 {
				from := random.IntN(n)
				q.Messages = slices.Delete(q.Messages, from, min(n, from+1+random.IntN(2)*random.IntN(150)))
			}
			return nil
		}
		messages, export := peekAll(t, s, stuck)
		times := map[uint64]int{}
		for _, m := range messages {
			if times[m.Origin.LookupID]++; times[m.Origin.LookupID] > 1 {
				t.Fatalf("seed %d: %s was read twice", seed, m.ID)
			}
		}
		for _, m := range stayed {
			if slices.Contains(q.Messages, m) && times[m.LookupID] == 0 {
				t.Fatalf("seed %d: %s was there throughout, and was not read", seed, m.Label)
			}
		}
		if export.Read != len(messages) || export.Unsettled {
			t.Fatalf("seed %d: %+v after %d messages", seed, export, len(messages))
		}
	}
}

func TestPeekExplainsGaps(t *testing.T) {
	once := func(s *mqrttest.Service, change func()) {
		s.Before = func(call string) error {
			if call == "Peek" {
				s.Before = nil
				change()
			}
			return nil
		}
	}
	tests := []struct {
		code     string
		messages int
		complete bool
		arrange  func(*mqrttest.Service, *mqrttest.Store)
	}{
		{"delivered-unread", 2, true, func(_ *mqrttest.Service, q *mqrttest.Store) { q.Status.Messages, q.Status.Unread = 2, 2 }},
		{"sent-unacknowledged", 3, true, func(_ *mqrttest.Service, q *mqrttest.Store) { q.Status.Unacknowledged = 3 }},
		{"count-gap", 4, false, func(_ *mqrttest.Service, q *mqrttest.Store) { q.Status.Messages = 4 }},
		{"properties-withheld", 1, true, func(_ *mqrttest.Service, q *mqrttest.Store) { q.Messages[2].Withheld = []uint32{67} }},
		{"properties-withheld", 1, false, func(_ *mqrttest.Service, q *mqrttest.Store) { q.Messages[2].Withheld = []uint32{20, 67} }},
		{"left-meanwhile", 2, true, func(s *mqrttest.Service, q *mqrttest.Store) { once(s, func() { q.Messages = q.Messages[2:] }) }},
		{"arrived-meanwhile", 1, true, func(s *mqrttest.Service, q *mqrttest.Store) {
			once(s, func() { s.Put(q, &mqrt.Message{Priority: 7}) })
		}},
		{"queue-changing", maxPasses, false, func(s *mqrttest.Service, q *mqrttest.Store) {
			s.Before = func(call string) error {
				if call == "First" {
					q.Messages = nil
					s.Put(q, mqrt.NewMessage())
				}
				return nil
			}
		}},
	}
	for _, test := range tests {
		s := mqrttest.New()
		test.arrange(s, fill(s, stuck, 5))
		_, export := peekAll(t, s, stuck)
		if f := export.Findings(); len(f) != 1 || f[0].Code != test.code || f[0].Messages != test.messages || export.Complete() != test.complete {
			t.Errorf("%s: complete %t, findings %+v", test.code, export.Complete(), f)
		}
	}
}

func TestPeekMarksTheMessagesThatMayHaveArrived(t *testing.T) {
	s := mqrttest.New()
	fill(s, stuck, 4).Status.Unacknowledged = 2
	read := 0
	_, err := Peek(t.Context(), s, Target{Name: stuck, Outgoing: true}, func(m dump.Message) error {
		read++
		if m.Origin.Unacknowledged != (read <= 2) {
			t.Errorf("message %d: %+v", read, m.Origin)
		}
		return nil
	})
	if err != nil || read != 4 {
		t.Fatal(read, err)
	}
}

func TestPeekStopsOnCancelAndOnFailure(t *testing.T) {
	s := mqrttest.New()
	fill(s, stuck, 5)
	ctx, cancel := context.WithCancel(t.Context())
	target := Target{Name: stuck, Outgoing: true}
	export, err := Peek(ctx, s, target, func(dump.Message) error { cancel(); return nil })
	if !errors.Is(err, context.Canceled) || export.Read != 1 {
		t.Errorf("cancelled: read %d, %v", export.Read, err)
	}
	_, err = Peek(t.Context(), s, target, func(dump.Message) error {
		s.Before = func(string) error { return mqrt.ErrStaleHandle }
		return nil
	})
	if !errors.Is(err, mqrt.ErrStaleHandle) {
		t.Errorf("a restarted service read as the end of the queue: %v", err)
	}
}

func TestDeadLettersKeepClassAndDestination(t *testing.T) {
	s := mqrttest.New()
	s.Put(s.Queue(deadLetters), &mqrt.Message{
		ID:    mqrt.ID{0x33, 0x22, 0x11, 0x00, 0x55, 0x44, 0x77, 0x66, 0x88, 0x99, 0xAA, 0xBB, 0xCC, 0xDD, 0xEE, 0xFF, 0x01, 0x01},
		Class: 0x8002, DestQueue: stuck, SentTime: 1700000000, TimeToReachQueue: 60, TimeToBeReceived: mqrt.Infinite, Body: []byte("abc"),
	})
	messages, _ := peekAll(t, s, `.\Deadletter$`)
	m := messages[0]
	if m.Class != 0x8002 || m.Destination != stuck || m.ID != `00112233-4455-6677-8899-aabbccddeeff\257` {
		t.Errorf("got %+v", m)
	}
	// The hash is the first example of FIPS 180-2.
	if o := m.Origin; o.Outgoing || o.Machine != mqrttest.Computer || o.BodySHA256 != "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad" {
		t.Errorf("origin %+v", o)
	}
}

func TestADaysLifeIsReadWhereverTheMessageIsAndHoweverTimersAreReported(t *testing.T) {
	const day = 24 * time.Hour
	for queue, class := range map[string]uint16{stuck: 0, local: 0, deadLetters: mqrt.ClassAccessDenied} {
		for _, age := range []time.Duration{10 * time.Minute, 13 * time.Hour, day - time.Minute} {
			for _, fromSending := range []bool{false, true} {
				synctest.Test(t, func(t *testing.T) {
					s, m := mqrttest.New(), mqrttest.DefaultWCF(nil)
					s.TimersFromSending, m.Class = fromSending, class
					s.Put(s.Queue(queue), m)
					time.Sleep(age)
					messages, _ := peekAll(t, s, queue)
					got := messages[0]
					if reach, receive := *got.MSMQ.TimeToReachQueue, *got.MSMQ.TimeToBeReceived; got.Expires.Sub(got.Sent) != day || reach != 86400 || receive != 86400 {
						t.Errorf("%s after %s, from sending %t: lives %s, timers %d and %d", queue, age, fromSending, got.Expires.Sub(got.Sent), reach, receive)
					}
				})
			}
		}
	}
}

func TestAnExpiredDeadLetterStaysExpiredAndKeepsALifetimeToRenew(t *testing.T) {
	for _, fromSending := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			s, m := mqrttest.New(), mqrttest.DefaultWCF(nil)
			s.TimersFromSending, m.Class = fromSending, 0x8002
			s.Put(s.Queue(deadLetters), m)
			time.Sleep(30 * time.Hour)
			messages, _ := peekAll(t, s, deadLetters)
			if got := messages[0]; got.Expires.After(time.Now()) || got.Expires.Sub(got.Sent) < 24*time.Hour || *got.MSMQ.TimeToBeReceived < 86400 {
				t.Errorf("from sending %t: expires %s after sending", fromSending, got.Expires.Sub(got.Sent))
			}
		})
	}
}

func TestADefaultWCFMessageKeepsItsProperties(t *testing.T) {
	s := mqrttest.New()
	s.Put(s.Queue(stuck), mqrttest.DefaultWCF([]byte("body")))
	messages, _ := peekAll(t, s, stuck)
	m := messages[0]
	if q := m.MSMQ; !m.Transactional || !m.Recoverable || !q.DeadLetter || string(q.SenderID) != mqrttest.ClientSID || q.SenderIDType != 1 || len(q.Signature) == 0 || q.Encrypted {
		t.Errorf("got %+v with %+v", m, q)
	}
}

func TestAClusterRoleIsNamedOnlyOnANode(t *testing.T) {
	for _, name := range []string{stuck, `.\private$\absent`} {
		for _, node := range []bool{false, true} {
			s := mqrttest.New()
			s.NodeOfCluster = node
			if _, err := Find(s, name, false); err == nil || strings.Contains(err.Error(), mqrt.RoleVariable) != node {
				t.Errorf("%s, on a node %t: %v", name, node, err)
			}
		}
	}
}

func TestArrivedMessagesDoNotExpireByTheirTimeToArrive(t *testing.T) {
	s := mqrttest.New()
	s.Put(s.Queue(local), &mqrt.Message{SentTime: 1700000000, TimeToReachQueue: 60, TimeToBeReceived: mqrt.Infinite})
	if messages, _ := peekAll(t, s, local); !messages[0].Expires.IsZero() {
		t.Errorf("expires %s", messages[0].Expires)
	}
}
