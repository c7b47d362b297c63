package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// graph maps each package's folder to what its files import, on any platform.
// The module's own packages are written "./folder".
type graph map[string][]string

func readGraph(t *testing.T) graph {
	t.Helper()
	module, g := os.DirFS("../.."), graph{}
	err := fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(module, name)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
		if err != nil {
			return err
		}
		from := "./" + path.Dir(name)
		for _, spec := range file.Imports {
			g[from] = append(g[from], strings.Replace(strings.Trim(spec.Path.Value, `"`), "github.com/mqrescue/mqrescue/", "./", 1))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// layers lists the folders from the top. A package belongs to the longest one that holds
// it, and imports only from its own layer and those below. docs/development.md shows the same order.
var layers = [][]string{
	{"internal/suite", "internal/layers"},
	{"cmd"},
	{"internal/job"},
	{"internal/live"},
	{"analyze", "replay", "reports", "samples", "dump/source"},
	{"internal/source"},
	{"internal/ledger", "internal/addrmap", "internal/change"},
	{"internal/msmq", "internal/jms"},
	{"dump"},
	{"internal/body", "internal/archive"},
	{"internal/search", "internal/safefile", "internal/parallel", "internal/text", "internal/addrmap/addrfield", "internal/hold"},
}

const featureLayer = 4

// layerOf returns -1 for a package of another module, or one that no layer holds.
func layerOf(name string) int {
	layer, longest := -1, 0
	for i, folders := range layers {
		for _, folder := range folders {
			if strings.HasPrefix(name+"/", "./"+folder+"/") && len(folder) > longest {
				layer, longest = i, len(folder)
			}
		}
	}
	return layer
}

func isFeature(name string) bool { return layerOf(name) == featureLayer }

// forbidden says why from must not depend on to, even through other packages.
func forbidden(from, to string) string {
	switch {
	case to == "C" || to == "github.com/google/gopacket/pcap":
		return "the build needs no C compiler"
	case strings.HasPrefix(from, "./cmd/") && (to == "testing" || strings.HasPrefix(to, "./") && strings.HasSuffix(to, "test")):
		return "test helpers and stand-ins do not ship"
	case !strings.HasPrefix(to, "./"):
		return ""
	case isFeature(from) && isFeature(to):
		return "features meet in a job, not in each other"
	case layerOf(to) < layerOf(from):
		return "imports point down"
	}
	return ""
}

func (g graph) violations() (found []string) {
	for _, from := range slices.Sorted(maps.Keys(g)) {
		routes := map[string]string{from: from}
		for queue := []string{from}; len(queue) > 0; queue = queue[1:] {
			for _, to := range g[queue[0]] {
				if routes[to] != "" {
					continue
				}
				routes[to], queue = routes[queue[0]]+" → "+to, append(queue, to)
				if reason := forbidden(from, to); reason != "" {
					found = append(found, routes[to]+": "+reason)
				}
			}
		}
	}
	return found
}

func TestImportsPointDown(t *testing.T) {
	g := readGraph(t)
	if !slices.Contains(g["./analyze"], "./dump") {
		t.Fatalf("the module was not read: %v", g)
	}
	for _, violation := range g.violations() {
		t.Error(violation)
	}
}

func TestEveryFolderHasALayerAndSaysWhatItIsFor(t *testing.T) {
	for folder := range readGraph(t) {
		if layerOf(folder) < 0 {
			t.Errorf("%s belongs to no layer", folder)
		}
	}
	folders, err := os.ReadDir("..")
	if err != nil || len(folders) > 17 {
		t.Errorf("internal has %d folders, so nest the new one under its subject (%v)", len(folders), err)
	}
	for _, folder := range folders {
		names, _ := filepath.Glob(filepath.Join("..", folder.Name(), "*.go")) // The pattern is valid.
		if !slices.ContainsFunc(names, func(name string) bool {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.PackageClauseOnly|parser.ParseComments)
			return err == nil && strings.HasPrefix(file.Doc.Text(), "Package "+folder.Name()+" ")
		}) {
			t.Errorf("internal/%s has no package comment", folder.Name())
		}
	}
}

func TestWrongImportsAreNoticed(t *testing.T) {
	for _, g := range []graph{
		{"./replay": {"./replay/rewrite"}},
		{"./analyze": {"./internal/job/x"}},
		{"./dump": {"./reports"}},
		{"./internal/body/x": {"./dump"}},
		{"./internal/text/x": {"C"}},
		{"./cmd/mqrescue": {"./internal/live/x"}, "./internal/live/x": {"./internal/live/x/xtest"}},
	} {
		if found := g.violations(); len(found) != 1 {
			t.Errorf("%v: found %q", g, found)
		}
	}
}
