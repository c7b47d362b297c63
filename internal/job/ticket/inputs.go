package ticket

import (
	"fmt"
	"iter"
	"slices"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	files "github.com/mqrescue/mqrescue/internal/source/input"
	"github.com/mqrescue/mqrescue/replay/rewrite"
)

// Inputs are the files that a ticket is about.
type Inputs interface {
	rewrite.Source
	Files() []*files.File
	HasStream() bool
	Digests() ([]dump.Input, error)
	Findings() []dump.Finding
	// Finish records the inputs in an archive, and closes it.
	Finish(*dump.Writer) error
	// Damaged is given each error of reading, and returns nil for those that reading can go on after.
	// IsDamaged reports whether there has been any such damage.
	Damaged(error) error
	IsDamaged() bool
	// Again yields the blocks a second time, and reports nothing.
	Again() iter.Seq2[*dump.Block, error]
}

// input is one of them.
type input struct {
	dump.Input
	// Body is set when the file is one message's body.
	Body bool `json:"body,omitempty"`
	// CopyOf names the input that holds its messages too, so that they are not counted here.
	CopyOf string `json:"copy_of,omitempty"`
	// MadeFrom and MadeBy are the inputs and the command of an archive that has been rewritten.
	MadeFrom []dump.Input `json:"made_from,omitempty"`
	MadeBy   []string     `json:"made_by,omitempty"`

	// manifest is nil unless the file is an archive that is at hand.
	manifest *dump.Manifest
}

func (in input) isRewritten() bool { return in.manifest != nil && in.manifest.Rewritten }

func describe(in Inputs) []input {
	inputs := make([]input, len(in.Files()))
	for i, f := range in.Files() {
		inputs[i].Name, inputs[i].Body = f.Name, f.Kind == files.Body
		if f.Kind == files.Archive {
			inputs[i].manifest = new(f.Archive().Manifest())
		}
		if inputs[i].isRewritten() {
			inputs[i].MadeFrom, inputs[i].MadeBy = inputs[i].manifest.Inputs, inputs[i].manifest.Command
		}
	}
	return inputs
}

// listInputs marks those that equal, or were made wholly from, other inputs. A folder often ends up with both
// an export and its rewritten form.
func (t *Ticket) listInputs(in Inputs) error {
	t.Inputs = describe(in)
	named := map[string]bool{}
	for _, file := range t.Inputs {
		if named[file.Name] {
			return fmt.Errorf("%s is given twice, so its messages would count twice; give it once", file.Name)
		}
		named[file.Name] = true
	}
	// A pipe's hash is known only once it has been read.
	if len(t.Inputs) == 1 || in.HasStream() {
		return nil
	}
	if err := t.takeDigests(in); err != nil {
		return err
	}
	first := map[string]string{}
	for i, file := range t.Inputs {
		if name, seen := first[file.SHA256]; seen && !file.Body {
			t.Inputs[i].CopyOf = name
		} else if file.SHA256 != "" {
			first[file.SHA256] = file.Name
		}
	}
	for i, file := range t.Inputs {
		if file.manifest == nil {
			continue
		}
		// Maps are among an archive's inputs, and gave it no message.
		parents := slices.DeleteFunc(slices.Clone(file.manifest.Inputs), func(p dump.Input) bool { return p.Messages == 0 })
		if len(parents) > 0 && !slices.ContainsFunc(parents, func(p dump.Input) bool { return first[p.SHA256] == "" }) {
			t.Inputs[i].CopyOf = first[parents[0].SHA256]
		}
	}
	return nil
}

func (t *Ticket) takeDigests(in Inputs) error {
	digests, err := in.Digests()
	for i, digest := range digests {
		t.Inputs[i].Input = digest
	}
	return err
}

func (t *Ticket) hasInput(file dump.Input) bool {
	return file.SHA256 != "" && slices.ContainsFunc(t.Inputs, func(in input) bool { return in.SHA256 == file.SHA256 })
}

// counted returns the inputs that are not copies.
func (t *Ticket) counted() []input {
	return slices.DeleteFunc(slices.Clone(t.Inputs), func(in input) bool { return in.CopyOf != "" })
}

// leftOutByRewrite counts the messages that the rewritten inputs were made from, and lack.
func (t *Ticket) leftOutByRewrite() (messages int64) {
	for _, in := range t.counted() {
		missing := -in.Messages
		for _, parent := range in.MadeFrom {
			missing += parent.Messages
		}
		messages += max(missing, 0)
	}
	return messages
}

func (t *Ticket) inputFindings() (findings []dump.Finding) {
	var copies, rewritten []string
	for _, in := range t.Inputs {
		if in.CopyOf != "" {
			copies = append(copies, in.Name+" (from "+in.CopyOf+")")
		} else if in.isRewritten() && in.manifest.Plan == nil && t.Rewriting != nil {
			rewritten = append(rewritten, in.Name)
		}
	}
	if len(copies) > 0 {
		findings = append(findings, dump.Finding{Code: "input-not-counted",
			Text: "These inputs equal, or were made from, other inputs, so their messages are not counted again: " + some(copies) + "."})
	}
	if len(rewritten) > 0 {
		findings = append(findings, dump.Finding{Code: "already-rewritten",
			Text: "These inputs have been rewritten before, and the tables show the map applied on top of that: " + some(rewritten) + "."})
	}
	return findings
}

// expectedMessages counts those that the inputs' manifests state.
func expectedMessages(in Inputs) int {
	var expected int64
	for _, file := range describe(in) {
		if file.manifest != nil {
			expected += file.manifest.Messages
		}
	}
	return int(min(max(expected, 0), ledger.MaxMessages))
}
