//go:build interop

package interop

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

type captureRecord struct {
	ID, Label, Destination string
	Acknowledged           bool
	Body, Extension        []byte
	Transactional          bool
	Origin                 dump.Origin
}

type captureTimeline struct {
	Frames, Messages int
	Events           []struct {
		Kind, Text string
		Frame      int
	}
	Findings []dump.Finding
}

func captureExport(t *testing.T, code int, inputs ...string) (records []captureRecord) {
	t.Helper()
	for line := range strings.Lines(runMQRescue(t, append([]string{"export"}, inputs...)...).expect(t, code).stdout) {
		var r captureRecord
		if err := json.Unmarshal([]byte(line), &r); err != nil {
			t.Fatal(err)
		}
		records = append(records, r)
	}
	return records
}

func captureWrite(t *testing.T, write func(*synthcap.Writer)) string {
	t.Helper()
	var file bytes.Buffer
	w := synthcap.NewWriter(&file, time.Date(2026, 3, 1, 2, 0, 0, 0, time.UTC))
	write(w)
	path := filepath.Join(t.TempDir(), "made.pcap")
	if err := w.Flush(); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, file.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func captureEnds() (client, server netip.AddrPort) {
	return netip.MustParseAddrPort("198.51.100.7:50000"), netip.MustParseAddrPort("192.0.2.1:1801")
}

func captureBacklog(t *testing.T, first, n int) string {
	return captureWrite(t, func(w *synthcap.Writer) {
		client, server := captureEnds()
		w.Now = w.Now.Add(time.Duration(first) * time.Hour)
		s := w.Session(netip.AddrPortFrom(client.Addr(), uint16(50000+first)), server)
		for i := first; i < first+n; i++ {
			s.Send(dump.Message{
				ID: fmt.Sprintf(`%s\%d`, s.ClientID, i+1), Destination: `DIRECT=TCP:192.0.2.1\private$\q`, Recoverable: true,
				Body: bytes.Repeat([]byte{byte(i)}, 100*i),
			})
		}
		s.Acknowledge()
	})
}

func captureSame(t *testing.T, what string, got, want []captureRecord) {
	t.Helper()
	same := func(a, b captureRecord) bool {
		return a.ID == b.ID && bytes.Equal(a.Body, b.Body) && a.Acknowledged == b.Acknowledged && a.Origin.Time.Equal(b.Origin.Time)
	}
	if len(want) == 0 || !slices.EqualFunc(got, want, same) {
		t.Errorf("%s: got %d messages, which are not the %d wanted", what, len(got), len(want))
	}
}

func TestCaptureFilesFromEditcap(t *testing.T) {
	original, dir := captureBacklog(t, 0, 40), t.TempDir()
	want := captureExport(t, 0, original)
	t.Setenv("TZ", "UTC") // editcap writes a Network Monitor file's start in local time
	for _, format := range []string{"pcapng", "nsecpcap", "modpcap", "netmon2"} {
		path := filepath.Join(dir, format)
		runTool(t, "editcap", "-F", format, original, path).expect(t, 0)
		runTool(t, "gzip", "-k", path).expect(t, 0)
		runTool(t, "zstd", "-q", path).expect(t, 0)
		for _, name := range []string{path, path + ".gz", path + ".zst"} {
			captureSame(t, name, captureExport(t, 0, name), want)
		}
		piped := exec.Command(mqrescuePath(t), "search", "--count", "\x27\x27", "-")
		content, err := os.ReadFile(path + ".gz")
		piped.Stdin = bytes.NewReader(content)
		if err != nil || runCommand(t, piped).expect(t, 0).stdout != "1\n" {
			t.Errorf("%s on standard input: not the one match; %v", format, err)
		}
	}
	rotated := t.TempDir()
	runTool(t, "editcap", "-c", "7", original, filepath.Join(rotated, "part.pcapng")).expect(t, 0)
	captureSame(t, "rotated", captureExport(t, 0, rotated), want)

	snapped := filepath.Join(dir, "snapped")
	runTool(t, "editcap", "-s", "128", original, snapped).expect(t, 0)
	if out := runMQRescue(t, "analyze", snapped).expect(t, 3).stdout; !strings.Contains(out, "short-snap-length") {
		t.Errorf("got %s", out)
	}
}

func TestCaptureFilesFromMergecap(t *testing.T) {
	a, b, dir := captureBacklog(t, 0, 10), captureBacklog(t, 10, 10), t.TempDir()
	want := captureExport(t, 0, a, b)
	raw, merged, ng := filepath.Join(dir, "raw"), filepath.Join(dir, "merged"), filepath.Join(dir, "ng")
	runTool(t, "editcap", "-F", "pcapng", "-L", "-C", "14", "-T", "rawip", b, raw).expect(t, 0)
	runTool(t, "mergecap", "-w", merged, raw, a).expect(t, 0)
	captureSame(t, "two link types", captureExport(t, 0, merged), want)

	runTool(t, "editcap", "-F", "pcapng", a, ng).expect(t, 0)
	if err := os.WriteFile(merged, []byte(runTool(t, "cat", ng, raw).expect(t, 0).stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	captureSame(t, "two sections", captureExport(t, 0, merged), want)
}

func TestCaptureReassemblyAgreesWithTshark(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	path := captureWrite(t, func(w *synthcap.Writer) {
		c := w.Join(captureEnds())
		c.Client.Seq, c.Client.MSS = 1<<32-20000, 311
		c.Open()
		var stream []byte
		for i := range uint32(40) {
			u := msmq.UserMessage{ID: msmq.MessageID{Source: msmq.GUID{1}, Number: i}, Body: make([]byte, random.IntN(3000))}
			for j := range u.Body {
				u.Body[j] = byte(random.Uint32())
			}
			stream, _ = u.Append(stream)
		}
		for batch := range slices.Chunk(c.Client.Segments(stream), 6) {
			batch = append(batch, batch[random.IntN(len(batch))])
			random.Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
			w.Write(batch...)
		}
	})
	var stream []byte
	for line := range strings.Lines(runTool(t, "tshark", "-n", "-q", "-r", path, "-z", "follow,tcp,raw,0").expect(t, 0).stdout) {
		if b, err := hex.DecodeString(strings.TrimSpace(line)); err == nil {
			stream = append(stream, b...)
		}
	}
	records := captureExport(t, 0, path)
	for i, r := range records {
		var p msmq.Packet
		if err := p.Decode(stream); err != nil || p.User.ID.String() != r.ID || !bytes.Equal(p.User.Body, r.Body) {
			t.Fatalf("message %d differs from tshark's stream: %v", i, err)
		}
		stream = stream[p.User.PacketSize:]
	}
	if len(records) != 40 || len(stream) != 0 {
		t.Errorf("got %d messages, and tshark has %d more bytes", len(records), len(stream))
	}
}

func TestCaptureFromNetworkMonitor(t *testing.T) {
	path := sharedPath(t, "field", "netmon-ccrod-example1.cap")
	var got captureTimeline
	runMQRescue(t, "timeline", "--format", "json", path).expect(t, 0).decode(t, &got)
	if got.Frames != 184 || len(got.Findings) != 1 || !strings.Contains(got.Findings[0].Text, "no MSMQ traffic: 184 frames, 178 of them TCP") {
		t.Errorf("got %+v", got)
	}
	content, err := os.ReadFile(path)
	cut := filepath.Join(t.TempDir(), "cut.cap")
	if err != nil || os.WriteFile(cut, content[:len(content)-1000], 0o600) != nil {
		t.Fatal("cannot make the cut copy")
	}
	out := runMQRescue(t, "timeline", "--format", "json", cut).expect(t, 3)
	out.decode(t, &got)
	if got.Frames < 180 || !strings.Contains(out.stderr, "offset") {
		t.Errorf("got %d frames and %s", got.Frames, out.stderr)
	}
}

func TestCaptureTCPFramesEqualTsharks(t *testing.T) {
	field := sharedPath(t, "field")
	paths, _ := filepath.Glob(filepath.Join(field, "*", "*.pcap")) // the pattern is valid
	paths = append(paths, filepath.Join(field, "netmon-ccrod-example1.cap"))
	if len(paths) < 6 {
		t.Fatalf("found only %v", paths)
	}
	for _, path := range paths {
		var got struct {
			TCPFrames int `json:"tcp_frames"`
		}
		runMQRescue(t, "timeline", "--format", "json", path).expect(t, 0).decode(t, &got)
		if filepath.Base(path) == "pktmon-wifi.pcap" { // tshark believes the file, which calls its frames Ethernet
			relabelled := filepath.Join(t.TempDir(), "wifi.pcap")
			runTool(t, "editcap", "-T", "ieee-802-11", path, relabelled).expect(t, 0)
			path = relabelled
		}
		frames := runTool(t, "tshark", "-n", "-r", path, "-o", "esp.enable_null_encryption_decode_heuristic:TRUE", "-Y", "tcp", "-T", "fields", "-e", "frame.number")
		if want := strings.Count(frames.expect(t, 0).stdout, "\n"); got.TCPFrames != want || want == 0 {
			t.Errorf("%s: %d TCP frames, and tshark finds %d", path, got.TCPFrames, want)
		}
	}
}

func TestCaptureOfTheSpecificationsFrames(t *testing.T) {
	names, _ := filepath.Glob(filepath.Join(sharedPath(t, "wire", "mqqb"), "frame*.bin"))
	path := captureWrite(t, func(w *synthcap.Writer) {
		client, server := captureEnds()
		ping := netip.AddrPortFrom(server.Addr(), msmq.PingPort)
		c := w.Dial(client, server)
		for i, name := range names {
			frame, _ := os.ReadFile(name)
			if i == 6 { // the specification prints only the start of its message
				frame = append(frame, make([]byte, 2224-len(frame))...)
			}
			switch {
			case i == 0:
				w.UDP(client, ping, frame)
			case i == 1:
				w.UDP(ping, client, frame)
			case i%2 == 0:
				c.Client.Send(frame)
			default:
				c.Server.Send(frame)
			}
		}
	})
	var got captureTimeline
	runMQRescue(t, "timeline", "--all", "--format", "json", path).expect(t, 0).decode(t, &got)
	var kinds []string
	for _, e := range got.Events {
		kinds = append(kinds, e.Kind)
	}
	if want := "connect accept ping ping-reply handshake handshake handshake handshake message session-ack"; strings.Join(kinds, " ") != want {
		t.Fatalf("got %v, want %s", kinds, want)
	}
	if text := got.Events[8].Text; !strings.HasPrefix(text, "acknowledged: ") {
		t.Errorf("got %s", text)
	}
}

func TestCarveFindsTheSpecificationsMessage(t *testing.T) {
	frame, err := os.ReadFile(sharedPath(t, "wire", "mqqb", "frame7-user-message.bin"))
	dir := t.TempDir()
	image, archive := filepath.Join(dir, "image"), filepath.Join(dir, "a.mqa")
	// The specification prints only the start of its message.
	if err != nil || os.WriteFile(image, slices.Concat([]byte("odd"), frame, bytes.Repeat([]byte("a\x00"), 1000)), 0o600) != nil {
		t.Fatal("cannot make the image")
	}
	runMQRescue(t, "carve", image, "-o", archive).expect(t, 0)
	if got := captureExport(t, 0, archive); len(got) != 1 || got[0].Label != "mqsender label" || len(got[0].Body) != 2000 || got[0].Origin.Offset != 3 {
		t.Errorf("got %+v", got)
	}
}

// captureRepairPost makes wire bytes of a post as the specification prints it.
func captureRepairPost(printed string) string {
	printed = strings.NewReplacer(";\ntype=", "; type=", "**", "", "requests—MSMQ - SOAP boundary, 95692 are in same message.", "requests--MSMQ - SOAP boundary, 95692--").Replace(printed)
	head, body, _ := strings.Cut(printed, "NonInteractiveClient\n")
	body = regexp.MustCompile(`(Content-Length: \d+)\n(<se:)|(Content-Id: .*)\n`).ReplaceAllString(body, "$1$3\r\n\r\n$2")
	head = regexp.MustCompile(`Content-Length: \d+`).ReplaceAllString(head, fmt.Sprint("Content-Length: ", len(body)))
	return strings.ReplaceAll(head, "\n", "\r\n") + "NonInteractiveClient\r\n\r\n" + body
}

func TestCaptureOfTheSpecificationsPosts(t *testing.T) {
	names, _ := filepath.Glob(filepath.Join(sharedPath(t, "wire", "srmp"), "4.[1-4]-*.txt"))
	path := captureWrite(t, func(w *synthcap.Writer) {
		one, two := netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")
		for i, name := range names {
			printed, _ := os.ReadFile(name)
			from, to := one, two
			if bytes.Contains(printed, []byte("Host: machine1")) {
				from, to = two, one
			}
			c := w.Dial(netip.AddrPortFrom(from, uint16(50000+i)), netip.AddrPortFrom(to, 80))
			c.Client.Send([]byte(captureRepairPost(string(printed))))
			c.Server.Send([]byte("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n"))
		}
	})
	var got []string
	for _, r := range captureExport(t, 0, path) {
		got = append(got, fmt.Sprintf("%s|%.13s|%v", r.Label, r.Body, r.Transactional))
	}
	want := []string{
		"mqsender label|First Message|false", "|<?xml version|false", "|Both delivery|false",
		"mqsender label|First Message|true", "mqsender label|Message 0|true", "mqsender label|Last Message|true",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestCaptureOfARealReplay(t *testing.T) {
	const host = "127.77.0.1"
	dir := t.TempDir()
	in := func(name string) string { return filepath.Join(dir, name) }
	var lines bytes.Buffer
	for i := range 300 {
		record, _ := json.Marshal(map[string]any{
			"label": fmt.Sprint("message ", i), "body": bytes.Repeat([]byte{byte(i)}, i*i), "extension": []byte{byte(i)},
			"destination": `DIRECT=TCP:` + host + `\private$\` + []string{"plain", "tx"}[i/200], "transactional": i >= 200, "recoverable": i%7 != 0 || i >= 200,
		})
		lines.Write(append(record, '\n'))
	}
	if err := os.WriteFile(in("m.jsonl"), lines.Bytes(), 0o600); err != nil {
		t.Fatal(err)
	}
	runMQRescue(t, "dump", in("m.jsonl"), "-o", in("sent.mqa")).expect(t, 0)
	listener := startCommand(t, exec.Command(mqrescuePath(t), "listen", "-o", in("heard.mqa"), "--addr", host+":0"))
	port := regexp.MustCompile(host + `:(\d+)`).FindStringSubmatch(listener.waitLine(t, "listening on"))[1]
	recorder := startCommand(t, exec.Command(needTool(t, "tcpdump"), "-p", "-i", "lo", "-s", "0", "-B", "65536", "-U", "-w", "-", "host "+host+" and tcp port "+port))
	if line := recorder.waitLine(t, "lo"); !strings.Contains(line, "listening on") {
		missing(t, "the right to capture on loopback: "+line)
	}
	runMQRescue(t, "replay", in("sent.mqa"), "--allow", host, "--port", port, "--ack-listen", "127.0.0.1:0", "--execute").expect(t, 0)
	captureInterrupt(t, listener)
	// tcpdump takes packets from the kernel in batches, the last one after a timeout of a second.
	for size := -1; size != len(recorder.stdout.String()); time.Sleep(1500 * time.Millisecond) {
		size = len(recorder.stdout.String())
	}
	if err := os.WriteFile(in("wire.pcap"), []byte(captureInterrupt(t, recorder).stdout), 0o600); err != nil {
		t.Fatal(err)
	}
	runMQRescue(t, "dump", in("wire.pcap"), "-o", in("wire.mqa")).expect(t, 0)
	runMQRescue(t, "diff", in("wire.mqa"), in("heard.mqa")).expect(t, 0)
	sent, wire := captureExport(t, 0, in("sent.mqa")), captureExport(t, 0, in("wire.mqa"))
	slices.SortStableFunc(wire, func(a, b captureRecord) int { return strings.Compare(a.Destination, b.Destination) })
	if !slices.EqualFunc(sent, wire, func(a, b captureRecord) bool {
		return a.Label == b.Label && bytes.Equal(a.Body, b.Body) && bytes.Equal(a.Extension, b.Extension) && a.Destination == b.Destination &&
			a.Transactional == b.Transactional && b.Acknowledged
	}) {
		t.Errorf("%d messages on the wire are not the %d sent, each acknowledged", len(wire), len(sent))
	}
}

func captureInterrupt(t *testing.T, p *process) outcome {
	t.Helper()
	if err := p.cmd.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	return p.wait(t).expect(t, 0)
}
