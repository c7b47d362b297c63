//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/mqrescue/mqrescue/internal/ledger/ledgertest"
)

// Tests run in this package's folder.
const checkout = "../../.."

// built holds the programs that are compiled once for the whole suite.
var built struct {
	dir  string
	once sync.Map // name → func() error
}

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "mqrescue-interop-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	defer os.RemoveAll(dir)
	built.dir = dir
	ledgertest.Run(m)
}

// missing skips the test, or fails it in CI, where everything must be installed.
func missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing: %s", what)
	}
	t.Skipf("missing: %s", what)
}

// sharedPath returns the absolute path of a file or folder in the reference
// folder, which may be read-only.
func sharedPath(t testing.TB, elem ...string) string {
	t.Helper()
	root := os.Getenv("MQRESCUE_SHARED")
	if !filepath.IsAbs(root) {
		if root == "" {
			root = "../shared"
		}
		root = filepath.Join(checkout, root)
	}
	path, err := filepath.Abs(filepath.Join(root, filepath.Join(elem...)))
	if err != nil {
		t.Fatal(err)
	}
	return needFile(t, path, "set MQRESCUE_SHARED to the reference folder")
}

// needFile returns path if it exists. The remedy says how to get it.
func needFile(t testing.TB, path, remedy string) string {
	t.Helper()
	if _, err := os.Stat(path); err != nil {
		missing(t, fmt.Sprintf("%s (%s)", path, remedy))
	}
	return path
}

// needTool returns the path of a program on PATH.
func needTool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		missing(t, name+" is not on PATH")
	}
	return path
}

// buildOnce runs build the first time that any test asks for name.
func buildOnce(t testing.TB, name string, build *exec.Cmd) {
	t.Helper()
	once, _ := built.once.LoadOrStore(name, sync.OnceValue(func() error {
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", name, err, out)
		}
		return nil
	}))
	if err := once.(func() error)(); err != nil {
		t.Fatal(err)
	}
}

// mqrescuePath returns the program, built from this checkout.
func mqrescuePath(t testing.TB) string {
	t.Helper()
	path := filepath.Join(built.dir, "mqrescue")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	build := exec.Command("go", "build", "-o", path, "./cmd/mqrescue")
	build.Dir = checkout
	buildOnce(t, "mqrescue", build)
	return path
}

// runMQRescue runs the program to its end.
func runMQRescue(t testing.TB, args ...string) outcome {
	t.Helper()
	return runCommand(t, exec.Command(mqrescuePath(t), args...))
}

// dotnetCommand prepares a run of the .NET SDK found through DOTNET_ROOT or PATH.
func dotnetCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	name := "dotnet"
	if root := os.Getenv("DOTNET_ROOT"); root != "" {
		name = filepath.Join(root, name)
	}
	cmd := exec.Command(needTool(t, name), args...)
	cmd.Env = append(os.Environ(), "DOTNET_CLI_TELEMETRY_OPTOUT=1", "DOTNET_NOLOGO=1",
		"DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=1")
	return cmd
}

// runOracle runs the checker built on .NET's own XML readers, and returns what it prints.
func runOracle(t testing.TB, args ...string) string {
	t.Helper()
	artifacts := filepath.Join(built.dir, "oracle")
	out := filepath.Join(artifacts, "out")
	buildOnce(t, "oracle", dotnetCommand(t, "build", sharedPath(t, "wcf", "oracle"), "-c", "Release",
		"--artifacts-path", artifacts, "-o", out, "--disable-build-servers"))
	cmd := dotnetCommand(t, append([]string{filepath.Join(out, "oracle.dll")}, args...)...)
	return runCommand(t, cmd).expect(t, 0).stdout
}
