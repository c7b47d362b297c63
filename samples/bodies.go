package samples

import (
	"encoding/binary"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/text/charset"
)

// call is a WCF operation with its parameters, as name and value in turn.
type call struct {
	contract, operation string
	parameters          []string
}

func orderCall(number int) call {
	products := [...]string{"Desk lamp", "Bookshelf", "Office chair", "Monitor arm", "Whiteboard"}
	return call{"IOrders", "Submit", []string{
		"orderId", fmt.Sprint(number), "product", products[number%len(products)], "quantity", fmt.Sprint(1 + number%4),
	}}
}

func invoiceCall(number int) call {
	return call{"IBilling", "Charge", []string{"orderId", fmt.Sprint(number), "amount", fmt.Sprintf("%d.%02d", 20+number*37%400, number*13%100)}}
}

func (c call) action() string { return "http://shop.example/" + c.contract + "/" + c.operation }

func sized(s string) string { return string(binary.AppendUvarint(nil, uint64(len(s)))) + s }

// chars is a Chars8TextWithEndElement record of MC-NBFX.
func chars(s string) string { return string([]byte{0x99, byte(len(s))}) + s }

// envelope writes binary XML as NetMsmqBinding does. to is the text record of
// the To header, after any further attributes; security is a last header.
func (c call) envelope(to, security string) string {
	const mustUnderstand = "\x1e\x00\x82"
	xml := "\x56\x02\x0b\x01s\x04\x0b\x01a\x06" + // <s:Envelope xmlns:s xmlns:a>
		"\x56\x08" + // <s:Header>
		"\x44\x0a" + mustUnderstand + chars(c.action()) +
		"\x44\x0c" + mustUnderstand + to + security +
		"\x01\x56\x0e" + // </s:Header><s:Body>
		"\x40" + sized(c.operation) + "\x08" + sized("http://shop.example/")
	for i := 0; i < len(c.parameters); i += 2 {
		xml += "\x40" + sized(c.parameters[i]) + chars(c.parameters[i+1])
	}
	return xml + "\x01\x01\x01"
}

// singleton is the MC-NMF framing of one envelope.
func singleton(via, encodingRecord, envelope string) []byte {
	return []byte("\x00\x01\x00\x01\x04\x02" + sized(via) + encodingRecord + envelope)
}

const binaryEncoding = "\x03\x07"

func binaryBody(via, to string, c call) []byte {
	return singleton(via, binaryEncoding, c.envelope(chars(to), ""))
}

// signedBody has the shape of message security. Its signature is not a real one.
func signedBody(address string, c call) []byte {
	const (
		id       = "\x0b\x01u\x66\x20\x1c\x98\x02_1"           // xmlns:u u:Id="_1"
		security = "\x52\x68\x0b\x01o\x48\x42\x52\x0a\x42\x40" // <o:Security xmlns:o><Signature xmlns>
	)
	signature := security + sized("SignatureValue") + chars("bWFkZSB1cA==") + "\x01\x01"
	return singleton(address, binaryEncoding, c.envelope(id+chars(address), signature))
}

// sessiongram holds its To once, in the first envelope's string table.
func sessiongram(address string, calls ...call) []byte {
	const firstTableEntry = "\xab\x01"
	body, table := "\x00\x01\x00\x01\x03\x02"+sized(address)+"\x03\x08\x0c", sized(address)
	for _, c := range calls {
		body += "\x06" + sized(sized(table)+c.envelope(firstTableEntry, ""))
		table = ""
	}
	return []byte(body + "\x07")
}

func utf16Body(address string, c call) []byte {
	xml := "\uFEFF" + `<?xml version="1.0" encoding="utf-16"?>` +
		`<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://www.w3.org/2005/08/addressing">` +
		"<s:Header><a:Action>" + c.action() + "</a:Action><a:To>" + address + "</a:To></s:Header>" +
		"<s:Body><" + c.operation + ` xmlns="http://shop.example/">`
	for i := 0; i < len(c.parameters); i += 2 {
		xml += fmt.Sprintf("<%s>%s</%[1]s>", c.parameters[i], c.parameters[i+1])
	}
	xml += "</" + c.operation + "></s:Body></s:Envelope>"
	return singleton(address, "\x04"+sized("application/soap+xml; charset=utf-16LE"), string(charset.UTF16LE.AppendEncoded(nil, []byte(xml))))
}

// auditBody is what System.Messaging's XML formatter makes of a string.
func auditBody(text string) []byte {
	return []byte("<?xml version=\"1.0\"?>\r\n<string>" + text + "</string>")
}

func nServiceBusHeaders(replyTo string) []byte {
	return []byte("<?xml version=\"1.0\"?>\r\n<ArrayOfHeaderInfo>\r\n" +
		"  <HeaderInfo><Key>NServiceBus.EnclosedMessageTypes</Key><Value>Shop.ShipOrder</Value></HeaderInfo>\r\n" +
		"  <HeaderInfo><Key>NServiceBus.OriginatingMachine</Key><Value>WEB02</Value></HeaderInfo>\r\n" +
		"  <HeaderInfo><Key>NServiceBus.ReplyToAddress</Key><Value>" + replyTo + "</Value></HeaderInfo>\r\n" +
		"</ArrayOfHeaderInfo>")
}
