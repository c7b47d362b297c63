package dump

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/parallel"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

// WriterOptions say how an archive is made. The zero value replaces no file.
type WriterOptions struct {
	// Force allows replacing an existing file, unless Protect names it.
	Force   bool
	Protect []string
	// Tool and Command go into the manifest.
	Tool    string
	Command []string
	// OnlyCopy says that the source cannot be read again. The unfinished file
	// is then never deleted, by this writer or by a later one.
	OnlyCopy bool
	// Rewritten, Redacted, NewHosts and Repairs go into the manifest.
	Rewritten, Redacted bool
	NewHosts, Repairs   []string
	// Fast compresses in about half the time, for a file that is 5 to 10% larger.
	Fast bool
}

// Writer writes an archive as NAME.partial, and renames it when it is closed.
// It compresses blocks side by side, and keeps the slices of the messages that
// it is given until it has. One goroutine may use it at a time.
type Writer struct {
	file     *safefile.File
	id       archive.ID
	manifest Manifest
	effort   archive.Effort
	pending  batch
	messages int64
	numbers  numbering

	// queue holds the records in file order while they are being encoded.
	queue chan chan queued
	// room bounds their bytes, since one block may hold a message of 32 MiB.
	room    *semaphore.Weighted
	drained chan struct{}
	failure atomic.Pointer[error]
	closed  bool
}

// queued is a record to write or, with synced set, a request to sync.
type queued struct {
	record *archive.Record
	err    error
	synced chan struct{}
	// weight is what it has taken from the writer's room.
	weight int64
}

// maxQueuedBytes keeps every processor busy with blocks of the usual size.
const maxQueuedBytes = 16 << 20

// Create starts an archive at path that only its owner can read.
func Create(path string, o WriterOptions) (*Writer, error) {
	w := &Writer{
		manifest: Manifest{
			Tool: o.Tool, Command: o.Command, Created: time.Now().UTC(),
			OnlyCopy: o.OnlyCopy, Rewritten: o.Rewritten, Redacted: o.Redacted, NewHosts: o.NewHosts, Repairs: o.Repairs,
		},
		queue: make(chan chan queued, parallel.Workers()), drained: make(chan struct{}),
		room: semaphore.NewWeighted(maxQueuedBytes),
	}
	if o.Fast {
		w.effort = archive.Fast
	}
	_, _ = rand.Read(w.id[:]) // It never fails.
	// A redacted archive leaves the company. A name that the system will not give stays empty.
	if !o.Redacted {
		w.manifest.Machine, _ = os.Hostname()
		if u, err := user.Current(); err == nil {
			w.manifest.User = u.Username
		}
	}
	manifest, err := w.manifest.section()
	if err != nil {
		return nil, err
	}
	w.file, err = safefile.Create(path, safefile.Options{Force: o.Force, Protect: o.Protect, CheckLeftover: checkLeftover})
	if err != nil {
		return nil, err
	}
	header := archive.Record{Kind: archive.Header, Archive: w.id, Sections: []archive.Section{manifest}}
	if _, err = w.file.Write(header.Append(nil)); err == nil && o.OnlyCopy {
		// Sync promises nothing while the file's name can still be lost.
		err = safefile.SyncDir(filepath.Dir(path))
	}
	if err != nil {
		w.file.Abort()
		return nil, writeError(err)
	}
	go w.drain()
	return w, nil
}

// checkLeftover lets an earlier run's file go only if it is unfinished and known
// to be replaceable, or holds no message.
func checkLeftover(f *os.File) error {
	info, err := f.Stat()
	if err != nil || info.Size() == 0 {
		return err
	}
	file := archive.File{ReaderAt: f, Size: info.Size()}
	if m, found := findManifest(file); found && !m.OnlyCopy {
		if file.Index() != nil {
			return safefile.ErrKeep // Someone may have given a finished archive that name.
		}
		return nil
	}
	if header, err := file.RecordAt(0); err == nil && header.End == file.Size {
		return nil
	}
	return fmt.Errorf("%s is left from an earlier run and may hold the only copy of its messages; "+
		"save them with 'mqrescue recover' and move it away, or choose another output name", f.Name())
}

func writeError(err error) error {
	return fmt.Errorf("cannot write the archive: %w; free some space or choose another place", err)
}

func (w *Writer) drain() {
	defer close(w.drained)
	var written int64
	var buffer []byte
	for next := range w.queue {
		q := <-next
		switch {
		case w.err() != nil:
		case q.err != nil:
			w.failure.Store(&q.err)
		case q.synced != nil:
			w.failOn(w.file.Sync())
		default:
			q.record.Archive, q.record.First = w.id, written
			written += int64(q.record.Count)
			var bodies []byte
			buffer, bodies = q.record.AppendFrame(buffer[:0])
			_, err := w.file.Write(buffer)
			if err == nil && len(bodies) > 0 {
				_, err = w.file.Write(bodies)
			}
			w.failOn(err)
		}
		w.room.Release(q.weight)
		if q.synced != nil {
			close(q.synced)
		}
	}
}

func (w *Writer) failOn(err error) {
	if err != nil {
		err = writeError(err)
		w.failure.Store(&err)
	}
}

func (w *Writer) err() error {
	if err := w.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *Writer) usable() error {
	if w.closed {
		return errors.New("the archive is already closed")
	}
	return w.err()
}

func (w *Writer) enqueue(q queued) {
	ready := make(chan queued, 1)
	ready <- q
	w.queue <- ready
}

// reserve waits until a block of that size may join the queue.
func (w *Writer) reserve(size int) (weight int64) {
	weight = int64(min(size, maxQueuedBytes))
	_ = w.room.Acquire(context.Background(), weight) // Only a context can make it fail.
	return weight
}

func (w *Writer) flush() {
	if len(w.pending.messages) > 0 {
		w.encode(w.pending.take())
	}
}

func (w *Writer) encode(full batch) {
	weight, ready := w.reserve(full.size), make(chan queued, 1)
	w.queue <- ready
	go func() {
		record, err := encodeBlock(full, w.effort)
		ready <- queued{record: record, err: err, weight: weight}
	}()
}

// Write adds a message. A failure to store it may show only in a later call.
func (w *Writer) Write(m Message) error { return w.write(m, nil) }

func (w *Writer) write(m Message, traits *Traits) error {
	if err := w.usable(); err != nil {
		return err
	}
	if err := m.CheckSize(); err != nil {
		return fmt.Errorf("cannot archive message %d: %w", w.messages+1, err)
	}
	if err := w.numbers.identify(&m); err != nil {
		return err
	}
	if len(m.Body) >= blockTargetSize {
		w.flush() // In a block of its own, it is compressed where it lies.
	}
	w.messages++
	if w.pending.add(&m, traits) {
		w.flush()
	}
	return nil
}

// WriteBlock adds the messages of b. A whole block of another archive is
// checked and copied, not compressed again. After a [DamageError] nothing of b
// has been written, and the writer can go on.
func (w *Writer) WriteBlock(b *Block) error {
	if err := w.usable(); err != nil {
		return err
	}
	// Short blocks, as a listener syncs them, are worth packing anew.
	if b.stored != nil && !b.narrowed && b.stored.hasIndexes() && b.stored.record.Size() >= minCopiedSize && b.stored.isIdentified() {
		record, err := b.stored.copy()
		if err != nil {
			return b.failure(err)
		}
		w.flush()
		w.messages += int64(record.Count)
		w.enqueue(queued{record: record, weight: w.reserve(record.Size())})
		return nil
	}
	// An earlier index tells of the bodies before their edit, so only a rewrite may keep it.
	if b.earlier != nil && !b.narrowed && w.manifest.Rewritten && !w.manifest.Redacted {
		return w.writeEdited(b)
	}
	messages, err := b.Messages()
	for i := 0; i < len(messages) && err == nil; i++ {
		err = w.write(messages[i], b.knownTraits(i))
	}
	return err
}

// writeEdited keeps the messages of b together, as the indexes of the block that it was made from have them.
func (w *Writer) writeEdited(b *Block) error {
	for i := range b.messages {
		if err := b.messages[i].CheckSize(); err != nil {
			return fmt.Errorf("cannot archive message %d: %w", w.messages+int64(i)+1, err)
		}
	}
	w.flush()
	w.messages += int64(len(b.messages))
	w.encode(batch{messages: slices.Clone(b.messages), traits: b.inherited, size: int(b.Size()), earlier: b.earlier})
	return nil
}

const minCopiedSize = 16 << 10

// Count returns the number of messages added so far.
func (w *Writer) Count() int64 { return w.messages }

// PartialName returns the name that the file has until it is closed.
func (w *Writer) PartialName() string { return w.file.Name() }

// AddInput records a file that the archive was made from.
func (w *Writer) AddInput(input Input) { w.manifest.Inputs = append(w.manifest.Inputs, input) }

// AddFinding records a finding that the messages alone cannot show.
func (w *Writer) AddFinding(f Finding) { w.manifest.Findings = append(w.manifest.Findings, f) }

// SetPlan records the plan of a saved change, which is JSON.
func (w *Writer) SetPlan(plan []byte) { w.manifest.Plan = plan }

// Sync returns when every message so far is on disk, where [Reader] finds it
// even if the file is never finished.
func (w *Writer) Sync() error {
	if err := w.usable(); err != nil {
		return err
	}
	w.flush()
	synced := make(chan struct{})
	w.enqueue(queued{synced: synced})
	<-synced
	return w.err()
}

func (w *Writer) stop() {
	w.closed = true
	w.numbers.Close()
	close(w.queue)
	<-w.drained
}

// Close finishes the archive and gives it its name. If that fails, it acts like [Writer.Abort].
func (w *Writer) Close() error {
	if w.closed {
		return w.usable()
	}
	w.flush()
	w.manifest.Finished, w.manifest.Messages = time.Now().UTC(), w.messages
	manifest, err := w.manifest.section()
	w.enqueue(queued{record: archive.NewIndex(w.id, w.messages, manifest), err: err})
	w.stop()
	if err = w.err(); err == nil {
		err = w.file.Commit()
	}
	if err != nil {
		w.settle(w.manifest.OnlyCopy)
	}
	return err
}

// Suspend stops writing and leaves the messages so far, synced, in the
// unfinished file.
func (w *Writer) Suspend() error {
	if w.closed {
		return w.usable()
	}
	w.flush()
	w.stop()
	return errors.Join(w.err(), w.file.Keep())
}

// Abort gives the archive up. The unfinished file is removed unless it may
// hold the only copy of a message. After Close or Suspend it does nothing, so
// it can be deferred.
func (w *Writer) Abort() {
	if w.closed {
		return
	}
	if w.manifest.OnlyCopy {
		w.flush()
	}
	w.stop()
	w.settle(w.manifest.OnlyCopy)
}

func (w *Writer) settle(keep bool) {
	if keep && w.messages > 0 {
		_ = w.file.Keep() // The caller is already reporting a failure.
		return
	}
	w.file.Abort()
}
