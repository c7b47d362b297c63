package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"unicode"
)

// compare prints the table of CPU times on the current corpus.
func (b *bench) compare() error {
	table := [][]string{{"Job, on " + b.corpus.name, "Answer", "Baseline CPU", "mqrescue CPU", "Ratio (lowest to highest)", "Required", "Peak memory"}}
	defer func() { printTable(table) }()
	for _, c := range comparisons(b.corpus) {
		if _, applies := c.required[b.corpus.name]; !applies || !b.wants(c.name) {
			continue
		}
		words := strings.FieldsFunc(c.ours+" "+c.baseline, func(r rune) bool { return unicode.IsSpace(r) || r == '\'' })
		if err := b.provide(words...); err != nil {
			return err
		}
		progressf("%s on %s: mqrescue %s\n  beside %s", c.name, b.corpus.name, c.ours, c.baseline)
		row, err := b.compareOne(c)
		if err != nil {
			return fmt.Errorf("%s on %s: %w", c.name, b.corpus.name, err)
		}
		table = append(table, row)
	}
	return nil
}

func (b *bench) compareOne(c comparison) ([]string, error) {
	// Both sides start through bash, so that neither pays for it alone.
	command := func(more string) *exec.Cmd { return b.shell(`"$MQRESCUE" ` + c.ours + more) }
	// The checked runs also warm the page cache.
	theirs, err := measure(b.shell(c.baseline))
	if err != nil {
		return nil, err
	}
	_, ours, err := measureReport(command(" --format json"))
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
		ours, err := measure(command(""))
		if err != nil {
			return nil, err
		}
		theirCPU, ourCPU, ratios = append(theirCPU, theirs.cpu), append(ourCPU, ours.cpu), append(ratios, theirs.cpu/ours.cpu)
		peak = max(peak, ours.peak)
	}
	name, required := c.name+" on "+b.corpus.name, ""
	if least := c.required[b.corpus.name]; least > 0 {
		required = b.require(ratios.median() >= least, name, fmt.Sprintf("%.3g×", least))
	}
	return []string{
		c.title, answer, rounded(theirCPU.median()) + " s", rounded(ourCPU.median()) + " s",
		ratios.spread(rounded, "×"), required, b.memory(name, peak),
	}, nil
}

// archiveSize prints the table that sets the archive beside zstd's file, and beside itself after a rewrite.
func (b *bench) archiveSize() error {
	if !b.wants("size") {
		return nil
	}
	names := []string{"bodies.raw", "a.zst", "a.mqa", "rewritten.mqa"}
	if err := b.provide(names...); err != nil {
		return err
	}
	sizes, err := b.sizes(names...)
	if err != nil {
		return err
	}
	row := []string{b.corpus.name + ", " + messageCount(b.corpus.count)}
	for _, size := range sizes[:3] {
		row = append(row, fmt.Sprintf("%.1f MB", size/1e6))
	}
	ratio, most := sizes[2]/sizes[1], both(1.08, 1.15)[b.corpus.name]
	printTable([][]string{
		{"Corpus", "Bodies, ids and times", "`zstd -3`", "Archive", "Ratio", "Required", "Growth in `rewrite`"},
		append(row, fmt.Sprintf("%.3f×", ratio), b.require(ratio <= most, "size on "+b.corpus.name, fmt.Sprintf("at most %g×", most)),
			fmt.Sprintf("%+.1f%%", 100*(sizes[3]/sizes[2]-1))),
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
