package replay

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
	"github.com/mqrescue/mqrescue/internal/msmq/mqqb"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

const (
	hostA  = "198.51.100.1"
	hostB  = "198.51.100.2"
	orders = `DIRECT=TCP:` + hostA + `\private$\orders`
)

// TestMain keeps the tests that use no simulated world out of the user's own state folder.
func TestMain(m *testing.M) { ledgertest.Main(m) }

// world is a folder and a simulated network, on a clock that jumps whenever everything waits.
type world struct {
	*testing.T
	// state is the state folder of the user who runs the replays.
	folder, state string
	network       *simNetwork
	ctx           context.Context
	serving       sync.WaitGroup
	warning       sync.Mutex
	warnings      []string
}

// startCompressors has the shared compressors made outside any bubble, which would own their channels.
var startCompressors sync.Once

func simulate(t *testing.T, story func(*world)) {
	t.Helper()
	folder, state := t.TempDir(), t.TempDir()
	startCompressors.Do(func() {
		// A large body has a compressor of its own.
		messages := numbered(1, false)
		messages[0].Body = make([]byte, 3<<20)
		if _, err := Run(t.Context(), writeArchive(t, filepath.Join(t.TempDir(), "a.mqa"), messages), Options{To: orders}); err != nil {
			t.Fatal(err)
		}
	})
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithCancel(t.Context())
		w := &world{T: t, folder: folder, state: state, network: &simNetwork{}, ctx: ctx}
		defer w.serving.Wait()
		defer stop()
		story(w)
	})
}

// numbered returns messages whose labels are their positions.
func numbered(n int, transactional bool) []dump.Message {
	messages := make([]dump.Message, n)
	for i := range messages {
		messages[i] = dump.Message{
			ID: fmt.Sprintf(`11111111-2222-3333-4444-555555555555\%d`, i+1), Label: fmt.Sprint(i), Body: fmt.Appendf(nil, "body %d", i),
			Destination: orders, Priority: dump.DefaultPriority, Recoverable: true, Transactional: transactional,
		}
	}
	return messages
}

func writeArchive(t testing.TB, path string, messages []dump.Message) string {
	t.Helper()
	w, err := dump.Create(path, dump.WriterOptions{Force: true})
	for i := 0; i < len(messages) && err == nil; i++ {
		err = w.Write(messages[i])
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func (w *world) archive(name string, messages []dump.Message) string {
	return writeArchive(w, filepath.Join(w.folder, name), messages)
}

// queues is a peer.Store that holds a message only once it has been synced.
type queues struct {
	mu             sync.Mutex
	written, taken []dump.Message
	stop           func()
}

func (q *queues) Write(m dump.Message) error {
	q.written = append(q.written, m)
	return nil
}

func (q *queues) Sync() error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.taken, q.written = append(q.taken, q.written...), nil
	return nil
}

func (q *queues) messages() []dump.Message {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.taken)
}

func (q *queues) labels() string {
	var labels []string
	for _, m := range q.messages() {
		labels = append(labels, m.Label)
	}
	return strings.Join(labels, " ")
}

func (w *world) listener(host string) net.Listener {
	listener, err := w.network.listen(host + ":1801")
	if err != nil {
		w.Fatal(err)
	}
	return listener
}

// receiver runs what 'mqrescue listen' runs.
func (w *world) receiver(host string, o peer.Options) *queues {
	ctx, cancel := context.WithCancel(w.ctx)
	done := make(chan struct{})
	q, listener := &queues{stop: func() { cancel(); <-done }}, w.listener(host)
	w.serving.Go(func() {
		defer close(done)
		if _, err := peer.Serve(ctx, listener, q, o); err != nil {
			w.Error(err)
		}
	})
	return q
}

func (w *world) serve(host string, serve func(net.Conn)) (stop func()) {
	listener := w.listener(host)
	w.serving.Go(func() { mqqb.Serve(w.ctx, listener, serve) })
	return func() { _ = listener.Close() }
}

// unsynced spares the tests the real disk's syncs.
type unsynced struct{ ledger.File }

func (unsynced) Sync() error { return nil }

func (w *world) try(ctx context.Context, archive string, o Options) (*Report, error) {
	if o.To == "" && o.Allow == nil {
		o.To = orders
	}
	if o.wrapFile == nil {
		o.wrapFile = func(f ledger.File) ledger.File { return unsynced{f} }
	}
	if o.State == "" {
		o.State = w.state
	}
	o.network, o.Warn = w.network, func(text string) {
		w.warning.Lock()
		defer w.warning.Unlock()
		w.warnings = append(w.warnings, text)
	}
	return Run(ctx, archive, o)
}

// send executes a replay and checks its counts. Total is worked out.
func (w *world) send(archive string, o Options, want Counts) *Report {
	w.Helper()
	o.Execute = true
	report, err := w.try(w.ctx, archive, o)
	if err != nil {
		w.Fatal(err)
	}
	want.Total = want.Confirmed + want.Accepted + want.Rejected + want.InDoubt + want.Skipped + want.NotSent
	if report.Counts != want {
		w.Fatalf("counts %+v, want %+v\n%+v\n%+v", report.Counts, want, report.Destinations, report.Findings)
	}
	return report
}

func (w *world) expect(what, got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("%s: %q, want %q", what, got, want)
	}
}

func (w *world) expectIn(text string, parts ...string) {
	w.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			w.Errorf("%q does not say %q", text, part)
		}
	}
}

func codes(r *Report) string {
	var list []string
	for _, f := range r.Findings {
		list = append(list, fmt.Sprintf("%s=%d", f.Code, f.Messages))
	}
	slices.Sort(list)
	return strings.Join(list, " ")
}

// ask returns what the ledger and the journals beside an archive say of its messages.
func (w *world) ask(archive string) *ledger.Query {
	w.Helper()
	l, err := ledger.Open(ledger.Options{State: w.state, Beside: []string{archive}})
	if err = cmp.Or(err, l.Unread); err != nil {
		w.Fatal(err)
	}
	q, err := l.OfArchive(w.ctx, archive)
	if err != nil {
		w.Fatal(err)
	}
	return q
}
