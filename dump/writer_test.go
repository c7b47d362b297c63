package dump

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/mqrescue/mqrescue/internal/archive"
)

func TestWriteWaitsWhileTheQueueHasNoRoom(t *testing.T) {
	// The encoders are shared, and their channels must not belong to the bubble.
	for _, effort := range []archive.Effort{archive.Small, archive.Fast} {
		if _, err := archive.Compressed(archive.Bodies, []byte("x"), effort); err != nil {
			t.Fatal(err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		w, err := Create(filepath.Join(t.TempDir(), "a.mqa"), WriterOptions{})
		if err != nil {
			t.Fatal(err)
		}
		defer w.Abort()
		taken, written := w.reserve(maxQueuedBytes), make(chan error, 1)
		go func() { written <- w.Write(Message{Body: make([]byte, blockTargetSize)}) }()
		synctest.Wait()
		if len(written) > 0 {
			t.Error("a block joined a full queue")
		}
		w.room.Release(taken)
		if err := <-written; err != nil {
			t.Error(err)
		}
	})
}

func TestAFinishedArchiveIsNoLeftover(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.mqa")
	names := []string{path + ".partial", path}
	for _, name := range names {
		w, err := Create(name, WriterOptions{Tool: name})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(w.Write(Message{}), w.Close()); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range names {
		r, err := Open(name)
		if err != nil {
			t.Fatal(err)
		}
		if got := r.Manifest().Tool; got != name {
			t.Errorf("%s holds the archive that was written as %s", name, got)
		}
		_ = r.Close()
	}
}
