package wcf

import (
	"encoding/binary"
	"errors"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

func TestRenderAgreesWithDotNet(t *testing.T) {
	layout := regexp.MustCompile(`>\n *<`)
	for _, s := range loadSamples(t) {
		if s.Error != "" {
			continue
		}
		got, err := Render(s.body)
		if err != nil || got.Via != s.Via || len(got.Envelopes) != len(s.Envelopes) {
			t.Fatalf("%s: %+v, %v", s.File, got, err)
		}
		for i, want := range s.Envelopes {
			if text := layout.ReplaceAllString(got.Envelopes[i], "><"); text != want.XML {
				t.Errorf("%s:\n got %s\nwant %s", s.File, text, want.XML)
			}
		}
	}
}

func TestRenderLayout(t *testing.T) {
	got, err := Render(singleton(oldURI, "\x03\x03", "<a>\n\t<b k='\"&#10;'> </b>  <c>x<d><e/></d> <d/>\x1b[2J\u202e&lt;\r\n</c><!--n--></a>"))
	want := "<a>\n  <b k=\"&quot;&#xA;\"> </b>\n  <c>x<d><e></e></d> <d></d>&#x1B;[2J&#x202E;&lt;&#xD;\n</c>\n  <!--n-->\n</a>"
	if err != nil || got.Envelopes[0] != want {
		t.Errorf("got %q, %v", got.Envelopes, err)
	}
}

func TestRenderKeepsWhatPrecedesAFault(t *testing.T) {
	got, err := Render(readTestdata(t, "43-truncated.bin"))
	if !errors.Is(err, errTruncated) || !strings.Contains(got.Envelopes[0], "</s:Header>") {
		t.Errorf("got %q, %v", got.Envelopes, err)
	}
}

func TestRenderIsBounded(t *testing.T) {
	repeated := "\x03\x40" + sized(strings.Repeat("n", 1<<16)) + "\x01\xb5" + sized(strings.Repeat("\x01", 1<<20))
	if _, err := Render(binaryBody(oldURI, "", repeated)); !errors.Is(err, errRenderedSize) {
		t.Errorf("got %v", err)
	}
}

func TestTypedValues(t *testing.T) {
	word := func(bits uint64) []byte { return binary.LittleEndian.AppendUint64(nil, bits) }
	for _, c := range []struct {
		kind record
		data []byte
		want string
	}{
		{decimalText, []byte{0, 0, 6, 0, 0, 0, 0, 0, 0x80, 0x2D, 0x4E, 0, 0, 0, 0, 0}, "5.123456"},
		{decimalText, []byte{0, 0, 3, 0x80, 0, 0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0}, "-0.005"},
		{floatText, []byte{0xCD, 0xCC, 0x8C, 0x3F}, "1.1"},
		{doubleText, word(math.Float64bits(1e21)), "1E+21"},
		{doubleText, word(math.Float64bits(math.Inf(1))), "INF"},
		{dateTimeText, word(3155378975999999999), "9999-12-31T23:59:59.9999999"},
		{timeSpanText, word(0), "PT0S"},
		{timeSpanText, word(86400 * dotnet.TicksPerSecond), "P1D"},
		{timeSpanText, word(1 << 63), "-P10675199DT2H48M5.4775808S"},
	} {
		if got := string(appendTyped(nil, c.kind, c.data)); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}
