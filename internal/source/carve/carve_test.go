package carve

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

// shared lends its buffer to every test, since making one takes longer than most of them.
var shared window

func carveBytes(t testing.TB, pieces ...[]byte) (messages []dump.Message, tally Tally) {
	t.Helper()
	c := Carver{window: window{step: windowStep, data: shared.data}}
	_, err := c.carve("image", bytes.NewReader(slices.Concat(pieces...)), func(m dump.Message) bool {
		messages = append(messages, m)
		return true
	})
	shared.data = c.window.data
	if err != nil {
		t.Fatal(err)
	}
	return messages, c.tally
}

func reasons(messages []dump.Message) (list []string) {
	for _, m := range messages {
		list = append(list, m.Origin.Suspect)
	}
	return list
}

// scattered is an image with the messages that are whole in it.
type scattered struct {
	image   []byte
	want    []*msmq.UserMessage
	offsets []int64
}

func (s *scattered) add(m *msmq.UserMessage, packet []byte) {
	s.want, s.offsets, s.image = append(s.want, m), append(s.offsets, int64(len(s.image))), append(s.image, packet...)
}

func TestExactlyTheWholePacketsComeBack(t *testing.T) {
	for seed := range uint64(30) {
		r := rand.New(rand.NewPCG(seed, 17))
		var s scattered
		overwritten := 0
		for number := range uint32(150) {
			m := anyMessage(r, number)
			old := encode(t, plain(1000+number, junk(r, 100)))
			switch r.IntN(7) {
			case 0:
				s.image = append(s.image, junk(r, r.IntN(2000))...)
			case 1:
				s.image = append(s.image, make([]byte, r.IntN(2000))...)
			case 2: // an old packet that has lost its start
				s.image = append(s.image, old[1+r.IntN(len(old)-1):]...)
			case 3: // an old packet whose headers are wiped or overwritten from some byte on
				cut := 16 + r.IntN(100)
				s.image = append(append(s.image, old[:cut]...), [][]byte{junk(r, 400), make([]byte, 400)}[r.IntN(2)]...)
			case 4: // an old packet whose body the next one overwrites
				s.image = append(s.image, old[:len(old)-1-r.IntN(99)]...)
				overwritten++
			}
			s.add(m, anyForm(t, r, m))
		}
		all, _ := carveBytes(t, s.image)
		got := slices.DeleteFunc(slices.Clone(all), func(m dump.Message) bool { return m.Origin.Suspect == reasonOverwritten })
		if len(got) != len(s.want) || len(all)-len(got) != overwritten {
			t.Fatalf("seed %d: %d whole and %d overwritten, want %d and %d", seed, len(got), len(all)-len(got), len(s.want), overwritten)
		}
		for i, m := range got {
			want, origin := s.want[i], dump.Origin{File: "image", Offset: s.offsets[i], Carved: true}
			if m.Origin != origin || m.ID != want.ID.String() || m.Destination != want.Destination.String() || m.Label != want.Label.String() ||
				!bytes.Equal(m.Body, want.Body) || !bytes.Equal(m.Extension, want.Extension) || !m.Expires.Equal(time.Unix(sentTime+3600, 0)) {
				t.Fatalf("seed %d:\n got %+v\nwant %+v at %d", seed, m, want, origin.Offset)
			}
		}
	}
}

func TestStoredForm(t *testing.T) {
	packet := encode(t, plain(1, []byte("x")))
	copy(packet[4:], "sum!")
	copy(packet[12:], le32(sentTime+60))
	copy(packet[32:], le32(4|1<<16, 0, 192|2<<16|9<<24))
	got, tally := carveBytes(t, packet, trailers(`app1\private$\dead`))
	if want := (Tally{Messages: 1, Deadlines: 1, TrailersOutside: 1}); tally != want {
		t.Fatalf("%+v", tally)
	}
	q := got[0].MSMQ
	if *q.Stored != (dump.MSMQStored{TimeToReachQueue: sentTime + 60, ReceivedFrom: "192.0.2.7", Subqueue: "retry"}) || *q.TimeToReachQueue != 60 ||
		q.AbortCount != 3 || q.MoveCount != 2 || q.DeadLetterQueue != `app1\private$\dead` || q.DestinationManager != "" {
		t.Errorf("%+v %+v", q, q.Stored)
	}
}

func TestOverlapsAndCopies(t *testing.T) {
	packet := func(number uint32, body ...[]byte) []byte { return encode(t, plain(number, slices.Concat(body...))) }
	text := func(n int) []byte { return bytes.Repeat([]byte("a"), n) }
	small, large := packet(1, text(10)), packet(2, text(3000))
	storedCopy := slices.Concat(small[:4], []byte("sum!"), small[8:12], le32(sentTime+3600), small[16:])
	xml := packet(3, []byte("<o>"), text(500), []byte("</o>"))
	for name, c := range map[string]struct {
		image   [][]byte
		reasons []string
		tally   Tally
	}{
		"equal copies":     {[][]byte{small, small, storedCopy}, []string{""}, Tally{Folded: 2}},
		"differing copies": {[][]byte{small, packet(1, text(11)), packet(1, text(11))}, []string{"", reasonDiffers}, Tally{Folded: 1}},
		"packet in a body": {[][]byte{packet(4, text(3), small), large}, []string{reasonHoldsPacket, ""}, Tally{Nested: 1}},
		"overwritten by two": {
			[][]byte{large[:2000], small, packet(5, text(3000))}, []string{reasonOverwritten, reasonInRemains, ""}, Tally{},
		},
		"document overwritten by a packet and junk": {
			[][]byte{xml[:250], small, text(1000)}, []string{reasonBrokenBody, reasonInRemains}, Tally{},
		},
		"half a packet in a body does not hide the next": {
			[][]byte{packet(6, large[:300]), small, text(3000)}, []string{reasonOverwritten, reasonHoldsPacket, reasonInRemains}, Tally{},
		},
		"wiped end":           {[][]byte{large[:3000], make([]byte, 500)}, []string{reasonZeros}, Tally{}},
		"wiped sector":        {[][]byte{large[:1024], make([]byte, 512), large[1536:]}, []string{reasonZeros}, Tally{}},
		"padded document":     {[][]byte{packet(7, []byte("<o/>"), make([]byte, 2000))}, []string{""}, Tally{}},
		"WCF body cut short":  {[][]byte{packet(8, []byte("\x00\x01\x00\x01\x04\x02\x40net.msmq://a"))}, []string{reasonBrokenBody}, Tally{}},
		"file ends in a body": {[][]byte{small, large[:2000]}, []string{""}, Tally{Remains: 1}},
		"broken header":       {[][]byte{large[:100], make([]byte, 4000)}, nil, Tally{Remains: 1}},
		"handshake":           {[][]byte{msmq.Establish{}.Append(nil, false), msmq.SessionHeader{}.AppendAck(nil)}, nil, Tally{}},
		"capture":             {[][]byte{le32(0xa1b2c3d4, 0x40002, 0, 0, 65535, 1), small}, []string{reasonInCapture}, Tally{}},
	} {
		got, tally := carveBytes(t, c.image...)
		if !slices.Equal(reasons(got), c.reasons) || (Tally{Folded: tally.Folded, Nested: tally.Nested, Remains: tally.Remains}) != c.tally {
			t.Errorf("%s: %q, %+v", name, reasons(got), tally)
		}
	}
}

func TestHeadersAloneCannotMultiplyTheInput(t *testing.T) {
	var image []byte
	for number := range uint32(2000) {
		image = append(image, encode(t, plain(number, make([]byte, 20_000)))[:200]...)
	}
	got, _ := carveBytes(t, image)
	if size := len(got) * 20_000; size > (maxOverlap+1)*len(image) {
		t.Errorf("%d bytes gave %d", len(image), size)
	}
}

func TestLargestPacketsAcrossWindows(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var s scattered
	inner := encode(t, plain(99, []byte("inner")))
	for number := range uint32(5) {
		m := plain(number, append(bytes.Repeat([]byte{'a'}, msmq.MaxPacketSize-400), inner...))
		s.image = append(s.image, make([]byte, r.IntN(stripeSize))...)
		s.add(m, append(encode(t, m), trailers("")...))
	}
	c := Carver{window: window{step: 3 << 20}}
	var offsets []int64
	digest, err := c.carve("image", iotest.HalfReader(bytes.NewReader(s.image)), func(m dump.Message) bool {
		if bytes.Equal(m.Body, s.want[0].Body) {
			offsets = append(offsets, m.Origin.Offset)
		}
		return true
	})
	if err != nil || digest.Size != int64(len(s.image)) || !slices.Equal(offsets, s.offsets) || c.tally.Nested != 5 || c.tally.TrailersOutside != 5 {
		t.Errorf("%v, offsets %v, want %v, %+v", err, offsets, s.offsets, c.tally)
	}
}

func TestReadErrorKeepsWhatCameBefore(t *testing.T) {
	failing := io.MultiReader(bytes.NewReader(encode(t, plain(1, nil))), iotest.ErrReader(errors.New("bad sector")))
	c, err := Open(t.Context(), []string{"-"}, failing)
	if err != nil {
		t.Fatal(err)
	}
	var failures []error
	for _, err := range c.Messages() {
		failures = append(failures, err)
	}
	if len(failures) != 2 || failures[0] != nil || !dump.IsDamage(failures[1]) || len(c.Digests()) != 0 {
		t.Error(failures)
	}
}

func TestFolderWithLQSFiles(t *testing.T) {
	private := func(number, queue uint32) []byte {
		m := plain(number, nil)
		m.Destination = msmq.Queue{Kind: msmq.PrivateQueue, GUID: msmq.GUID{7}, Number: queue}
		return encode(t, m)
	}
	folder := t.TempDir()
	if err := os.Mkdir(filepath.Join(folder, "LQS"), 0o700); err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string][]byte{
		"p0000002.mq":           slices.Concat(private(3, 0x1b), private(1, 0x1a)),
		"p0000001.mq":           slices.Concat(private(1, 0x1a), private(2, 0x99)),
		"LQS/0000001a.6ab7c4b8": msmq.AppendText(nil, "\ufeff[Properties]\r\nLabel=x\r\nQueueName=\\private$\\orders\r\n"),
		"LQS/0000001b.4c1eb11b": []byte("[Properties]\nQueueName=\\private$\\billing"),
	} {
		if err := os.WriteFile(filepath.Join(folder, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c, err := Open(t.Context(), []string{folder}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for m, err := range c.Messages() {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, filepath.Base(m.Origin.File))
		if m.MSMQ.Stored != nil {
			got = append(got, m.MSMQ.Stored.QueueName)
		}
	}
	if want := `p0000001.mq private$\orders p0000001.mq p0000002.mq private$\billing`; strings.Join(got, " ") != want || c.Tally().Folded != 1 {
		t.Errorf("%q, %+v", got, c.Tally())
	}
}

func FuzzCarve(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for number := range uint32(12) {
		f.Add(anyForm(f, r, anyMessage(r, number)))
	}
	f.Fuzz(func(t *testing.T, image []byte) {
		messages, _ := carveBytes(t, image)
		previous := int64(-1)
		for _, m := range messages {
			if m.Origin.Offset <= previous || !m.Origin.Carved || !bytes.Contains(image[m.Origin.Offset:], m.Body) {
				t.Fatalf("%+v", m)
			}
			previous = m.Origin.Offset
		}
	})
}
