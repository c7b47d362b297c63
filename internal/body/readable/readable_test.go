package readable

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
)

func gzipOf(t *testing.T, plain []byte) string {
	t.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	if _, err := w.Write(plain); err != nil || w.Close() != nil {
		t.Fatal("gzip failed")
	}
	return out.String()
}

func TestText(t *testing.T) {
	for body, want := range map[string]View{
		"":                             {TextForm, "empty", "", nil},
		"\uFEFFfür\r\n":                {TextForm, "UTF-8 text", "für\r\n", nil},
		"clear \x1b[2J\x00":            {TextForm, "UTF-8 text", "clear \x1b[2J", nil},
		"Gruss aus K\xf6ln":            {TextForm, "text in an unknown code page", "Gruss aus K<0xF6>ln", nil},
		"h\x00i\x00\x00\x00":           {TextForm, "UTF-16 text", "hi", nil},
		"\x00h\x00i":                   {TextForm, "UTF-16 text", "hi", nil},
		"\xff\xfe\xe8\x6c\x87\x65":     {TextForm, "UTF-16 text", "注文", nil},
		gzipOf(t, []byte(`{"id": 1}`)): {TextForm, "JSON, UTF-8 text, decompressed from gzip", `{"id": 1}`, nil},
	} {
		if got := decode([]byte(body)); got != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}

func TestBytes(t *testing.T) {
	for _, body := range []string{"\x00", "\x01\x00\x00\x00", "\x00\x01\x00\x00\x00\xff\xff\xff\xff", "\x93\x9a\x02A", "\x00\xff\x01\x02"} {
		if got := decode([]byte(body)); got.Text != Dump([]byte(body)).Text {
			t.Errorf("%.20q: got %s", body, got.Description)
		}
	}
}

func TestALongDumpIsCutAndSaysSo(t *testing.T) {
	text := decode([]byte(gzipOf(t, make([]byte, maxUnpackedSize)))).Text
	if len(text) > 5*maxDumpSize || !strings.Contains(text, "12582912 more bytes are not shown") {
		t.Errorf("%d bytes, ending in %q", len(text), text[len(text)-100:])
	}
}

func TestWCF(t *testing.T) {
	for file, want := range map[string]View{
		"25-session-three.bin":      {XMLForm, "WCF sessiongram of 3 envelopes, application/soap+msbinsession1", "</s:Envelope>\n\n<s:Envelope", nil},
		"38-mtom.bin":               {XMLForm, `WCF, multipart/related; type="application/xop+xml", with 1 attachment not shown`, "<xop:Include", nil},
		"43-truncated.bin":          {HexForm, "WCF, application/soap+msbin1; undecodable: the body is cut short", "The whole body:\n00000000  00 01 00 01", nil},
		"42-extensible-unknown.bin": {HexForm, "WCF, application/x-example; undecodable: the envelope has an unknown encoding", "00000010", nil},
	} {
		body, err := os.ReadFile("../wcf/testdata/bodies/" + file)
		if err != nil {
			t.Fatal(err)
		}
		if got := decode(body); got.Form != want.Form || got.Description != want.Description || !strings.Contains(got.Text, want.Text) {
			t.Errorf("%s: got %q", file, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfeh\x00"))
	f.Add([]byte("\x00\x01\x00\x01\x04\x02\x01v\x04\x01\xff"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if got := decode(body); !utf8.ValidString(got.Text + got.Description) {
			t.Errorf("got %q", got)
		}
	})
}

func decode(body []byte) View {
	d := new(Decoder)
	return d.Print(d.Open(Body{Data: body}))
}
