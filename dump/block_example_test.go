package dump_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

// Rows and headers are read without decompressing a body.
func ExampleBlock_Keep() {
	r, remove := sampleArchive()
	defer remove()
	for b, err := range r.Blocks() {
		check(err)
		b.Keep(func(row dump.Row) bool {
			return row.Sent != dump.NoTime && strings.HasSuffix(row.Traits.Destination, "orders")
		})
		messages, err := b.Headers()
		check(err)
		for i, row := range b.Rows() {
			fmt.Println(b.First()+int64(row.Index), messages[i].Label, row.Size)
		}
		b.Release()
	}
	// Output: 0 order 17 4
}

// A column holds one part of all of a block's messages, so one pass can rule the block out.
func ExampleBlock_ReadColumn() {
	r, remove := sampleArchive()
	defer remove()
	var bodies dump.Column
	for b, err := range r.Blocks() {
		check(err)
		check(b.ReadColumn(dump.Bodies, &bodies))
		if !bytes.Contains(bodies.Data, []byte("B-")) {
			continue
		}
		check(b.Check()) // The parts that were not read are intact too.
		for i := range b.Len() {
			fmt.Printf("%s\n", bodies.At(i))
		}
	}
	// Output:
	// A-17
	// B-4
}

// An edited message keeps its identity, so a replay sends only one of its versions.
func ExampleBlock_Edit() {
	r, remove := sampleArchive()
	defer remove()
	for b, err := range r.Blocks() {
		check(err)
		edited, err := b.Edit(func(_ int, m *dump.Message) bool {
			m.MapQueues(func(a dump.Address) string { return a.Value + "-retry" })
			return true
		})
		check(err)
		before, err := b.Messages()
		check(err)
		after, err := edited.Messages()
		check(err)
		fmt.Println(after[0].Destination, after[0].Identity() == before[0].Identity())
	}
	// Output: DIRECT=OS:app1\private$\orders-retry true
}

// A program that reads messages in an order of its own remembers where their blocks are.
func ExampleReader_BlockAt() {
	r, remove := sampleArchive()
	defer remove()
	var last int64
	for b, err := range r.Verify() { // Verify also checks every stored byte.
		check(err)
		last = b.Offset()
	}
	b, err := r.BlockAt(last)
	check(err)
	fmt.Println(b.Len(), "of", r.Manifest().Messages)
	// Output: 2 of 2
}

// Messages that cannot be read again are safe once they are synced, even if the archive is never finished.
func ExampleWriter_Sync() {
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(folder)
	w, err := dump.Create(filepath.Join(folder, "taken.mqa"), dump.WriterOptions{OnlyCopy: true})
	check(err)
	m := dump.Message{Label: "order 17"}
	check(m.CheckSize())
	check(w.Write(m))
	check(w.Sync()) // Only now may the source let go of it.
	check(w.Suspend())
	fmt.Println(w.Count(), "in", filepath.Base(w.PartialName()))
	// Output: 1 in taken.mqa.partial
}

func sampleArchive() (r *dump.Reader, remove func()) {
	folder, err := os.MkdirTemp("", "example")
	check(err)
	path := filepath.Join(folder, "stuck.mqa")
	w, err := dump.Create(path, dump.WriterOptions{Tool: "example"})
	check(err)
	w.AddInput(dump.Input{Name: "the order table"})
	w.AddFinding(dump.Finding{Code: "made-up", Text: "These messages were never sent."})
	check(errors.Join(
		w.Write(dump.Message{Label: "order 17", Destination: `DIRECT=OS:app1\private$\orders`, Sent: time.Unix(1_770_000_000, 0), Body: []byte("A-17")}),
		w.Write(dump.Message{Label: "invoice 4", Destination: `DIRECT=OS:app1\private$\billing`, Body: []byte("B-4")}),
		w.Close()))
	r, err = dump.Open(path)
	check(err)
	return r, func() { check(errors.Join(r.Close(), os.RemoveAll(folder))) }
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
