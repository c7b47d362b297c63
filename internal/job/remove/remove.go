// Package remove takes the originals of an archive's messages out of this
// machine's queues, on the evidence of the ledger and journals, and writes a receipt.
package remove

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/text/option"
)

// Job is one removal.
type Job struct {
	live.RemoveOptions
	Service mqrt.Service
	// Archive is this machine's own export, or any archive that was made from it.
	Archive string
	// Journals are files and folders. Without any, they are the archive's own journal and those beside it.
	Journals []string
	// State is the state folder, by default the user's.
	State string
	// Discard removes originals that have no delivered copy. It reads no journal.
	Discard bool
	// Select, which may be nil, narrows each block to the messages whose originals are meant.
	Select func(*dump.Block) error
	// Receipt is the file that a run which executes adds itself to, by default the archive's name with a suffix.
	Receipt string
	// Progress, which may be nil, is given the number of messages dealt with.
	Progress func(messages int64)
}

// Result is what a removal did. It is valid beside an error too.
type Result struct {
	live.Removal
	// Copies counts this machine's messages by what the journals say of them.
	Copies map[ledger.Delivery]int
	// Receipt is the path of the receipt, if one was written. Otherwise NoReceipt may say why not.
	Receipt   string
	NoReceipt error
}

// Run carries the job out. It can be repeated.
func Run(ctx context.Context, job Job) (Result, error) {
	result := Result{Copies: map[ledger.Delivery]int{}}
	copies, journals, err := job.copies(ctx)
	if err != nil {
		return result, err
	}
	var draft *draftReceipt
	if job.Execute {
		// An archive in a folder that takes no files is no reason to keep originals.
		if draft, result.NoReceipt = job.startReceipt(journals); result.NoReceipt != nil && job.Receipt != "" {
			return result, result.NoReceipt
		}
		defer draft.abort()
	}
	var seen int64
	job.Observe = func(c live.Copy, fate live.Fate) {
		if fate.IsHere() && !job.Discard {
			result.Copies[c.Delivery]++
		}
		draft.note(c, fate)
		seen++
		if job.Progress != nil {
			job.Progress(seen)
		}
	}
	result.Removal, err = live.Remove(ctx, job.Service, copies, job.RemoveOptions)
	if err = cmp.Or(err, job.checkShare(result.Removal)); draft != nil && (err == nil || result.Removed > 0) {
		if result.NoReceipt = draft.commit(result.Removal); result.NoReceipt == nil {
			result.Receipt = draft.path
		}
	}
	if err != nil && job.Execute && result.Removed > 0 {
		err = fmt.Errorf("%w\n%d originals were removed before that. The same command carries on", err, result.Removed)
	}
	return result, err
}

// copies returns the archive's messages with the verdict on each, and the journals that it rests on.
func (j *Job) copies(ctx context.Context) (iter.Seq2[live.Copy, error], []string, error) {
	if !j.Discard {
		query, journals, err := j.ask(ctx)
		return live.Delivered(j.Archive, query, j.Select), journals, err
	}
	if len(j.Journals) > 0 {
		return nil, nil, option.Errorf("%s removes originals whatever became of their copies, so it takes no journal; give one or the other", option.Name("Discard"))
	}
	return live.Preserved(j.Archive, j.Select), nil, verify(ctx, j.Archive)
}

// verify reads every byte of an archive that is about to become the only copy.
func verify(ctx context.Context, path string) error {
	archive, err := dump.Open(path)
	if err != nil {
		return err
	}
	defer archive.Close()
	for _, err := range archive.Verify() {
		if err := errors.Join(err, context.Cause(ctx)); dump.IsDamage(err) {
			return fmt.Errorf("nothing is discarded unless its archive is whole: %s; dump the queue again", err.Error())
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checkShare fails for an archive that names no original on this machine.
func (j *Job) checkShare(r live.Removal) error {
	switch total := r.Total(); {
	case total == 0 || r.NoOrigin+r.NotGenuine+r.Elsewhere < total:
		return nil
	case r.Elsewhere > 0:
		return option.Errorf("no message of %s was dumped from this machine's queues; run remove where it was dumped, or add %s if it was dumped with that",
			j.Archive, option.Name("Remote"))
	case r.NotGenuine > 0:
		return fmt.Errorf("%s holds carved or redacted messages, which never stand for an original; give the archive that was dumped from the queue", j.Archive)
	}
	return fmt.Errorf("%s was not dumped from a live MSMQ queue, so its messages name no originals to remove", j.Archive)
}
