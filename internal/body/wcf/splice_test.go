package wcf

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/text/charset"
)

func mustSplice(t *testing.T, body []byte, move func(string, []byte) []byte) []byte {
	t.Helper()
	result, err := new(Splicer).Splice(body, move)
	if err != nil || result == nil {
		t.Fatalf("changed %v, error %v", result != nil, err)
	}
	return result
}

// Each function builds a whole body around an address, so the expected bytes owe nothing to the splice.
func TestSpliceChangesNoOtherByte(t *testing.T) {
	const usesEntry = openTo + "\xab\x01"
	for name, build := range map[string]func(uri string) []byte{
		"stock": func(uri string) []byte {
			return binaryBody(uri, openAction+chars("a")+openTo+chars(uri), "\x40\x01p"+chars(oldURI))
		},
		"text with comments and references": func(uri string) []byte {
			return textBody(uri, "<a:To >\r\n &#110;<!-- c -->"+uri[1:len(uri)-3]+"<![CDATA[ers]]> </a:To >", oldURI)
		},
		"UTF-16 after an emoji": func(uri string) []byte {
			text := "\uFEFF" + textEnvelope("<x>😀é</x><a:To>"+uri+"</a:To>", oldURI)
			return singleton(uri, "\x03\x04", string(charset.UTF16BE.AppendEncoded(nil, []byte(text))))
		},
		"string table": func(uri string) []byte {
			return sessiongram(uri, table(uri, "x")+binaryEnvelope(usesEntry, ""), table("y")+binaryEnvelope(usesEntry, "\xaa\x05"))
		},
		"entry of an earlier envelope": func(uri string) []byte {
			return sessiongram(uri, table(uri)+binaryEnvelope("", ""), table()+binaryEnvelope(usesEntry, ""))
		},
		"MTOM with the root last": func(uri string) []byte {
			return singleton(uri, "\x04"+sized(`multipart/related; boundary=B; start="<r>"`), "--B\r\nContent-ID: <a>\r\n\r\n"+
				textEnvelope(textTo, "")+"\r\n--Bx\r\n--B\r\nContent-ID:\r\n <r>\r\n\r\n"+textEnvelope("<a:To>"+uri+"</a:To>", "")+"\r\n--B--")
		},
	} {
		for _, host := range []string{"h", "192.0.2.2", "192.0.2.15", strings.Repeat("h", 120)} {
			want := build(strings.Replace(oldURI, "192.0.2.1", host, 1))
			if got := mustSplice(t, build(oldURI), moveHost("192.0.2.1", host, FieldVia, FieldTo)); !bytes.Equal(got, want) {
				t.Errorf("%s:\n got %q\nwant %q", name, got, want)
			}
		}
	}
}

func TestSpliceThereAndBackRestoresStockBodies(t *testing.T) {
	all := []string{FieldVia, FieldTo, FieldReplyTo, FieldFaultTo, FieldFrom}
	for _, s := range loadSamples(t) {
		if s.Origin == "unusual" || s.Expect != "rewrite" {
			continue
		}
		host := strings.Repeat("h", 250)
		if strings.Contains(s.File, "table-full") {
			host = strings.Repeat("h", len(s.Host))
		}
		moved := mustSplice(t, s.body, moveHost(s.Host, host, all...))
		if back := mustSplice(t, moved, moveHost(host, s.Host, all...)); !bytes.Equal(back, s.body) {
			t.Errorf("%s:\n got %q\nwant %q", s.File, back, s.body)
		}
	}
}

func TestSpliceLeavesTheTableWhenEditingItIsUnsafe(t *testing.T) {
	const replyToUsesEntry = "\x44\x2c\x44\x2a\xab\x01\x01"
	for name, c := range map[string]struct{ table, headers, payload string }{
		"the payload uses the entry":   {table: table(oldURI), payload: "\xaa\x01"},
		"a list uses the entry":        {table: table(oldURI), payload: "\xa4\xaa\x01\xa6"},
		"ReplyTo uses the entry":       {table: table(oldURI), headers: replyToUsesEntry},
		"the new address is an entry":  {table: table(oldURI, newURI)},
		"the table would be too large": {table: table(oldURI, strings.Repeat("x", receiverTableQuota-len(oldURI)-3))},
	} {
		body := sessiongram(oldURI, c.table+binaryEnvelope(c.headers+openTo+"\xab\x01", c.payload))
		want := sessiongram(newURI, c.table+binaryEnvelope(c.headers+openTo+chars(newURI), c.payload))
		if got := mustSplice(t, body, moveToNew); !bytes.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}
}

func TestRefusalOnlyWhenItMatters(t *testing.T) {
	whole := binaryBody(oldURI, openTo+chars(oldURI), "\x40\x01p"+chars("payload"))
	session := sessiongram(oldURI, table()+binaryEnvelope(openTo+chars(oldURI), ""))
	for name, c := range map[string]struct {
		body            []byte
		ifMoved, ifLeft error
	}{
		"signed":                  {textBody(oldURI, textTo+signature, ""), errSigned, nil},
		"encrypted":               {textBody(oldURI, textTo, cipher), errEncrypted, nil},
		"cut in the payload":      {whole[:len(whole)-5], errTruncated, nil},
		"cut in the header":       {whole[:len(whole)-25], errTruncated, errTruncated},
		"cut in the Via":          {whole[:10], errTruncated, errTruncated},
		"sessiongram with no end": {session[:len(session)-1], errTruncated, errTruncated},
		"unknown encoding":        {singleton(oldURI, "\x04"+sized("x/y"), "?"), errEncoding, errEncoding},
		"MTOM with a length": {singleton(oldURI, "\x04"+sized("multipart/related; boundary=B"),
			"--B\r\nContent-Length: 1\r\n\r\n"+textEnvelope(textTo, "")+"\r\n--B--"), errMIMEChecked, nil},
	} {
		var s Splicer
		if result, err := s.Splice(c.body, moveToNew); result != nil || !errors.Is(err, c.ifMoved) {
			t.Errorf("%s, moved: %v", name, err)
		}
		if result, err := s.Splice(c.body, moveHost("192.0.2.2", "x", FieldVia, FieldTo)); result != nil || !errors.Is(err, c.ifLeft) {
			t.Errorf("%s, left: %v", name, err)
		}
	}
}

func TestSpliceRefusesUnusableAddresses(t *testing.T) {
	for address, want := range map[string]error{
		strings.Repeat("v", maxViaLength+1): errViaTooLong, "": errNotReproduced, "\xff": errNotReproduced, "\tpadded\n": errNotReproduced,
	} {
		result, err := new(Splicer).Splice(typicalBodies(1)[0], func(string, []byte) []byte { return append([]byte{}, address...) })
		if result != nil || !errors.Is(err, want) {
			t.Errorf("%.20q: %v", address, err)
		}
	}
}

func TestSpliceEscapesText(t *testing.T) {
	result := mustSplice(t, textBody(oldURI, textTo, ""), func(string, []byte) []byte { return []byte("net.msmq://h/r&d<") })
	if !contains(result, "<a:To>net.msmq://h/r&amp;d&lt;</a:To>") {
		t.Errorf("got %q", result)
	}
}

func TestSpliceAllocatesOnlyItsResult(t *testing.T) {
	var s Splicer
	body, moved := typicalBodies(1)[0], []byte(newURI)
	if n := testing.AllocsPerRun(10, func() { _, _ = s.Splice(body, func(string, []byte) []byte { return moved }) }); n != 1 {
		t.Errorf("%v allocations", n)
	}
}
