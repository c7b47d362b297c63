package readable

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/klauspost/compress/gzip"
)

func gzipped(t *testing.T, plain []byte) string {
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
		"":                              {Text, "empty", ""},
		"\uFEFFfür\r\n":                 {Text, "UTF-8 text", "für\r\n"},
		"clear \x1b[2J\x00":             {Text, "UTF-8 text", "clear \x1b[2J"},
		"Gruss aus K\xf6ln":             {Text, "text in an unknown code page", "Gruss aus K<0xF6>ln"},
		"h\x00i\x00\x00\x00":            {Text, "UTF-16 text", "hi"},
		"\x00h\x00i":                    {Text, "UTF-16 text", "hi"},
		"\xff\xfe\xe8\x6c\x87\x65":      {Text, "UTF-16 text", "注文"},
		gzipped(t, []byte(`{"id": 1}`)): {Text, "UTF-8 text, decompressed from gzip", `{"id": 1}`},
	} {
		if got := Decode([]byte(body)); got != want {
			t.Errorf("%q: got %q, want %q", body, got, want)
		}
	}
}

func TestBytes(t *testing.T) {
	for _, body := range []string{"\x00", "\x01\x00\x00\x00", "\x00\x01\x00\x00\x00\xff\xff\xff\xff", "\x93\x9a\x02A", "\x00\xff\x01\x02", "\x1f\x8b\x08", gzipped(t, make([]byte, maxGzipSize+1))} {
		if got := Decode([]byte(body)); got != Dump([]byte(body)) {
			t.Errorf("%.20q: got %s", body, got.Description)
		}
	}
}

func TestALongDumpIsCutAndSaysSo(t *testing.T) {
	text := Decode([]byte(gzipped(t, make([]byte, maxGzipSize)))).Text
	if len(text) > 5*maxDumpSize || !strings.Contains(text, "12582912 more bytes are not shown") {
		t.Errorf("%d bytes, ending in %q", len(text), text[len(text)-100:])
	}
}

func TestWCF(t *testing.T) {
	for file, want := range map[string]View{
		"25-session-three.bin":      {XML, "WCF sessiongram of 3 envelopes, application/soap+msbinsession1", "</s:Envelope>\n\n<s:Envelope"},
		"38-mtom.bin":               {XML, `WCF, multipart/related; type="application/xop+xml", with 1 attachment not shown`, "<xop:Include"},
		"43-truncated.bin":          {Hex, "WCF, application/soap+msbin1; undecodable: the body is cut short", "The whole body:\n00000000  00 01 00 01"},
		"42-extensible-unknown.bin": {Hex, "WCF, application/x-example; undecodable: the envelope has an unknown encoding", "00000010"},
	} {
		body, err := os.ReadFile("../wcf/testdata/bodies/" + file)
		if err != nil {
			t.Fatal(err)
		}
		if got := Decode(body); got.Form != want.Form || got.Description != want.Description || !strings.Contains(got.Text, want.Text) {
			t.Errorf("%s: got %q", file, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\xff\xfeh\x00"))
	f.Add([]byte("\x00\x01\x00\x01\x04\x02\x01v\x04\x01\xff"))
	f.Fuzz(func(t *testing.T, body []byte) {
		if got := Decode(body); !utf8.ValidString(got.Text + got.Description) {
			t.Errorf("got %q", got)
		}
	})
}
