package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
	"github.com/mqrescue/mqrescue/samples"
)

// The runbooks move messages to this documentation network. The test reads it as a loopback one.
const runbookNetwork, runbookLoopback = "198.51.100.", "127.0.8."

func TestRunbooks(t *testing.T) {
	for name, delivered := range map[string]int{"stuck-queue": 120, "subnet-migration": 22} {
		t.Run(name, func(t *testing.T) {
			if got := len(followRunbook(t, name, nil)); got != delivered {
				t.Errorf("%d messages arrived, want %d", got, delivered)
			}
		})
	}
}

// followRunbook runs every command in a runbook's sh blocks, in a new current folder that holds the
// samples and what prepare adds. It returns the messages that arrived.
// The powershell blocks need Windows, so only their flags are checked.
func followRunbook(t *testing.T, name string, prepare func()) []dump.Message {
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "runbook-"+name+".md"))
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	ledgertest.Fresh(t)
	writeRunbookSamples(t)
	if prepare != nil {
		prepare()
	}
	hosts := []string{runbookLoopback + "110", runbookLoopback + "111", runbookLoopback + "112"}
	fleet := startLoopbackFleet(t, hosts...)

	language := ""
	for line := range strings.Lines(strings.ReplaceAll(string(page), runbookNetwork, runbookLoopback)) {
		line = strings.TrimSpace(line)
		if tag, isFence := strings.CutPrefix(line, "```"); isFence {
			language = tag
		} else if language == "sh" {
			runRunbookLine(t, line, fleet)
		} else if command, found := strings.CutPrefix(line, `.\mqrescue `); found {
			checkRunbookFlags(t, splitCommand(command))
		}
	}
	return slices.Concat(fleet.at(hosts[0]), fleet.at(hosts[1]), fleet.at(hosts[2]))
}

func writeRunbookSamples(t *testing.T) {
	files, err := samples.Files()
	if err == nil {
		err = os.Mkdir("samples", 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	files["hosts.csv"] = []byte(strings.ReplaceAll(string(files["hosts.csv"]), runbookNetwork, runbookLoopback))
	for name, content := range files {
		if err := os.WriteFile(filepath.Join("samples", name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// runRunbookLine understands "mkdir", "> FILE" and a comment "# exit CODE".
func runRunbookLine(t *testing.T, line string, fleet *loopbackFleet) {
	line, comment, _ := strings.Cut(line, " # exit ")
	code, _ := strconv.Atoi(strings.Split(comment, ":")[0])
	line, output, _ := strings.Cut(line, " > ")
	args := splitCommand(line)
	if i := slices.Index(args, "CODE"); i >= 0 { // The reader copies it from the ticket.
		ticket, _ := os.ReadFile("ticket.txt")
		args[i] = string(regexp.MustCompile(`\b[0-9A-Z]{4}-[0-9A-Z]{4}-[0-9A-Z]{4}\b`).Find(ticket))
		if args[i] == "" {
			t.Fatal("ticket.txt holds no approval code")
		}
	}
	var err error
	switch args[0] {
	case "mkdir":
		err = os.Mkdir(args[1], 0o700)
	case "mqrescue":
		switch hosts := strings.Count(line, runbookLoopback); {
		case args[1] == "doctor" && args[2] != errorQueueChange: // It would dial the samples' old addresses.
			checkRunbookFlags(t, args[1:])
			return
		case args[1] == "doctor":
			args = append(args, "--port", fleet.port, "--ack-listen", "127.0.0.1:0")
		case args[1] != "replay":
		case strings.Count(line, "--allow")+strings.Count(line, "--to") != hosts:
			t.Fatalf("this command could send beyond loopback: %s", line)
		case hosts == 0:
			args = append(args, "--allow", runbookLoopback+"0/24")
			fallthrough
		default:
			args = append(args, fleet.flags()...)
		}
		if stdout := runExpecting(t, code, args[1:]...); output != "" {
			err = os.WriteFile(strings.TrimSpace(output), []byte(stdout), 0o600)
		}
	default:
		t.Fatalf("the test cannot run %q", line)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func checkRunbookFlags(t *testing.T, args []string) {
	cmd, flags, err := newRootCommand(&app{}).Find(args)
	if err == nil {
		err = cmd.ParseFlags(flags)
	}
	if err != nil || !cmd.HasParent() {
		t.Errorf("mqrescue %q: %v", args, err)
	}
}
