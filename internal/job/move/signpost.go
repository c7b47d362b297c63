package move

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/mqrescue/mqrescue/internal/live"
	"github.com/mqrescue/mqrescue/internal/safefile"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
)

// postSign writes the signpost. It is only a second line of defence, so a failure to write it does not stop the move.
func (j *Job) postSign() {
	dir, err := filepath.Abs(j.Dir)
	if j.Signpost == "" || err != nil || os.MkdirAll(filepath.Dir(j.Signpost), 0o700) != nil {
		return
	}
	if f, err := safefile.Create(j.Signpost, replaceable()); err == nil {
		defer f.Abort()
		if _, err := f.Write([]byte(dir)); err == nil {
			_ = f.Commit()
		}
	}
}

// checkOtherFolder refuses a move that would know nothing of what an earlier one sent and paused.
func (j *Job) checkOtherFolder(ctx context.Context) error {
	const otherFolder = "a move of this queue is unfinished in another folder"
	text, _ := os.ReadFile(j.Signpost)
	dir := string(text)
	if !isAnotherFolder(dir, j.Dir) {
		return nil
	}
	harm, err := j.harmOfIgnoring(ctx, dir)
	switch {
	case err != nil:
		return fmt.Errorf("%s, %s, which cannot be checked: %w", otherFolder, dir, err)
	case harm != "":
		return option.Errorf("%s, and %s; carry on with it by adding %s %s, or delete %s to start afresh all the same",
			otherFolder, harm, option.Name("Dir"), safetext.Command([]string{dir}), j.Signpost)
	}
	return nil
}

func isAnotherFolder(dir, own string) bool {
	there, err := os.Stat(dir)
	if err != nil {
		return false
	}
	here, err := os.Stat(own)
	return err != nil || !os.SameFile(here, there)
}

// harmOfIgnoring says what would go wrong if the move in dir were ignored, or "".
// It asks the service, as that move may have been finished by hand.
func (j *Job) harmOfIgnoring(ctx context.Context, dir string) (string, error) {
	held, err := lock(dir)
	if err != nil {
		return "", err
	}
	defer held.Close()
	other, err := load(dir)
	if err != nil {
		return "", err
	}
	for _, round := range other.Rounds {
		if round.Closed || !round.Replayed() {
			continue
		}
		if found, err := j.lookFor(ctx, round, true); err != nil || found.Removed > 0 {
			return "starting afresh would send some messages twice", err
		}
	}
	if paused, _ := live.IsPaused(j.Service, j.From); paused && other.MustResume {
		return "starting afresh would leave the queue paused", nil
	}
	return "", nil
}
