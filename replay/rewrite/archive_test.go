package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/body/wcf"
)

// listSource is a stand-in for an input: one block, then err if it is set.
type listSource struct {
	messages []dump.Message
	err      error
}

func (s listSource) Blocks() iter.Seq2[*dump.Block, error] {
	return func(yield func(*dump.Block, error) bool) {
		if yield(dump.NewBlock("in", 0, s.messages), nil) && s.err != nil {
			yield(nil, s.err)
		}
	}
}

func (listSource) Paths() []string { return nil }

func (listSource) Lineage() ([]dump.Input, []dump.Finding, error) {
	return []dump.Input{{Name: "in"}}, []dump.Finding{{Code: "queue-stuck"}, {Code: "capture-gap"}}, nil
}

func openArchive(t *testing.T, path string) *dump.Reader {
	t.Helper()
	r, err := dump.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func TestArchiveKeepsItsLineage(t *testing.T) {
	sheet, err := ReadSheet("map.csv", strings.NewReader("Old,New\n192.0.2.1,new.example\n"), SheetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	r, err := New(nil, Options{Sheets: []Sheet{sheet}})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "b.mqa")
	in := listSource{[]dump.Message{oldMessage()}, &dump.DamageError{Err: errors.New("torn")}}
	if _, err := r.Archive(path, in, ArchiveOptions{}); !dump.IsDamage(err) {
		t.Fatalf("damage that nobody is told of: %v", err)
	}
	damaged := 0
	summary, err := r.Archive(path, in, ArchiveOptions{Damaged: func(error) { damaged++ }})
	if err != nil || summary.Rewritten != 1 || damaged != 1 {
		t.Fatal(summary, damaged, err)
	}
	m := openArchive(t, path).Manifest()
	if !m.Rewritten || !reflect.DeepEqual(m.Inputs, []dump.Input{sheet.File, {Name: "in"}}) || len(m.Findings) != 1 || m.Findings[0].Code != "capture-gap" {
		t.Errorf("%+v", m)
	}
}

// Rewriting reads no payload twice and derives traits once for like messages. The plain ways must agree.
func TestShortCutsChangeNothing(t *testing.T) {
	var messages []dump.Message
	var rules []string
	for _, s := range samples(t) {
		rules = append(rules, s.Host+"=new.example")
		for _, body := range [][]byte{s.body, s.body, s.body[:max(len(s.body)-1, 0)]} {
			messages = append(messages, dump.Message{Destination: oldQueue, Body: body, MSMQ: &dump.MSMQ{Signature: []byte{1}}})
		}
	}
	// Two messages with equal traits, of which only one can be changed.
	for _, length := range []string{"", "\r\nContent-Length: 1"} {
		root := textBody("", oldURI, "", "")[len("\x00\x01\x00\x01\x04\x02\x00\x03\x03"):]
		messages = append(messages, dump.Message{Body: []byte("\x00\x01\x00\x01\x04\x02\x23" + oldURI + "\x03\x06" +
			"Content-Type: multipart/related; boundary=b\r\n\r\n--b\r\nContent-ID: <1>" + length + "\r\n\r\n" + string(root) + "\r\n--b--")})
	}
	r, path := newRewriter(t, "all", append(rules, moveHost)...), filepath.Join(t.TempDir(), "b.mqa")
	summary, err := r.Archive(path, listSource{messages: messages}, ArchiveOptions{})
	if err != nil || !strings.Contains(fmt.Sprint(summary.Refusals()), "MTOM part states") {
		t.Fatal(summary.Refusals(), err)
	}
	next := 0
	for b, err := range openArchive(t, path).Blocks() {
		if err != nil {
			t.Fatal(err)
		}
		written, _ := b.Messages()
		for i, m := range written {
			want, _ := new(wcf.Splicer).Splice(messages[next].Body, r.worker().move)
			if want == nil {
				want = messages[next].Body
			}
			if next++; !bytes.Equal(m.Body, want) || !reflect.DeepEqual(b.Rows()[i].Traits, traitsOf(m)) {
				t.Errorf("message %d: %+v", next, b.Rows()[i].Traits)
			}
		}
	}
	if next != len(messages) {
		t.Errorf("%d of %d messages", next, len(messages))
	}
}
