package input

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/mqrescue/mqrescue/dump"
)

func records(count int) []byte {
	var b []byte
	for i := range count {
		b = fmt.Appendf(b, `{"label":"%d","body":""}`+"\n", i*i*i)
	}
	return b
}

func readStdin(ctx context.Context, t *testing.T, stdin io.Reader) (s *Set, messages int, errs []error) {
	s, err := Open(ctx, []string{"-"}, Options{Stdin: stdin})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	for b, err := range s.Blocks() {
		if err != nil {
			errs = append(errs, err)
		} else {
			messages += b.Len()
		}
	}
	return s, messages, errs
}

func TestCompressedStreamsWholeAndCut(t *testing.T) {
	var gz, zs bytes.Buffer
	zw, _ := zstd.NewWriter(&zs)
	for _, w := range []io.WriteCloser{gzip.NewWriter(&gz), zw} {
		if _, err := w.Write(records(20000)); errors.Join(err, w.Close()) != nil {
			t.Fatal(err)
		}
	}
	for _, stored := range [][]byte{gz.Bytes(), zs.Bytes()} {
		s, messages, errs := readStdin(t.Context(), t, bytes.NewReader(stored))
		sum := sha256.Sum256(stored)
		want := dump.Input{Name: StdinName, Size: int64(len(stored)), SHA256: hex.EncodeToString(sum[:]), Messages: 20000}
		if digests, err := s.Digests(); messages != 20000 || errs != nil || err != nil || digests[0] != want {
			t.Errorf("%d messages, %v, %+v", messages, errs, digests)
		}
		_, messages, errs = readStdin(t.Context(), t, bytes.NewReader(stored[:len(stored)*3/4]))
		if messages < 5000 || messages == 20000 || len(errs) != 1 || !dump.IsDamage(errs[0]) || !strings.Contains(errs[0].Error(), "cut short") {
			t.Errorf("cut: %d messages, %v", messages, errs)
		}
	}
}

func TestADecompressionBombIsRefused(t *testing.T) {
	zw, _ := zstd.NewWriter(nil)
	filler := bytes.Repeat(zw.EncodeAll(make([]byte, 4<<20), nil), 1000)
	for _, head := range []string{`{"body":"`, "\xd4\xc3\xb2\xa1\x02\x00\x04\x00", "<JMSMessageExport>", "\x5d\x2a\x4d\x18"} {
		s, err := Open(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(append(zw.EncodeAll([]byte(head), nil), filler...))})
		if err == nil {
			for _, err = range s.Blocks() { //nolint:revive // Only the last error counts.
			}
			s.Close()
		}
		if err == nil || dump.IsDamage(err) || !strings.Contains(err.Error(), "decompression bomb") {
			t.Errorf("%q: got %v", head, err)
		}
	}
}

func TestAnInterruptedPipeHandsOverWhatItHad(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, w := io.Pipe()
	defer w.Close()
	go func() {
		_, _ = w.Write(records(3))
		cancel()
	}()
	if _, messages, errs := readStdin(ctx, t, r); messages != 3 || len(errs) != 1 || !errors.Is(errs[0], context.Canceled) {
		t.Errorf("%d messages, %v", messages, errs)
	}
}

func TestSmallBodiesShareOneBufferForTheirDigests(t *testing.T) {
	const files = 200
	folder := t.TempDir()
	for i := range files {
		if err := os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), []byte("body"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	s, err := Open(t.Context(), []string{folder}, Options{Raw: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	digests, err := s.Digests()
	runtime.ReadMemStats(&after)
	if each := (after.TotalAlloc - before.TotalAlloc) / files; err != nil || len(digests) != files || each > 8<<10 {
		t.Errorf("%d digests took %d bytes each: %v", len(digests), each, err)
	}
}

func FuzzAnyInput(f *testing.F) {
	for _, seed := range []string{string(records(2)), "\xff\xfe{\x00", "[{", "\x1f\x8b\x08", "\x28\xb5\x2f\xfd", "<JMSMessageExport>", "\x5d\x2a\x4d\x18"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		s, err := Open(t.Context(), []string{"-"}, Options{Stdin: bytes.NewReader(content)})
		if err == nil {
			defer s.Close()
			for _, err = range dump.Messages(s.Blocks()) {
				if err != nil {
					break
				}
			}
		}
		if err != nil && !strings.Contains(err.Error(), StdinName) {
			t.Errorf("the error does not name the input: %v", err)
		}
	})
}

func TestManyArchivesKeepFewFilesOpen(t *testing.T) {
	const archives = 3 * maxOpenFiles
	folder := t.TempDir()
	first := filepath.Join(folder, "0")
	w, err := dump.Create(first, dump.WriterOptions{})
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(w.Write(dump.Message{Body: []byte("x")}), w.Close())
	content, readErr := os.ReadFile(first)
	for i := 1; i < archives; i++ {
		err = errors.Join(err, readErr, os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), content, 0o600))
	}
	s, openErr := Open(t.Context(), []string{folder}, Options{})
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var blocks []*dump.Block
	for b := range s.Blocks() {
		blocks = append(blocks, b)
	}
	// By now the first files have been closed again.
	for _, b := range blocks {
		if messages, err := b.Messages(); err != nil || string(messages[0].Body) != "x" || len(s.handles.open) > maxOpenFiles {
			t.Fatalf("%v, with %d files open", err, len(s.handles.open))
		}
	}
	if len(blocks) != archives {
		t.Errorf("%d blocks", len(blocks))
	}
}

func TestAQueueIsReadNoFurtherThanNeeded(t *testing.T) {
	peeks := 0
	queue := Queue{Messages: func(yield func(dump.Message, error) bool) {
		for peeks = 1; peeks < 5000; peeks++ {
			if !yield(dump.Message{}, nil) {
				return
			}
		}
	}}
	s, err := Open(t.Context(), nil, Options{Queues: []Queue{queue}})
	if err != nil {
		t.Fatal(err)
	}
	for _, limit := range []int{5, 4999} {
		read := 0
		for b := range s.Blocks() {
			read += b.Len()
			if read >= limit {
				break
			}
		}
		if read < limit || peeks > 2*limit {
			t.Errorf("%d peeks gave %d of %d messages", peeks, read, limit)
		}
	}
}
