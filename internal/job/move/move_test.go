package move

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

// The command's tests run the real steps with a fault at every call to the service. These fail the steps themselves.

const stuck = `DIRECT=TCP:192.0.2.1\private$\orders`

var errDiskFull = errors.New("disk full")

// fakeSteps confirm the first message and leave the others unsent.
type fakeSteps struct {
	failAt string
	during func()
	copies []live.Copy
}

func (f *fakeSteps) step(name string) error {
	if f.during != nil {
		f.during()
	}
	if name == f.failAt {
		return errDiskFull
	}
	return nil
}

func (f *fakeSteps) Dump(ctx context.Context, service mqrt.Service, _ Round, _ live.IDSet) (int, error) {
	r := live.Reader{Service: service, Target: live.Target{Name: stuck, Machine: mqrttest.Computer, Outgoing: true}}
	for m, err := range r.Messages(ctx) {
		if err != nil {
			return 0, err
		}
		f.copies = append(f.copies, live.Copy{ID: m.ID, Origin: m.Origin, Confirmed: f.copies == nil})
	}
	return len(f.copies), f.step("dump")
}

func (f *fakeSteps) Rewrite(context.Context, Round) error { return f.step("rewrite") }

func (f *fakeSteps) Replay(_ context.Context, r Round, _ bool) error {
	if err := f.step("start of replay"); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(r.Journal(), []byte("journal"), 0o600), f.step("end of replay"))
}

func (f *fakeSteps) Copies(Round) iter.Seq2[live.Copy, error] {
	return func(yield func(live.Copy, error) bool) {
		for _, c := range f.copies {
			if !yield(c, f.step("journal")) {
				return
			}
		}
	}
}

func newJob(t *testing.T, steps *fakeSteps) (Job, *mqrttest.Store) {
	s := mqrttest.New()
	q := s.Queue(stuck)
	s.Put(q, mqrt.NewMessage())
	s.Put(q, mqrt.NewMessage())
	from := live.Target{Name: stuck, Machine: mqrttest.Computer, Outgoing: true}
	return Job{Service: s, From: from, To: stuck + "2", Dir: t.TempDir(), Steps: steps}, q
}

func TestAFailedStepRestoresTheQueueAndRemovesOnlyTheConfirmed(t *testing.T) {
	for step, left := range map[string]int{"dump": 2, "rewrite": 2, "start of replay": 2, "end of replay": 1, "journal": 2} {
		job, q := newJob(t, &fakeSteps{failAt: step})
		result, err := Run(t.Context(), job)
		if !errors.Is(err, errDiskFull) || q.Paused || len(q.Messages) != left || result.Removed != 2-left {
			t.Errorf("%s: %v, paused %t, %d left, %+v", step, err, q.Paused, len(q.Messages), result)
		}
	}
}

func TestTwoMovesCannotShareAFolder(t *testing.T) {
	steps := &fakeSteps{}
	job, q := newJob(t, steps)
	steps.during = func() {
		if _, err := Run(t.Context(), job); err == nil || !strings.Contains(err.Error(), "other move") || !q.Paused {
			t.Errorf("the second move: %v, paused %t", err, q.Paused)
		}
	}
	if _, err := Run(t.Context(), job); err != nil {
		t.Error(err)
	}
}

func TestAFolderThatCannotBeTrustedIsRefused(t *testing.T) {
	for want, content := range map[string]string{
		"is damaged": "{", "format version 2": `{"version":2}`, "holds the move of q": `{"version":1,"queue":"q"}`, "is missing": "",
	} {
		job, q := newJob(t, &fakeSteps{})
		name := stateName
		if content == "" {
			name = "001-rewritten.mqa.journal"
		}
		if err := os.WriteFile(filepath.Join(job.Dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := Run(t.Context(), job); err == nil || !strings.Contains(err.Error(), want) || len(q.Messages) != 2 {
			t.Errorf("%s: %v", want, err)
		}
	}
}
