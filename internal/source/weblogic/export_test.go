package weblogic

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/mqrescue/mqrescue/dump"
)

func allTypes(t testing.TB) string {
	t.Helper()
	text, err := os.ReadFile("testdata/made-all-types.xml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func message(header, body string) string {
	return `<mes:WLJMSMessage xmlns:mes="` + namespace + `"><mes:Header>` + header + `</mes:Header>` + body + "</mes:WLJMSMessage>\n"
}

func textMessage(text string) string {
	return message("", "<mes:Body><mes:Text>"+text+"</mes:Text></mes:Body>")
}

func export(messages ...string) string { return exportStart + strings.Join(messages, "") + exportEnd }

func collect(t testing.TB, all iter.Seq2[dump.Message, error]) (messages []dump.Message, damage []*dump.DamageError) {
	t.Helper()
	for m, err := range all {
		if d, ok := errors.AsType[*dump.DamageError](err); ok {
			damage = append(damage, d)
		} else if err != nil {
			t.Fatal(err)
		} else {
			m.Origin.Line = 0
			messages = append(messages, m)
		}
	}
	return messages, damage
}

func read(t testing.TB, text string) []dump.Message {
	t.Helper()
	messages, damage := collect(t, Read("in.xml", strings.NewReader(text)))
	if len(damage) > 0 {
		t.Fatalf("%v\n%.2000s", damage[0], text)
	}
	return messages
}

func write(t testing.TB, messages ...dump.Message) (text string, codes []string) {
	t.Helper()
	var out strings.Builder
	w := NewWriter(&out)
	for _, m := range messages {
		if err := w.Write(m); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	for _, f := range w.Findings() {
		codes = append(codes, f.Code)
	}
	return out.String(), codes
}

// node is a document as encoding/xml, not our parser, sees it.
type node struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Children   []node     `xml:",any"`
}

func (n node) String() string {
	attributes := slices.DeleteFunc(n.Attributes, func(a xml.Attr) bool { return a.Name.Space == "xmlns" || a.Name.Local == "xmlns" })
	if len(n.Children) > 0 {
		n.Text = strings.TrimSpace(n.Text)
	}
	return fmt.Sprintf("%v%q%q%v\n", n.XMLName, attributes, n.Text, n.Children)
}

func outline(t *testing.T, text string) string {
	t.Helper()
	var n node
	if err := xml.Unmarshal([]byte(text), &n); err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
	return n.String()
}

func TestReadsEveryKind(t *testing.T) {
	messages := read(t, allTypes(t))
	var got []string
	for _, m := range messages {
		got = append(got, m.JMS.BodyKind+":"+string(m.Body[:min(len(m.Body), 28)]))
	}
	want := []string{
		"Text:  two\nlines, <tag> & café  ", `Text:<order id="17"><item>bolt &a`, "Text:", "Bytes:\x00\x01\x02\x7f\x80\xfe\xff",
		"Object:\xac\xed\x00\x05t\x00\x08order 17", `Map:String "kString" = a < b & c`, "Stream:Char = é\nBytes = AAH+/w==\nB",
		`XML:<o:order xmlns:o="urn:exampl`, ":", ":",
	}
	if !slices.Equal(got, want) {
		t.Errorf("bodies are\n%q, want\n%q", got, want)
	}
	m := messages[0]
	long, _ := m.JMS.Property("pLong")
	if m.ID != "ID:<100200.1700000000000.0>" || m.Destination != "Orders!In" || m.ResponseQueue != "Orders!Replies" || m.State != "" ||
		m.Expires.Sub(m.Sent) != time.Minute || long != (dump.JMSValue{Name: "pLong", Type: "Long", Value: "-9007199254740993"}) {
		t.Errorf("first message is %+v %+v", m, m.JMS)
	}
	if messages[1].JMS.UnitOfOrder() != "customer-42" || messages[8].Recoverable {
		t.Error("the unit of order or the delivery mode is wrong")
	}
}

func oddExport() string {
	property := func(content string) string { return `<mes:property name="p&#10;&quot;">` + content + `</mes:property>` }
	return strings.Replace(export(
		`<mes:WLJMSMessage xmlns:mes="`+namespace+`" x:v="2"><x:first/><mes:Header/><x:last>1</x:last></mes:WLJMSMessage>`,
		message(`<mes:JMSMessageID/><mes:JMSCorrelationID> </mes:JMSCorrelationID><mes:JMSDeliveryMode>2</mes:JMSDeliveryMode>`+
			`<mes:JMSExpiration>9223372036854775807</mes:JMSExpiration><mes:New a="b">c</mes:New><mes:JMSPriority>-1</mes:JMSPriority>`+
			`<mes:JMSTimestamp>0</mes:JMSTimestamp><mes:JMSType/><mes:JMSType>again</mes:JMSType><mes:Properties/>`, "<mes:Body/>"),
		message(`<mes:JMSDestination/><mes:JMSPriority>0</mes:JMSPriority><mes:JMSReplyTo><mes:Destination name="" serverURL="t3://a.example"/></mes:JMSReplyTo>`, ""),
		message("<mes:Properties>"+property("<mes:Double>NaN</mes:Double>")+property("<mes:Float>-Infinity</mes:Float>")+property("<mes:Double>-0.0</mes:Double>")+
			property("<mes:String/>")+property("")+property("<mes:Decimal>1.50</mes:Decimal>")+"<x:other/>"+property("<mes:String> &#13;\n</mes:String>")+"</mes:Properties>", ""),
		message("", `<mes:Body><mes:Text xml:space="preserve">]]&gt;&#13;&#10;😀</mes:Text></mes:Body>`),
		message("", "<mes:Body><mes:Map><mes:name-value name=\"a&#10;\\\"><mes:String>\n\tx\n</mes:String></mes:name-value><x:odd>\n</x:odd></mes:Map></mes:Body>"),
		message("", "<mes:Body><mes:Stream><mes:Char>\n</mes:Char><mes:String/><mes:Null/></mes:Stream></mes:Body>"),
		message("", "<mes:Body><mes:Map/></mes:Body>"),
		message("", "<mes:Body><mes:XML> <x:doc>a<mes:WLJMSMessage/>b</x:doc> </mes:XML></mes:Body>"),
		message("", "<mes:Body><x:Blob>1</x:Blob><mes:Text>2</mes:Text></mes:Body>"),
	), "<JMSMessageExport>", `<JMSMessageExport xmlns:x="urn:example">`, 1)
}

func TestRoundTripLosesNothing(t *testing.T) {
	for _, source := range []string{allTypes(t), oddExport(), export()} {
		messages := read(t, source)
		for i := range messages {
			stored, err := json.Marshal(messages[i].JMS)
			if messages[i].JMS = nil; err != nil || json.Unmarshal(stored, &messages[i].JMS) != nil {
				t.Fatalf("%s: %v", stored, err)
			}
		}
		written, codes := write(t, messages...)
		if got, want := outline(t, written), outline(t, source); strings.TrimSpace(got) != strings.TrimSpace(want) && len(messages) > 0 || len(codes) > 0 {
			t.Errorf("wrote (%v)\n%s\nfor\n%s", codes, written, source)
		}
		if again, _ := write(t, read(t, written)...); again != written {
			t.Errorf("the second trip wrote\n%s\nafter\n%s", again, written)
		}
	}
}

func TestEncodingsAndLineEnds(t *testing.T) {
	source := allTypes(t)
	want := read(t, source)
	encode := func(e encoding.Encoding, declared string) string {
		text, err := e.NewEncoder().String(strings.Replace(source, "UTF-8", declared, 1))
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, text := range map[string]string{
		"mark":              encode(unicode.UTF8BOM, "ISO-8859-1"),
		"UTF-16LE":          encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "UTF-8"),
		"stale declaration": encode(unicode.UTF8, "utf-16"),
		"Latin-1":           encode(charmap.ISO8859_1, "ISO-8859-1"),
		"Java's name":       encode(charmap.Windows1252, "Cp1252"),
		"CR LF":             strings.ReplaceAll(source, "\n", "\r\n"),
		"CR":                strings.ReplaceAll(source, "\n", "\r"),
		"other prefix":      strings.NewReplacer("mes:", "m:", ":mes", ":m", "bea.com", "oracle.com").Replace(source),
		"prolog":            strings.Replace(source, "<JMSM", `<!-- a --><!DOCTYPE JMSMessageExport [<!-- ' --><!ENTITY a "]>">]><JMSM`, 1),
	} {
		got, damage := collect(t, Read("in.xml", iotest.HalfReader(strings.NewReader(text))))
		if len(damage) > 0 || !reflect.DeepEqual(got, want) || !IsExport([]byte(text[:601])) {
			t.Errorf("%s: read %d messages, damage %v, recognised %t", name, len(got), damage, IsExport([]byte(text[:601])))
		}
	}
	if IsExport([]byte("<order><JMSMessageExport/></order>")) {
		t.Error("another document passes for an export")
	}
}

func TestDamageCostsOneMessage(t *testing.T) {
	quoted := "<![CDATA[" + textMessage("phantom") + "]]>"
	for bad, want := range map[string]string{
		textMessage("&secret;" + quoted):                                      "no other entity is ever resolved",
		textMessage("a\x00b"):                                                 "control character",
		textMessage("<![CDATA[never closed"):                                  "cut off",
		textMessage("caf\xe9"):                                                "not valid UTF-8",
		message("<mes:JMSPriority>high</mes:JMSPriority>", ""):                `"high" is not a valid`,
		message("", "<mes:Body><mes:Bytes>A!</mes:Bytes></mes:Body>"):         "base64",
		message("", "<mes:Body><mes:XML>"+strings.Repeat("<a>", 5000)):        "nested",
		message("<mes:JMSMessageID>ID:&lt;1.2.3></mes:JMSMessageID>text", ""): "(ID:<1.2.3>)",
		"<mes:WLJMSMessage><mes:Body><mes:XML><a>":                            "not closed",
		textMessage(strings.Repeat("x", maxMessageXML)):                       "limit of 48 MiB",
		`<WLJMSMessage xmlns="` + strings.Repeat("u", 1<<20) + `">` + strings.Repeat("<a/>", 1000) + "</WLJMSMessage>": "namespace declarations",

		"junk <? <b>here</b>": "expected a WLJMSMessage",
	} {
		source := `<!DOCTYPE a [<!ENTITY secret SYSTEM "testdata/made-all-types.xml">]>` + export(textMessage("1"), bad, textMessage("3")+"<?pi?>")
		messages, damage := collect(t, Read("in.xml", strings.NewReader(source)))
		if len(messages) != 2 || string(messages[1].Body) != "3" || len(damage) != 1 || !strings.Contains(damage[0].Error(), want) || !strings.HasPrefix(damage[0].Place, "line ") {
			t.Errorf("%.150q: %d messages, damage %v, want %s", bad, len(messages), damage, want)
		}
	}
}

func TestAMessageWithADamagedStartIsCounted(t *testing.T) {
	headless := "\x00\x00" + textMessage("2")[20:]
	messages, damage := collect(t, Read("in.xml", strings.NewReader(export(textMessage("1"), headless, headless, textMessage("4")))))
	lost := 0
	for _, d := range damage {
		lost += d.Lost
	}
	if len(messages) != 2 || lost != 2 {
		t.Errorf("%d messages, damage %v", len(messages), damage)
	}
}

func TestAPriorityBeyondNineIsALiteral(t *testing.T) {
	messages := read(t, export(message("<mes:JMSPriority>10</mes:JMSPriority>", "")))
	if text, _ := write(t, messages...); messages[0].Priority > 9 || !strings.Contains(text, ">10<") {
		t.Errorf("priority %d, and wrote %s", messages[0].Priority, text)
	}
}

func TestCutAnywhere(t *testing.T) {
	source := allTypes(t)
	for n := len(exportStart); n < len(source)-1; n += 7 {
		whole := strings.Count(source[:n], "</mes:WLJMSMessage>")
		if messages, damage := collect(t, Read("in.xml", strings.NewReader(source[:n]))); len(messages) != whole || len(damage) == 0 {
			t.Fatalf("cut at %d: %d messages, want %d; damage %v", n, len(messages), whole, damage)
		}
	}
	second := message(`<mes:JMSType a="b">c&amp;d</mes:JMSType>`, "<mes:Body><mes:XML><a>b</a></mes:XML></mes:Body>")
	for n := 1; n < len(second)-1; n++ {
		messages, damage := collect(t, Read("in.xml", strings.NewReader(export(textMessage("1"), second[:n], textMessage("3")))))
		if len(messages) != 2 || string(messages[1].Body) != "3" || len(damage) != 1 {
			t.Fatalf("%q: %d messages, damage %v", second[:n], len(messages), damage)
		}
	}
}

func TestEndlessMarkupIsRefused(t *testing.T) {
	var last error
	for _, err := range Read("in.xml", strings.NewReader(strings.Repeat("<WLJMSMessage><![CDATA[", 200_000))) {
		last = err
	}
	if last == nil || dump.IsDamage(last) || !strings.Contains(last.Error(), "never closed") {
		t.Errorf("ended with %v", last)
	}
}

func TestReadErrorIsNotDamage(t *testing.T) {
	var last error
	for _, last = range Read("in.xml", io.MultiReader(strings.NewReader(allTypes(t)[:3000]), iotest.ErrReader(os.ErrPermission))) {
		if dump.IsDamage(last) {
			t.Errorf("reported as damage: %v", last)
		}
	}
	if !errors.Is(last, os.ErrPermission) {
		t.Errorf("ended with %v", last)
	}
}

func TestWritesWhatXMLCannotHold(t *testing.T) {
	text, codes := write(t,
		dump.Message{ID: `guid\1`, Label: "a\x01", Destination: `DIRECT=OS:a.example\q`, Priority: 3, Body: []byte("<x>")},
		dump.Message{ID: "ID:<1.2.3>", JMS: &dump.JMS{}, Label: "kept", State: "receive transaction", Body: []byte("a\x1b")})
	outline(t, text)
	if want := []string{"exported-from-msmq", "text-as-bytes", "characters-replaced", "state-not-exported", "may-be-processed"}; !slices.Equal(codes, want) {
		t.Errorf("findings are %v", codes)
	}
	m := read(t, text)
	id, _ := m[0].JMS.Property("MSMQ_ID")
	label, _ := m[0].JMS.Property("MSMQ_Label_base64")
	kept, _ := m[1].JMS.Property("MSMQ_Label")
	if m[0].ID != "" || kept.Value != "kept" || id.Value != `guid\1` || label.Value != "YQE=" || string(m[0].Body) != "<x>" || m[1].JMS.BodyKind != "Bytes" || string(m[1].Body) != "a\x1b" {
		t.Errorf("wrote\n%s", text)
	}
}

func TestEditedRecordsCannotBreakTheFile(t *testing.T) {
	var out bytes.Buffer
	w := NewWriter(&out)
	for _, j := range []dump.JMS{
		{BodyKind: "XML"}, {BodyKind: "Unknown"}, {BodyKind: "Map"}, {BodyKind: "a><b"},
		{Properties: []dump.JMSValue{{Name: "n", Type: "Int", Value: "x"}}},
		{Properties: []dump.JMSValue{{Name: "n", Value: "x"}}},
		{Properties: []dump.JMSValue{{Name: "n", Type: "a><b"}}},
		{Unknown: []dump.JMSMarkup{{In: "Header", Attributes: "/><b"}}},
		{Destination: []dump.JMSValue{{Name: "/><b c"}}},
	} {
		err := w.Write(dump.Message{JMS: &j, Destination: "q", Body: []byte("</XML><XML>")})
		if _, ok := errors.AsType[*UnwritableError](err); !ok || out.Len() > 0 {
			t.Errorf("%+v: %v, and wrote %s", j, err, &out)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(oddExport())
	f.Add(export(textMessage("a&amp;<![CDATA[b]]>"), "<mes:WLJMSMessage><!--"))
	f.Fuzz(func(t *testing.T, source string) {
		IsExport([]byte(source))
		for m, err := range Read("in.xml", strings.NewReader(source)) {
			if err == nil {
				checkRewritable(t, m)
			}
		}
	})
}

// FuzzMessage skips the stream's buffers, and so runs far more inputs than FuzzRead.
func FuzzMessage(f *testing.F) {
	for _, seed := range strings.SplitAfter(allTypes(f)+oddExport(), "</mes:WLJMSMessage>") {
		f.Add(seed[max(strings.Index(seed, "<mes:WL"), 0):])
	}
	f.Fuzz(func(t *testing.T, source string) {
		if m, err := (&row{MessageXMLText: source}).decode(); err == nil {
			checkRewritable(t, m)
		}
	})
}

// checkRewritable requires that a message comes back from its export, unchanged unless a finding says otherwise.
func checkRewritable(t *testing.T, m dump.Message) {
	t.Helper()
	written, codes := write(t, m)
	back, err := (&row{MessageXMLText: strings.TrimPrefix(written, exportStart)}).decode()
	same := err == nil && bytes.Equal(back.Body, m.Body) && slices.Equal(back.JMS.Properties, m.JMS.Properties) && back.ID == m.ID &&
		len(back.JMS.Unknown) == len(m.JMS.Unknown) && back.Sent.Equal(m.Sent) && back.Destination == m.Destination
	if err != nil || !same && len(codes) == 0 {
		t.Fatalf("%+v came back as %+v (%v) from\n%s", m, back, err, written)
	}
}

func BenchmarkRead(b *testing.B) {
	source := allTypes(b)
	source = export(strings.Repeat(source[len(exportStart):len(source)-len(exportEnd)], 500))
	b.SetBytes(int64(len(source)))
	for b.Loop() {
		read(b, source)
	}
}
