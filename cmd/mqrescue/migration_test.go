package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// loopbackFleet is several receivers that share a port, as real ones share 1801.
type loopbackFleet struct {
	port     string
	mutex    sync.Mutex
	received map[string][]dump.Message
}

type fleetSink struct {
	fleet *loopbackFleet
	host  string
}

func (s fleetSink) Sync() error { return nil }

func (s fleetSink) Write(m dump.Message) error {
	s.fleet.mutex.Lock()
	defer s.fleet.mutex.Unlock()
	s.fleet.received[s.host] = append(s.fleet.received[s.host], m)
	return nil
}

func startLoopbackFleet(t *testing.T, hosts ...string) *loopbackFleet {
	t.Helper()
	f := &loopbackFleet{port: "0", received: map[string][]dump.Message{}}
	var servers sync.WaitGroup
	t.Cleanup(servers.Wait)
	for i, host := range hosts {
		listener, err := net.Listen("tcp", net.JoinHostPort(host, f.port))
		if err != nil && i == 0 {
			t.Skipf("this system has no further loopback addresses: %v", err)
		} else if err != nil {
			t.Fatal(err)
		}
		f.port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
		servers.Go(func() {
			if _, err := peer.Serve(t.Context(), listener, fleetSink{f, host}, peer.Options{}); err != nil {
				t.Errorf("the receiver on %s: %v", host, err)
			}
		})
	}
	return f
}

func (f *loopbackFleet) at(host string) []dump.Message {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	return slices.Clone(f.received[host])
}

// flags point a replay at the fleet.
func (f *loopbackFleet) flags() []string {
	return []string{"--port", f.port, "--ack-listen", "127.0.0.1:0", "--transport", "wire"}
}

// splitCommand splits a line as both kinds of shell do, if nothing in it is escaped or expanded.
func splitCommand(line string) (args []string) {
	for _, word := range regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^ '"])+`).FindAllString(line, -1) {
		args = append(args, regexp.MustCompile(`'([^']*)'|"([^"]*)"`).ReplaceAllString(word, "$1$2"))
	}
	return args
}

func runExpecting(t *testing.T, code int, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if got := run(context.Background(), args, strings.NewReader(""), &stdout, &stderr); got != code {
		t.Fatalf("mqrescue %s: exit code %d, want %d\n%s%s", strings.Join(args, " "), got, code, &stdout, &stderr)
	}
	return stdout.String()
}

// migrationRow and migrationReport have the keys of every report that the migration meets.
type migrationRow struct {
	Source, Field, Address, Old, New, Code, File, SHA256 string
	Messages, Bytes, Expiring, Confirmed, Skipped        int
	Oldest                                               time.Time
}

type migrationReport struct {
	Messages, Rewritten, Unchanged, Refused, Total, Confirmed, Skipped int
	Addresses, Changes, Unmapped, Exceptions, Inputs, Ledger, Sources  []migrationRow
	MapFiles                                                           []migrationRow `json:"map_files"`
	Commands                                                           []string
}

func runMigrationStep(t *testing.T, code int, args ...string) (r migrationReport) {
	t.Helper()
	if err := json.Unmarshal([]byte(runExpecting(t, code, append(args, "--format", "json")...)), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// migration is a generated job, with the figures that its generator counted.
type migration struct {
	hosts                       []string
	messages, unmapped, expired int
	// destinations counts messages by their old destination, and changes by source and that.
	destinations map[string]int
	changes      map[[2]string]migrationRow
	// bodies holds, in order, what each new destination should receive.
	bodies             map[string][]string
	exported, sendable map[string]int
}

func migrationBody(host, queue string, n int) string {
	uri := "net.msmq://" + host + "/private/" + queue
	return "\x00\x01\x00\x01\x04\x02" + string(rune(len(uri))) + uri + "\x03\x03" +
		`<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://www.w3.org/2005/08/addressing">` +
		"<s:Header><a:To>" + uri + "</a:To></s:Header><s:Body><n>" + strconv.Itoa(n) + "</n><seenAt>192.0.2.1</seenAt></s:Body></s:Envelope>"
}

// generateMigration writes exports/ and map.csv. Servers 192.0.2.1 to .60 move; .61 is forgotten.
func generateMigration(t *testing.T) *migration {
	g := &migration{
		hosts:        []string{"127.0.7.1", "127.0.7.2", "127.0.7.30", "127.0.7.200"},
		destinations: map[string]int{}, changes: map[[2]string]migrationRow{}, bodies: map[string][]string{},
		exported: map[string]int{}, sendable: map[string]int{},
	}
	random, now := rand.New(rand.NewPCG(7, 60)), time.Now().UTC().Truncate(time.Second)
	sheet := "\uFEFFSubnet move;;\r\n\r\nServer;New IP;Old IP\r\n"
	if err := os.Mkdir("exports", 0o700); err != nil {
		t.Fatal(err)
	}
	for server := 1; server <= 60; server++ {
		sheet += fmt.Sprintf("web%02d;%s;192.0.2.%d\r\n", server, g.hosts[server%4], server)
		source := filepath.Join("exports", fmt.Sprintf("web%02d.mqa", server))
		w, err := dump.Create(source, dump.WriterOptions{})
		if err != nil {
			t.Fatal(err)
		}
		for range 10 + random.IntN(30) {
			if err := w.Write(g.message(source, 1+(server+random.IntN(3))%61, random, now)); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile("map.csv", []byte(sheet), 0o600); err != nil {
		t.Fatal(err)
	}
	return g
}

func (g *migration) message(source string, server int, random *rand.Rand, now time.Time) dump.Message {
	g.messages++
	g.exported[source]++
	oldHost, newHost, queue := "192.0.2."+strconv.Itoa(server), g.hosts[server%4], []string{"orders", "billing"}[random.IntN(2)]
	m := dump.Message{
		ID: fmt.Sprintf(`0a1b2c3d-0000-4000-8000-000000000001\%d`, g.messages), Label: "private label",
		Destination: `DIRECT=TCP:` + oldHost + `\private$\` + queue, Body: []byte(migrationBody(oldHost, queue, g.messages)),
		Sent: now.Add(-time.Duration(3600+random.IntN(86400)) * time.Second), Recoverable: true, Transactional: queue == "billing",
	}
	g.destinations[m.Destination]++
	if server > 60 {
		g.unmapped++
		return m
	}
	row := g.changes[[2]string{source, m.Destination}]
	row.Source, row.Field, row.Old, row.New = source, "destination", m.Destination, `DIRECT=TCP:`+newHost+`\private$\`+queue
	row.Messages, row.Bytes = row.Messages+1, row.Bytes+len(m.Body)
	if row.Oldest.IsZero() || m.Sent.Before(row.Oldest) {
		row.Oldest = m.Sent
	}
	switch random.IntN(20) {
	case 0:
		m.Expires = now.Add(-time.Minute)
		g.expired++
	case 1:
		m.Expires = now.Add(6 * time.Hour)
		row.Expiring++
		fallthrough
	default:
		g.sendable[source]++
		g.bodies[row.New] = append(g.bodies[row.New], migrationBody(newHost, queue, g.messages))
	}
	g.changes[[2]string{source, m.Destination}] = row
	return m
}

func sumMigrationRows(rows []migrationRow, group func(migrationRow) string) map[string]int {
	sums := map[string]int{}
	for _, r := range rows {
		sums[group(r)] += r.Messages
	}
	return sums
}

func TestMigrationOfSixtyArchives(t *testing.T) {
	ledgertest.Fresh(t)
	t.Chdir(t.TempDir())
	g := generateMigration(t)
	fleet := startLoopbackFleet(t, g.hosts...)
	skipped := g.unmapped + g.expired
	if g.unmapped == 0 || g.expired == 0 {
		t.Fatalf("the generator made %d unmapped and %d expired messages", g.unmapped, g.expired)
	}

	analysis := runMigrationStep(t, 0, "analyze", "exports")
	destinations := slices.DeleteFunc(analysis.Addresses, func(r migrationRow) bool { return r.Field != "destination" })
	if got := sumMigrationRows(destinations, func(r migrationRow) string { return r.Address }); analysis.Messages != g.messages || !maps.Equal(got, g.destinations) {
		t.Errorf("analyze counts %d messages to %v, want %d to %v", analysis.Messages, got, g.messages, g.destinations)
	}

	plan := runMigrationStep(t, 0, "ticket", "exports", "--map-file", "map.csv", "--id", "CHG 60")
	g.checkPlan(t, plan)
	jira := runExpecting(t, 0, "ticket", "exports", "--map-file", "map.csv", "--format", "jira")
	if len(jira) >= 32767 || !strings.Contains(jira, "Backout plan") || !strings.Contains(jira, plan.MapFiles[0].SHA256) ||
		!strings.Contains(jira, plan.Inputs[59].SHA256) || strings.Contains(jira, "private label") {
		t.Errorf("the Jira ticket has %d bytes:\n%s", len(jira), jira)
	}

	// From here on, the commands are those that the ticket printed.
	if len(plan.Commands) != 4 {
		t.Fatalf("the commands are %q", plan.Commands)
	}
	command := func(i int) []string { return splitCommand(plan.Commands[i])[1:] }
	if r := runMigrationStep(t, 0, command(0)...); r.Rewritten != plan.Rewritten || r.Unchanged != plan.Unchanged {
		t.Errorf("rewrite reports %+v", r)
	}
	if strings.Contains(plan.Commands[2], "192.0.2.") {
		t.Fatalf("the ticket allows a host that only the messages name: %s", plan.Commands[2])
	}
	if r := runMigrationStep(t, 3, append(command(2), fleet.flags()...)...); r.Confirmed != g.messages-skipped || r.Skipped != skipped {
		t.Errorf("replay reports %+v", r)
	}
	arrived := map[string][]string{}
	for _, host := range g.hosts {
		for _, m := range fleet.at(host) {
			if arrived[m.Destination] = append(arrived[m.Destination], string(m.Body)); !strings.Contains(m.Destination, ":"+host+`\`) {
				t.Errorf("%s received a message for %s", host, m.Destination)
			}
		}
	}
	if !maps.EqualFunc(arrived, g.bodies, slices.Equal) {
		t.Error("the receivers do not hold the expected bodies, each once and in order")
	}

	closing := runMigrationStep(t, 3, command(3)...)
	g.checkLedger(t, closing)
	for _, r := range closing.Sources {
		if r.Messages != g.exported[r.Source] || r.Confirmed != g.sendable[r.Source] || r.Skipped != r.Messages-r.Confirmed {
			t.Errorf("the closing record has %+v, want %d confirmed of %d", r, g.sendable[r.Source], g.exported[r.Source])
		}
	}
	g.checkLedger(t, runMigrationStep(t, 3, "ticket", "CHG-60.mqa", "--journal", "."))
	g.checkLedger(t, runMigrationStep(t, 3, "ticket", "exports", "CHG-60.mqa", "--journal", "."))
	if err := os.Remove("CHG-60.mqa"); err != nil {
		t.Fatal(err)
	}
	g.checkLedger(t, runMigrationStep(t, 3, "ticket", "exports", "--journal", "."))
}

func (g *migration) checkPlan(t *testing.T, plan migrationReport) {
	t.Helper()
	mapped := g.messages - g.unmapped
	if plan.Messages != g.messages || plan.Rewritten != mapped || plan.Unchanged != g.unmapped || plan.Refused != 0 {
		t.Errorf("the ticket has %d messages: %d rewritten, %d unchanged, %d refused", plan.Messages, plan.Rewritten, plan.Unchanged, plan.Refused)
	}
	for _, r := range plan.Changes {
		if want := g.changes[[2]string{r.Source, r.Old}]; r.Field == "destination" && r != want {
			t.Errorf("the ticket has the change %+v, want %+v", r, want)
		}
	}
	field := func(r migrationRow) string { return r.Field }
	for _, sums := range [][2]map[string]int{
		{sumMigrationRows(plan.Changes, field), {"destination": mapped, "via": mapped, "to": mapped}},
		{sumMigrationRows(plan.Unmapped, field), {"destination": g.unmapped, "via": g.unmapped, "to": g.unmapped}},
		{sumMigrationRows(plan.Exceptions, func(r migrationRow) string { return r.Code }), {"expired": g.expired, "not-covered": g.unmapped}},
		{sumMigrationRows(plan.Inputs, func(r migrationRow) string { return r.File }), g.exported},
	} {
		if !maps.Equal(sums[0], sums[1]) {
			t.Errorf("the ticket counts %v, want %v", sums[0], sums[1])
		}
	}
	for _, r := range slices.Concat(plan.Inputs, plan.MapFiles) {
		if content, err := os.ReadFile(r.File); err != nil || fmt.Sprintf("%x", sha256.Sum256(content)) != r.SHA256 {
			t.Errorf("the SHA-256 of %s is not %s: %v", r.File, r.SHA256, err)
		}
	}
}

func (g *migration) checkLedger(t *testing.T, r migrationReport) {
	t.Helper()
	skipped := g.unmapped + g.expired
	sum := sumMigrationRows(r.Ledger, func(migrationRow) string { return "" })[""]
	if r.Messages != g.messages || sum != g.messages || r.Confirmed != g.messages-skipped || r.Skipped != skipped {
		t.Errorf("the ledger of %d messages is %+v, want %d with %d skipped", r.Messages, r.Ledger, g.messages, skipped)
	}
}
