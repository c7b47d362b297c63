package main

import (
	"errors"
	"io"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/weblogic"
)

// exportWebLogic leaves the document unclosed when the input fails, so that
// nothing takes a piped export for a whole one.
func (o exportOptions) exportWebLogic(a *app, out io.Writer, in *inputs) error {
	w := weblogic.NewWriter(out)
	if !o.includePending {
		w.LeaveOutPending(time.Now())
	}
	for m, err := range in.Messages() {
		if err == nil && m.Origin.Redacted {
			return errors.New("these messages were redacted, and importing them would deliver what is left; export the archive that they were made from")
		} else if err == nil {
			err = w.Write(m)
		}
		if _, ok := errors.AsType[*weblogic.UnwritableError](err); ok {
			err = a.noteDamage(&dump.DamageError{File: "skipped", Offset: -1, Lost: 1, Err: err})
		}
		if err != nil {
			return err
		}
	}
	for _, f := range append(w.LeftOut(), w.Findings()...) {
		a.warnf("%s (messages: %d)", f.Text, f.Messages)
	}
	if len(w.LeftOut()) > 0 {
		a.incomplete()
	}
	// This is advice for a person. For scripts, a faithful export leaves standard error empty.
	if isTerminal(a.stderr) {
		a.warnf("%s", weblogic.ImportAdvice)
	}
	return w.Close()
}
