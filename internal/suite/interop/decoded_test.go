//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// DuckDB reads what "export --as decoded" writes, with the query of docs/inside.md, and finds the sum that analyze does.
func TestDuckDBGetsTheSameSum(t *testing.T) {
	duckdb := needTool(t, "duckdb")
	for input, name := range map[string]string{
		filepath.Join(checkout, "samples", "incident.pcap"): "amount",
		sharedPath(t, "bodies", "orders.jsonl"):             "Total",
	} {
		var ours struct {
			Messages int
			Sum      json.Number `json:"sum_v"`
		}
		report := runMQRescue(t, "analyze", input, "--extract", "v="+name, "--sum", "v", "--format", "json").expect(t, 0).stdout
		if err := json.Unmarshal([]byte(report), &ours); err != nil {
			t.Fatal(err)
		}
		_, places, _ := strings.Cut(string(ours.Sum), ".")
		if places == "" {
			t.Fatalf("%s: the sum is %q, which would show nothing about decimals", input, ours.Sum)
		}

		decoded := filepath.Join(t.TempDir(), "decoded.jsonl")
		runMQRescue(t, "export", input, "--as", "decoded", "-o", decoded).expect(t, 0)
		query := fmt.Sprintf(`SELECT count(*), sum(list_sum((content ->> '$..%s')::DECIMAL(18,%d)[])) FROM read_json('%s', columns = {content: 'JSON'})`,
			name, len(places), decoded)
		theirs := runCommand(t, exec.Command(duckdb, "-csv", "-noheader", "-c", query)).expect(t, 0).stdout
		if want := fmt.Sprint(ours.Messages, ",", ours.Sum); strings.TrimSpace(theirs) != want {
			t.Errorf("%s: DuckDB has %s, and analyze %s", input, theirs, want)
		}
	}
}
