package capture_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

func TestMessageKeepsPropertiesAndOrigin(t *testing.T) {
	m := message(1)
	m.Body, m.Extension, m.AppSpecific, m.CorrelationID = bytes.Repeat([]byte("x"), 5000), []byte("ext"), 7, strings.Repeat("ab", 20)
	m.MSMQ = &dump.MSMQ{HashAlgorithm: 0x8003, EncryptionAlgorithm: 0x6602, Journal: true}
	r := read(t, func(w *synthcap.Writer) {
		s := w.Session(client(50000), server())
		s.Send(m)
		s.Acknowledge()
		s.Close()
	}).want("1", 0).wantFindings()
	m.Acknowledged = dump.AckSeen
	m.Origin = dump.Origin{File: "test.pcap", Frame: 8, Time: start().Add(700 * time.Microsecond), Sender: "198.51.100.7:50000", Receiver: "192.0.2.1:1801"}
	if got := r.messages[0]; !reflect.DeepEqual(got, m) {
		got.Body, m.Body = got.Body[:min(len(got.Body), 8)], m.Body[:8]
		t.Errorf("got %+v\nwant %+v", got, m)
	}
	if got, want := r.kinds(), "connect accept handshake handshake handshake handshake message session-ack close close"; got != want {
		t.Errorf("got events %s, want %s", got, want)
	}
}

func TestAnyPortAndBothDirections(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		s := w.Session(netip.MustParseAddrPort("[2001:db8::7]:50000"), netip.MustParseAddrPort("[2001:db8::1]:9999"))
		s.Send(message(1))
		s.Server.Send(packets(2))
		s.Send(message(3))
	}).want("1 2 3", 0)
}

func TestSegmentShapes(t *testing.T) {
	type segments = []synthcap.Segment
	for name, shape := range map[string]func(segments) segments{
		"reversed": func(s segments) segments { slices.Reverse(s); return s },
		"copied at each component, as by pktmon": func(s segments) (out segments) {
			for _, g := range s {
				out = append(out, g, g, g)
			}
			return out
		},
		"all resent": func(s segments) segments { return append(s, s...) },
		"overlapping": func(s segments) (out segments) {
			for i := 1; i < len(s); i++ {
				g := s[i-1]
				g.Payload = slices.Concat(g.Payload, s[i].Payload)
				out = append(out, g)
			}
			return out
		},
	} {
		for _, seq := range []uint32{1000, 1<<32 - 700, 1<<31 - 700} {
			for _, opened := range []bool{true, false} {
				t.Run(fmt.Sprint(name, seq, opened), func(t *testing.T) {
					read(t, func(w *synthcap.Writer) {
						c := w.Join(client(50000), server())
						c.Client.Seq, c.Client.MSS = seq, 97
						if opened {
							c.Open()
						}
						w.Write(shape(c.Client.Segments(packets(1, 2, 3)))...)
					}).want("1 2 3", 0)
				})
			}
		}
	}
}

func TestPortReuse(t *testing.T) {
	for _, next := range []uint32{5000, 900, 1 << 31, 1<<32 - 1<<28} {
		for _, ending := range []string{"closed", "reset", "unseen"} {
			read(t, func(w *synthcap.Writer) {
				for i, seq := range []uint32{5000, next} {
					c := w.Join(client(50000), server())
					c.Client.Seq = seq
					c.Open()
					c.Client.Send(packets(i + 1))
					switch ending {
					case "closed":
						c.Close()
					case "reset":
						c.Server.Reset()
					}
				}
			}).want("1 2", 0)
		}
	}
}

func TestPortReuseWithoutItsSYN(t *testing.T) {
	for _, next := range []uint32{10, 900_000} {
		read(t, func(w *synthcap.Writer) {
			c := w.Join(client(50000), server())
			c.Client.Seq = 5000
			c.Open()
			c.Client.Send(packets(1))
			c.Close()
			c.Client.Seq = next
			c.Client.Send(packets(2))
		}).want("1 2", 0)
	}
}

func TestLateCopyOfASYN(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		c := w.Join(client(50000), server())
		syn := synthcap.Segment{From: client(50000), To: server(), Seq: c.Client.Seq, SYN: true}
		c.Open()
		c.Client.Send(packets(1)[:100])
		w.Write(syn)
		c.Client.Send(packets(1)[100:])
	}).want("1", 0)
}

func TestAcknowledgmentNumberZeroProvesNoGap(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		c := w.Join(client(50000), server())
		c.Client.Seq = 1<<32 - 9000
		c.Open()
		c.Client.Send(packets(1))
		c.Client.Seq = 0
		c.Server.Acknowledge()
	}).want("1", 0)
}

func TestHeadersCutBeforeTheirID(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		c := w.Join(client(50000), netip.MustParseAddrPort("192.0.2.1:7000"))
		for n := range 3 {
			c.Client.Send(packets(n + 1)[:42])
			c.Client.Segments(packets(n + 1)[42:])
		}
	}).want("", 3)
}

func TestStartInMidStream(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		w.Join(client(50000), netip.MustParseAddrPort("192.0.2.1:7000")).Client.Send(packets(1, 2, 3)[100:])
	}).want("2 3", 1).wantText("starts inside a message", "frame 1")
}

func TestKeepAliveIsNoPartialMessage(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		c := w.Join(client(50000), server())
		c.Client.Send([]byte{0})
		c.Client.Send(packets(1))
	}).want("1", 0)
}

func TestGaps(t *testing.T) {
	size := len(packets(1))
	for name, c := range map[string]struct {
		from, to int
		want     string
		lost     int
	}{
		"inside a body":        {size + 300, size + 320, "1 3 4", 1},
		"over a header":        {size - 10, size + 30, "3 4", 2},
		"in a header":          {size + 9, size + 11, "1 3 4", 1},
		"a whole message":      {size, 2 * size, "1 3 4", 1},
		"the first bytes":      {0, 50, "2 3 4", 1},
		"the last message":     {3 * size, 4 * size, "1 2 3", 1},
		"the end of a message": {2*size - 1, 2 * size, "1 3 4", 1},
	} {
		t.Run(name, func(t *testing.T) {
			read(t, func(w *synthcap.Writer) {
				s, stream := w.Session(client(50000), server()), packets(1, 2, 3, 4)
				s.Client.Send(stream[:c.from])
				s.Client.Segments(stream[c.from:c.to])
				s.Client.Send(stream[c.to:])
				s.Close()
			}).want(c.want, c.lost)
		})
	}
}

func TestPacketsInsideABodyAreNotMessages(t *testing.T) {
	decoy := func(id string) []byte {
		m := message(0)
		m.ID, m.Label = id, "decoy"
		return packet(m)
	}
	own, foreign := decoy(senderGUID+`\9000`), decoy(`99999999-2222-3333-4444-555555555555\3`)
	huge := message(0)
	huge.Body = make([]byte, 1<<20)
	for name, content := range map[string][]byte{
		"one":                      slices.Concat(own, []byte("tail")),
		"a chain":                  slices.Concat(own, foreign, own, []byte("tail")),
		"at the end":               own,
		"foreign, at the end":      slices.Concat(foreign, foreign),
		"claiming what follows":    packet(huge)[:400],
		"whole, then claiming":     slices.Concat(own, packet(huge)[:400]),
		"signatures":               bytes.Repeat([]byte("\x10\x00\x03\x00LIOR\x00\x01\x00\x00"), 300),
		"a session acknowledgment": slices.Concat(msmq.SessionHeader{AckSequenceNumber: 9}.AppendAck(nil), []byte("tail")),
	} {
		for _, midStream := range []bool{false, true} {
			t.Run(fmt.Sprint(name, midStream), func(t *testing.T) {
				outer := message(2)
				outer.Body = slices.Concat(make([]byte, 402), content)
				b := packet(outer)
				at := bytes.Index(b, content)
				want := "3 4 5"
				r := read(t, func(w *synthcap.Writer) {
					c := w.Join(client(50000), server())
					if !midStream {
						c.Open()
						c.Client.Send(packets(1))
						want = "1 3 4 5"
					}
					c.Client.Segments(b[:at-8])
					c.Client.Send(b[at-8 : at])
					c.Client.Send(slices.Concat(b[at:], packets(3, 4, 5)))
				})
				r.want(want, 1)
			})
		}
	}
}

// TestPacketAtTheEndOfABodyIsHeldBack uses ids that run too unevenly to give the packet away.
func TestPacketAtTheEndOfABodyIsHeldBack(t *testing.T) {
	for name, c := range map[string]struct {
		before, inBody []int
		after          [][]int
		lead           int
		want           string
	}{
		"each in a segment of its own": {[]int{50}, []int{7}, [][]int{{9000}, {3}, {5000}}, 8, "50 7? 9000 3 5000"},
		"the gap ends where it starts": {[]int{50}, []int{7}, [][]int{{9000}, {3}}, 0, "50 7? 9000 3"},
		"several":                      {nil, []int{7, 2, 4000}, [][]int{{9000}, {3}}, 8, "7? 2? 4000? 9000 3"},
		"many that run steadily":       {[]int{50}, []int{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, [][]int{{52, 53}}, 8, "50 1? 2? 3? 4? 5? 6? 7? 8? 9? 10? 52 53"},
		"at the end of the capture":    {nil, []int{7}, nil, 8, "7?"},
		"also sent as itself":          {[]int{50}, []int{7}, [][]int{{9000}, {7}}, 8, "50 7 9000"},
		"none, and steady ids":         {[]int{50}, nil, [][]int{{52}}, 8, "50 52"},
	} {
		r := read(t, func(w *synthcap.Writer) {
			outer, content := message(51), packets(c.inBody...)
			outer.Body = slices.Concat(make([]byte, 402), content)
			b, conn := packet(outer), w.Dial(client(50000), server())
			conn.Client.MSS = 9000
			conn.Client.Send(packets(c.before...))
			conn.Client.Segments(b[:len(b)-len(content)-c.lead])
			conn.Client.Send(b[len(b)-len(content)-c.lead:])
			for _, numbers := range c.after {
				conn.Client.Send(packets(numbers...))
			}
		})
		for i, m := range r.messages {
			if m.Origin.Carved && m.Origin.Suspect != "" {
				r.messages[i].Label += "?"
			}
		}
		if told := strings.Contains(fmt.Sprint(r.Findings()), "unproven-messages"); r.labels() != c.want || told != strings.Contains(c.want, "?") {
			t.Errorf("%s: got %s, want %s; %v", name, r.labels(), c.want, r.Findings())
		}
	}
}

func TestPiggybackedSessionHeaderInsideAndOutsidePacketSize(t *testing.T) {
	for _, inside := range []bool{false, true} {
		piggybacked := func(n int) []byte {
			p := msmq.Packet{}
			_ = p.Decode(packets(n)) // the labels show a failure
			p.HasSession, p.Session = true, msmq.SessionHeader{AckSequenceNumber: 1, RecoverableMsgAckSeqNumber: 1, RecoverableMsgAckFlags: 1, WindowSize: 64}
			b, _ := p.Append(nil)
			if inside {
				binary.LittleEndian.PutUint32(b[8:], uint32(len(b)))
			}
			return b
		}
		for _, mss := range []int{1, 1460} {
			read(t, func(w *synthcap.Writer) {
				s := w.Session(client(50000), server())
				s.Send(message(1))
				s.Server.MSS = mss
				s.Server.Send(slices.Concat(piggybacked(2), piggybacked(3)[:300]))
				s.Server.Segments(piggybacked(3)[300:320])
				s.Server.Send(slices.Concat(piggybacked(3)[320:], piggybacked(4)))
			}).want("1 2 4", 1).wantFates("SMM")
		}
	}
}

func TestPacketsInACutBodyDoNotCostTheMessagesBefore(t *testing.T) {
	outer := message(4)
	outer.Body = packets(9000, 9000, 9000, 9000, 9000)
	cut := packet(outer)[:len(packet(outer))-100]
	read(t, func(w *synthcap.Writer) {
		w.Join(client(50000), server()).Client.Send(slices.Concat(packets(7), cut))
	}).want("7", 1)
	read(t, func(w *synthcap.Writer) {
		c := w.Dial(client(50000), server())
		c.Client.Segments(packets(2))
		c.Client.Send(slices.Concat(packets(3), cut))
	}).want("3", 2)
}

func TestUnevenIDsAfterAGapAreNoIntruders(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		w.Join(client(50000), server()).Client.Send(packets(1, 9, 2, 3, 4, 5, 20, 6)[100:])
	}).want("9 2 3 4 5 20 6", 1)
}

func TestPartialMessageUnderAReusedIDIsDamage(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		reusesID := message(2)
		reusesID.ID = message(1).ID
		w.Dial(client(50000), server()).Client.Send(slices.Concat(packets(1), packet(reusesID), packets(1)[:200]))
	}).want("1 2", 1)
}

func TestOtherProtocolsAreLeftAlone(t *testing.T) {
	r := read(t, func(w *synthcap.Writer) {
		c := w.Dial(client(50000), netip.MustParseAddrPort("192.0.2.1:445"))
		c.Client.Send([]byte("\x00\x00\x10\x00\xfeSMB"))
		c.Client.Send(packets(1, 2))
		c.Server.Segments(make([]byte, 3000))
		c.Server.Send([]byte("after a gap"))
		w.Unanswered(client(50001), netip.MustParseAddrPort("192.0.2.9:8080"))
	}).want("", 0).wantFindings("no-msmq")
	r.wantText("1 connection attempt was never answered", "192.0.2.9:8080")
	if r.kinds() != "" {
		t.Errorf("got events %s", r.kinds())
	}
}

func TestLostAcknowledgmentIsNoDamage(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		s := w.Session(client(50000), server())
		s.Send(message(1))
		s.Server.Segments(make([]byte, 5*36))
		s.Send(message(2))
		s.Server.Send(msmq.SessionHeader{AckSequenceNumber: 2, RecoverableMsgAckSeqNumber: 2, RecoverableMsgAckFlags: 1}.AppendAck(nil))
	}).want("1 2", 0).wantFates("US")
}

func TestPartialMessageThatIsResentWholeIsNoDamage(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		s := w.Session(client(50000), server())
		s.Client.Send(packets(1)[:200])
		s.Server.Reset()
		w.Session(client(50001), server()).Send(message(1))
	}).want("1", 0)
}

func TestMalformedPacketCostsOnlyItself(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		bad := packets(2)
		bad[62] = 0 // the flag that announces the properties
		w.Session(client(50000), server()).Client.Send(slices.Concat(packets(1), bad, packets(3), bytes.Repeat([]byte("junk"), 50), packets(4)))
	}).want("1 3 4", 2).wantText("cannot be decoded")
}

func TestAGapDoesNotReorderConnections(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		a := w.Session(client(50000), server())
		a.Client.Segments(packets(1))
		a.Send(message(2))
		w.Session(client(50001), server()).Send(message(3))
		w.Join(client(50002), server()).Client.Send(packets(4))
		a.Send(message(5))
	}).want("2 3 4 5", 1)
}

// TestExactlyTheIntactMessages cuts, reorders, repeats and drops segments.
func TestExactlyTheIntactMessages(t *testing.T) {
	// The false header claims more than any stream here has. A whole packet in a
	// body that a cut happens to end with would be the same as a real one.
	long := message(5000)
	long.Body = make([]byte, 50000)
	falseHeader := packet(long)
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 1))
		var stream []byte
		var ends []int
		for n := range 1 + random.IntN(12) {
			m := message(n + 1)
			m.Body = make([]byte, random.IntN(3000))
			for i := range m.Body {
				m.Body[i] = "\x10\x00LIOR"[random.IntN(6)]
			}
			if len(m.Body) > 1000 && random.IntN(2) == 0 {
				copy(m.Body[random.IntN(300):], falseHeader[:100+random.IntN(200)])
			}
			stream = append(stream, packet(m)...)
			ends = append(ends, len(stream))
		}
		captured := make([]bool, len(stream))
		r := read(t, func(w *synthcap.Writer) {
			c := w.Join(client(50000), server())
			c.Client.Seq = -uint32(random.IntN(2 * len(stream)))
			if seed%3 != 0 {
				c.Open()
			}
			w.Write(mangle(random, c.Client, stream, captured)...)
		})
		var intact []string
		for i, begin := 0, 0; i < len(ends); i, begin = i+1, ends[i] {
			if !slices.Contains(captured[begin:ends[i]], false) {
				intact = append(intact, fmt.Sprint(i+1))
			}
		}
		if want := strings.Join(intact, " "); r.labels() != want {
			t.Fatalf("seed %d: got %q, want %q", seed, r.labels(), want)
		}
		if len(intact) == len(ends) && len(r.Damage()) > 0 {
			t.Fatalf("seed %d: nothing is missing, but %v", seed, r.Damage())
		}
		if first := slices.Index(captured, true); len(r.Damage()) == 0 && first >= 0 && slices.Contains(captured[first:lastTrue(captured)], false) {
			t.Fatalf("seed %d: a gap was not reported", seed)
		}
	}
}

func lastTrue(b []bool) int {
	i := len(b) - 1
	for !b[i] {
		i--
	}
	return i
}

func mangle(random *rand.Rand, end *synthcap.End, stream []byte, captured []bool) (segments []synthcap.Segment) {
	base, dropped := end.Seq, random.Float64()*0.3*float64(random.IntN(3))/2
	longest := 20 + random.IntN(1400)
	add := func(from, to int) {
		end.Seq = base + uint32(from)
		segments = append(segments, end.Segments(stream[from:to])...)
		for i := from; i < to; i++ {
			captured[i] = true
		}
	}
	for at := 0; at < len(stream); {
		next := min(len(stream), at+1+random.IntN(longest))
		if random.Float64() >= dropped {
			add(at, next)
		}
		if random.IntN(8) == 0 {
			add(max(0, at-random.IntN(longest)), next)
		}
		at = next
	}
	for range len(segments) * random.IntN(3) / 2 {
		i, j := random.IntN(len(segments)), random.IntN(len(segments))
		segments[i], segments[j] = segments[j], segments[i]
	}
	return segments
}

func TestLargestMessageAfterAGap(t *testing.T) {
	big := func(n int) []byte {
		m := message(n)
		m.Body = make([]byte, msmq.MaxPacketSize-300)
		return packet(m)
	}
	read(t, func(w *synthcap.Writer) {
		c := w.Join(client(50000), server())
		c.Client.MSS = 60000
		c.Client.Send(slices.Concat(big(1)[1000:], big(2), big(3), big(4), big(5)))
	}).want("2 3 4 5", 1)
}
