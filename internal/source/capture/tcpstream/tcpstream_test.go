package tcpstream

import (
	"bytes"
	"fmt"
	"net/netip"
	"testing"

	"github.com/mqrescue/mqrescue/internal/source/capture/ippacket"
)

// recorder writes each stream down with a _ for every missing byte.
type recorder struct {
	log    []byte
	closed int
}

func (r *recorder) Control(*Conn[struct{}], Side, Control, Stamp) {}
func (r *recorder) Close(*Conn[struct{}])                         { r.closed++ }
func (r *recorder) Data(_ *Conn[struct{}], _ Side, data []byte, _ Stamp) {
	r.log = append(r.log, data...)
}

func (r *recorder) Gap(_ *Conn[struct{}], _ Side, size int64, _ Stamp) {
	r.log = append(r.log, bytes.Repeat([]byte("_"), int(max(size, 0)))...)
}

func segmentFrom(host int, seq uint32, payload []byte) *ippacket.Packet {
	return &ippacket.Packet{
		Source:      netip.AddrPortFrom(netip.AddrFrom4([4]byte{10, byte(host >> 16), byte(host >> 8), byte(host)}), 50000),
		Destination: netip.MustParseAddrPort("192.0.2.1:1801"), Seq: seq, Payload: payload, SYN: payload == nil,
	}
}

func TestKnownHolesAreSkippedAtOnce(t *testing.T) {
	holes := Holes{}
	for _, want := range []string{"aXY__de", "a__deXY"} {
		var r recorder
		a := New(&r, holes)
		for frame, p := range []*ippacket.Packet{
			segmentFrom(1, 0, nil), segmentFrom(2, 0, nil), segmentFrom(1, 5, []byte("e")), segmentFrom(1, 1, []byte("a")),
			segmentFrom(1, 4, []byte("d")), segmentFrom(2, 1, []byte("XY")),
		} {
			a.Add(p, Stamp{Frame: int64(frame)})
		}
		a.Close()
		if string(r.log) != want {
			t.Errorf("got %s, want %s", r.log, want)
		}
	}
}

func TestManyReversedSegments(t *testing.T) {
	const n = 200_000 // quadratic work would not finish
	var r recorder
	a := New(&r, Holes{})
	a.Add(segmentFrom(1, 1<<32-n/2-1, nil), Stamp{})
	want := make([]byte, n)
	for i := n - 1; i >= 0; i-- {
		want[i] = byte(i % 251)
		a.Add(segmentFrom(1, uint32(i-n/2), want[i:i+1]), Stamp{Frame: int64(n - i)})
	}
	if !bytes.Equal(r.log, want) || a.held != 0 {
		t.Errorf("got %d bytes, and %d are held", len(r.log), a.held)
	}
}

func TestLimits(t *testing.T) {
	var r recorder
	a := New(&r, Holes{})
	a.Add(segmentFrom(0, 0, nil), Stamp{})
	kept := a.plain.newest
	a.Keep(kept)
	const n = MaxConnections + 5000
	for host := 1; host < n; host++ {
		a.Add(segmentFrom(host, 10, make([]byte, 200)), Stamp{Frame: int64(host)})
		if a.held > MaxHeld || len(a.connections) > MaxConnections {
			t.Fatalf("%d bytes are held for %d connections", a.held, len(a.connections))
		}
	}
	if kept.closing || a.Forgotten != 5000 {
		t.Errorf("%d connections were forgotten, the kept one among them: %v", a.Forgotten, kept.closing)
	}
	a.Close()
	if r.closed != n || len(r.log) != 200*(n-1) {
		t.Errorf("closed %d connections and delivered %d bytes", r.closed, len(r.log))
	}
}

// FuzzAssembler takes pairs of offset and length, and compares with an array.
func FuzzAssembler(f *testing.F) {
	f.Add(uint32(1<<32-20), []byte{10, 30, 0, 15, 60, 5, 55, 20})
	f.Fuzz(func(t *testing.T, isn uint32, cuts []byte) {
		holes := Holes{}
		for reading := range 2 {
			var r recorder
			a := New(&r, holes)
			a.Add(segmentFrom(1, isn, nil), Stamp{})
			var want []byte
			for i := 0; i+1 < len(cuts); i += 2 {
				var payload []byte
				for at := int(cuts[i]); at <= int(cuts[i])+int(cuts[i+1]); at++ {
					want = append(want, bytes.Repeat([]byte("_"), max(0, at+1-len(want)))...)
					want[at] = fmt.Sprint(at % 7)[0]
					payload = append(payload, want[at])
				}
				a.Add(segmentFrom(1, isn+1+uint32(cuts[i]), payload), Stamp{Frame: int64(i + 1)})
			}
			a.Close()
			if !bytes.Equal(r.log, want) {
				t.Fatalf("reading %d: got %s, want %s", reading, r.log, want)
			}
		}
	})
}
