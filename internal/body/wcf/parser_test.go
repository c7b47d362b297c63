package wcf

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const (
	textTo       = "<a:To>" + oldURI + "</a:To>"
	openSecurity = `<o:Security xmlns:o="http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss-wssecurity-secext-1.0.xsd">`
	signature    = `<Signature xmlns="http://www.w3.org/2000/09/xmldsig#"/>`
	cipher       = `<e:EncryptedData xmlns:e="http://www.w3.org/2001/04/xmlenc#"/>`
)

func TestIsFramed(t *testing.T) {
	for body, want := range map[string]bool{
		"": false, "\x00\x01\x00": false, "\x00\x01\x00\x00\x00\xff": false, "\x00\x01\x00\x01\x00\x01\x00\x01": false, "\x00\x01\x07\x01": false,
		"\x00\x01\x00\x01": true, "\x00\x01\x00\x01\x04\x09": true, "\x00\x01\x00\x01\x09\x02": true, "\x00\x01\x01\x01\x04\x02": true,
	} {
		if IsFramed([]byte(body)) != want {
			t.Errorf("%q: want %v", body, want)
		}
	}
}

func TestSignedAndEncrypted(t *testing.T) {
	for name, c := range map[string]struct {
		body              []byte
		signed, encrypted bool
	}{
		"user name only":       {body: textBody(oldURI, textTo+openSecurity+`<o:UsernameToken Id="1"/></o:Security>`, "")},
		"id without security":  {body: textBody(oldURI, `<a:To Id="1">`+oldURI+"</a:To>", "")},
		"signed payload":       {body: textBody(oldURI, textTo, signature+"<doc>"+cipher+"</doc>")},
		"another namespace":    {body: textBody(oldURI, textTo+"<Signature/>", "<EncryptedData/>")},
		"signature":            {body: textBody(oldURI, openSecurity+signature+"</o:Security>"+textTo, ""), signed: true},
		"id and security":      {body: textBody(oldURI, openSecurity+`</o:Security><a:To u:Id="1">`+oldURI+"</a:To>", ""), signed: true},
		"encrypted body":       {body: textBody(oldURI, textTo, cipher), encrypted: true},
		"encrypted stock body": {body: binaryBody(oldURI, openAction+chars("a")+openTo+chars(oldURI), "\x40"+sized("EncryptedData")+"\x0a\x4a\x01"), encrypted: true},
	} {
		got := new(Parser).Parse(c.body)
		if got.Signed != c.signed || got.Encrypted != c.encrypted || got.Undecodable != "" {
			t.Errorf("%s: %+v", name, got)
		}
		if _, err := new(Splicer).Splice(c.body, moveToNew); (err != nil) != (c.signed || c.encrypted) {
			t.Errorf("%s: splice gives %v", name, err)
		}
	}
}

func TestUndecodable(t *testing.T) {
	to := openTo + chars(oldURI)
	payload := func(records string) []byte {
		return binaryBody(oldURI, openAction+chars("a")+to, "\x40\x01p"+records+"\x01")
	}
	for name, c := range map[string]struct {
		body []byte
		want fault
	}{
		"duplex":             {[]byte("\x00\x01\x00\x01\x02\x02" + sized(oldURI) + "\x03\x08"), errMode},
		"long Via":           {binaryBody(strings.Repeat("v", maxViaLength+1), to, ""), errFraming},
		"encoding number":    {singleton(oldURI, "\x03\x09", ""), errEncoding},
		"no envelope":        {singleton(oldURI, "\x03\x07", ""), errTruncated},
		"empty sessiongram":  {sessiongram(oldURI), errFraming},
		"padding":            {append(payload(""), 0, 0), errTrailing},
		"after the end":      {append(sessiongram(oldURI, table()+binaryEnvelope(to, "")), 7), errTrailing},
		"reserved record":    {payload("\x78"), errBinaryXML},
		"late attribute":     {payload("\x80\x04\x01a\x80"), errBinaryXML},
		"nested list":        {payload("\xa4\xa4\xa6\xa6"), errBinaryXML},
		"odd UTF-16":         {payload("\xb6\x01x"), errBinaryXML},
		"array of strings":   {payload("\x03\x40\x01v\x01\x99\x01\x01x"), errBinaryXML},
		"huge length":        {payload("\x9c\xff\xff\xff\xff"), errTruncated},
		"session id":         {payload("\xaa\x01"), errDictionary},
		"static id":          {payload("\xaa\xce\x07"), errDictionary},
		"deep binary":        {payload(strings.Repeat("\x40\x01d", maxDepth) + strings.Repeat("\x01", maxDepth)), errTooDeep},
		"many attributes":    {payload(strings.Repeat("\x04\x01a\x80", maxAttributes+1)), errTooDeep},
		"deep text":          {textBody(oldURI, "", strings.Repeat("<d>", maxDepth)+strings.Repeat("</d>", maxDepth)), errTooDeep},
		"many namespaces":    {textBody(oldURI, "<h"+strings.Repeat(` xmlns:x="u"`, maxBindings)+"/>", ""), errTooMany},
		"many strings":       {sessiongram(oldURI, sized(strings.Repeat("\x00", maxTableEntries+1))), errTooMany},
		"many envelopes":     {sessiongram(oldURI, slices.Repeat([]string{table() + binaryEnvelope("", "")}, maxEnvelopes+1)...), errTooMany},
		"two To":             {binaryBody(oldURI, to+to, ""), errRepeated},
		"element in To":      {textBody(oldURI, "<a:To><b/></a:To>", ""), errHeaderValue},
		"long To":            {textBody(oldURI, "<a:To>"+strings.Repeat("x", maxValueLength+1)+"</a:To>", ""), errValueTooLong},
		"no SOAP":            {singleton(oldURI, "\x03\x03", "<Envelope><Body/></Envelope>"), errNotSOAP},
		"document type":      {singleton(oldURI, "\x03\x03", "<!DOCTYPE x>"+textEnvelope("", "")), errTextXML},
		"Latin-1":            {textBody(oldURI, "", "k\xf6ln"), errTextXML},
		"no boundary":        {singleton(oldURI, "\x03\x06", textEnvelope("", "")), errMIME},
		"not gzip":           {singleton(oldURI, "\x04"+sized("application/soap+msbin1+gzip"), "this is plain text"), errCompression},
		"decompression bomb": {compressed(compressionDeflate, make([]byte, 4*maxDecodedSize)), errTooLarge},
	} {
		if got := new(Parser).Parse(c.body); !got.WCF || got.Undecodable != string(c.want) {
			t.Errorf("%s: got %q, want %q", name, got.Undecodable, c.want)
		}
	}
}

func TestHeadersAreFoundByNamespace(t *testing.T) {
	body := textBody(oldURI, `<a:To xmlns:a="urn:other">x</a:To><To xmlns="http://www.w3.org/2005/08/addressin&#103;">`+newURI+"</To>"+
		"<a:ReplyTo><a:Address>"+uriAddressing10+"/anonymous</a:Address></a:ReplyTo><From/>"+
		"<a:FaultTo><a:ReferenceParameters><a:Address>y</a:Address></a:ReferenceParameters><a:Address> z </a:Address></a:FaultTo>", "")
	want := []string{"fault-to z", "to " + newURI, "via " + oldURI}
	if got := addressesOf(new(Parser).Parse(body)); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestParseDoesNotAllocate(t *testing.T) {
	var p Parser
	for _, s := range loadSamples(t) {
		if s.Origin == "stock" || strings.Contains(s.File, "text-utf8") {
			if n := testing.AllocsPerRun(5, func() { p.Parse(s.body) }); n != 0 {
				t.Errorf("%s: %v allocations", s.File, n)
			}
		}
	}
}

func TestStaticDictionaryIsInOrder(t *testing.T) {
	id := 0
	for line := range bytes.Lines(dictionaryFile) {
		if !bytes.HasPrefix(line, []byte(strconv.Itoa(id))) {
			t.Fatalf("id %d: %q", id, line)
		}
		id += 2
	}
	if last := staticStrings()[0x3CC/2]; string(last) != "detail" {
		t.Errorf("the last string is %q", last)
	}
}
