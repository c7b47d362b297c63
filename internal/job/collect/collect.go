// Package collect copies the messages of live queues into an archive.
package collect

import (
	"iter"

	"github.com/mqrescue/mqrescue/dump"
)

// Source is a queue being browsed.
type Source struct {
	Name string
	// Messages undoes whatever it did to the queue before it returns.
	Messages iter.Seq2[dump.Message, error]
	// Findings is called once the messages have been read. It may be nil.
	Findings func() []dump.Finding
}

// Options say which messages are copied. Each function may be nil.
type Options struct {
	// Select narrows each block to the messages that are wanted.
	Select func(*dump.Block) error
	// Damaged is given each error of reading, and returns nil if the copy may go on.
	Damaged func(error) error
	// Progress is given the number of messages in the archive so far.
	Progress func(messages int64)
}

// Copy writes the messages of each source to w, and then the sources' findings, which it also returns.
func Copy(w *dump.Writer, sources []Source, o Options) ([]dump.Finding, error) {
	var findings []dump.Finding
	for _, source := range sources {
		if err := o.copy(w, source); err != nil {
			return nil, err
		}
		if source.Findings != nil {
			findings = append(findings, source.Findings()...)
		}
	}
	for _, finding := range findings {
		w.AddFinding(finding)
	}
	return findings, nil
}

func (o Options) copy(w *dump.Writer, source Source) error {
	for b, err := range dump.Blocks(source.Name, source.Messages) {
		if err == nil && o.Select != nil {
			err = o.Select(b)
		}
		if err != nil && o.Damaged != nil && o.Damaged(err) == nil {
			continue
		}
		if err == nil && b.Len() > 0 {
			err = w.WriteBlock(b)
		}
		if err != nil {
			return err
		}
		if o.Progress != nil {
			o.Progress(w.Count())
		}
	}
	return nil
}
