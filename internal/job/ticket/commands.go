package ticket

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/journal"
	"github.com/mqrescue/mqrescue/internal/text/safetext"
	"github.com/mqrescue/mqrescue/reports"
)

// placeholderQueue stands where the messages do not tell where they should go.
const placeholderQueue = `DIRECT=TCP:HOST\private$\QUEUE`

// longArguments is the length beyond which a list of hosts or files is given in a shorter form.
const longArguments = 300

// Command holds the arguments that the ticket's commands repeat.
type Command struct {
	// Inputs are as the user gave them, and InputFlags say how to read them.
	Inputs, InputFlags []string
	// MapFlags give the rules, and SheetFlags are those of them that say how to read a sheet.
	MapFlags, SheetFlags []string
	// ReplayFlags set the Options.Replay that decide which messages are sent, other than To.
	ReplayFlags []string
	// Archive is the file to write and replay. If empty, it is named after the ticket.
	Archive string
}

// step is one command and what it is for.
type step struct {
	purpose string
	args    []string
}

// inputArgs names the inputs so that each message is read once.
func (t *Ticket) inputArgs() []string {
	names := slices.Clone(t.options.Command.Inputs)
	if len(t.copyOf) > 0 {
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
	}, t.options.ID), "-")
	return cmp.Or(t.options.Command.Archive, cmp.Or(stem[:min(len(stem), 64)], "change")+".mqa")
}

// prepare returns the archive to replay, and the step that writes it unless an input will do.
func (t *Ticket) prepare() (archive string, steps []step) {
	c, archive := t.options.Command, t.archiveName()
	switch counted := t.counted(); {
	case t.options.Rewriter != nil:
		return archive, []step{{"Change the addresses, in a new archive. The inputs stay as they are.",
			slices.Concat([]string{"rewrite"}, t.inputArgs(), c.MapFlags, []string{"-o", archive})}}
	case len(counted) == 1 && counted[0].Manifest != nil && len(c.InputFlags) == 0 && c.Inputs[0] != "-":
		return counted[0].Name, nil
	}
	return archive, []step{{"Gather the messages in one archive.", slices.Concat([]string{"dump"}, t.inputArgs(), []string{"-o", archive})}}
}

// target returns replay's flags that say where messages may go.
func (t *Ticket) target() []string {
	o := t.outlook
	switch listed := flagged("--allow", o.allowed); {
	case o.to != "" && t.mergesQueues():
		return []string{"--to", o.to, "--merge"}
	case o.to != "":
		return []string{"--to", o.to}
	case len(listed) == 0:
		return []string{"--to", placeholderQueue}
	case isShort(listed):
		return listed
	case len(t.plan.stays.rows) == 0:
		return nil // The approval code alone sends each message to its own destination.
	}
	c := t.options.Command
	flags := flagged("--allow", t.rules.hostsBeyondSheets(o.allowed))
	for _, sheet := range t.options.Sheets {
		flags = append(flags, "--allow-map", sheet.File.Name)
	}
	return append(flags, c.SheetFlags...)
}

func flagged(flag string, values []string) (args []string) {
	for _, value := range values {
		args = append(args, flag, value)
	}
	return args
}

// approved returns the flag that binds a command to this ticket, unless the destination is still open.
func (t *Ticket) approved() []string {
	if !t.outlook.hasTarget() {
		return nil
	}
	return []string{"--approved", t.outlook.approval}
}

// replays reports whether there is any MSMQ message to send.
func (t *Ticket) replays() bool { return t.plan.all.messages > t.plan.jms }

func (t *Ticket) steps() []step {
	archive, steps := t.prepare()
	if t.plan.jms > 0 {
		export := []string{"export", archive, "--as", "weblogic", "-o", strings.TrimSuffix(archive, ".mqa") + ".xml"}
		steps = append(steps, step{"Write the JMS messages for WebLogic's own import.", export})
	}
	if !t.replays() {
		return steps
	}
	replay := slices.Concat([]string{"replay", archive}, t.target(), t.options.Command.ReplayFlags, t.approved())
	closing := slices.Concat([]string{"ticket"}, t.inputArgs(), t.options.Command.MapFlags, []string{"--journal", journal.PathFor(archive)}, t.approved())
	if t.outlook.to != "" {
		closing = append(closing, "--to", t.outlook.to)
	}
	if t.options.ID != "" {
		closing = append(closing, "--id", t.options.ID)
	}
	return append(steps,
		step{"Dry run: it lists what would be sent or skipped, and opens no connection.", replay},
		step{"Send. After an interruption, the same command resumes.", slices.Concat(replay, []string{"--execute"})},
		step{"Write the closing record.", closing})
}

func (t *Ticket) commandParts() []reports.Part {
	var script strings.Builder
	var commands []string
	for i, s := range t.steps() {
		command := safetext.Command(append([]string{"mqrescue"}, s.args...))
		commands = append(commands, command)
		fmt.Fprintf(&script, "# %d. %s\n%s\n", i+1, s.purpose, command)
	}
	parts := []reports.Part{reports.Facts{{Key: "commands", Value: reports.List(commands)}}}
	if len(commands) > 0 {
		parts = append(parts, reports.Block{Title: "Commands", Text: script.String()})
	}
	if t.hasOriginals() {
		archive, _ := t.prepare()
		remove := safetext.Command([]string{"mqrescue", "remove", "EXPORT.mqa", "--journal", journal.PathFor(filepath.Base(archive)), "--execute"})
		parts = append(parts, reports.Block{Key: "removal", Title: "Afterwards, on each sender", Text: "# Use the sender's own export and a copy of the journal. " +
			"Put the receipt beside the exports, and write the closing record again.\n" + remove + "\n"})
	}
	if t.replays() && t.rules == nil && t.outlook.to == "" && t.outlook.hasTarget() {
		parts = append(parts, reports.Note("No map was given, so the messages go to the hosts that they name. Check each before approving."))
	}
	return parts
}

func (t *Ticket) testPlan() reports.Steps {
	steps := []string{"Check that the SHA-256 of each input and map is the one in this ticket."}
	if s := t.summary; s != nil {
		steps = append(steps, fmt.Sprintf("Check that rewrite reports the figures of this ticket: %d rewritten, %d unchanged, %d refused.",
			s.Rewritten, s.Unchanged, s.Refused))
	}
	if t.plan.jms > 0 {
		steps = append(steps, "After WebLogic's import, check the queue's message count in its console.")
	}
	if t.replays() {
		steps = append(steps,
			fmt.Sprintf("Check that the dry run would send %d and skip %d. It stops with exit code 2 unless the messages and their queues are those approved.",
				t.willSend(), t.outlook.skipped),
			"Canary: the first message to each destination goes alone. Unless the receiver confirms that it reached the queue, nothing more is sent there.",
			"To see the application process a message before the rest follow, first send with --limit 1 added.",
			"The change is done when the closing record shows every message as confirmed, or as one of the exceptions in this ticket.")
	}
	return reports.Steps{Key: "test_plan", Title: "Test plan", Items: steps}
}

func backoutPlan() reports.Steps {
	return reports.Steps{Key: "backout_plan", Title: "Backout plan", Items: []string{
		"Before sending there is nothing to undo: the inputs and the source queues are never changed.",
		"To stop while sending, press Ctrl-C. The journal then tells which messages were confirmed, which are in doubt and which were not sent.",
		"Delivered messages cannot be recalled. To keep an application from acting on them, stop it before sending; anything that it has processed must be reversed there.",
		"Rejected and unsent messages can go to a corrected destination under the same journal.",
		"Remove no original from its queue until the applications have processed the copies. Keep the inputs and the journal until the closing record is accepted.",
	}}
}
