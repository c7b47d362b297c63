package move

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/localsend"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
	"github.com/mqrescue/mqrescue/replay"
)

// The command's tests put a fault at every call to the service. These put one in the folder.

const stuck = `DIRECT=TCP:192.0.2.1\private$\orders`

func newJob(t *testing.T) (Job, *mqrttest.Service, *mqrttest.Store) {
	ledgertest.Fresh(t)
	s := mqrttest.New()
	q := s.Queue(stuck)
	s.Put(q, mqrt.NewMessage())
	s.Put(q, mqrt.NewMessage())
	job := Job{Service: s, From: live.Target{Name: stuck, Machine: mqrttest.Computer, Outgoing: true}, To: stuck + "2", Dir: t.TempDir()}
	job.Replay.Local = &localsend.Transport{Service: s}
	s.Far(job.To)
	return job, s, q
}

func TestAFileThatCannotBeWrittenRestoresTheQueueAndRemovesNothing(t *testing.T) {
	for _, name := range []string{"001-original.mqa", "001-rewritten.mqa", "001-rewritten.mqa.journal"} {
		job, s, q := newJob(t)
		s.Before = func(call string) error {
			if call == "Pause" {
				return os.Mkdir(filepath.Join(job.Dir, name), 0o700)
			}
			return nil
		}
		result, err := Run(t.Context(), job)
		if err == nil || !strings.Contains(err.Error(), name) || q.Paused || len(q.Messages) != 2 || result.Removal.Removed != 0 {
			t.Errorf("%s: %v, paused %t, %d left, %+v", name, err, q.Paused, len(q.Messages), result)
		}
	}
}

func TestTwoMovesCannotShareAFolder(t *testing.T) {
	job, s, q := newJob(t)
	tried := false
	s.Before = func(call string) error {
		if call != "Send" || tried {
			return nil
		}
		tried = true
		if _, err := Run(t.Context(), job); err == nil || !strings.Contains(err.Error(), "other move") || !q.Paused {
			t.Errorf("the second move: %v, paused %t", err, q.Paused)
		}
		return nil
	}
	if result, err := Run(t.Context(), job); err != nil || !tried || !result.Complete() {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestAFolderThatCannotBeTrustedIsRefused(t *testing.T) {
	for want, content := range map[string]string{
		"is damaged": "{", "format version 2": `{"version":2}`, "is missing": "",
		"holds the move of q": `{"version":1,"queue":"q","machine":"` + mqrttest.Computer + `"}`,
		"on APP02":            `{"version":1,"queue":` + strconv.Quote(stuck) + `,"machine":"APP02"}`,
	} {
		job, _, q := newJob(t)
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

func TestWhatIsNotComplete(t *testing.T) {
	for _, r := range []Result{{PartlyRead: true}, {Replayed: &replay.Report{Counts: replay.Counts{Skipped: 1}}}} {
		if r.Complete() {
			t.Errorf("%+v is complete", r)
		}
	}
}
