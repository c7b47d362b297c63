package weblogic

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

const (
	exportStart = `<?xml version="1.0" encoding="UTF-8"?>` + "\n<" + exportElement + ">\n"
	exportEnd   = "</" + exportElement + ">\n"
)

// Writer streams messages into a file for WebLogic's import. An MSMQ message
// becomes a Bytes message with properties named MSMQ_*.
type Writer struct {
	out      io.Writer
	started  bool
	buffer   []byte
	findings [remarks]int
	// now is zero unless pending messages are left out.
	now     time.Time
	leftOut []dump.Finding
}

// NewWriter returns a Writer that writes each message to out in one call.
func NewWriter(out io.Writer) *Writer { return &Writer{out: out} }

// LeaveOutPending makes w leave out the messages that [WhyLeftOut] names at the time now.
func (w *Writer) LeaveOutPending(now time.Time) { w.now = now }

// LeftOut counts those messages by their reason.
func (w *Writer) LeftOut() []dump.Finding { return slices.Clip(w.leftOut) }

// UnwritableError says that one message contradicts itself, as after a
// mistaken edit of JSON Lines. Nothing of it was written, and the [Writer] can go on.
type UnwritableError struct {
	ID  string
	Err error
}

func (e *UnwritableError) Error() string {
	return fmt.Sprintf("message %q cannot be written as WebLogic XML: %v", e.ID, e.Err)
}

func (e *UnwritableError) Unwrap() error { return e.Err }

// Write adds one message.
func (w *Writer) Write(m dump.Message) error {
	if why := WhyLeftOut(&m, w.now); why.Code != "" && !w.now.IsZero() {
		i := slices.IndexFunc(w.leftOut, func(f dump.Finding) bool { return f.Code == why.Code })
		if i < 0 {
			i, w.leftOut = len(w.leftOut), append(w.leftOut, why)
		}
		w.leftOut[i].Messages++
		return nil
	}
	e := encoder{out: w.start(), m: m}
	if err := e.message(); err != nil {
		return &UnwritableError{ID: m.ID, Err: err}
	}
	for r, made := range e.remarks {
		if made {
			w.findings[r]++
		}
	}
	return w.flush(e.out)
}

// Close ends the document. It does not close the underlying writer.
func (w *Writer) Close() error { return w.flush(append(w.start(), exportEnd...)) }

func (w *Writer) start() []byte {
	if w.started {
		return w.buffer[:0]
	}
	return append(w.buffer[:0], exportStart...)
}

func (w *Writer) flush(text []byte) error {
	w.started, w.buffer = true, text
	_, err := w.out.Write(text)
	return err
}

// remark is something about a written message that the importer should know.
type remark int

const (
	convertedFromMSMQ remark = iota
	textAsBytes
	charactersReplaced
	stateDropped
	maybeProcessed
	remarks
)

// Findings says where the messages written so far differ from those given.
func (w *Writer) Findings() []dump.Finding {
	all := [remarks]dump.Finding{
		convertedFromMSMQ:  {Code: "exported-from-msmq", Text: "Not JMS messages: written as Bytes messages, with their id, label and addresses in properties named MSMQ_*."},
		textAsBytes:        {Code: "text-as-bytes", Text: "Text that XML cannot hold, such as control characters, was written as Bytes. The content is exact, but a consumer will see another type."},
		charactersReplaced: {Code: "characters-replaced", Text: "Characters that XML cannot hold became U+FFFD in a header, property or name. Each changed header or property has its exact value in a property named NAME_base64."},
		stateDropped:       {Code: "state-not-exported", Text: "An export holds no state, so these messages will not keep theirs when imported. Keep the archive."},
		maybeProcessed:     {Code: "may-be-processed", Text: "A consumer or transaction held these messages when they were read. Importing them may deliver one twice, or deliver one whose send was rolled back."},
	}
	var findings []dump.Finding
	for r, f := range all {
		if f.Messages = w.findings[r]; f.Messages > 0 {
			findings = append(findings, f)
		}
	}
	return findings
}
