package ticket

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/source/weblogic"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// longArguments is the length beyond which a list of hosts or files is given in a shorter form.
const longArguments = 300

// Command holds the arguments that the ticket's commands repeat.
type Command struct {
	// Inputs are as the user gave them, and InputFlags say how to read them.
	Inputs, InputFlags []string
	// MapFlags give the rules.
	MapFlags []string
	// Archive is the file to write and replay, unless the change is saved. If empty, it is named after the ticket.
	Archive string
}

// step is one command. Without a purpose, it shares that of the step before.
type step struct {
	purpose string
	args    []string
}

// inputArgs names the inputs so that each message is read once.
func (t *Ticket) inputArgs() []string {
	names := slices.Clone(t.options.Command.Inputs)
	if len(t.counted()) < len(t.Inputs) {
		names = nil
		for _, in := range t.counted() {
			names = append(names, in.Name)
		}
	}
	names = asFolder(names)
	for i, name := range names {
		if name != "-" && strings.HasPrefix(name, "-") {
			names[i] = "./" + name
		}
	}
	return append(names, t.options.Command.InputFlags...)
}

// asFolder replaces a long list of every file of a folder, as a shell's wildcard gives it, by that folder.
func asFolder(names []string) []string {
	if isShort(names) {
		return names
	}
	folder := filepath.Dir(names[0])
	entries, err := os.ReadDir(folder)
	if err != nil || !slices.EqualFunc(names, entries, func(name string, e os.DirEntry) bool { return filepath.Clean(name) == filepath.Join(folder, e.Name()) }) {
		return names
	}
	return []string{folder}
}

func isShort(args []string) bool { return len(strings.Join(args, " ")) <= longArguments }

func (t *Ticket) archiveName() string {
	stem := strings.Trim(strings.Map(func(r rune) rune {
		if r == '_' || '0' <= r && r <= '9' || 'a' <= r|0x20 && r|0x20 <= 'z' {
			return r
		}
		return '-'
	}, t.ID), "-")
	return cmp.Or(t.path, t.options.Command.Archive, cmp.Or(stem[:min(len(stem), 64)], "change")+".mqa")
}

func flagged(flag string, values ...string) (args []string) {
	for _, value := range values {
		if value != "" {
			args = append(args, flag, value)
		}
	}
	return args
}

func (t *Ticket) decisionFlags() (args []string) {
	for _, word := range t.Decisions {
		args = append(args, "--"+word)
	}
	return args
}

// isSaved reports whether the commands work on a saved change. Only that can hold a single wave.
func (t *Ticket) isSaved() bool { return t.path != "" || t.options.Wave != "" }

// prepare returns the archive to replay, and the step that writes it unless there is one.
func (t *Ticket) prepare() (archive string, steps []step) {
	o, c, archive := t.options, t.options.Command, t.archiveName()
	switch counted := t.counted(); {
	case t.path != "":
		if strings.HasPrefix(archive, "-") {
			archive = "./" + archive
		}
		return archive, nil
	case t.isSaved():
		return archive, []step{{"Save the wave as a change.", slices.Concat([]string{"ticket"}, t.inputArgs(), c.MapFlags, flagged("--to", o.Replay.To), t.decisionFlags(),
			flagged("--wave-column", o.WaveColumn), flagged("--wave", o.Wave), flagged("--id", t.ID), []string{"-o", archive})}}
	case o.Rewriter != nil:
		return archive, []step{{"Change the messages, in a new archive. The inputs stay as they are.",
			slices.Concat([]string{"rewrite"}, t.inputArgs(), c.MapFlags, []string{"-o", archive})}}
	case len(counted) == 1 && counted[0].manifest != nil && counted[0].manifest.Plan == nil && len(c.InputFlags) == 0 && c.Inputs[0] != "-":
		return counted[0].Name, nil
	}
	return archive, []step{{"Gather the messages in one archive.", slices.Concat([]string{"dump"}, t.inputArgs(), []string{"-o", archive})}}
}

func (t *Ticket) steps() []step {
	archive, steps := t.prepare()
	if t.sum(isImported).Messages > 0 {
		export := []string{"export", archive, "--as", "weblogic", "-o", strings.TrimSuffix(archive, ".mqa") + ".xml"}
		if t.IncludePending {
			export = append(export, "--include-pending")
		}
		steps = append(steps, step{"Write the JMS messages for WebLogic's own import.", export})
	}
	approved := []string{"--approved", t.Code}
	switch {
	case !t.hasTarget():
		return steps
	case t.isSaved():
		steps = append(steps, step{"Check that the hosts are ready. It sends no message.", slices.Concat([]string{"doctor", archive}, approved, flagged("--wave", t.options.Wave))})
		purpose := "Send one message to each queue, see that its application takes it, and then send the rest. After an interruption, the same command resumes."
		for _, send := range t.sendCommands(archive, t.names(change.Course.Replayed, func(c change.Course) string { return c.Wave })) {
			steps, purpose = append(steps, step{purpose, slices.Concat(send, []string{"--pilot", "--execute"})}, step{args: append(send, "--execute")}), ""
		}
		return append(steps, step{"See where the change stands, at any time. In the end this is the closing record.", []string{"ticket", archive}})
	}
	// The code alone sends each message to its own destination.
	target := flagged("--allow", t.Hosts...)
	if t.To != "" || !isShort(target) {
		target = flagged("--to", t.To)
	}
	replay := slices.Concat([]string{"replay", archive}, target, t.decisionFlags(), approved)
	return append(steps,
		step{"Dry run: it lists what would be sent or skipped, and opens no connection.", replay},
		step{"Send. After an interruption, the same command resumes.", slices.Concat(replay, []string{"--execute"})},
		step{"Write the closing record.", slices.Concat([]string{"ticket"}, t.inputArgs(), t.options.Command.MapFlags,
			[]string{"--journal", ledger.PathFor(archive)}, approved, flagged("--to", t.To), flagged("--id", t.ID))})
}

// sendCommands returns a replay for each of some sorted waves. The messages that are in none go last.
func (t *Ticket) sendCommands(archive string, waves []string) (commands [][]string) {
	if len(waves) > 0 && waves[0] == "" {
		waves = append(waves[1:], "")
	}
	for _, wave := range waves {
		commands = append(commands, slices.Concat([]string{"replay", archive, "--approved", t.Code}, flagged("--wave", wave)))
	}
	return commands
}

// commandParts give the steps to scripts as a list under key, and to people with their purposes.
func commandParts(key, title string, steps []step) []reports.Part {
	var script strings.Builder
	var commands []string
	for _, s := range steps {
		if s.purpose != "" {
			script.WriteString("# " + s.purpose + "\n")
		}
		commands = append(commands, safetext.Command(append([]string{"mqrescue"}, s.args...)))
		script.WriteString(commands[len(commands)-1] + "\n")
	}
	parts := []reports.Part{reports.Facts{{Key: key, Value: reports.List(commands)}}}
	if len(commands) > 0 {
		parts = append(parts, reports.Block{Title: title, Text: script.String()})
	}
	return parts
}

func removal(title string, journals ...string) reports.Block {
	remove := safetext.Command(slices.Concat([]string{"mqrescue", "remove", "EXPORT.mqa"}, flagged("--journal", journals...), []string{"--execute"}))
	return reports.Block{Key: "removal", Title: title, Text: "# Use the sender's own export and a copy of the journal. Put the receipt beside the exports.\n" + remove + "\n"}
}

func (t *Ticket) implementationParts() []reports.Part {
	archive, _ := t.prepare()
	parts := append([]reports.Part{reports.Heading("Implementation")}, commandParts("commands", "Commands", t.steps())...)
	if t.Originals && t.hasTarget() {
		parts = append(parts, removal("Afterwards, on each sender", ledger.PathFor(filepath.Base(archive))))
	}
	if t.Rewriting == nil && len(t.Hosts) > 0 {
		parts = append(parts, reports.Note("No map was given, so the messages go to the hosts that they name. Check each before approving."))
	}
	return slices.Concat(parts, []reports.Part{t.testPlan(), t.backoutPlan()}, t.backoutParts(archive))
}

// nextParts say what to type next for a saved change.
func (t *Ticket) nextParts() []reports.Part {
	r := t.record
	if !r.saved {
		return nil
	}
	archive, _ := t.prepare()
	var waves, journals []string
	for _, l := range r.lines {
		due := l.states[ledger.NotSent] - l.elsewhere + l.states[ledger.InDoubt] + l.states[ledger.Rejected]
		if !slices.Contains(t.Decisions, "confirm=session") {
			due += l.states[ledger.Accepted] // Their acknowledgments may have come since.
		}
		if due > 0 && !slices.Contains(waves, l.Wave) {
			waves = append(waves, l.Wave)
		}
	}
	slices.SortFunc(waves, change.CompareNames)
	var steps []step
	purpose := "Send what is not confirmed yet. Nothing goes twice."
	for _, send := range t.sendCommands(archive, waves) {
		steps, purpose = append(steps, step{purpose, append(send, "--execute")}), ""
	}
	if r.all.states[ledger.Skipped] > r.all.left+r.all.backedOut {
		steps = append(steps, t.replanStep(archive))
	}
	parts := commandParts("commands", "Next", steps)
	if r.all.removable > 0 {
		for _, run := range r.runs {
			if name := filepath.Base(run.Journal); !slices.Contains(journals, name) {
				journals = append(journals, name)
			}
		}
		parts = append(parts, removal("Next, on each sender that still has originals", journals...))
	}
	if r.all.undelivered() > 0 {
		parts = append(parts, t.backoutParts(archive)...)
	}
	return parts
}

// replanStep is for messages that have come to be held since the plan was written, mostly by expiring.
func (t *Ticket) replanStep(archive string) step {
	decisions := t.lastingDecisions()
	for f := range t.record.byReason {
		if !f.left && slices.Contains(hold.Renew.Codes(), f.reason.Code) && !slices.Contains(decisions, "--renew") {
			decisions = append(decisions, "--renew")
		}
	}
	return step{"This code does not release what has been held back since. Plan the rest anew, with the flags that the findings name.",
		slices.Concat([]string{"ticket", archive}, flagged("--wave", t.options.Wave), decisions, []string{"-o", strings.TrimSuffix(archive, ".mqa") + "-rest.mqa"})}
}

// lastingDecisions are those that a ticket for the rest of a change takes over.
func (t *Ticket) lastingDecisions() []string {
	return slices.DeleteFunc(t.decisionFlags(), func(flag string) bool { return strings.HasPrefix(flag, "--resend") })
}

func (t *Ticket) testPlan() reports.Steps {
	var steps []string
	if r := t.Rewriting; !t.isSaved() && r != nil {
		steps = append(steps, fmt.Sprintf("Check that rewrite reports the figures of this ticket: %d rewritten, %d unchanged, %d refused.", r.Rewritten, r.Unchanged, r.Refused))
	}
	if n := t.sum(isImported).Messages; n > 0 {
		steps = append(steps, weblogic.ImportAdvice, fmt.Sprintf("Check that the import has added %d to the destination's count of messages. Import the file only once.", n))
	}
	if t.hasTarget() {
		steps = append(steps,
			fmt.Sprintf("Without --execute, replay is a dry run. Check that it would send %d in all. It stops with exit code 2 unless the messages, hosts and decisions are those approved.",
				t.sum(change.Course.Replayed).Messages),
			"Canary: the first message to each queue goes alone. Unless the receiver confirms that it reached the queue, nothing more is sent there.",
			"Send with --pilot first, and have each application's owner confirm that its one message was processed.",
			"The change is done when the closing record shows every message that this ticket sends as confirmed, and no original of those as still there.")
	}
	return reports.Steps{Key: "test_plan", Title: "Test plan", Items: steps}
}

func (t *Ticket) backoutPlan() reports.Steps {
	steps := []string{"Before anything is delivered there is nothing to undo: the inputs and the source queues are not changed."}
	if t.sum(isImported).Messages > 0 {
		steps = append(steps, "To keep consumers from acting on imported messages, pause the destination's consumption before the import. "+
			"While it is paused, they can be deleted again in WebLogic's console. Anything that was processed must be reversed in the application.")
	}
	if t.hasTarget() {
		steps = append(steps,
			"To stop while sending, press Ctrl-C. The ledger then knows which messages were confirmed, which are in doubt and which were not sent.",
			"Delivered messages cannot be recalled. To keep an application from acting on them, stop it before sending; anything that it has processed must be reversed there.",
			"To send the undelivered rest elsewhere, run the command below. Its ticket leaves out all that arrived or may have, and has its own approval code and commands.",
			"Remove no original from its queue until the applications have processed the copies.")
	}
	return reports.Steps{Key: "backout_plan", Title: "Backout plan", Items: steps}
}

func (t *Ticket) backoutParts(archive string) []reports.Part {
	if !t.hasTarget() {
		return nil
	}
	s := step{"In backout.csv, write a line HOST,FALLBACK for each new host that is given up.", []string{"ticket", archive, "--map-file", "backout.csv"}}
	if t.To != "" {
		s = step{"Put the fallback in place of HOST and QUEUE.", []string{"ticket", archive, "--to", `DIRECT=TCP:HOST\private$\QUEUE`}}
	}
	if t.ID != "" {
		s.args = append(s.args, "--id", t.ID+"-backout")
	}
	s.args = slices.Concat(s.args, flagged("--wave", t.options.Wave), t.lastingDecisions(), []string{"-o", strings.TrimSuffix(archive, ".mqa") + "-backout.mqa"})
	return commandParts("backout_commands", "To back out", []step{s})
}
