package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

const (
	// 'mqrescue listen' runs on a host of its own, and on a spare port of each real host.
	rehearsalHost = "198.51.100.9"
	rehearsalPort = 1802
)

// night is one seeded story of an operator who makes slips, under one state folder.
type night struct {
	*world
	random          *rand.Rand
	real, rehearsal []*queues
	archives        []*nightArchive
	names           int
	// backups holds an earlier content of each journal.
	backups map[string][]byte
}

type nightArchive struct {
	path     string
	messages []dump.Message
}

// arrival is a message in a queue. Label and extension tell the story's messages apart.
type arrival struct{ queue, label, extension string }

func arrivalOf(m *dump.Message, queue string) arrival {
	return arrival{address.KeyOf(queue), m.Label, string(m.Extension)}
}

func TestSlipSimulation(t *testing.T) {
	for seed := range scheduleCount() {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			simulate(t, func(w *world) {
				n := &night{world: w, random: rand.New(rand.NewPCG(seed, 14)), backups: map[string][]byte{}}
				n.setUp()
				slips := []func(){
					n.replayPlainly, n.replayPlainly, n.replayBroken, n.rehearse, n.rehearse, n.replayToAnotherQueue, n.replayTwiceAtOnce,
					n.rename, n.copyArchive, n.rewriteAgain, n.rewriteAgain, n.copyJournal, n.backUp, n.backUp, n.restore, n.restore,
					n.copyToAnotherFolder, n.copyToAnotherFolder, n.loseJournal, n.loseJournal, n.mapBack, n.editBodies, n.damageLedger,
				}
				for range 4 + n.random.IntN(8) {
					slips[n.random.IntN(len(slips))]()
				}
				n.finish()
			})
		})
	}
}

func (n *night) oneIn(chances int) bool { return n.random.IntN(chances) == 0 }

func (n *night) newName(suffix string) string {
	n.names++
	return filepath.Join(n.folder, fmt.Sprint(n.names, suffix))
}

func (n *night) anyArchive() *nightArchive { return n.archives[n.random.IntN(len(n.archives))] }

func (n *night) setUp() {
	messages, kinds := numbered(3+n.random.IntN(12), false), n.random.IntN(3)
	for i := range messages {
		m := &messages[i]
		m.Origin = dump.Origin{File: "export.jsonl", Line: int64(i + 1)}
		m.Transactional = kinds == 1 || kinds == 2 && n.oneIn(2)
		if n.oneIn(3) {
			m.Destination = `DIRECT=TCP:` + hostB + `\private$\orders`
		}
		if n.oneIn(2) {
			m.Body = wcfBody("orders")
		}
		switch {
		case n.oneIn(4):
			m.ID = ""
		case i > 0 && messages[i-1].ID != "" && n.oneIn(4):
			if *m = messages[i-1]; n.oneIn(2) {
				m.Extension = fmt.Append(nil, "not a repeat ", i)
			}
		}
	}
	n.archives = []*nightArchive{{n.archive("a.mqa", messages), messages}}

	var refusing sync.Mutex
	refusals := n.random.IntN(2) * n.random.IntN(4)
	judge := func(*msmq.UserMessage) msmq.Class {
		refusing.Lock()
		defer refusing.Unlock()
		if refusals--; refusals >= 0 {
			return msmq.NackQuota
		}
		return msmq.ClassNormal
	}
	n.real = []*queues{n.receiver(hostA, peer.Options{Judge: judge}), n.receiver(hostB, peer.Options{})}
	n.rehearsal = []*queues{n.receiver(rehearsalHost, peer.Options{Rehearsal: true})}
	for _, host := range []string{hostA, hostB} {
		listener, err := n.network.listen(fmt.Sprint(host, ":", rehearsalPort))
		n.must(err)
		q := &queues{}
		n.rehearsal = append(n.rehearsal, q)
		n.serving.Go(func() { _, _ = peer.Serve(n.ctx, listener, q, peer.Options{Rehearsal: true}) })
	}
}

func (n *night) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

// attempt is one replay command.
type attempt struct {
	archive    *nightArchive
	options    Options
	first, end int
	rehearsal  bool
}

func (n *night) draw() attempt {
	a := attempt{archive: n.anyArchive(), options: Options{Allow: []string{"198.51.100.0/24"}, Execute: true, Timeout: 10 * time.Second}}
	if a.end = len(a.archive.messages); n.oneIn(2) {
		a.first = n.random.IntN(a.end)
		a.end -= n.random.IntN(a.end - a.first)
	}
	a.options.Select = positions(a.first, a.end)
	if n.oneIn(4) {
		a.options.Journal = a.archive.path + ".named"
	}
	if n.oneIn(5) {
		a.options.Limit = 1 + n.random.IntN(3)
	}
	if n.oneIn(6) {
		a.options.Allow = []string{hostA}
	}
	return a
}

func (n *night) run(ctx context.Context, a attempt) *Report {
	report, err := n.try(ctx, a.archive.path, a.options)
	n.Logf("replay %s [%d:%d] to %q port %d journal %q: %v", filepath.Base(a.archive.path), a.first, a.end, a.options.To, a.options.Port, a.options.Journal, err)
	if err != nil && !errors.Is(err, errDead) && !strings.Contains(err.Error(), "another replay") {
		n.Error(err)
	}
	if err != nil {
		return nil
	}
	n.Logf("%+v %s", report.Counts, codes(report))
	return report
}

func (n *night) runAndCheck(ctx context.Context, a attempt) {
	report := n.run(ctx, a)
	n.check()
	n.checkClaim(a, report)
	if report != nil && !a.rehearsal {
		n.checkRemovable(a, report)
	}
}

// checkRemovable holds the second invariant in its strict form: the queue must be the one that the latest run wanted.
func (n *night) checkRemovable(a attempt, r *Report) {
	q := n.ask(a.archive.path)
	held := count(n.real)
	for i := a.first; i < a.end; i++ {
		m := &a.archive.messages[i]
		meant := cmp.Or(a.options.To, m.Destination)
		leftOut := slices.Equal(a.options.Allow, []string{hostA}) && address.HostOf(meant) != hostA
		// What another journal has delivered stays delivered, as in a rollback.
		if d := q.Of(i).Delivery; !leftOut && d.Delivered() && d.Run.JournalID == r.journal.ID && held[arrivalOf(m, meant)] == 0 {
			n.Fatalf("message %d is removable by %+v, but is not in %s", i, q.Of(i).Delivery, meant)
		}
	}
}

func (n *night) replayPlainly() { n.runAndCheck(n.ctx, n.draw()) }

func (n *night) replayBroken() {
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	m := &machine{random: rand.New(rand.NewPCG(n.random.Uint64(), 0)), cancel: cancel, steps: 3 + n.random.IntN(25), graceful: n.oneIn(5)}
	a := n.draw()
	a.options.wrapFile = func(f ledger.File) ledger.File {
		m.File = f
		return m
	}
	n.network.tamper = m.rig
	n.runAndCheck(ctx, a)
	n.network.tamper = nil
}

func (n *night) rehearse() {
	a := n.draw()
	if a.rehearsal = true; n.oneIn(2) {
		a.options.Port = rehearsalPort
	} else {
		a.options.Allow, a.options.To = nil, rehearsalHost+`\private$\orders`
	}
	n.runAndCheck(n.ctx, a)
}

func (n *night) replayToAnotherQueue() {
	a := n.draw()
	a.options.Allow, a.options.To, a.options.Release = nil, orders+"2", AllowMismatch
	n.runAndCheck(n.ctx, a)
}

func (n *night) replayTwiceAtOnce() {
	attempts, reports := [...]attempt{n.draw(), n.draw()}, [2]*Report{}
	var running sync.WaitGroup
	for i := range attempts {
		delay := time.Duration(i*n.random.IntN(3)) * time.Second
		attempts[i].options.Rate = float64(n.random.IntN(3))
		running.Go(func() {
			time.Sleep(delay)
			reports[i] = n.run(n.ctx, attempts[i])
		})
	}
	running.Wait()
	n.check()
	for i, a := range attempts {
		n.checkClaim(a, reports[i])
	}
}

func (n *night) rename() {
	a, name := n.anyArchive(), n.newName(".mqa")
	n.must(os.Rename(a.path, name))
	a.path = name
}

func (n *night) copyFile(from, to string) {
	content, err := os.ReadFile(from)
	n.must(err)
	n.must(os.WriteFile(to, content, 0o600))
}

func (n *night) copyArchive() {
	from, name := n.anyArchive(), n.newName(".mqa")
	n.copyFile(from.path, name)
	n.archives = append(n.archives, &nightArchive{name, from.messages})
	// Both copies of the journal may then go on, each in its own way.
	if _, err := os.Stat(ledger.PathFor(from.path)); err == nil && n.oneIn(2) {
		n.copyFile(ledger.PathFor(from.path), ledger.PathFor(name))
	}
}

func (n *night) rewriteAgain() {
	rules := []rewrite.Rule{{Old: "old.example", New: "new.example"}, {Old: "new.example", New: "a-longer-name.example"}}
	rewriter, err := rewrite.New(rules[n.random.IntN(2):][:1], rewrite.Options{})
	n.must(err)
	n.changed(func(m *dump.Message) { *m, _ = rewriter.Message(*m) })
}

func (n *night) journals() (paths []string) {
	for _, pattern := range []string{"*.journal", "*.named", "*/*.journal"} {
		found, err := filepath.Glob(filepath.Join(n.folder, pattern))
		n.must(err)
		paths = append(paths, found...)
	}
	return paths
}

func (n *night) copyToAnotherFolder() {
	from, folder := n.anyArchive(), n.newName("")
	n.must(os.Mkdir(folder, 0o700))
	n.copyFile(from.path, filepath.Join(folder, "a.mqa"))
	n.archives = append(n.archives, &nightArchive{filepath.Join(folder, "a.mqa"), from.messages})
	n.replayPlainly()
}

// loseJournal deletes one, or empties it as a full disk does.
func (n *night) loseJournal() {
	if paths := n.journals(); len(paths) > 0 && n.oneIn(2) {
		n.must(os.Remove(paths[n.random.IntN(len(paths))]))
	} else if len(paths) > 0 {
		n.must(os.Truncate(paths[n.random.IntN(len(paths))], 0))
	}
	n.replayPlainly()
}

// changed adds an archive of changed messages, from which some are left out.
func (n *night) changed(change func(*dump.Message)) {
	var messages []dump.Message
	for _, m := range n.anyArchive().messages {
		m.KeepIdentity()
		change(&m)
		if len(messages) == 0 || !n.oneIn(8) {
			messages = append(messages, m)
		}
	}
	n.archives = append(n.archives, &nightArchive{writeArchive(n, n.newName(".mqa"), messages), messages})
}

func (n *night) mapBack() {
	n.changed(func(m *dump.Message) {
		m.Destination = strings.NewReplacer(hostA, hostB, hostB, hostA).Replace(m.Destination)
	})
	n.replayPlainly()
}

func (n *night) editBodies() {
	n.changed(func(m *dump.Message) { m.Body = fmt.Append(nil, "edited ", n.names) })
	n.replayPlainly()
}

// damageLedger cuts a log short. The next run must mend it from a journal, or else refuse.
func (n *night) damageLedger() {
	logs, err := filepath.Glob(filepath.Join(n.state, "ledger", "*.log"))
	n.must(err)
	if len(logs) == 0 {
		return
	}
	path := logs[n.random.IntN(len(logs))]
	content, err := os.ReadFile(path)
	n.must(err)
	n.must(os.Truncate(path, int64(n.random.IntN(len(content)+1))))
	a := n.draw()
	if _, err := n.try(n.ctx, a.archive.path, a.options); err != nil {
		n.must(os.WriteFile(path, content, 0o600))
	}
	n.check()
}

func (n *night) copyJournal() {
	if paths := n.journals(); len(paths) > 0 {
		n.copyFile(paths[n.random.IntN(len(paths))], n.newName(".bak"))
	}
}

// backUp is followed by a run, so that the backup is soon an old one.
func (n *night) backUp() {
	for _, path := range n.journals() {
		content, err := os.ReadFile(path)
		n.must(err)
		n.backups[path] = content
	}
	n.replayPlainly()
}

// restore puts the backups back.
func (n *night) restore() {
	for path, content := range n.backups {
		n.must(os.WriteFile(path, content, 0o600))
	}
	n.replayPlainly()
}

func count(receivers []*queues) map[arrival]int {
	held := map[arrival]int{}
	for _, q := range receivers {
		for _, m := range q.messages() {
			held[arrivalOf(&m, m.Destination)]++
		}
	}
	return held
}

// check holds two invariants: nothing arrives twice, in whichever queues, and nothing is removable unless a real queue holds it.
func (n *night) check() {
	time.Sleep(2 * time.Second) // The receivers finish with what has reached them.
	held, anywhere := count(n.real), map[arrival]int{}
	for a, times := range held {
		a.queue = ""
		anywhere[a] += times
		if anywhere[a] > 1 {
			n.Fatalf("%+v arrived %d times", a, anywhere[a])
		}
	}
	a := n.anyArchive()
	q := n.ask(a.path)
	for i := range a.messages {
		if d := q.Of(i).Delivery; d.Delivered() && held[arrivalOf(&a.messages[i], d.Queue)] == 0 {
			n.Fatalf("message %d of %s is removable by %+v, but that queue lacks it", i, a.path, d)
		}
	}
}

// checkClaim holds the third: exit code 0 means that everything selected is where it was meant to go.
func (n *night) checkClaim(a attempt, r *Report) {
	if r == nil || !r.Complete() || r.Deferred > 0 {
		return
	}
	receivers := n.real
	if a.rehearsal {
		receivers = slices.Concat(n.real, n.rehearsal)
	}
	held := count(receivers)
	for i := a.first; i < a.end; i++ {
		m, meant := &a.archive.messages[i], a.options.To
		if meant == "" {
			meant = m.Destination
		}
		if held[arrivalOf(m, meant)] == 0 {
			n.Fatalf("the replay was complete, but message %d is not in %s", i, meant)
		}
	}
}

// finish shows that the slips have lost nothing: a new journal delivers all that no other has in doubt.
func (n *night) finish() {
	a := n.archives[0]
	whole := attempt{archive: a, end: len(a.messages), options: Options{Allow: []string{hostA, hostB}, Execute: true, Journal: n.newName(".journal")}}
	for range 4 {
		if r := n.run(n.ctx, whole); r == nil || r.Rejected == 0 {
			break
		}
	}
	n.check()
	held := count(n.real)
	q := n.ask(a.path)
	for i := range a.messages {
		if d := q.Of(i).Delivery; held[arrivalOf(&a.messages[i], d.Queue)] == 0 && (d.State != ledger.InDoubt || d.Rehearsal) {
			n.Errorf("message %d never arrived, and the ledger says %+v", i, d)
		}
	}
}
