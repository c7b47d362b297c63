package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestCommandsStayShortAndExactForManyHosts(t *testing.T) {
	const hosts = 2500
	t.Chdir(t.TempDir())
	var sheet, messages strings.Builder
	sheet.WriteString("Old,New,Owner\n")
	for i := range hosts {
		fmt.Fprintf(&sheet, "old%d.example,new%[1]d.example,team %d\n", i, i%7)
		fmt.Fprintf(&messages, `{"body":"AA==","destination":"DIRECT=OS:old%d.example\\private$\\q"}`+"\n", i)
	}
	forgotten := `{"body":"AQ==","destination":"DIRECT=OS:forgotten.example\\private$\\q"}` + "\n"
	for name, content := range map[string]string{"map.csv": sheet.String(), "all.jsonl": messages.String(), "forgotten.jsonl": forgotten} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for skipped, inputs := range []string{"all.jsonl", "all.jsonl forgotten.jsonl"} {
		ticket := splitCommand(fmt.Sprintf("ticket %s --map-file map.csv --id CHG%d", inputs, skipped))
		plan := runMigrationStep(t, 0, ticket...)
		jira := runExpecting(t, 0, append(ticket, "--format", "jira")...)
		for _, command := range plan.Commands {
			if len(command) > 200 || !strings.Contains(jira, command) {
				t.Errorf("this command is long, or not whole in the Jira ticket: %.300s", command)
			}
		}
		runExpecting(t, 0, splitCommand(plan.Commands[0])[1:]...)
		var dryRun struct{ Planned, Skipped int }
		out := runExpecting(t, 3*skipped, splitCommand(plan.Commands[1] + " --transport wire --format json")[1:]...)
		if err := json.Unmarshal([]byte(out), &dryRun); err != nil || dryRun.Planned != hosts || dryRun.Skipped != skipped {
			t.Errorf("%s: %+v, %v", plan.Commands[1], dryRun, err)
		}
	}
}
