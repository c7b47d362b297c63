package mqstream

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/srmp"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
)

// The shapes of gaps and false packets are tested through package capture.

type recorder struct {
	log    []string
	losses []Loss
}

func (r *recorder) Expected() bool                   { return true }
func (r *recorder) Loss(_ tcpstream.Side, loss Loss) { r.losses = append(r.losses, loss) }

func (r *recorder) Packet(_ tcpstream.Side, p *msmq.Packet, at tcpstream.Stamp) {
	r.log = append(r.log, fmt.Sprintf("%d@%d", p.User.ID.Number, at.Frame))
}

func (r *recorder) HTTP(_ tcpstream.Side, h *srmp.Head, _ *srmp.Post, _ tcpstream.Stamp) {
	r.log = append(r.log, h.Method)
}

func packet(number uint32, bodySize int) []byte {
	b, err := (&msmq.UserMessage{ID: msmq.MessageID{Number: number}, Body: make([]byte, bodySize)}).Append(nil)
	if err != nil {
		panic(err)
	}
	return b
}

func TestAPacketHasTheFrameOfItsFirstByte(t *testing.T) {
	for _, midStream := range []bool{false, true} {
		var r recorder
		s := NewPool(Resumes{}).NewStream(&r, 1, 0)
		if midStream {
			s.Gap(tcpstream.Unknown, tcpstream.Stamp{})
		}
		stream := slices.Concat(packet(1, 80), packet(2, 0), packet(3, 0), packet(4, 500)) // at 0, 200, 320 and 440
		for frame := range (len(stream) + 149) / 150 {
			s.Data(stream[frame*150:min(len(stream), frame*150+150)], tcpstream.Stamp{Frame: int64(frame)})
		}
		s.Close()
		if strings.Join(r.log, " ") != "1@0 2@1 3@2 4@2" || r.losses != nil {
			t.Errorf("got %v and %v", r.log, r.losses)
		}
	}
}

// interleave sends the largest messages side by side, of which the first is cut short.
func interleave(t *testing.T, streams int) (r recorder) {
	pool, big := NewPool(Resumes{}), packet(1, 4_000_000)
	defer pool.Close()
	var all []*Stream
	for i := range int64(streams) {
		all = append(all, pool.NewStream(&r, i, 0))
		all[i].Data(big[:len(big)-9], tcpstream.Stamp{Frame: i, Time: i})
		if pool.memory > MaxBuffered {
			t.Fatalf("%d bytes are buffered", pool.memory)
		}
	}
	for i, s := range all {
		s.Data(make([]byte, 8), tcpstream.Stamp{Frame: 99})
		if i > 0 {
			s.Data(append([]byte{0}, packet(2, 0)...), tcpstream.Stamp{Frame: 99})
		}
		s.Close()
	}
	if pool.memory != 0 || pool.disk.users != 0 {
		t.Errorf("%d bytes are still buffered, and %d messages on disk", pool.memory, pool.disk.users)
	}
	return r
}

func TestUnfinishedMessagesGoToDisk(t *testing.T) {
	r := interleave(t, 30)
	if len(r.log) != 2*29 || r.log[0] != "1@1" || len(r.losses) != 1 || r.losses[0].Cause != CauseEnd || r.losses[0].Have != r.losses[0].Size-1 {
		t.Errorf("got %v and %v", r.log, r.losses)
	}
}

func TestWithoutDiskUnfinishedMessagesGiveWay(t *testing.T) {
	missing := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", missing)
	t.Setenv("TMP", missing)
	r := interleave(t, 30)
	if len(r.losses) < 2 || r.losses[0].Cause != CauseMemory || r.losses[0].At.Time != 0 || len(r.log)+len(r.losses) != 2*30-1 {
		t.Errorf("got %d packets and %d losses", len(r.log), len(r.losses))
	}
}

func TestBodiesFullOfCandidates(t *testing.T) {
	for _, unit := range [][]byte{packet(9, 0), packet(9, 3_000_000)[:120], []byte("POST /msmq/"), []byte("\x10\x00\x00\x00LIOR")} {
		var r recorder
		s := NewPool(Resumes{}).NewStream(&r, 1, 0)
		s.Gap(tcpstream.Unknown, tcpstream.Stamp{})
		s.Data(slices.Concat([]byte("x"), bytes.Repeat(unit, 1<<20/len(unit)), []byte("\x00\n\nend"), packet(1, 0), packet(2, 0)), tcpstream.Stamp{})
		s.Close()
		if strings.Join(r.log, " ") != "1@0 2@0" {
			t.Errorf("%.20q: got %d packets", unit, len(r.log))
		}
	}
}

// FuzzStream cuts a stream into data and gaps. A second reading must find the same packets.
func FuzzStream(f *testing.F) {
	f.Add(slices.Concat(packet(1, 10), packet(2, 100), packet(3, 0), packet(4, 0)), []byte{100, 61, 254, 254})
	f.Add([]byte("xPOST /msmq/q HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\nGET / HTTP/1.1\r\n\r\n"), []byte{1, 20, 40})
	f.Fuzz(func(t *testing.T, stream, cuts []byte) {
		resumes := Resumes{}
		var readings [2]recorder
		for i := range readings {
			pool := NewPool(resumes)
			s, rest := pool.NewStream(&readings[i], 1, 0), stream
			for frame, cut := range cuts {
				n := min(len(rest), int(cut)/2+1)
				if at := (tcpstream.Stamp{Frame: int64(frame)}); cut%2 == 0 {
					s.Data(rest[:n], at)
				} else if n > 0 {
					s.Gap(int64(n), at)
				}
				rest = rest[n:]
			}
			s.Data(rest, tcpstream.Stamp{})
			s.Close()
			if pool.memory != 0 {
				t.Fatalf("%d bytes are still buffered", pool.memory)
			}
		}
		if !slices.Equal(readings[0].log, readings[1].log) {
			t.Fatalf("first %v, then %v", readings[0].log, readings[1].log)
		}
	})
}
