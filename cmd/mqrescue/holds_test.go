package main

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

const holdTo = `DIRECT=TCP:198.51.100.7\private$\orders`

// holdCase makes the first of two default WCF messages one that is held.
type holdCase struct {
	flags  []string
	queued func(m, next *mqrt.Message, q *mqrttest.Store)
	// archived makes what no live queue holds, and so move never meets.
	archived func(*dump.Message)
}

func holdCases(t *testing.T) map[hold.Set]holdCase {
	signed, err := os.ReadFile("../../internal/body/wcf/testdata/bodies/19-signed-to.bin")
	if err != nil {
		t.Fatal(err)
	}
	edit := func(change func(*mqrt.Message)) holdCase {
		return holdCase{queued: func(m, _ *mqrt.Message, _ *mqrttest.Store) { change(m) }}
	}
	return map[hold.Set]holdCase{
		hold.Carved:       {archived: func(m *dump.Message) { m.Origin.Carved = true }},
		hold.Acknowledged: {archived: func(m *dump.Message) { m.Acknowledged = dump.AckSeen }},
		hold.FateUnknown:  {queued: func(_, _ *mqrt.Message, q *mqrttest.Store) { q.Status.Unacknowledged = 1 }},
		hold.LinkBroken:   {queued: func(m, next *mqrt.Message, _ *mqrttest.Store) { m.CorrelationID = next.ID }},
		hold.NoSender: {flags: []string{"--keep-sender=false"}, queued: func(_, next *mqrt.Message, _ *mqrttest.Store) {
			next.Body = []byte("no WCF message")
		}},
		hold.Expired: edit(func(m *mqrt.Message) {
			m.Extension = []byte(`<ArrayOfHeaderInfo><HeaderInfo><Key>NServiceBus.TimeSent</Key><Value>2020-01-01 00:00:00:000000 Z</Value></HeaderInfo>` +
				`<HeaderInfo><Key>NServiceBus.TimeToBeReceived</Key><Value>01:00:00</Value></HeaderInfo></ArrayOfHeaderInfo>`)
		}),
		hold.LittleLife:         edit(func(m *mqrt.Message) { m.TimeToBeReceived, m.TimeToReachQueue = 600, 600 }),
		hold.Poison:             edit(func(m *mqrt.Message) { m.Body = m.Body[:len(m.Body)-20] }),
		hold.CertificateDropped: edit(func(m *mqrt.Message) { m.SenderID, m.SenderIDType = nil, 0 }),
		hold.EncryptionDropped:  edit(func(m *mqrt.Message) { m.PrivLevel = 5 }),
		hold.Acknowledgment:     edit(func(m *mqrt.Message) { m.Class = 2 }), // It reached its queue.
		hold.Mismatch:           edit(func(m *mqrt.Message) { m.Body = signed }),
	}
}

func TestReplayTicketAndMoveAgreeOnEveryHold(t *testing.T) {
	cases := holdCases(t)
	for _, flag := range hold.Flags() {
		for rest := flag.Releases; rest != 0; rest &^= rest.First() {
			h, c := rest.First(), cases[rest.First()]
			t.Run(h.Code(), func(t *testing.T) {
				s := c.setUp(t)
				for released, flags := range [][]string{c.flags, slices.Concat(c.flags, h.Args())} {
					for command, report := range c.reports(s, flags) {
						var got struct {
							Planned  int
							WillSend int `json:"will_send"`
							Findings []struct{ Code string }
						}
						err := json.Unmarshal([]byte(report), &got)
						// A ticket calls address-mismatch by its last word.
						named := slices.ContainsFunc(got.Findings, func(f struct{ Code string }) bool { return f.Code == h.Code() || "address-"+f.Code == h.Code() })
						if err != nil || got.Planned+got.WillSend != 1+released || released == 0 && !named {
							t.Errorf("%s %q: %+v, %v", command, flags, got, err)
						}
					}
				}
			})
		}
	}
}

// setUp fills the queue, and exports it to a.mqa.
func (c holdCase) setUp(t *testing.T) *moveScene {
	t.Chdir(t.TempDir())
	s := newMoveScene(t)
	s.from.Messages = nil
	for range 2 {
		s.addDefaultWCF(wcfBodyFor("net.msmq://192.0.2.1/private/orders"))
	}
	if c.queued != nil {
		c.queued(s.from.Messages[0], s.from.Messages[1], s.from)
	}
	w, err := dump.Create("a.mqa", dump.WriterOptions{})
	if err != nil {
		t.Fatal(err)
	}
	reader := &live.Reader{Service: s.service, Target: live.Target{Name: moveFrom, Outgoing: true}}
	for m, err := range reader.Messages(t.Context()) {
		if c.archived != nil && w.Count() == 0 {
			c.archived(&m)
		}
		if err != nil || w.Write(m) != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return s
}

// reports returns what each command says that it would send.
func (c holdCase) reports(s *moveScene, flags []string) map[string]string {
	flags = slices.Concat(flags, []string{"--transport", "wire"})
	reports := map[string]string{}
	for _, command := range []string{"replay", "ticket"} {
		_, reports[command] = runForCode(slices.Concat([]string{command, "a.mqa", "--to", holdTo, "--format", "json"}, flags)...)
	}
	if c.archived != nil {
		return reports
	}
	o, cmd := s.options, &cobra.Command{}
	o.replay = replayOptions{}
	o.replay.registerDelivery(cmd)
	var out bytes.Buffer
	err := cmd.ParseFlags(flags)
	if o.replay.To, o.replay.Timeout = holdTo, time.Second; err == nil {
		err = runMove(s.Context(), &app{stdout: &out, stderr: io.Discard}, s.service, o)
	}
	if err != nil {
		s.Fatal(err)
	}
	reports["move"] = out.String()
	return reports
}
