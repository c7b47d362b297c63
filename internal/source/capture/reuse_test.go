package capture_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/source/capture/synthcap"
)

func numbersUpTo(last int) string {
	var labels []string
	for n := range last {
		labels = append(labels, fmt.Sprint(n+1))
	}
	return strings.Join(labels, " ")
}

// twentyMessages writes a connection with the given initial sequence numbers of client and server.
func twentyMessages(w *synthcap.Writer, seq [2]uint32, first int, opened bool, ending string) {
	s := synthcap.NewSession(w.Join(client(50000), server()))
	s.Client.Seq, s.Server.Seq = seq[0], seq[1]
	if opened {
		s.Open()
	} else {
		s.Client.Seq++
		s.Server.Seq++
	}
	s.Handshake()
	for n := range 20 {
		s.Send(message(first + n))
	}
	switch ending {
	case "closed":
		s.Close()
	case "reset":
		s.Server.Reset()
	}
}

func TestSecondConnectionWithoutItsSYN(t *testing.T) {
	const first, firstServer = 5_000_000, 77_000
	for name, second := range map[string][2]uint32{
		"the same numbers":             {first, firstServer},
		"numbers inside the first's":   {first + 3000, firstServer + 5},
		"numbers just below":           {first - 300, firstServer},
		"lower numbers":                {first - 1_000_000, 1 << 30},
		"higher numbers":               {first + 1_000_000, 1 << 30},
		"numbers across the first FIN": {first + 9000, 1 << 31},
	} {
		for _, ending := range []string{"closed", "reset", "unseen"} {
			for _, opened := range []bool{true, false} {
				if !opened && name == "numbers just below" {
					continue // neither a SYN nor an acknowledgment tells the first segment from an overtaken one
				}
				t.Run(fmt.Sprint(name, ", ", ending, ", ", opened), func(t *testing.T) {
					read(t, func(w *synthcap.Writer) {
						for i, seq := range [][2]uint32{{first, firstServer}, second} {
							twentyMessages(w, seq, 20*i+1, i == 0 && opened, ending)
						}
					}).want(numbersUpTo(40), 0)
				})
			}
		}
	}
}

func TestOtherContentForBytesInFlightIsDamage(t *testing.T) {
	r := read(t, func(w *synthcap.Writer) {
		c := w.Dial(client(50000), server())
		c.Client.MSS = 200
		segments := c.Client.Segments(packets(1))
		corrupt := segments[1]
		corrupt.Payload = bytes.ToUpper(corrupt.Payload)
		w.Write(slices.Insert(segments, 2, corrupt)...)
	}).want("1", 0)
	r.wantText("frame 6", "other content")
	if !bytes.Equal(r.messages[0].Body, message(1).Body) {
		t.Errorf("got %s", r.messages[0].Body)
	}
}

// TestLateCopiesOfTheOpening repeats the first frames of a connection at every later point, also in the next one on its ports.
func TestLateCopiesOfTheOpening(t *testing.T) {
	const seq, serverSeq = 5000, 9000
	syn := synthcap.Segment{From: client(50000), To: server(), Seq: seq, SYN: true}
	answer := synthcap.Segment{From: server(), To: client(50000), Seq: serverSeq, Ack: seq + 1, SYN: true, ACK: true}
	greeting := synthcap.Segment{From: client(50000), To: server(), Seq: seq + 1, Ack: serverSeq + 1, ACK: true, Payload: msmq.Establish{
		Client: synthcap.ManagerID(client(0).Addr()), OperatingSystem: msmq.ServerWithoutPing,
	}.Append(nil, false)}
	for name, late := range map[string][]synthcap.Segment{"SYN": {syn}, "answer": {answer}, "both": {syn, answer}, "SYN and data": {syn, greeting}} {
		for point := range 10 {
			if name == "SYN and data" && point > 3 {
				continue // after the close, that is how a new connection looks
			}
			t.Run(fmt.Sprint(name, point), func(t *testing.T) {
				step := 0
				read(t, func(w *synthcap.Writer) {
					for i := range uint32(2) {
						s := synthcap.NewSession(w.Join(client(50000), server()))
						s.Client.Seq, s.Server.Seq = seq+i<<20, serverSeq+i<<20
						s.Open()
						b := packets(int(i) + 1)
						ack := msmq.SessionHeader{AckSequenceNumber: 1, RecoverableMsgAckSeqNumber: 1, RecoverableMsgAckFlags: 1}.AppendAck(nil)
						for _, act := range []func(){s.Handshake, func() { s.Client.Send(b[:100]) }, func() { s.Client.Send(b[100:]) }, func() { s.Server.Send(ack) }, s.Close} {
							act()
							if step == point {
								w.Write(late...)
							}
							step++
						}
					}
				}).want("1 2", 0).wantFates("SS").wantFindings()
			})
		}
	}
}

func TestSecondConnectionWithTheSameSYN(t *testing.T) {
	read(t, func(w *synthcap.Writer) {
		for i := range uint32(3) {
			s := synthcap.NewSession(w.Join(client(50000), server()))
			s.Client.Seq, s.Server.Seq = 5000, 9000+i/2
			s.Open()
			s.Handshake()
			s.Send(message(int(i) + 1))
			s.Acknowledge()
			s.Close()
		}
	}).want("1 2 3", 0).wantFates("SSS").wantFindings()
}

// In both, the capture began after the first connection's SYN.
func TestPortsReusedAfterAnUnseenOpening(t *testing.T) {
	talk := func(w *synthcap.Writer, seq uint32, n int) {
		s := synthcap.NewSession(w.Join(client(50000), server()))
		s.Client.Seq, s.Server.Seq = seq, 9000
		s.Handshake()
		s.Send(message(n))
		s.Acknowledge()
		s.Close()
	}
	read(t, func(w *synthcap.Writer) {
		talk(w, 5001, 1)
		talk(w, 1<<30, 2)
		w.Write(synthcap.Segment{From: client(50000), To: server(), Seq: 5000, SYN: true})
	}).want("1 2", 0).wantFindings()
	read(t, func(w *synthcap.Writer) {
		talk(w, 500_000, 1)
		w.Now = w.Now.Add(time.Minute)
		talk(w, 450_000, 2)
	}).want("1 2", 0).wantFindings()
}
