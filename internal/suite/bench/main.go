// Command bench measures a built mqrescue beside ripgrep, zstd, sed, tshark and DuckDB,
// checks that both sides give the same answers, and prints the Markdown tables
// of docs/development.md. Run it with "task bench".
//
// It exits with 1 when answers differ or a requirement is missed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// bench is one run of the program.
type bench struct {
	mqrescue string
	dir      string // is every command's working folder, and lasts for one corpus
	corpus   *corpus
	messages int
	seed     int64
	runs     int
	rows     []string
	missed   []string
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var b bench
	flag.StringVar(&b.mqrescue, "mqrescue", "bin/mqrescue", "the `program` to measure")
	dir := flag.String("dir", "", "`folder` that keeps the corpora between runs (default: in the user's cache folder)")
	only := flag.String("corpus", "", "run on this one alone: standard or orders")
	flag.IntVar(&b.messages, "messages", 0, "size of the standard corpus; orders has a tenth (default 500000, or 5000000 with -scale)")
	flag.Int64Var(&b.seed, "seed", 1, "seed of the backlog")
	flag.IntVar(&b.runs, "runs", 7, "timed runs of each side")
	rows := flag.String("rows", "", "comma-separated `names` to run (default: all)\n"+
		strings.Join(rowNames(false), ", ")+"\nwith -scale: "+strings.Join(rowNames(true), ", "))
	scale := flag.Bool("scale", false, "measure time and peak memory on very large backlogs instead")
	flag.Parse()

	b.rows = strings.FieldsFunc(*rows, func(r rune) bool { return r == ',' })
	if err := b.prepare(*scale); err != nil {
		return err
	}
	root, err := corpusFolder(*dir)
	if err != nil {
		return err
	}
	chosen := slices.DeleteFunc(corpora(root, b.messages, b.seed), func(c *corpus) bool { return *only != "" && c.name != *only })
	if len(chosen) == 0 {
		return fmt.Errorf("there is no corpus %q: choose standard or orders", *only)
	}
	fmt.Println(describeMachine())
	for _, b.corpus = range chosen {
		if err := b.runOnCorpus(*scale); err != nil {
			return err
		}
	}
	if len(b.missed) > 0 {
		return errors.New("requirements missed: " + strings.Join(b.missed, "; "))
	}
	return nil
}

func corpusFolder(named string) (string, error) {
	if named != "" {
		return filepath.Abs(named)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("%w; name a folder with -dir", err)
	}
	return filepath.Join(cache, "mqrescue", "bench"), nil
}

func (b *bench) runOnCorpus(scale bool) (err error) {
	var parts []func() error
	switch standard := b.corpus.name == "standard"; {
	case scale && standard:
		parts = append(parts, b.scale, b.questions)
	case standard:
		parts = append(parts, b.compare, b.archiveSize, b.replayRates, b.change)
	case !scale:
		parts = append(parts, b.compare, b.archiveSize)
	}
	if err := os.MkdirAll(b.corpus.dir, 0o750); err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp(b.corpus.dir, "run-"); err != nil {
		return err
	}
	defer os.RemoveAll(b.dir)
	for _, part := range parts {
		if err := part(); err != nil {
			return err
		}
	}
	return nil
}

func rowNames(scale bool) (names []string) {
	if scale {
		for _, s := range scenarios(0) {
			names = append(names, s.name)
		}
		return append(names, "questions")
	}
	for _, c := range comparisons(&corpus{endpoints: orderEndpoints()}) {
		names = append(names, c.name)
	}
	return append(names, "size", "replay", "change")
}

// prepare checks the flags and fills in their defaults.
func (b *bench) prepare(scale bool) (err error) {
	for _, name := range b.rows {
		if !slices.Contains(rowNames(scale), name) {
			return fmt.Errorf("there is no row %q: choose from %s", name, strings.Join(rowNames(scale), ", "))
		}
	}
	if b.runs < 1 || b.messages < 0 || flag.NArg() > 0 {
		return errors.New("-runs and -messages must be positive, and there are no arguments but flags")
	}
	if b.messages == 0 {
		b.messages = 500_000
		if scale {
			b.messages = 5_000_000
		}
	}
	if b.mqrescue, err = exec.LookPath(b.mqrescue); err != nil {
		return fmt.Errorf("%w; build it with 'task build'", err)
	}
	b.mqrescue, err = filepath.Abs(b.mqrescue)
	return err
}

func (b *bench) wants(row string) bool { return len(b.rows) == 0 || slices.Contains(b.rows, row) }

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

// require records a miss unless met, and returns the table's cell for it.
func (b *bench) require(met bool, row, requirement string) string {
	if met {
		return requirement
	}
	b.missed = append(b.missed, row+" "+requirement)
	return requirement + " **missed**"
}

// maxMemory is the bound that every command must keep.
const maxMemory = 256_000_000

// memory returns the table's cell for a peak.
func (b *bench) memory(row string, peak int64) string {
	cell := fmt.Sprintf("%.0f MB", float64(peak)/1e6)
	if peak > maxMemory {
		cell += ", " + b.require(false, row, "at most 256 MB")
	}
	return cell
}

func progressf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
