package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

// comparison is a job that both mqrescue and a baseline can do.
type comparison struct {
	name, title string
	args        []string
	baseline    string
	// required is the least ratio of the baseline's CPU time to ours, or zero.
	required float64
	// check runs untimed. It gets our report and the baseline's output, and
	// returns the answer that they share.
	check func(b *bench, ours report, theirs []byte) (string, error)
}

const (
	newHost        = "203.0.113.200"
	countAddresses = `rg -a -o 'net\.msmq://[A-Za-z0-9._/$-]+' | awk '{c[$0]++}END{for(k in c)print c[k],k}'`
)

func comparisons(endpoints []endpoint) []comparison {
	busiest := endpoints[0]
	search := func(name, title string, required float64, args ...string) comparison {
		flags := strings.Join(args, " ")
		return comparison{
			name, title, append(append([]string{"search", "--count"}, args...), "a.mqa"),
			"rg -z -a -c -F " + flags + " a.zst", required, checkMatches(flags, func(r report) int { return r.Matches }),
		}
	}
	listing := search("search-list", "`search`, listing the matches of a rare address", 0, endpoints[addressesInUse-1].uri)
	listing.args = []string{"search", endpoints[addressesInUse-1].uri, "a.mqa"}
	return []comparison{
		{"analyze", "`analyze`", []string{"analyze", "a.mqa"}, "zstd -dc a.zst | " + countAddresses, 30, checkDistribution},
		{
			"where", "`analyze --where` on Via", []string{"analyze", "a.mqa", "--where", "via = '" + busiest.uri + "'"},
			"rg -z -a -c -F " + busiest.uri + " a.zst", 10, checkMatches(busiest.uri, func(r report) int { return r.Messages }),
		},
		search("search", "`search`, the busiest address", 1.4, busiest.uri),
		search("search-payload", "`search`, a string in the payload", 1.4, "SKU-01234"),
		search("search-case", "`search -i`, the same string", 0, "-i", "sku-01234"),
		listing,
		search("search-64", "`search -f`, 64 addresses that cover every message", 1.8, "-f", "first-64.txt"),
		search("search-64-absent", "`search -f`, 64 addresses that no message holds", 0, "-f", "last-64.txt"),
		search("search-64-bare", "`search -f`, the same without `net.msmq://`", 0, "-f", "last-64-bare.txt"),
		search("search-495", "`search -f`, 495 addresses, without the 5 busiest", 0, "-f", "all-but-5.txt"),
		{
			"rewrite", "`rewrite`, the busiest host",
			[]string{"rewrite", "a.mqa", "--map", busiest.host + "=" + newHost, "-o", "b.mqa", "--force"},
			fmt.Sprintf("zstd -dc a.zst | sed 's,/%s/,/%s/,g' | zstd -3 -T2 >b.zst", strings.ReplaceAll(busiest.host, ".", `\.`), newHost),
			1.1, checkRewrite,
		},
		{
			"capture", "`analyze` on a capture", []string{"analyze", "capture.pcap"},
			"tshark -n -r capture.pcap -q -o tcp.desegment_tcp_streams:FALSE -o tcp.analyze_sequence_numbers:FALSE -z conv,tcp",
			5, checkCapture,
		},
		{
			"dump", "`dump` from JSON Lines", []string{"dump", "messages.jsonl", "-o", "b.mqa", "--force"},
			"zstd -3 -c bodies.raw >b.zst", 0, checkDump,
		},
	}
}

// compare prints the table of CPU times.
func (b *bench) compare() error {
	table := [][]string{{"Job", "Answer", "Baseline CPU", "mqrescue CPU", "Ratio (lowest to highest)", "Required", "Peak memory"}}
	defer os.Remove(b.path("b.mqa"))
	defer os.Remove(b.path("b.zst"))
	for _, c := range comparisons(newGenerator(b.seed).endpoints) {
		if !b.wants(c.name) {
			continue
		}
		if err := b.prepareCorpus(); err != nil {
			return err
		}
		progressf("%s: mqrescue %s\n  beside %s", c.name, strings.Join(c.args, " "), c.baseline)
		row, err := b.compareOne(c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		table = append(table, row)
	}
	printTable(table)
	return nil
}

func (b *bench) compareOne(c comparison) ([]string, error) {
	// The checked runs also warm the page cache.
	theirs, err := measure(b.shell(c.baseline))
	if err != nil {
		return nil, err
	}
	_, ours, err := measureReport(b.ours(append(c.args, "--format", "json")...))
	if err != nil {
		return nil, err
	}
	answer, err := c.check(b, ours, theirs.stdout)
	if err != nil {
		return nil, err
	}

	// Each ratio is of two neighbouring runs, which a busy machine slows alike.
	var theirCPU, ourCPU, ratios sample
	var peak int64
	for range b.runs {
		theirs, err := measure(b.shell(c.baseline))
		if err != nil {
			return nil, err
		}
		ours, err := measure(b.ours(c.args...))
		if err != nil {
			return nil, err
		}
		theirCPU, ourCPU, ratios = append(theirCPU, theirs.cpu), append(ourCPU, ours.cpu), append(ratios, theirs.cpu/ours.cpu)
		peak = max(peak, ours.peak)
	}
	var required string
	if c.required > 0 {
		required = b.require(ratios.median() >= c.required, c.name, fmt.Sprintf("%g×", c.required))
	}
	return []string{
		c.title, answer, rounded(theirCPU.median()) + " s", rounded(ourCPU.median()) + " s",
		ratios.spread(rounded, "×"), required, b.memory(c.name, peak),
	}, nil
}

// archiveSize prints the table that sets the archive beside zstd's file.
func (b *bench) archiveSize() error {
	if !b.wants("size") {
		return nil
	}
	if err := b.prepareCorpus(); err != nil {
		return err
	}
	sizes, err := b.sizes("bodies.raw", "a.zst", "a.mqa")
	if err != nil {
		return err
	}
	row := []string{phrase.Number(b.messages)}
	for _, size := range sizes {
		row = append(row, fmt.Sprintf("%.1f MB", size/1e6))
	}
	ratio := sizes[2] / sizes[1]
	printTable([][]string{
		{"Messages", "Bodies, ids and times", "`zstd -3`", "Archive", "Ratio", "Required"},
		append(row, fmt.Sprintf("%.3f×", ratio), b.require(ratio <= 1.08, "size", "at most 1.08×")),
	})
	return nil
}

func (b *bench) sizes(names ...string) (sizes []float64, err error) {
	for _, name := range names {
		info, err := os.Stat(b.path(name))
		if err != nil {
			return nil, err
		}
		sizes = append(sizes, float64(info.Size()))
	}
	return sizes, nil
}
