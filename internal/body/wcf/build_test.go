package wcf

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	oldURI = "net.msmq://192.0.2.1/private/orders"
	newURI = "net.msmq://mq.example/private/orders"

	// The records that WCF writes around its headers and payload.
	openEnvelope = "\x56\x02\x0b\x01s\x04\x0b\x01a\x06\x56\x08"
	openAction   = "\x44\x0a\x1e\x00\x82"
	openTo       = "\x44\x0c\x1e\x00\x82"
	openBody     = "\x01\x56\x0e"
	closeAll     = "\x01\x01"

	anonymousReplyTo = "\x44\x2c\x44\x2a\xab\x14\x01"
)

var moveToNew = moveHost("192.0.2.1", "mq.example", FieldVia, FieldTo)

func sized(s string) string { return string(appendSized(nil, []byte(s))) }

// chars is a Chars8TextWithEndElement record.
func chars(s string) string { return "\x99" + string([]byte{byte(len(s))}) + s }

func binaryEnvelope(headers, payload string) string {
	return openEnvelope + headers + openBody + payload + closeAll
}

func textEnvelope(headers, payload string) string {
	return `<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://www.w3.org/2005/08/addressing">` +
		"<s:Header>" + headers + "</s:Header><s:Body>" + payload + "</s:Body></s:Envelope>"
}

func singleton(via, encoding, envelope string) []byte {
	return []byte("\x00\x01\x00\x01\x04\x02" + sized(via) + encoding + envelope)
}

func binaryBody(via, headers, payload string) []byte {
	return singleton(via, "\x03\x07", binaryEnvelope(headers, payload))
}

func textBody(via, headers, payload string) []byte {
	return singleton(via, "\x03\x03", textEnvelope(headers, payload))
}

func sessiongram(via string, envelopes ...string) []byte {
	body := []byte("\x00\x01\x00\x01\x03\x02" + sized(via) + "\x03\x08\x0c")
	for _, e := range envelopes {
		body = append(append(body, recordSizedEnvelope), sized(e)...)
	}
	return append(body, recordEnd)
}

func table(entries ...string) string {
	var all strings.Builder
	for _, entry := range entries {
		all.WriteString(sized(entry))
	}
	return sized(all.String())
}

func compressed(method compression, plain []byte) []byte {
	stored, err := new(deflater).compress(method, plain)
	if err != nil {
		panic(err)
	}
	return singleton(oldURI, "\x04"+sized("application/soap+msbin1"+string(method)), string(stored))
}

// typicalBodies are binary singletons with a data contract of about 1 KB.
func typicalBodies(count int) [][]byte {
	random := rand.New(rand.NewPCG(1, 2))
	var bodies [][]byte
	for range count {
		payload := []byte("\x40\x06Submit\x08\x13http://tempuri.org/\x40\x05input\x09\x01b\x0burn:example\x09\x01i\x05urn:i")
		for i := range 10 + random.IntN(50) {
			payload = append(payload, "\x5f"+sized(fmt.Sprint("CustomerField", i))...)
			values := []string{chars(strings.Repeat("x", random.IntN(40))), "\xb1" + strings.Repeat("g", 16), "\x97\x01\x02\x03\x04\x05\x06\x07\x08", "\x89\x05", "\x87"}
			payload = append(payload, values[i%len(values)]...)
		}
		headers := openAction + chars("http://tempuri.org/IOrders/Submit") + "\x44\x1a\xad" + strings.Repeat("m", 16) + openTo + chars(oldURI)
		bodies = append(bodies, slices.Clip(binaryBody(oldURI, headers, string(payload)+"\x01\x01")))
	}
	return bodies
}

func contains(body []byte, text string) bool { return bytes.Contains(body, []byte(text)) }
