//go:build interop

package interop

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

// These tests run the shipped scripts under PowerShell 7 against stand-ins.
// They show nothing about Windows PowerShell, System.Messaging or remoting.

func psPath(t *testing.T, elem ...string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(elem...))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// psRun runs a command in dir, with a locale and a time zone that show careless formatting.
func psRun(t *testing.T, dir, command string, env ...string) outcome {
	t.Helper()
	cmd := exec.Command(needTool(t, "pwsh"), "-NoProfile", "-NonInteractive", "-Command", "$ErrorActionPreference = 'Stop'; "+command+"; exit $LASTEXITCODE")
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "LC_ALL=fi_FI.UTF-8", "TZ=Asia/Kolkata",
		"SCRIPTS="+psPath(t, checkout, "scripts"), "STANDINS="+psPath(t, "testdata", "powershell"))
	cmd.Env = append(cmd.Env, env...)
	return runCommand(t, cmd)
}

func TestScriptsParse(t *testing.T) {
	const parse = `foreach ($file in Get-ChildItem $env:SCRIPTS -Recurse -Filter *.ps1) {
		$errors = $null
		[void][Management.Automation.Language.Parser]::ParseFile($file.FullName, [ref]$null, [ref]$errors)
		"$($file.Name) $errors"
	}`
	got := strings.Fields(psRun(t, t.TempDir(), parse).expect(t, 0).stdout)
	slices.Sort(got)
	if !slices.Equal(got, []string{"Export-MsmqQueue.ps1", "Invoke-Fleet.ps1", "Test-Acceptance.ps1"}) {
		t.Errorf("parsed: %s", got)
	}
}

// Windows PowerShell reads a script without a byte order mark in the machine's code page, so only ASCII is safe.
func TestScriptsUseNothingNewerThanTheirPowerShell(t *testing.T) {
	// $null on the right of a comparison makes it filter a collection, and a queue is one.
	const after5 = `-(eq|ne) +\$null|[^\x00-\x7F]|&&|\|\||\?\?|\?\.|-Parallel|-AsByteStream`
	for file, newer := range map[string]string{
		"Invoke-Fleet.ps1": after5, "acceptance/Test-Acceptance.ps1": after5,
		"Export-MsmqQueue.ps1": after5 + `|\[ordered\]|\[pscustomobject\]|::new\(|-Json|\$PSScriptRoot|\$PSItem| -(not)?in | -sh[lr] |\.(CopyTo|Where|ForEach)\(|IsNullOrWhiteSpace`,
	} {
		script, err := os.ReadFile(psPath(t, checkout, "scripts", file))
		if found := regexp.MustCompile("(?i)"+newer).FindAll(script, -1); err != nil || found != nil {
			t.Errorf("%s: %q, %v", file, found, err)
		}
	}
}

func TestTheAcceptanceProgramCompiles(t *testing.T) {
	runTool(t, "mcs", "-langversion:5", "-warnaserror", "-r:System.ServiceModel.dll", "-out:"+filepath.Join(t.TempDir(), "Orders.exe"),
		psPath(t, checkout, "scripts", "acceptance", "Orders.cs")).expect(t, 0)
}

func TestTheWorkflowPassesActionlint(t *testing.T) {
	runTool(t, "actionlint", psPath(t, checkout, ".github", "workflows", "windows.yml")).expect(t, 0)
}

const psStuck = `DIRECT=TCP:192.0.2.1\private$\orders`

// psExport runs the export script on one of the scenarios in Messaging.cs.
func psExport(t *testing.T, dir, scenario, arguments string) outcome {
	t.Helper()
	library := filepath.Join(built.dir, "Messaging.dll")
	buildOnce(t, "messaging", exec.Command(needTool(t, "pwsh"), "-NoProfile", "-Command",
		"Add-Type -Path testdata/powershell/Messaging.cs -OutputAssembly '"+library+"'"))
	return psRun(t, dir, `Add-Type -Path $env:LIBRARY; [System.Messaging.Scenarios]::Arrange($env:SCENARIO); & "$env:SCRIPTS/Export-MsmqQueue.ps1" `+arguments,
		"LIBRARY="+library, "SCENARIO="+scenario)
}

// psMessages reads an export as every command would. The program must have no warning about it.
func psMessages(t *testing.T, file string) (messages []dump.Message) {
	t.Helper()
	if warning := runMQRescue(t, "dump", file, "-o", file+".mqa").expect(t, 0).stderr; warning != "" {
		t.Error(warning)
	}
	archive, err := dump.Open(file + ".mqa")
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	for m, err := range archive.Messages() {
		if err != nil || len(m.Unknown) > 0 {
			t.Fatal(m.Unknown, err)
		}
		m.Body, m.Extension = bytes.Clone(m.Body), bytes.Clone(m.Extension)
		messages = append(messages, m)
	}
	return messages
}

func TestExportScriptKeepsBodiesAndProperties(t *testing.T) {
	dir := t.TempDir()
	psExport(t, dir, "stuck", `-Outgoing 'FormatName:`+psStuck+`' -Path 'a [1].jsonl'`).expect(t, 0)
	messages := psMessages(t, filepath.Join(dir, "a [1].jsonl"))
	if len(messages) != 3 {
		t.Fatalf("%d messages", len(messages))
	}
	body := make([]byte, 300_000)
	for i := range body {
		body[i] = byte(i)
	}
	m, empty, short := messages[0], messages[1], messages[2]
	for property, right := range map[string]bool{
		"body":           bytes.Equal(m.Body, body) && len(empty.Body) == 0 && string(short.Body) == "\x00",
		"label":          m.Label == "\"Grüße\"\\\n世🙂",
		"id":             m.ID == `00112233-4455-6677-8899-aabbccddeeff\4294967294`,
		"correlation id": m.CorrelationID == "33221100554477668899aabbccddeeff02010000" && empty.CorrelationID == "",
		"numbers":        m.BodyType == 0x1011 && m.AppSpecific == 0xFFFFFFFF && m.Priority == 0 && empty.Priority == 3,
		"extension":      string(m.Extension) == "\x07",
		"queues":         m.Destination == psStuck && m.ResponseQueue == `DIRECT=OS:app\private$\replies` && m.AdminQueue == "",
		"kind":           m.Transactional && m.Recoverable && !empty.Transactional && !empty.Recoverable,
		"sent":           (time.Since(m.Sent) - 13*time.Hour).Abs() < 10*time.Minute,
		"life":           (m.Expires.Sub(m.Sent)-24*time.Hour).Abs() < 10*time.Minute && empty.Expires.IsZero(),
		"security":       len(m.MSMQ.SenderID) == 12 && m.MSMQ.SenderIDType == 1 && len(m.MSMQ.Signature) == 128 && m.MSMQ.DeadLetter && !m.MSMQ.Encrypted,
		"origin":         m.Origin.Outgoing && m.Origin.Queue == psStuck && m.Origin.LookupID == 0x0700000000000001,
	} {
		if !right {
			t.Errorf("the %s is wrong", property)
		}
	}

	psExport(t, dir, "dead", `-Queue '.\SYSTEM$;DEADXACT' -Path dead.jsonl`).expect(t, 0)
	if dead := psMessages(t, filepath.Join(dir, "dead.jsonl"))[0]; dead.Class != 0x8002 || dead.Expires.After(time.Now()) || dead.Origin.Outgoing {
		t.Errorf("the dead letter has class %#x and expires %s", dead.Class, dead.Expires)
	}
}

func TestExportScriptNeverPassesAPartForTheWhole(t *testing.T) {
	const outgoing = `-Path a.jsonl -Outgoing '` + psStuck + `'`
	for _, c := range []struct {
		scenario, arguments string
		code                int
		says, file          string
		lines               int
	}{
		{"changing", outgoing, 0, "before they could be read: 1", "a.jsonl", 3},
		{"busy", outgoing, 3, "kept changing", "a.jsonl", 60},
		{"broken", outgoing, 2, "the body is unreadable", "a.jsonl.partial", 2},
		{"restarted", outgoing, 2, "StaleHandle", "a.jsonl.partial", 1},
		{"empty", outgoing, 2, "Spell the name exactly", "", 0},
		{"stuck", `-Path a.jsonl -Queue '.\private$\absent'`, 2, "QueueNotFound", "", 0},
		{"stuck", `-Path a.jsonl -Queue '` + psStuck + `'`, 2, "use -Outgoing", "", 0},
		{"stuck", outgoing + ` -Path2 b`, 2, "Give -Path", "", 0},
		{"stuck", `-Outgoing '` + psStuck + `' -Path (New-Item old.jsonl -Value "old` + "`n" + `").Name`, 2, "never replaced", "old.jsonl", 1},
	} {
		t.Run(c.says, func(t *testing.T) {
			dir := t.TempDir()
			if o := psExport(t, dir, c.scenario, c.arguments).expect(t, c.code); !strings.Contains(o.stdout+o.stderr, c.says) {
				t.Errorf("it says: %s%s", o.stdout, o.stderr)
			}
			files, _ := os.ReadDir(dir)
			content, _ := os.ReadFile(filepath.Join(dir, c.file))
			if len(files) != min(c.lines, 1) || bytes.Count(content, []byte("\n")) != c.lines {
				t.Errorf("it left %v, with %d lines", files, bytes.Count(content, []byte("\n")))
			}
		})
	}
}

// psFleet is a folder of stand-in senders, and the folder in which the script runs.
type psFleet struct {
	*testing.T
	dir string
}

func (f psFleet) write(name, content string) {
	f.Helper()
	path := filepath.Join(f.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		f.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		f.Fatal(err)
	}
}

func (f psFleet) holds(name, want string) {
	f.Helper()
	if content, err := os.ReadFile(filepath.Join(f.dir, name)); string(content) != want {
		f.Errorf("%s holds %q, not %q: %v", name, content, want, err)
	}
}

// run checks the script's rows, which are written like "web1=done web2=FAILED".
func (f psFleet) run(code int, results, arguments string) {
	f.Helper()
	o := psRun(f.T, f.dir, `. "$env:STANDINS/remoting.ps1"; ConvertTo-Json @(& "$env:SCRIPTS/Invoke-Fleet.ps1" -Exe "$env:STANDINS/mqrescue.sh" `+
		`-ComputerName (Get-Content senders.txt) -Change CHG1 `+arguments+` 3>$null)`, "FLEET="+f.dir, "MQRESCUE="+mqrescuePath(f)).expect(f, code)
	var rows []map[string]string
	if err := json.Unmarshal([]byte(o.stdout), &rows); err != nil {
		f.Fatal(err, o.stdout)
	}
	var got []string
	for _, row := range rows {
		got = append(got, row["Sender"]+"="+row["Result"])
	}
	if strings.Join(got, " ") != results {
		f.Fatalf("want %s, got %s%s", results, o.stdout, o.stderr)
	}
}

func TestFleetScriptAccountsForEverySender(t *testing.T) {
	f := psFleet{t, t.TempDir()}
	f.write("senders.txt", "\ufeffWeb1 \r\n\r\n# a comment\r\nweb1\r\npartial\r\nstopped\r\nlossy\r\nabsent\r\n")
	f.write("web1/code", "0")
	f.write("partial/code", "3")
	f.write("stopped/code", "2")
	f.write("lossy/lossy", "")
	f.run(3, "web1=done partial=INCOMPLETE stopped=FAILED lossy=FAILED absent=FAILED", "-Collect -Pause 192.0.2.1,192.0.2.15")
	var exports struct{ Messages int }
	runMQRescue(t, "analyze", filepath.Join(f.dir, "exports"), "--format", "json").expect(t, 0).decode(t, &exports)
	if exports.Messages != 2 {
		t.Errorf("the exports hold %d messages", exports.Messages)
	}

	// A second run fetches what is missing, exports nothing twice, and does not forget that an export was incomplete.
	f.write("senders.txt", "web1\npartial\nstopped\n")
	f.write("stopped/code", "0")
	f.write("partial/code", "0")
	f.run(3, "web1=done partial=INCOMPLETE stopped=done", "-Collect")
	const collected = "queues --format json\nqueues pause 192.0.2.15\ndump --all-outgoing --pause -o stuck.mqa --format json\n"
	f.holds("web1/calls", collected)

	f.write("senders.txt", "web1\n")
	f.write("other/web1.mqa", "another export")
	f.run(3, "web1=FAILED", "-Collect -Folder other")
	f.holds("other/web1.mqa", "another export")

	f.write("j", "the journal")
	f.run(2, "", "-Remove -Journal absent.journal")
	f.run(0, "web1=done", "-Remove -Journal j -Resume 192.0.2.15")
	f.write("CHG1.mqa.journal", "the change's journal")
	f.run(0, "web1=done", "-Remove -Resume 192.0.2.15 -Execute")
	const remove = "remove stuck.mqa --journal replay.journal --format json"
	f.holds("web1/calls", collected+remove+"\n"+remove+" --execute\nqueues --format json\nqueues resume 192.0.2.15\n")
	f.holds("exports/web1.mqa.receipt", "the change's journal")

	f.write("CHG1-backout.mqa.journal", "the backout's journal")
	f.write("web1/calls", "")
	f.run(0, "web1=done", "-Remove")
	f.holds("web1/calls", "remove stuck.mqa --journal replay.journal --journal replay-2.journal --format json\n")
}
