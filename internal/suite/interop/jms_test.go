//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/source/weblogic/jolokia"
)

// jmsCompare has Python's parser compare the messages of two files, by local name.
const jmsCompare = `
import sys, xml.etree.ElementTree as T
def outline(e):
    text = (e.text or "") + "".join(c.tail or "" for c in e)
    local = e.tag.split("}")[-1]
    if len(e) or local in ("Properties", "Body"):
        text = text.strip()
    return (local if "/WLS/JMS/" in e.tag else e.tag, e.attrib, text, [outline(c) for c in e])
a, b = ([outline(m) for m in T.parse(f).getroot().iter() if m.tag.endswith("}WLJMSMessage")] for f in sys.argv[1:])
assert a and len(a) == len(b), (len(a), len(b))
for x, y in zip(a, b):
    assert x == y, (x, y)
`

func jmsExpectSameMessages(t *testing.T, original, input string) {
	t.Helper()
	exported := filepath.Join(t.TempDir(), "out.xml")
	runMQRescue(t, "export", input, "--as", "weblogic", "--include-pending", "-o", exported).expect(t, 0)
	runTool(t, "python3", "-c", jmsCompare, original, exported).expect(t, 0)
}

func TestWebLogicExportsSurvive(t *testing.T) {
	files, _ := filepath.Glob(filepath.Join(sharedPath(t, "jms", "weblogic"), "*.xml"))
	if len(files) < 4 {
		t.Fatalf("found only %v", files)
	}
	for _, file := range append(files, sharedPath(t, "jms", "selectors", "messages.xml")) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			archive, lines := filepath.Join(t.TempDir(), "a.mqa"), filepath.Join(t.TempDir(), "a.jsonl")
			runMQRescue(t, "dump", file, "-o", archive).expect(t, 0)
			runMQRescue(t, "export", archive, "-o", lines).expect(t, 0)
			jmsExpectSameMessages(t, file, archive)
			jmsExpectSameMessages(t, file, lines)
		})
	}
}

// jmsStartJolokia runs the real agent in front of an imitation queue that holds the export's messages.
func jmsStartJolokia(t *testing.T, export string, options ...string) (url string, client *jolokia.Client) {
	t.Helper()
	return jmsStartAgent(t, sharedPath(t, "jms", "jolokia", "StandIn.java"), export, options...)
}

func jmsStartAgent(t *testing.T, source, export string, options ...string) (url string, client *jolokia.Client) {
	t.Helper()
	const remedy = "install Debian's libjolokia-core-java"
	classPath := needFile(t, "/usr/share/java/jolokia-core.jar", remedy) + ":" + needFile(t, "/usr/share/java/json-simple.jar", remedy)
	args := append([]string{"-cp", classPath, source, export}, options...)
	url = startCommand(t, exec.Command(needTool(t, "java"), args...)).waitLine(t, "http://127.0.0.1:")
	parsed, err := jolokia.ParseURL(url)
	if err != nil {
		t.Fatal(err)
	}
	return url, jolokia.NewClient(parsed, jolokia.Options{})
}

// jmsLongExport repeats the sample of every type, to fill several pages. Its ids repeat, as they can after a move.
func jmsLongExport(t *testing.T, times int) string {
	t.Helper()
	sample, err := os.ReadFile(sharedPath(t, "jms", "weblogic", "made-all-types.xml"))
	if err != nil {
		t.Fatal(err)
	}
	head, rest, _ := strings.Cut(string(sample), "<JMSMessageExport>")
	messages, _, _ := strings.Cut(rest, "</JMSMessageExport>")
	path := filepath.Join(t.TempDir(), "queue.xml")
	if err := os.WriteFile(path, []byte(head+"<JMSMessageExport>"+strings.Repeat(messages, times)+"</JMSMessageExport>"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestJolokiaDump(t *testing.T) {
	states := []string{
		"visible", "visible", "ordered", "delayed", "receive", "receive transaction", "send transaction", "paused", "expired", "redelivery-count-exceeded",
	}
	export := jmsLongExport(t, 23)
	for options, code := range map[string]int{"": 0, "maxCollectionSize=10": 0, "maxDepth=2 maxObjects=45 maxCollectionSize=7": 0, "maxDepth=1": 2} {
		t.Run(options, func(t *testing.T) {
			url, client := jmsStartJolokia(t, export, strings.Fields(options)...)
			archive := filepath.Join(t.TempDir(), "a.mqa")
			dumped := runMQRescue(t, "dump", "--jolokia", url, "--queue", "Orders!In", "-o", archive).expect(t, code)
			jmsExpectNoCursor(t, client)
			if code != 0 {
				if _, err := os.Stat(archive); err == nil || !strings.Contains(dumped.stderr, "maxDepth") {
					t.Fatalf("an unreadable queue left an archive, or no advice: %s", dumped.stderr)
				}
				return
			}
			jmsExpectSameMessages(t, export, archive)
			for i, line := range strings.Split(strings.TrimSpace(runMQRescue(t, "export", archive).expect(t, 0).stdout), "\n") {
				if want := fmt.Sprintf(`"state":%q`, states[i%len(states)]); !json.Valid([]byte(line)) || !strings.Contains(line, want) {
					t.Fatalf("message %d lacks %s: %s", i, want, line)
				}
			}
			if listing := runMQRescue(t, "queues", "--jolokia", url).expect(t, 0).stdout; !strings.Contains(listing, "Orders!In") {
				t.Errorf("queues lists:\n%s", listing)
			}
		})
	}
}

// The imitation leaves out the access check that Jolokia's servlet makes, so this test adds the call to a copy of it.
func TestJolokiaWithStrictOriginChecking(t *testing.T) {
	original, err := os.ReadFile(sharedPath(t, "jms", "jolokia", "StandIn.java"))
	if err != nil {
		t.Fatal(err)
	}
	source, policy := filepath.Join(t.TempDir(), "StandIn.java"), filepath.Join(t.TempDir(), "jolokia-access.xml")
	for path, content := range map[string]string{
		source: strings.NewReplacer(
			"out = h.handlePostRequest", `h.checkAccess(null, "127.0.0.1", x.getRequestHeaders().getFirst("Origin")); out = h.handlePostRequest`,
			"new BackendManager(cfg, log)", "new BackendManager(cfg, log, org.jolokia.restrictor.RestrictorFactory.createRestrictor(cfg, log))",
		).Replace(string(original)),
		policy: "<restrict><cors><allow-origin>http://admin.example</allow-origin><strict-checking/></cors></restrict>",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	url, _ := jmsStartAgent(t, source, jmsLongExport(t, 1), "policyLocation=file://"+policy)
	args := []string{"dump", "--jolokia", url, "--queue", "Orders!In", "-o", filepath.Join(t.TempDir(), "a.mqa")}
	for _, origin := range []string{"", "http://other.example"} {
		if refused := runMQRescue(t, append(args, "--jolokia-origin", origin)...).expect(t, 2); !strings.Contains(refused.stderr, "give --jolokia-origin") {
			t.Errorf("origin %q: %s", origin, refused.stderr)
		}
	}
	runMQRescue(t, append(args, "--jolokia-origin", "http://admin.example")...).expect(t, 0)
}

func jmsExpectNoCursor(t *testing.T, client *jolokia.Client) {
	t.Helper()
	open := jolokia.Long(-1)
	const queue = "com.bea:JMSServerRuntime=JMSServer1,Name=Orders!In,ServerRuntime=server1,Type=JMSDestinationRuntime"
	if err := client.Call(t.Context(), jolokia.Read(queue, "OpenCursors"), &open); err != nil || open != 0 {
		t.Errorf("%d cursors are open: %v", open, err)
	}
}

// The imitation has one queue, so the JVM's own MBeans serve as the long list.
func TestJolokiaSearchOutreachesTheLimit(t *testing.T) {
	_, client := jmsStartJolokia(t, jmsLongExport(t, 1), "maxCollectionSize=3")
	var cut []string
	if err := client.Call(t.Context(), jolokia.Request{Type: "search", MBean: "java.lang:*"}, &cut); err != nil || len(cut) != 3 {
		t.Fatalf("the limit is not in force: %v, %v", cut, err)
	}
	names, err := client.Search(t.Context(), "java.lang:*")
	for _, want := range []string{"ClassLoading", "Compilation", "Memory", "OperatingSystem", "Runtime", "Threading"} {
		if !strings.Contains(strings.Join(names, " ")+" ", "java.lang:type="+want+" ") {
			t.Errorf("%s is not among %v: %v", want, names, err)
		}
	}
}
