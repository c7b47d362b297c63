package doctor

import (
	"context"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/reports"
)

func (r *Report) has(code string) bool {
	return slices.ContainsFunc(r.findings, func(f reports.Finding) bool { return f.Code == code })
}

func TestANameAndItsAddressAreNoClones(t *testing.T) {
	here, there := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
	r := Report{Hosts: []*Host{
		{Name: "app2", Status: Answers, QueueManager: msmq.GUID{2}, local: here, remote: there},
		{Name: "192.0.2.2", Status: Answers, QueueManager: msmq.GUID{2}, local: here, remote: there},
		{Name: "192.0.2.1", Status: Answers, QueueManager: msmq.GUID{1}, local: here, remote: here},
		{Name: "::1", Status: Answers, QueueManager: msmq.GUID{1}, local: netip.IPv6Loopback(), remote: netip.IPv6Loopback()},
	}}
	r.findClones(Options{})
	if len(r.findings) > 0 {
		t.Error(r.findings)
	}
}

func TestAQueueIsToBeNamedByTheMachinesOwnName(t *testing.T) {
	for queue, want := range map[string]bool{
		`DIRECT=OS:orders.example\private$\q`:           true,
		`net.msmq://orders/private/q`:                   true,
		`DIRECT=OS:Application-0001.example\private$\q`: false,
		`DIRECT=TCP:192.0.2.1\private$\q`:               false,
		`.\private$\q`:                                  false,
	} {
		var targets Targets
		if err := targets.AddName(queue); err != nil {
			t.Fatal(err)
		}
		r := Report{Hosts: targets.sorted()}
		r.Hosts[0].computer = "APPLICATION-000"
		r.judgeQueues()
		if r.has("not-own-name") != want {
			t.Errorf("%s: %v", queue, r.findings)
		}
	}
}

func TestAChangeIsCheckedAsItsPlanSendsIt(t *testing.T) {
	plain := change.Group{Course: change.Course{Queue: `DIRECT=TCP:192.0.2.1\private$\q`}, Figures: change.Figures{Messages: 1}}
	for decision, want := range map[string]bool{"transactional=yes": false, change.LocalTransport: true} {
		var targets Targets
		if err := targets.AddChange(&change.Plan{Terms: change.Terms{Decisions: []string{decision}}, Groups: []change.Group{plain}}, ""); err != nil {
			t.Fatal(err)
		}
		t.Setenv(ledger.StateVariable, t.TempDir())
		r := Report{Hosts: targets.sorted()}
		r.Hosts[0].Queues[0].Transactional, r.Hosts[0].Err = Yes, io.EOF
		r.judgeQueues()
		r.checkSender(Options{Targets: &targets, Service: mqrttest.New(), Port: msmq.Port})
		// On the wire, the service is no sign that acknowledgments can come back.
		if r.has("wrong-kind") != want || (r.checks[0].answer == Yes) != want {
			t.Errorf("%s: %v, %v", decision, r.findings, r.checks)
		}
	}
}

// hosts starts n receivers on loopback, of which every second one is silent.
func hosts(t testing.TB, n int, dialled func()) Options {
	t.Helper()
	t.Setenv(ledger.StateVariable, t.TempDir())
	o := Options{Targets: new(Targets), Timeout: 10 * time.Second, AckListen: netip.MustParseAddrPort("127.0.0.1:0")}
	ip := netip.MustParseAddr("127.1.0.0")
	for i := range n {
		ip = ip.Next()
		listener, err := net.Listen("tcp", netip.AddrPortFrom(ip, uint16(o.Port)).String())
		if err != nil {
			t.Skip(err)
		}
		o.Port = int(mqqb.Endpoint(listener.Addr()).Port())
		go mqqb.Serve(t.Context(), listener, func(conn net.Conn) {
			dialled()
			if i%2 == 1 {
				_, _ = mqqb.Accept(conn, mqqb.Config{GUID: msmq.NewGUID(), Window: 1, Timeout: time.Minute})
			}
			_, _ = io.Copy(io.Discard, conn)
		})
		if err := o.Targets.AddName(ip.String()); err != nil {
			t.Fatal(err)
		}
	}
	return o
}

func TestAnInterruptionGivesNoReport(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	o := hosts(t, 1, cancel)
	o.Timeout = time.Hour
	if r, err := Run(ctx, o); r != nil || !errors.Is(err, context.Canceled) {
		t.Errorf("%v, %v", r, err)
	}
}

func BenchmarkHostsHalfSilent(b *testing.B) {
	const n = 2500
	o := hosts(b, n, func() {})
	for b.Loop() {
		r, err := Run(b.Context(), o)
		if err != nil {
			b.Fatal(err)
		}
		if silent := slices.DeleteFunc(r.Hosts, func(h *Host) bool { return h.Status == Answers }); len(silent) != n/2 {
			b.Errorf("%d did not answer", len(silent))
		}
	}
}
