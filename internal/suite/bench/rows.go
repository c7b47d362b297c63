package main

import (
	"fmt"
	"net"
	"slices"
	"strings"
)

// comparison is a job that both mqrescue and a baseline can do.
type comparison struct {
	name, title string
	// ours holds mqrescue's arguments and baseline a whole line, both as bash reads them.
	ours, baseline string
	// required maps each corpus that the row runs on to the least ratio of the baseline's CPU time to ours, or to zero.
	required map[string]float64
	// check runs untimed. It gets our report and the baseline's output, and
	// returns the answer that they share.
	check func(b *bench, ours report, theirs []byte) (string, error)
}

const (
	newHost        = "203.0.113.200"
	newCity        = "Oslo"
	countAddresses = `rg -a -o 'net\.msmq://[A-Za-z0-9._/$-]+' | awk '{c[$0]++}END{for(k in c)print c[k],k}'`
	lineTotals     = `zstd -dc a.zst | rg -a -o -r '$1' '(?:<b:LineTotal>|"lineTotal":"?)([0-9.]+)'`
	conversations  = " -q -o tcp.desegment_tcp_streams:FALSE -o tcp.analyze_sequence_numbers:FALSE -z conv,tcp"
)

func both(standard, orders float64) map[string]float64 {
	return map[string]float64{"standard": standard, "orders": orders}
}

func comparisons(c *corpus) []comparison {
	busiest, second, rare := c.endpoints[0], c.endpoints[1], c.endpoints[addressesInUse-1]
	// The rewrite leaves this host alone, so the baseline finds the same messages before and after.
	bareIP := c.endpoints[slices.IndexFunc(c.endpoints, func(e endpoint) bool {
		return net.ParseIP(e.host) != nil && !strings.Contains(busiest.host, e.host)
	})].host
	standardOnly := func(required float64) map[string]float64 { return map[string]float64{"standard": required} }
	matches := func(r report) int { return r.Matches }
	search := func(name, title string, required map[string]float64, pattern, input string) comparison {
		return comparison{name, title, "search " + pattern + " " + input, "rg -z -a -c -F " + pattern + " a.zst", required, checkMatches(pattern, matches)}
	}
	rewrite := func(name, title string, required map[string]float64, level int) comparison {
		return comparison{
			name, title, "rewrite a.mqa --map " + busiest.host + "=" + newHost + " -o b.mqa --force",
			fmt.Sprintf("zstd -dc a.zst | sed 's,/%s/,/%s/,g' | zstd -%d -T2 >b.zst", strings.ReplaceAll(busiest.host, ".", `\.`), newHost, level),
			required, checkRewrite,
		}
	}
	const count, countRewritten = "--count a.mqa", "--count rewritten.mqa"
	return []comparison{
		{"analyze", "`analyze`, against awk", "analyze a.mqa", "zstd -dc a.zst | " + countAddresses, both(30, 0), checkDistribution},
		{
			"analyze-duckdb", "`analyze`, against DuckDB", "analyze a.mqa",
			`duckdb -list -noheader -separator ' ' -c "select count(*), destination, sum(size) from 'headers.parquet' group by destination"`,
			both(0, 0), checkDestinations,
		},
		{
			"where", "`analyze --where` on Via", `analyze a.mqa --where "via = '` + busiest.uri + `'"`,
			"rg -z -a -c -F " + busiest.uri + " a.zst", both(10, 0), checkMatches(busiest.uri, func(r report) int { return r.Messages }),
		},
		search("search", "`search`, the busiest address", both(6, 4), busiest.uri, count),
		search("search-rewritten", "`search`, an address, after `rewrite`", both(6, 4), second.uri, countRewritten),
		search("search-ip", "`search`, a bare IPv4 address", both(4, 4), bareIP, count),
		search("search-ip-rewritten", "`search`, a bare IPv4 address, after `rewrite`", both(4, 4), bareIP, countRewritten),
		search("search-list", "`search`, listing the matches of a rare address", both(0, 0), rare.uri, "a.mqa"),
		search("search-64", "`search -f`, 64 addresses that cover every message", both(6, 0), "-f first-64.txt", count),
		search("search-64-absent", "`search -f`, 64 addresses that no message holds", standardOnly(6), "-f last-64.txt", count),
		search("search-64-bare", "`search -f`, the same without `net.msmq://`", standardOnly(0), "-f last-64-bare.txt", count),
		search("search-guid", "`search`, a GUID", both(4, 4), "-f guid.txt", count),
		search("search-guid-rewritten", "`search`, a GUID, after `rewrite`", both(4, 4), "-f guid.txt", countRewritten),
		search("search-word", "`search`, a word", both(1.4, 1.4), c.word, count),
		search("search-case", "`search -i`, the same word", standardOnly(0), "-i "+strings.ToLower(c.word), count),
		{
			"search-all", "`search --in all`, a word, against a plain `search`", "search --in all " + c.word + " " + count,
			`"$MQRESCUE" search ` + c.word + " " + count, both(1.0/6, 1.0/6), checkMatches(c.word, matches),
		},
		{
			// A tag has every body printed.
			"search-all-tag", "The same with a tag as a second pattern", "search --in all -f word-and-tag.txt " + count,
			`"$MQRESCUE" search -f word-and-tag.txt ` + count, both(0, 0), checkMatches(c.word, matches),
		},
		{
			"extract", "`show --columns`, one extracted value", "show a.mqa --extract order=OrderNumber --columns order --format csv",
			`zstd -dc a.zst | rg -a -o -r '$1' '(?:<b:OrderNumber>|"orderNumber":")([^<"]+)'`, map[string]float64{"orders": 1}, checkExtraction,
		},
		{
			"sum", "`analyze --sum` of every line total", "analyze a.mqa --extract total=LineTotal --sum total",
			lineTotals + ` | awk '{s+=$1}END{print s}'`, map[string]float64{"orders": 1.3}, checkSum,
		},
		rewrite("rewrite", "`rewrite`, against `zstd -3`", both(1.2, 1.4), 3),
		rewrite("rewrite-1", "`rewrite`, against `zstd -1`", both(0, 0), 1),
		{
			"rewrite-set", "`rewrite --set`, one value in every body", "rewrite a.mqa --set City=" + newCity + " -o b.mqa --force",
			`zstd -dc a.zst | sed -E 's,(<b:City>|"city":")[^<"]*,\1` + newCity + `,g' | zstd -3 -T2 >b.zst`, map[string]float64{"orders": 0.8}, checkRepair,
		},
		{"capture", "`analyze` on a capture", "analyze capture.pcap", "tshark -n -r capture.pcap" + conversations, both(5, 5), checkCapture(false)},
		{
			"capture-long", "`analyze` on a capture of one connection", "analyze one-connection.pcap",
			"tshark -n -r one-connection.pcap" + conversations, both(5, 5), checkCapture(true),
		},
		{"dump", "`dump` from JSON Lines", "dump messages.jsonl -o b.mqa --force", "zstd -3 -c bodies.raw >b.zst", both(0.3, 0.2), checkDump},
		{
			"dump-exported", "`dump` from what `export` wrote", "dump exported.jsonl -o b.mqa --force", "zstd -3 -c bodies.raw >b.zst",
			standardOnly(0), checkDump,
		},
		{
			"carve", "`carve`, random bytes and zeros", "carve disk.img -o b.mqa --force", "sha256sum disk.img", standardOnly(2),
			func(_ *bench, ours report, _ []byte) (string, error) {
				return messageCount(planted), agree("messages", ours.Messages, planted)
			},
		},
	}
}
