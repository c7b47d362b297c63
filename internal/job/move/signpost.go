package move

import (
	"os"
	"path/filepath"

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

// checkOtherFolder refuses a move that would know nothing of what an earlier one paused and left in doubt.
func (j *Job) checkOtherFolder() error {
	text, _ := os.ReadFile(j.Signpost)
	dir := string(text)
	if !isAnotherFolder(dir, j.Dir) {
		return nil
	}
	if other, err := load(dir); err == nil && other.finished() {
		return nil
	}
	return option.Errorf("a move of this queue is unfinished in another folder, so the queue may be paused, or hold originals that would be delivered twice; "+
		"carry on with it by adding %s %s, or delete %s to start afresh all the same", option.Name("Dir"), safetext.Command([]string{dir}), j.Signpost)
}

func isAnotherFolder(dir, own string) bool {
	there, err := os.Stat(dir)
	if err != nil {
		return false
	}
	here, err := os.Stat(own)
	return err != nil || !os.SameFile(here, there)
}
