package capture_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/capture"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

func TestFailedConnections(t *testing.T) {
	r := read(t, func(w *synthcap.Writer) {
		w.Unanswered(client(50000), server())
		w.Unanswered(client(50001), server())
		w.Refused(client(50002), netip.MustParseAddrPort("192.0.2.2:1801"))
	}).want("", 0).wantFindings("connection-unanswered", "connection-refused")
	r.wantText("2 connection attempts were never answered", "192.0.2.1:1801", "IP address is probably wrong", "192.0.2.2:1801 (frame 7)")
	summary, err := r.Summary(t.Context())
	var got []string
	for _, e := range summary {
		got = append(got, fmt.Sprint(e.Kind, " ", e.Count, " ", e.Frame, "-", e.LastFrame))
	}
	if want := "connect 6 1-6, unanswered 2 3-6, connect 1 7-7, refused 1 8-8"; err != nil || strings.Join(got, ", ") != want {
		t.Errorf("got %v, %v; want %s", got, err, want)
	}
}

func TestFailedConnectionOnAPortThatCarriesMSMQ(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		w.Unanswered(client(50000), netip.MustParseAddrPort("192.0.2.9:7000"))
		w.Session(client(50001), netip.MustParseAddrPort("192.0.2.1:7000"))
	}).wantFindings("connection-unanswered")
}

func TestHandshakeFailures(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		for i, answer := range [][]byte{msmq.Establish{}.Append(nil, true), nil} {
			c := w.Dial(client(50000+uint16(i)), server())
			c.Client.Send(msmq.Establish{}.Append(nil, false))
			c.Server.Send(answer)
			c.Close()
		}
	}).wantFindings("handshake-refused", "handshake-unanswered")
}

func TestPortOfMSMQWithoutMSMQ(t *testing.T) {
	read(t, func(w *synthcap.Writer) { w.Dial(client(50000), server()).Server.Reset() }).wantFindings("handshake-unanswered")
	read(t, func(w *synthcap.Writer) {
		c := w.Dial(client(50000), server())
		c.Client.Send([]byte("hello, this is another protocol"))
		c.Close()
	}).want("", 0).wantFindings("no-msmq")
}

func TestPings(t *testing.T) {
	r := read(t, func(w *synthcap.Writer) {
		for i, answer := range []*msmq.Ping{{}, {Refused: true}, nil} {
			to := netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 2, byte(i + 1)}), msmq.PingPort)
			w.UDP(client(50000), to, msmq.Ping{}.Append(nil))
			if answer != nil {
				w.UDP(to, client(50000), answer.Append(nil))
			}
		}
	}).wantFindings("ping-refused", "ping-unanswered")
	if got := r.kinds(); got != "ping ping-reply ping ping-reply ping" {
		t.Errorf("got events %s", got)
	}
}

func TestPingBetweenTwoPingPorts(t *testing.T) {
	r := read(t, func(w *synthcap.Writer) {
		acceptor := netip.AddrPortFrom(server().Addr(), msmq.PingPort)
		w.UDP(client(msmq.PingPort), acceptor, msmq.Ping{Cookie: 4}.Append(nil))
		w.UDP(acceptor, client(msmq.PingPort), msmq.Ping{Cookie: 4}.Append(nil))
	}).wantFindings()
	if got := r.kinds(); got != "ping ping-reply" {
		t.Errorf("got events %s", got)
	}
}

func TestClonedMachinesAndMisdirectedMessages(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		for i, host := range []string{"198.51.100.7:50000", "198.51.100.8:50000"} {
			s := synthcap.NewSession(w.Dial(netip.MustParseAddrPort(host), netip.MustParseAddrPort("192.0.2.15:1801")))
			s.ClientID = idOf(1).Source
			s.Handshake()
			s.Send(message(i + 1))
			s.Acknowledge()
		}
	}).wantFindings("cloned-queue-manager", "destination-mismatch").
		wantText(senderGUID, "198.51.100.7 and 198.51.100.8", "2 messages were addressed to 192.0.2.1 but sent to another host, 192.0.2.15")
}

func TestShortSnapLength(t *testing.T) {
	for snap, lost := range map[int]int{54: 1, 68: 1, 96: 1, 128: 3} {
		t.Run(fmt.Sprint(snap), func(t *testing.T) {
			r := read(t, func(w *synthcap.Writer) {
				w.SnapLength = snap
				s := w.Session(client(50000), server())
				for n := range 3 {
					s.Send(message(n + 1))
				}
				s.Acknowledge()
			})
			if len(r.messages) > 0 || len(r.Damage()) < lost || len(r.Damage()) > 3 {
				t.Errorf("got %d messages and damage %v", len(r.messages), r.Damage())
			}
			r.wantFindings("short-snap-length", "partial-messages").wantText("tcpdump -i any -s 0", "--pkt-size 0", fmt.Sprint(snap, " bytes"))
		})
	}
}

// split cuts a pcap file into files of so many frames, as rotation does.
func split(file []byte, frames int) (files [][]byte) {
	for at, n := 24, 0; at < len(file); n++ {
		if n%frames == 0 {
			files = append(files, bytes.Clone(file[:24]))
		}
		end := at + 16 + int(file[at+8]) + int(file[at+9])<<8
		files[len(files)-1], at = append(files[len(files)-1], file[at:end]...), end
	}
	return files
}

func threeMessages(w *synthcap.Writer) {
	s := w.Session(client(50000), server())
	s.Client.MSS = 100
	for n := range 3 {
		s.Send(message(n + 1))
	}
	s.Acknowledge()
}

func TestRotatedFilesAreReadInTimeOrder(t *testing.T) {
	var sources []capture.Source
	for i, file := range split(record(t, threeMessages), 4) {
		sources = append([]capture.Source{source(fmt.Sprint("ring", 9-i), file)}, sources...)
	}
	sources = append(sources, source("empty", record(t, func(*synthcap.Writer) {})))
	r := readSources(t, sources...).want("1 2 3", 0).wantFates("SSS")
	if o := r.messages[0].Origin; o.File != "ring8" || o.Frame != 4 {
		t.Errorf("got origin %+v", o)
	}
}

func TestFilesOfTheSameTimeAreMerged(t *testing.T) {
	var halves [2][]byte
	for i, file := range split(record(t, threeMessages), 1) {
		if halves[i%2] != nil {
			file = file[24:]
		}
		halves[i%2] = append(halves[i%2], file...)
	}
	readSources(t, source("b", halves[1]), source("a", halves[0])).want("1 2 3", 0).wantFates("SSS")
}

func TestCutFileGivesWhatItHolds(t *testing.T) {
	file := record(t, threeMessages)
	r := readSources(t, source("cut.pcap", file[:len(file)-300])).want("1 2", 1)
	if d := r.Damage()[0]; d.File != "cut.pcap" || d.Offset <= 0 || !strings.Contains(d.Error(), "cut short") {
		t.Errorf("got %v", d)
	}
	r.wantFindings("unacknowledged", "partial-messages")
}

func TestFileThatChangesBetweenReadings(t *testing.T) {
	whole := record(t, threeMessages)
	for name, c := range map[string]struct{ first, second, messages, errors int }{
		"grows":   {len(whole) - 300, len(whole), 2, 0},
		"shrinks": {len(whole), len(whole) - 300, 2, 1},
	} {
		size := c.first
		capt, err := capture.Read(t.Context(), nil, capture.Source{Name: name, Open: func() (io.ReadCloser, error) {
			return io.NopCloser(bytes.NewReader(whole[:size])), nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		size = c.second
		for _, err := range capt.Messages(t.Context()) {
			if err != nil {
				c.errors--
			} else {
				c.messages--
			}
		}
		if c.messages != 0 || c.errors != 0 {
			t.Errorf("%s: off by %d messages and %d errors", name, -c.messages, -c.errors)
		}
	}
}

func TestOneReadingGivesTheSameMessages(t *testing.T) {
	file := source("big", record(t, func(w *synthcap.Writer) {
		for port := range uint16(2) { // the second connection resends them all
			s := w.Session(client(50000+port), server())
			for n := range 300 {
				m := message(n + 1)
				m.Body, m.Extension = bytes.Repeat(m.Body, n), m.Body[:n%9]
				s.Send(m)
			}
		}
	}))
	rest, batches := readSources(t, file).messages, 0
	_, err := capture.Read(t.Context(), func(batch []dump.Message) error {
		if !slices.EqualFunc(batch, rest[:min(len(rest), len(batch))], func(a, b dump.Message) bool {
			return a.ID == b.ID && a.Origin == b.Origin && bytes.Equal(a.Body, b.Body) && bytes.Equal(a.Extension, b.Extension)
		}) {
			t.Fatalf("batch %d differs", batches)
		}
		rest, batches = rest[len(batch):], batches+1
		return nil
	}, file)
	if err != nil || len(rest) > 0 || batches < 3 {
		t.Errorf("%d batches left out %d messages: %v", batches, len(rest), err)
	}
	if _, err := capture.Read(t.Context(), func([]dump.Message) error { return io.ErrClosedPipe }, file); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
}

func TestReadFailures(t *testing.T) {
	if _, err := capture.Read(t.Context(), nil, source("notes.txt", []byte("hello"))); err == nil || !strings.Contains(err.Error(), "notes.txt: not a pcap") {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := capture.Read(ctx, nil, source("a", record(t, threeMessages))); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestUnsupportedLinkIsNotTakenForSilence(t *testing.T) {
	file := record(t, threeMessages)
	file[20] = 147
	r := readSources(t, source("wifi.pcap", file)).wantFindings("unsupported-link")
	if len(r.Damage()) != 1 {
		t.Errorf("got damage %v", r.Damage())
	}
}

func FuzzRead(f *testing.F) {
	f.Add(record(f, threeMessages))
	f.Add(record(f, func(w *synthcap.Writer) {
		c := w.Join(client(50000), server())
		c.Client.Send(packets(1, 2)[300:])
		c.Client.Segments(packets(3))
		c.Client.Send(append(packet(transactional(4)), post(5, "")...))
		synthcap.NewSession(c).Reply(orderAck(4))
	}))
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, err := capture.Read(t.Context(), nil, source("fuzz", file)); err != nil {
			return
		}
		r := readSources(t, source("fuzz", file))
		r.kinds()
		r.Findings()
	})
}
