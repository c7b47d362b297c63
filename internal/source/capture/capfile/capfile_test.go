package capfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"
)

const testTime = 1772330400_123456789

func payload(n int) []byte { return bytes.Repeat([]byte{byte('a' + n)}, 60+n) }

// readAll describes each frame as number/link/first byte, and each damage by its offset.
func readAll(t testing.TB, file []byte) (summary string, frames []Frame) {
	t.Helper()
	r, err := Open(func() (io.ReadCloser, error) { return io.NopCloser(iotest.HalfReader(bytes.NewReader(file))), nil })
	if err != nil {
		return err.Error(), nil
	}
	defer r.Close()
	var parts []string
	for range len(file) + 2 {
		f, err := r.Next()
		if damage, ok := errors.AsType[*DamageError](err); ok {
			parts = append(parts, fmt.Sprint("damage@", damage.Offset))
			continue
		} else if err != nil {
			return strings.Join(parts, " "), frames
		}
		frames = append(frames, *f)
		frames[len(frames)-1].Data = bytes.Clone(f.Data)
		parts = append(parts, fmt.Sprintf("%d/%d/%.1s", f.Number, f.Link, f.Data))
	}
	t.Fatal("reading does not end")
	return "", nil
}

func fields(order binary.AppendByteOrder, values ...uint32) (b []byte) {
	for _, v := range values {
		b = order.AppendUint32(b, v)
	}
	return b
}

func pcapFile(order binary.AppendByteOrder, magic, fraction uint32) []byte {
	b := fields(order, magic, 0, 0, 0, 65535, 276)
	for n := range 4 {
		size := uint32(len(payload(n)))
		b = append(append(b, fields(order, testTime/1_000_000_000, fraction, size, size)...), payload(n)...)
	}
	return b
}

func block(order binary.AppendByteOrder, kind uint32, body ...[]byte) []byte {
	b := slices.Concat(body...)
	b = append(b, make([]byte, -len(b)&3)...)
	size := uint32(len(b) + 12)
	return slices.Concat(fields(order, kind, size), b, fields(order, size))
}

func section(order binary.AppendByteOrder) []byte {
	return block(order, blockSection, fields(order, byteOrderMagic, 0, 0, 0))
}

func describeInterface(order binary.AppendByteOrder, link uint16, resolution byte) []byte {
	options := append(order.AppendUint16(order.AppendUint16(nil, optionResolution), 1), resolution, 0, 0, 0)
	return block(order, blockInterface, order.AppendUint16(nil, link), make([]byte, 6), options)
}

func enhanced(order binary.AppendByteOrder, index uint32, units uint64, n int) []byte {
	size := uint32(len(payload(n)))
	return block(order, blockEnhanced, fields(order, index, uint32(units>>32), uint32(units), size, size), payload(n))
}

func pcapngFile() []byte {
	le, be := binary.LittleEndian, binary.BigEndian
	return slices.Concat(
		section(le), describeInterface(le, 1, 9), describeInterface(le, 276, 0x80|10), block(le, 4, []byte("names")),
		enhanced(le, 0, testTime, 0), enhanced(le, 1, 5<<10+512, 1), block(le, blockSimple, fields(le, 62), payload(2)),
		section(be), describeInterface(be, 113, 6), enhanced(be, 0, testTime/1000, 3))
}

func netmonFile(minor byte, headerSize int) []byte {
	le := binary.LittleEndian
	b := append([]byte{'G', 'M', 'B', 'U', minor, 2, 1, 0}, fields(le, 2026|3<<16, 1<<16, 2, 0)...)
	b = append(b, make([]byte, headerSize-len(b))...)
	var table []byte
	for n := range 4 {
		size := uint32(len(payload(n)))
		table = le.AppendUint32(table, uint32(len(b)))
		b = slices.Concat(b, fields(le, 123456, 0, size, size), payload(n))
		trailer := le.AppendUint64([]byte{7, 0, 0, 0, 0, 0}, fileTimeEpoch+testTime/100)
		b = append(b, append(trailer, 0)[:[]int{0, 2, 6, 15}[minor]]...)
	}
	copy(b[24:], fields(le, uint32(len(b)), uint32(len(table))))
	return append(b, table...)
}

func TestFormats(t *testing.T) {
	const pcapFrames = "1/276/a 2/276/b 3/276/c 4/276/d"
	for name, c := range map[string]struct {
		file []byte
		want string
		time int64
	}{
		"pcap":                     {pcapFile(binary.LittleEndian, 0xA1B2C3D4, 123456), pcapFrames, testTime - 789},
		"big-endian pcap":          {pcapFile(binary.BigEndian, 0xA1B2C3D4, 123456), pcapFrames, testTime - 789},
		"nanosecond pcap":          {pcapFile(binary.LittleEndian, 0xA1B23C4D, 123456789), pcapFrames, testTime},
		"big-endian in nanosecond": {pcapFile(binary.BigEndian, 0xA1B23C4D, 123456789), pcapFrames, testTime},
		"pcapng":                   {pcapngFile(), "1/1/a 2/276/b 3/1/c 4/113/d", testTime},
		"Network Monitor 2.0":      {netmonFile(0, 128), "1/1/a 2/1/b 3/1/c 4/1/d", testTime - 789},
		"with a short header":      {netmonFile(0, 32), "1/1/a 2/1/b 3/1/c 4/1/d", testTime - 789},
		"without its trailers":     {slices.Replace(netmonFile(0, 72), 4, 5, 3), "1/1/a 2/1/b 3/1/c 4/1/d", testTime - 789},
		"Network Monitor 2.3":      {netmonFile(3, 72), "1/101/a 2/101/b 3/101/c 4/101/d", testTime - 89},
	} {
		got, frames := readAll(t, c.file)
		if got != c.want || frames[0].Time != c.time {
			t.Fatalf("%s: got %s at %d, want %s at %d", name, got, frames[0].Time, c.want, c.time)
		}
		for n, f := range frames {
			if !bytes.Equal(f.Data, payload(n)) || f.Length != len(f.Data) {
				t.Errorf("%s: frame %d is %q of %d bytes", name, n+1, f.Data, f.Length)
			}
		}
	}
	if _, frames := readAll(t, pcapngFile()); frames[1].Time != 5.5e9 {
		t.Errorf("a binary resolution gave %d", frames[1].Time)
	}
}

func TestFileThatGopacketWrote(t *testing.T) {
	var file bytes.Buffer
	w, err := pcapgo.NewNgWriter(&file, layers.LinkTypeEthernet)
	if err != nil {
		t.Fatal(err)
	}
	info := gopacket.CaptureInfo{Timestamp: time.Unix(0, testTime), CaptureLength: 61, Length: 1500}
	if err := errors.Join(w.WritePacket(info, payload(1)), w.Flush()); err != nil {
		t.Fatal(err)
	}
	if got, frames := readAll(t, file.Bytes()); got != "1/1/b" || frames[0].Time != testTime || frames[0].Length != 1500 {
		t.Errorf("got %s: %+v", got, frames)
	}
}

func testFiles() [][]byte {
	return [][]byte{pcapFile(binary.LittleEndian, 0xA1B2C3D4, 1), pcapngFile(), netmonFile(0, 128), netmonFile(3, 72)}
}

func TestCutAnywhere(t *testing.T) {
	for i, file := range testFiles() {
		_, whole := readAll(t, file)
		silent := 0
		for size := 4; size < len(file); size++ {
			got, frames := readAll(t, file[:size])
			if !strings.Contains(got, "damage") {
				silent++
			}
			for n, f := range whole {
				if end := bytes.Index(file, f.Data) + len(f.Data); end+4 <= size && (n >= len(frames) || !bytes.Equal(frames[n].Data, f.Data)) {
					t.Fatalf("file %d cut at %d lost frame %d: %s", i, size, n+1, got)
				}
			}
		}
		// Only a cut between two records looks whole, and only in a format without a closing table.
		if want := []int{4, 9, 0, 0}[i]; silent != want {
			t.Errorf("file %d: %d cuts went unnoticed, want %d", i, silent, want)
		}
	}
}

func TestDamagedLengthCostsOneFrame(t *testing.T) {
	for i, file := range testFiles() {
		_, whole := readAll(t, file)
		field := int(whole[1].Offset) + []int{8, 4, 12, 12}[i]
		for at := field; at < field+4; at++ {
			damaged := bytes.Clone(file)
			damaged[at] ^= 0x84
			got, frames := readAll(t, damaged)
			if !strings.Contains(got, fmt.Sprint("damage@", whole[1].Offset)) || len(frames) != 3 || frames[1].Number != 3 {
				t.Errorf("file %d, byte %d: got %s", i, at, got)
			}
		}
	}
}

func TestZeroFilledEnd(t *testing.T) {
	file := testFiles()[0]
	if got, _ := readAll(t, append(file, make([]byte, 5000)...)); !strings.HasSuffix(got, fmt.Sprint("4/276/d damage@", len(file))) {
		t.Errorf("got %s", got)
	}
}

func TestFailedReadIsNoCleanEnd(t *testing.T) {
	failure := errors.New("disk on fire")
	r, err := Open(func() (io.ReadCloser, error) {
		return io.NopCloser(io.MultiReader(bytes.NewReader(testFiles()[0]), iotest.ErrReader(failure))), nil
	})
	for err == nil {
		_, err = r.Next()
	}
	if damage, ok := errors.AsType[*DamageError](err); !ok || !errors.Is(damage.Cause, failure) {
		t.Errorf("got %v", err)
	}
}

func TestIsETL(t *testing.T) {
	head := append(fields(binary.LittleEndian, 65536), make([]byte, 68)...)
	if head = append(head, 2, 0, 2, 0xC0, 0x70, 1, 0, 0); !IsETL(head) || IsETL(testFiles()[0]) || IsETL(make([]byte, 100)) {
		t.Error("only the trace should be recognised")
	}
}

func FuzzReader(f *testing.F) {
	for _, file := range testFiles() {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		_, frames := readAll(t, file)
		for _, frame := range frames {
			if !bytes.Contains(file[frame.Offset:], frame.Data) {
				t.Fatalf("frame %d is not in the file", frame.Number)
			}
		}
	})
}
