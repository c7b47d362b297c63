package selfcheck

import (
	"context"
	"errors"
	"net"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
)

func listen(t *testing.T, p mqrttest.Port) int {
	t.Helper()
	port, stop, err := p.Listen(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = stop() })
	return port
}

func needOtherIP(t *testing.T) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", otherIP.String()+":0")
	if err != nil {
		t.Skipf("this system has no %s: %v", otherIP, err)
	}
	_ = listener.Close()
}

func newTest(t *testing.T, s mqrt.Service, o Options) *test {
	t.Helper()
	return &test{Options: o, service: s, dir: t.TempDir(), prefix: "mqrescue-selftest-x", created: map[string]string{}}
}

func expectLast(t *testing.T, checks []Check, result Result, detail string) {
	t.Helper()
	if c := checks[len(checks)-1]; c.Result != result || !strings.Contains(c.Detail, detail) {
		t.Errorf("got %+v, want %s with %q", c, result, detail)
	}
}

func expectNothingLeft(t *testing.T, s *mqrttest.Service) {
	t.Helper()
	s.Before = nil
	machine, _ := s.Machine()
	for _, name := range machine.Active {
		if q := s.Queue(name); len(q.Messages) > 0 || q.Paused {
			t.Errorf("%s holds %d messages, paused %t", name, len(q.Messages), q.Paused)
		}
	}
	if len(machine.Private) > 0 {
		t.Errorf("left behind: %q", machine.Private)
	}
}

func TestASoundServicePassesAndIsLeftAsItWas(t *testing.T) {
	needOtherIP(t)
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	s := mqrttest.New()
	s.Domain = true
	checks, err := Run(t.Context(), s, Options{Port: listen(t, mqrttest.Port{Service: s}), Timeout: time.Minute, Outgoing: true})
	if err != nil {
		t.Fatal(err)
	}
	var answers []string
	for _, c := range checks {
		if c.Result == Answered {
			answers = append(answers, c.Detail)
		} else if c.Result != Passed {
			t.Errorf("%+v", c)
		}
	}
	for i, want := range []string{
		"yes, with class 2", "on the one that the sender opened", "yes", "0x0001, which replay sends: the SID arrived; 0x0081: the SID arrived",
		"in a queue, as the time left; on a dead letter, as the time left", "yes: the message after",
	} {
		if len(answers) != 6 || !strings.HasPrefix(answers[i], want) {
			t.Fatalf("answer %d of %q is not %q", i, answers, want)
		}
	}
	expectNothingLeft(t, s)
	if files, _ := os.ReadDir(temp); len(files) > 0 {
		t.Errorf("left behind: %v", files)
	}
}

func TestAChangedMessageFailsTheCheck(t *testing.T) {
	for property, alter := range map[string]func(*dump.Message){
		"label":          func(m *dump.Message) { m.Label += "?" },
		"extension":      func(m *dump.Message) { m.Extension = nil },
		"body":           func(m *dump.Message) { m.Body = nil },
		"correlation id": func(m *dump.Message) { m.CorrelationID = "" },
		"expiry":         func(m *dump.Message) { m.Expires = time.Time{} },
	} {
		s := mqrttest.New()
		port := listen(t, mqrttest.Port{Service: s, Alter: func(m *dump.Message) bool { alter(m); return true }})
		test := newTest(t, s, Options{Port: port, Timeout: time.Minute})
		test.rescue(t.Context(), "plain", false)
		expectLast(t, test.checks[:4], Failed, "the "+property+" of message")
	}
}

func TestAfterAFailureOrCtrlCTheRestIsSkippedAndQueuesAreDeleted(t *testing.T) {
	s := mqrttest.New()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.Before = func(call string) error {
		if call == "Send" {
			cancel()
			return mqrt.ErrNoResources
		}
		return nil
	}
	checks, err := Run(ctx, s, Options{Timeout: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	expectLast(t, checks[:2], Failed, "quota")
	for _, c := range checks[2 : len(checks)-1] {
		if c.Result != Skipped {
			t.Errorf("%+v", c)
		}
	}
	expectLast(t, checks, Passed, "deleted")
	expectNothingLeft(t, s)
}

func TestOtherAnswersOnTheWire(t *testing.T) {
	for _, c := range []struct {
		question func(*test, context.Context) (string, error)
		alter    func(*dump.Message) bool
		result   Result
		detail   string
	}{
		{(*test).rejection, func(m *dump.Message) bool { return m.Label == "before" }, Answered, "no: the message after"},
		{(*test).rejection, func(m *dump.Message) bool { return m.Label == "after" }, Failed, "first message"},
		{(*test).sidFlags, func(m *dump.Message) bool { m.MSMQ = nil; return true }, Failed, "replay sends: the message arrived without that SID"},
	} {
		t.Run(c.detail, func(t *testing.T) {
			t.Parallel()
			s := mqrttest.New()
			test := newTest(t, s, Options{Port: listen(t, mqrttest.Port{Service: s, Alter: c.alter}), Timeout: 3 * time.Second})
			test.ask(t.Context(), true, "", func(ctx context.Context) (string, error) { return c.question(test, ctx) })
			expectLast(t, test.checks, c.result, c.detail)
		})
	}
}

// answerer is a service's port that leaves each acknowledgment to a test.
type answerer func(ack msmq.UserMessage) error

func (a answerer) Message(m *msmq.UserMessage) error {
	ack := msmq.Ack{Kind: msmq.AdminAck, Class: msmq.ClassReachQueue, Of: m.ID}.Message(m.Admin)
	ack.ID = msmq.MessageID{Source: msmq.NewGUID(), Number: 1}
	return a(ack)
}
func (answerer) Commit() error         { return nil }
func (answerer) Acknowledged([]uint32) {}

func TestEachWayOfReturningAnAcknowledgment(t *testing.T) {
	needOtherIP(t)
	sendTo := func(name func(admin string) string) func(*test, msmq.UserMessage) error {
		return func(test *test, ack msmq.UserMessage) error {
			return test.send(name(ack.Destination.String()), false, &mqrt.Message{Class: mqrt.ClassReachedQueue})
		}
	}
	callBack := func(test *test, ack msmq.UserMessage) error {
		conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: otherIP.AsSlice(), Port: test.Port})
		if err != nil {
			return err
		}
		p := &probe{}
		if p.session, err = mqqb.Initiate(conn, mqqb.Config{GUID: msmq.NewGUID(), Window: 64, Timeout: time.Minute}); err != nil {
			return err
		}
		ack.Recoverable = true
		go func() { _ = p.session.Run(newAckSink()) }()
		return p.send(&ack, nil)
	}
	for _, c := range []struct {
		answer func(*test, msmq.UserMessage) error
		result Result
		detail string
	}{
		{callBack, Answered, "on a new one"},
		{sendTo(func(admin string) string { return admin }), Answered, "still waited in an outgoing queue"},
		{sendTo(func(admin string) string { return strings.Replace(admin, ".2", ".1", 1) }), Open, "second machine"},
		{func(*test, msmq.UserMessage) error { return nil }, Open, "none came"},
	} {
		t.Run(c.detail, func(t *testing.T) {
			t.Parallel()
			listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			s := mqrttest.New()
			test := newTest(t, s, Options{Port: int(mqqb.Endpoint(listener.Addr()).Port()), Timeout: 3 * time.Second})
			go mqqb.Serve(t.Context(), listener, func(conn net.Conn) {
				if session, err := mqqb.Accept(conn, mqqb.Config{GUID: msmq.NewGUID(), Window: 64, Timeout: time.Minute}); err == nil {
					_ = session.Run(answerer(func(ack msmq.UserMessage) error { return c.answer(test, ack) }))
				}
			})
			test.ask(t.Context(), true, "", test.ackConnection)
			expectLast(t, test.checks, c.result, c.detail)
			if _, err := test.cleanUp(t.Context()); err != nil {
				t.Error(err)
			}
			expectNothingLeft(t, s)
		})
	}
}

func TestTimersThatDoNotCountDown(t *testing.T) {
	s := mqrttest.New()
	s.TimersFromSending = true
	test := newTest(t, s, Options{Timeout: time.Minute})
	synctest.Test(t, func(t *testing.T) {
		test.ask(t.Context(), true, "", test.timers)
		expectLast(t, test.checks, Answered, "in a queue, as it was sent; on a dead letter, as it was sent")
		stopped := &mqrt.Message{TimeToBeReceived: 3598}
		if got, _ := watchTimer(stopped, func() ([]*mqrt.Message, error) { return []*mqrt.Message{stopped}, nil }); got != "stopped at 3598 of 3600 seconds" {
			t.Errorf("got %q", got)
		}
	})
}

func TestAStoppedServiceIsAnErrorAndNoReport(t *testing.T) {
	s := mqrttest.New()
	s.Before = func(string) error { return mqrt.ErrServiceNotAvailable }
	if checks, err := Run(t.Context(), s, Options{}); !errors.Is(err, mqrt.ErrServiceNotAvailable) || checks != nil {
		t.Errorf("got %v, %v", checks, err)
	}
}

func TestAProbeNeverAcknowledgesAnApplicationsMessage(t *testing.T) {
	if newAckSink().Message(&msmq.UserMessage{Class: msmq.ClassNormal}) == nil {
		t.Error("the message would be acknowledged, and its sender would forget it")
	}
}
