package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/text/charset"
)

const secret = "S3CRET"

// plantSecrets puts the secret into every text and byte field of v that open does not name. New fields are so covered unasked.
func plantSecrets(v reflect.Value, name string, open []string) {
	if slices.Contains(open, name) {
		return
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		v.SetString(secret + " in " + name)
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(secret + " in " + name))
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		plantSecrets(v.Index(0), name, open)
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		plantSecrets(v.Elem(), name, open)
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				plantSecrets(v.Field(i), name+"."+field.Name, open)
			}
		}
	}
}

var listedFields = strings.Fields(`.ID .Destination .ResponseQueue .AdminQueue .State .Origin.Sender .Origin.Receiver .Origin.Queue
	.MSMQ.DeadLetterQueue .MSMQ.ReportQueue .MSMQ.Transaction.StatusQueue .JMS.Type
	.MSMQ.MultiQueue.Destinations .MSMQ.MultiQueue.AdminQueues .MSMQ.MultiQueue.ResponseQueues`)

// secretContents returns bodies and extensions of each kind. Only OrderId may be kept.
func secretContents(t *testing.T) (bodies, extensions [][]byte) {
	xml := `<Order note="S3CRET"><!-- S3CRET --><S3CRET>x</S3CRET><OrderId>A-1042</OrderId><![CDATA[S3CRET]]></Order>`
	soap := "\x00\x01\x00\x01\x04\x02\x0enet.msmq://h/q\x03\x03" + `<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" xmlns:a="http://www.w3.org/2005/08/addressing">` +
		`<s:Header><a:Action>urn:do</a:Action><a:To>net.msmq://h/q</a:To><Token>S3CRET</Token></s:Header><s:Body>` + xml + `</s:Body></s:Envelope>`
	for _, body := range []string{
		xml, soap, soap[:len(soap)-30], "S3CRET", "\xff\x00S3CRET\x01", `{"S3CRET":{"OrderId":"A-1042","x":"S3CRET"},"inner":"{\"a\":\"S3CRET\"}"}`,
		`{"messageType":["urn:message:Shop:Order"],"destinationAddress":"msmq://h/q","headers":{"User":"S3CRET"},"message":{"card":"S3CRET"}}`,
		"\x00\x01\x00\x00\x00\xff\xff\xff\xff\x01\x00\x00\x00\x00\x00\x00\x00\x06\x01\x00\x00\x00\x06S3CRET\x0b",
		// After a missing end, the secret seems to lie beneath the kept name.
		"<O><OrderId>1<Card>S3CRET</Card></O>", `{"OrderId":{"n":1,"Card":"S3CRET"}`, `{"doc":"<O><OrderId>1<Card>S3CRET</Card></O>"}`,
		`<string>{"OrderId":{"n":1,"Card":"S3CRET"}</string>`, "\x40\x01O\x40\x07OrderId\x40\x04Card\x99\x06S3CRET\x01",
		// The kept object refers to another that holds it.
		`{"$id":"1","Card":"S3CRET","OrderId":{"$id":"2","Order":{"$ref":"1"}}}`,
		objectStream(classRecord(1, "Pick", "OrderId", referenceRecord(3)), classRecord(3, "Id", "Order", referenceRecord(4)),
			classRecord(4, "Order", "OrderId", referenceRecord(3), "Card", stringRecord(5, secret))),
		objectStream(classRecord(1, "Order", "OrderId", referenceRecord(3), "Card", stringRecord(4, secret)), classRecord(3, "Id", "Order", referenceRecord(1))),
		"\x40\x05Order\x40\x04Card\x99\x06S3CRET\x01", string(charset.UTF16LE.AppendEncoded(nil, []byte(xml))),
	} {
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		if _, err := w.Write([]byte(body)); errors.Join(err, w.Close()) != nil {
			t.Fatal(err)
		}
		bodies = append(bodies, []byte(body), packed.Bytes())
	}
	// Every encoding of WCF, with a secret after its end.
	names, _ := filepath.Glob("../../internal/body/wcf/testdata/bodies/*.bin") // The pattern is valid.
	for _, name := range names {
		body, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		bodies = append(bodies, body, append(slices.Clone(body), secret...))
	}
	header := func(key, value string) string {
		return "<HeaderInfo><Key>" + key + "</Key><Value>" + value + "</Value></HeaderInfo>"
	}
	return bodies, [][]byte{nil, []byte(secret),
		[]byte("<ArrayOfHeaderInfo>" + header("NServiceBus.EnclosedMessageTypes", "Shop.Order, S3CRET") + header("NServiceBus.FailedQ", "orders@app1") +
			header("NServiceBus.ExceptionInfo.StackTrace", secret) + header("Customer", "S3CRET@mail.example") + header(secret, "x") + "</ArrayOfHeaderInfo>"),
		[]byte(`{"rbs2-msg-type":"Shop.Order","rbs2-source-queue":"orders@app1","rbs2-error-details":"S3CRET.BadException: S3CRET","user":"S3CRET@app1"}`),
	}
}

func TestARedactedArchiveHoldsNoSecretAndTheSameAddresses(t *testing.T) {
	bodies, extensions := secretContents(t)
	t.Chdir(t.TempDir())
	w, err := dump.Create(secret+".mqa", dump.WriterOptions{Command: []string{secret}})
	if err != nil {
		t.Fatal(err)
	}
	// The twin has the same messages, but their addresses hold no secret.
	twin, err := dump.Create("twin.mqa", dump.WriterOptions{})
	if err != nil {
		t.Fatal(err)
	}
	r := rand.New(rand.NewPCG(1, 2))
	draw := func(texts ...string) string { return texts[r.IntN(len(texts))] }
	for i := range 4 * len(bodies) {
		m := dump.Message{ID: fmt.Sprint(i), Destination: fmt.Sprintf(`DIRECT=OS:app%d\q`, r.IntN(3)), Unknown: map[string]json.RawMessage{secret: []byte("1")}}
		plantSecrets(reflect.ValueOf(&m).Elem(), "", listedFields)
		m.Body, m.Extension = bodies[i%len(bodies)], extensions[r.IntN(len(extensions))]
		m.MSMQ.DeadLetterQueue, m.MSMQ.Encrypted = `DIRECT=OS:web\dead`, r.IntN(9) == 0
		if r.IntN(4) > 0 {
			m.JMS = nil
		}
		scheme, place := draw("DIRECT=https://", "DIRECT=HTTP://", "net.msmq://"), draw("cb.example/q", "192.0.2.1:8080/msmq/private$/q", "[2001:db8::1]/q")
		m.ResponseQueue = scheme + place
		err = errors.Join(err, twin.Write(m))
		m.ResponseQueue = scheme + draw("", "S3CRET@", "u:S3CRET@", "u:p/S3CRET@", "S3CRET@mail.example:p@") + place + draw("", "?sig=S3CRET", "#S3CRET", "?S3CRET")
		err = errors.Join(err, w.Write(m))
	}
	w.AddFinding(dump.Finding{Code: "x", Text: secret})
	if err := errors.Join(err, w.Close(), twin.Close()); err != nil {
		t.Fatal(err)
	}
	runExpecting(t, 3, "redact", secret+".mqa", "--keep", "OrderId", "-o", "out.mqa")

	stored := decompressedSections(t, "out.mqa")
	if !bytes.Contains(stored, []byte("A-1042")) || !bytes.Contains(stored, []byte("Shop.Order")) {
		t.Error("the kept path or the message type is missing")
	}
	forms := [][]byte{[]byte(secret), charset.UTF16LE.AppendEncoded(nil, []byte(secret)), []byte(base64.StdEncoding.EncodeToString([]byte(secret))), []byte("\x1f\x8b\x08\x00\x00")}
	for _, form := range forms {
		if at := bytes.Index(stored, form); at >= 0 {
			t.Errorf("the archive holds %q", stored[at:min(at+60, len(stored))])
		}
	}

	// An export and a second redaction change nothing either.
	runExpecting(t, 0, "export", "out.mqa", "-o", "out.jsonl")
	runExpecting(t, 0, "redact", "out.jsonl", "-o", "again.mqa")
	distribution := func(name string) (report struct{ Addresses json.RawMessage }) {
		if err := json.Unmarshal([]byte(runExpecting(t, 0, "analyze", name, "--format", "json")), &report); err != nil {
			t.Fatal(err)
		}
		return report
	}
	want := distribution("twin.mqa").Addresses
	for _, name := range []string{"out.mqa", "out.jsonl", "again.mqa"} {
		if got := distribution(name).Addresses; !bytes.Equal(got, want) || len(want) < 1000 {
			t.Errorf("%s has other addresses:\n%.900s\nwant\n%.900s", name, got, want)
		}
	}
}

func TestNoAddressKeepsItsUserOrQuery(t *testing.T) {
	t.Chdir(t.TempDir())
	const uri = "https://S3CRET:S3CRET@cb.example/q?sig=S3CRET"
	var m dump.Message
	plantSecrets(reflect.ValueOf(&m).Elem(), "", []string{".ID", ".State", ".Origin", ".JMS"})
	lists := []string{uri}
	m.Destination, m.ResponseQueue, m.AdminQueue, m.Origin.Queue = "DIRECT="+uri, uri, uri, uri
	m.MSMQ.DeadLetterQueue, m.MSMQ.ReportQueue, m.MSMQ.Transaction.StatusQueue = uri, uri, uri
	m.MSMQ.MultiQueue = &dump.MSMQMultiQueue{Destinations: lists, AdminQueues: lists, ResponseQueues: lists}
	m.Extension = []byte(`{"rbs2-msg-type":"Shop.Order","rbs2-source-queue":"` + uri + `","rbs2-return-address":"` + uri + `"}`)
	m.Body = []byte("\x00\x01\x00\x01\x04\x02" + withLength(uri) + "\x03\x03" + `<Envelope xmlns="http://www.w3.org/2003/05/soap-envelope" ` +
		`xmlns:a="http://www.w3.org/2005/08/addressing"><Header><a:Action>` + uri + `</a:Action><a:To>` + uri + `</a:To><a:ReplyTo><a:Address>` + uri +
		`</a:Address></a:ReplyTo></Header><Body/></Envelope>`)
	w, err := dump.Create("in.mqa", dump.WriterOptions{})
	if err != nil || errors.Join(w.Write(m), w.Close()) != nil {
		t.Fatal("the archive cannot be written:", err)
	}
	runExpecting(t, 0, "redact", "in.mqa", "-o", "out.mqa")
	if stored := decompressedSections(t, "out.mqa"); bytes.Contains(stored, []byte(secret)) || bytes.Count(stored, []byte("https://cb.example/q")) < 12 {
		t.Errorf("the archive holds %q", stored)
	}
}

func TestAPathThatIsAlwaysNullIsNoSlip(t *testing.T) {
	t.Chdir(t.TempDir())
	line := `{"body":"` + base64.StdEncoding.EncodeToString([]byte(`{"Id":1,"Coupon":null}`)) + `"}`
	if err := os.WriteFile("in.jsonl", []byte(line), 0o600); err != nil {
		t.Fatal(err)
	}
	runExpecting(t, 0, "redact", "in.jsonl", "--keep", "Coupon", "-o", "out.mqa")
	runExpecting(t, 0, "dump", "in.jsonl", "--extract", "c=Coupon", "--where", "c IS NULL", "-o", "null.mqa")
	runExpecting(t, 2, "redact", "in.jsonl", "--keep", "Cupon", "-o", "slip.mqa")
}

func TestAnInvertedSearchRecordsNoPattern(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.mqa")
	runExpecting(t, 0, "search", "-v", secret, ordersFile, "-o", out)
	if bytes.Contains(decompressedSections(t, out), []byte(secret)) {
		t.Error("the archive holds the pattern")
	}
}

func TestKeepingAnOrdersLinesDoesNotKeepTheOrderThatTheyReferTo(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.mqa")
	runExpecting(t, 0, "redact", ordersFile, "--keep", "Lines", "--keep", "Customer/Name", "-o", out)
	stored := decompressedSections(t, out)
	for _, record := range readOrderRecords(t) {
		if order := record.Expected; bytes.Contains(stored, []byte(order.Reference)) || !bytes.Contains(stored, []byte(order.Sku[0])) {
			t.Errorf("%s: the reference is kept, or a line is not", record.Label)
		}
	}
}

// decompressedSections returns the file's bytes, and after them the content of each section.
func decompressedSections(t *testing.T, path string) []byte {
	all, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	file := archive.File{ReaderAt: bytes.NewReader(all), Size: int64(len(all))}
	for record, err := range file.Records() {
		for i := 0; err == nil && i < len(record.Sections); i++ {
			var content []byte
			content, err = record.Sections[i].Read(file, nil)
			all = append(all, content...)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return all
}
