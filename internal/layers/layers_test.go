package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path"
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

// isFeature covers every public package but dump, and the sample incident.
func isFeature(name string) bool {
	return strings.HasPrefix(name, "./") && name != "./dump" &&
		!strings.HasPrefix(name, "./internal/") && !strings.HasPrefix(name, "./cmd/")
}

// forbidden says why from must not depend on to, even through other packages.
func forbidden(from, to string) string {
	switch {
	case to == "C" || to == "github.com/google/gopacket/pcap":
		return "the build needs no C compiler"
	case isFeature(from) && isFeature(to):
		return "features meet in cmd, not in each other"
	case from == "./dump" && isFeature(to):
		return "dump is below the features"
	case strings.HasPrefix(from, "./cmd/") && (to == "testing" || strings.HasPrefix(to, "./") && strings.HasSuffix(to, "test")):
		return "test helpers and stand-ins do not ship"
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

func TestWrongImportsAreNoticed(t *testing.T) {
	for _, g := range []graph{
		{"./replay": {"./replay/rewrite"}},
		{"./analyze": {"./internal/x"}, "./internal/x": {"./reports"}},
		{"./dump": {"./reports"}},
		{"./internal/x": {"C"}},
		{"./cmd/mqrescue": {"./internal/x"}, "./internal/x": {"./internal/x/xtest"}},
	} {
		if found := g.violations(); len(found) != 1 {
			t.Errorf("%v: found %q", g, found)
		}
	}
}
