// Package doctor finds out, without sending a message, whether destinations and this machine are ready for a change.
// It dials only the hosts that it is given. What it could not learn, it reports as unknown.
package doctor

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/reports"
)

const (
	// maxParallel stays within the usual limit of 1,024 open files.
	maxParallel = 512
	// startGap spares name servers and firewalls a burst.
	startGap = 2 * time.Millisecond
)

// Options say what to check. Without Targets, this machine is checked.
type Options struct {
	Targets *Targets
	Port    int
	// Timeout bounds the handshake with a host, and then the questions to its management interface.
	Timeout time.Duration
	// AckListen is where replay would take acknowledgments. By default that is port 1801 of the address it dials from.
	AckListen netip.AddrPort
	// Service is this machine's MSMQ. Where there is none, NoService says why.
	Service      mqrt.Service
	NoService    error
	LocalAccount bool
	// Progress may be nil. Calls to it do not overlap.
	Progress func(done int)
}

// Status is how a host met the handshake: one of the two below, or an [mqqb.Failure].
type Status string

// The statuses of a host that shook hands.
const (
	Answers   Status = "answers"
	Rehearsal Status = "rehearsal"
)

// Host is a machine to which messages are to go, were going, or both.
type Host struct {
	Name   string
	Queues []*Queue

	Status       Status
	QueueManager msmq.GUID
	// Err says why there was no handshake, and Unasked why the management interface told nothing.
	Err, Unasked error
	// BytesInUse is -1 if it is not known.
	BytesInUse int64

	isNew, isOld bool
	// messages and bytes are to arrive, and originals were on their way here.
	messages, bytes, originals int64
	// local and remote are the ends of the connection.
	local, remote netip.Addr
	// computer is what the machine calls itself.
	computer string
}

// Report is what was found.
type Report struct {
	Hosts []*Host
	// Passed is set unless something stands in the way of sending, or could not be checked at all.
	Passed bool

	checked  time.Time
	checks   []check
	findings reports.Findings
}

// Run makes the checks. It fails only if ctx ends.
func Run(ctx context.Context, o Options) (*Report, error) {
	r := &Report{Passed: true, checked: time.Now()}
	if o.Targets == nil {
		r.checkService(o)
	} else {
		r.Hosts = o.Targets.sorted()
		o.visitAll(ctx, r.Hosts)
		r.judgeHosts(o)
		r.judgeQueues()
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r.checkSender(o)
	return r, nil
}

// problem notes something that stands in the way, and remark something that is only good to know.
func (r *Report) problem(code string, messages int64, format string, args ...any) {
	r.Passed = false
	r.remark(code, messages, format, args...)
}

func (r *Report) remark(code string, messages int64, format string, args ...any) {
	r.findings = append(r.findings, reports.Finding{Code: code, Messages: int(messages), Text: fmt.Sprintf(format, args...)})
}

func (o *Options) visitAll(ctx context.Context, hosts []*Host) {
	var visits errgroup.Group
	visits.SetLimit(maxParallel)
	pace := time.NewTicker(startGap)
	defer pace.Stop()
	var mutex sync.Mutex
	done := 0
	for _, h := range hosts {
		if ctx.Err() != nil {
			break
		}
		<-pace.C
		visits.Go(func() error {
			o.visit(ctx, h)
			mutex.Lock()
			defer mutex.Unlock()
			done++
			if o.Progress != nil {
				o.Progress(done)
			}
			return nil
		})
	}
	_ = visits.Wait() // What fails is kept with its host.
}

func (o *Options) visit(ctx context.Context, h *Host) {
	h.Err = o.shakeHands(ctx, h)
	switch {
	case h.Err != nil:
		h.Status = Status(mqqb.FailureOf(h.Err))
	case mqqb.IsRehearsal(h.QueueManager):
		h.Status = Rehearsal
	default:
		h.Status = Answers
	}
	if h.Status == Answers && h.isNew && o.Service != nil {
		h.Unasked = o.askManager(ctx, h)
	}
}

func (o *Options) shakeHands(ctx context.Context, h *Host) error {
	dialer := net.Dialer{Deadline: time.Now().Add(o.Timeout)}
	conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(h.Name, strconv.Itoa(o.Port)))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	h.local, h.remote = mqqb.Endpoint(conn.LocalAddr()).Addr(), mqqb.Endpoint(conn.RemoteAddr()).Addr()
	session, err := mqqb.Initiate(conn, mqqb.Config{GUID: msmq.NewGUID(), Window: mqqb.DefaultWindow, Timeout: o.Timeout})
	if err == nil {
		h.QueueManager = session.Peer()
	}
	return err
}
