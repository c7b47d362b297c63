package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

const fullRecord = `{"id":"11111111-2222-3333-4444-555555555555\\7","label":"Größe \"<1>\"","destination":"DIRECT=TCP:192.0.2.1\\private$\\orders",` +
	`"response_queue":"r","admin_queue":"a","sent":"2026-01-02T03:04:05.000000006Z","expires":"9999-12-31T23:59:59Z","priority":0,` +
	`"recoverable":false,"transactional":true,"correlation_id":"00112233445566778899aabbccddeeff00112233","app_specific":4294967295,` +
	`"body_type":8,"class":2,"acknowledged":"rejected","msmq":{"hops":1},"origin":{"machine":"m","lookup_id":"18446744073709551615","fingerprint":"00112233445566778899"},` +
	`"extension":"AAE=","Ticket":{"n":12345678901234567890},"body":"+/8="}`

func readAll(r io.Reader) (messages []dump.Message, errs []error) {
	for m, err := range new(JSONReader).Messages("in.jsonl", r) {
		if err != nil {
			errs = append(errs, err)
		} else {
			messages = append(messages, m)
		}
	}
	return messages, errs
}

func written(t *testing.T, messages []dump.Message) string {
	var out strings.Builder
	block := func(yield func(*dump.Block, error) bool) { yield(dump.NewBlock("", 0, messages), nil) }
	if err := WriteJSONLines(&out, block, func(err error) error { return err }); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestARecordComesBackToTheByte(t *testing.T) {
	messages, errs := readAll(strings.NewReader(fullRecord))
	if got := written(t, messages); errs != nil || got != fullRecord+"\n" {
		t.Errorf("got %s%v", got, errs)
	}
}

func TestDefaults(t *testing.T) {
	messages, _ := readAll(strings.NewReader("\n" + `{"body":"","label":null,"via":""}`))
	want := []dump.Message{{Priority: 3, Recoverable: true, Origin: dump.Origin{File: "in.jsonl", Line: 2}}}
	if !reflect.DeepEqual(messages, want) {
		t.Errorf("got %+v", messages)
	}
}

func TestRecordsOfOtherTools(t *testing.T) {
	for keys, want := range map[string]string{
		`"correlation_id":"00112233-4455-6677-8899-aabbccddeeff\\258"`: `"correlation_id":"33221100554477668899aabbccddeeff02010000"`,
		`"correlation_id":"order-17"`:                                  `"correlation_id":"order-17"`,
		`"msmq":{"hops":1,"new":[2]}`:                                  `"msmq_as_read":{"hops":1,"new":[2]}`,
		`"msmq":{"Hops":"2","journal":"True","transaction":{"number":3.0,"sequence_id":18446744073709551615}}`: `"msmq":{"journal":true,"hops":2,"transaction":{"sequence_id":"18446744073709551615","number":3}},"origin"`,
		`"origin":{"line":"7","lookup_id":9}`:       `"origin":{"line":7,"lookup_id":"9",`,
		`"origin":"Oslo"`:                           `"mqrescue_origin":{"file":"in.jsonl","line":1,"fingerprint"`,
		`"jms":{"properties":[{"name":"a","x":1}]}`: `"jms_as_read":{"properties":[{"name":"a","x":1}]}`,
		`"sent":"2026-01-02T03:04:05.5+0100"`:       `"sent":"2026-01-02T02:04:05.5Z"`,
		`"expires":"9999-12-31T23:59:59-05:00"`:     `"expires":"9999-12-31T16:59:59-12:00"`,
		`"sent":"0000-01-01T00:00:00+23:59"`:        `"sent":"0000-01-01T00:00:00+23:59"`,
	} {
		messages, errs := readAll(strings.NewReader(`{"body":"",` + keys + "}"))
		first := written(t, messages)
		again, _ := readAll(strings.NewReader(first))
		if errs != nil || !strings.Contains(first, want) || written(t, again) != first {
			t.Errorf("%s: got %s%v", keys, first, errs)
		}
	}
}

func TestJMSIsToldFromTheCommonKeys(t *testing.T) {
	for keys, want := range map[string]bool{
		`"id":"ID:<1.2.3>"`: true, `"state":"delayed","destination":"M!Q"`: true, `"correlation_id":"x"`: false,
		`"id":"ID:<1.2.3>","msmq":{}`: false, `"state":"visible","destination":"DIRECT=OS:a.example\\q"`: false,
	} {
		if messages, errs := readAll(strings.NewReader(`{"body":"",` + keys + "}")); errs != nil || (messages[0].JMS != nil) != want {
			t.Errorf("%s: got %+v, %v", keys, messages, errs)
		}
	}
}

func TestWaysOfSaving(t *testing.T) {
	clean := fullRecord + "\n" + fullRecord + "\n"
	want, _ := readAll(strings.NewReader(clean))
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		return encoded
	}
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "joined BOMs": "\ufeff" + fullRecord + "\n\ufeff" + fullRecord,
		"CR": strings.ReplaceAll(clean, "\n", "\r"), "blank lines": strings.ReplaceAll(clean, "\n", " \r\n\t\r\n"), "Ctrl-Z": clean + "\x1a",
		"UTF-16LE": utf16(unicode.LittleEndian, unicode.UseBOM), "UTF-16BE": utf16(unicode.BigEndian, unicode.UseBOM),
		"spaces": strings.ReplaceAll(clean, `","`, `" , "`), "escapes": strings.ReplaceAll(clean, "+/", `\u002B\/`),
		"capitals": strings.ReplaceAll(clean, `"label"`, `"Label"`), "signed": strings.ReplaceAll(clean, "4294967295", "-1"),
		"zone":   strings.ReplaceAll(clean, "T03:04:05.000000006Z", " 05:04:05.000000006+02:00"),
		"quoted": strings.NewReplacer(`:8,`, `:"8.0",`, `:true`, `:"True"`).Replace(clean),
	} {
		if got, errs := readAll(iotest.OneByteReader(strings.NewReader(text))); errs != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %d messages, %v", name, len(got), errs)
		}
	}
}

func TestABadLineIsNamedAndTheRestIsRead(t *testing.T) {
	var manyKeys strings.Builder
	for i := range maxMembers {
		fmt.Fprintf(&manyKeys, `,"%d":0`, i)
	}
	for line, want := range map[string]string{
		`{"label":"x"}`: `no "body"`, `{"body":null}`: "null", `{"body":"*"}`: "not base64", `{"body":7}`: "base64",
		`{"body":"","body":"AA=="}`: "twice", `{"body":"","priority":10}`: "0 to 9", `{"body":"","class":1.5}`: "whole number",
		`{"body":"","sent":"01/02/2026"}`: "RFC 3339", `{"body":"","sent":"2026-01-02T03:04:05"}`: "zone",
		`{"body":"","destination":"a\private$"}`: "backslash", `{"body":"AA`: "cut short", `{"body":""}{"body":""}`: "column 12",
		`{"body":"","id":"g\\1","correlation_id":"7"}`: "40 hex", `{"body":"","msmq":{"hops":"x"}}`: "hops", "{\"body\":\"\",\"label\":\"\xe9\"}": "UTF-8",
		`{"body":""` + manyKeys.String() + "}":                                            "10000 keys",
		`{"body":"","jms":{"absent":[` + strings.Repeat(`"",`, maxNestedValues) + `""]}}`: "1000000 values",
		`[]`: "not a JSON object", `{"body":"` + strings.Repeat("A", maxRecordSize) + `"}`: "limit",
	} {
		messages, errs := readAll(strings.NewReader(fullRecord + "\r\n" + line + "\r\n" + fullRecord))
		text := errors.Join(append(errs, errors.New(""))...).Error()
		if len(messages) != 2 || len(errs) != 1 || !dump.IsDamage(errs[0]) || !strings.Contains(text, "in.jsonl, line 2: ") || !strings.Contains(text, want) {
			t.Errorf("%.60s: %d messages, %s", line, len(messages), text)
		}
	}
}

func TestLabelsCannotLeaveTheFolder(t *testing.T) {
	root := t.TempDir()
	labels := []string{"../../x", `..\..\x`, "/etc/x", "C:x", "NUL", "a\x00b\n", "..", "", "run.exe", strings.Repeat("é", 300)}
	folder, err := CreateBodyFolder(filepath.Join(root, "out"), false, nil)
	for i := 0; i < len(labels) && err == nil; i++ {
		err = folder.Write(dump.Message{Label: labels[i], Body: []byte(labels[i])})
	}
	inside, _ := os.ReadDir(filepath.Join(root, "out"))
	if outside, _ := os.ReadDir(root); err != nil || len(inside) != len(labels) || len(outside) != 1 {
		t.Fatalf("%d files inside, %d outside, %v", len(inside), len(outside), err)
	}
	for i, entry := range inside {
		if body, _ := os.ReadFile(filepath.Join(root, "out", entry.Name())); string(body) != labels[i] || filepath.Ext(entry.Name()) != ".bin" {
			t.Errorf("%s holds %q", entry.Name(), body)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add([]byte(fullRecord))
	f.Add([]byte(`{"body":"","origin":"erp","x":null,"jms":{"properties":[{"name":"a"}]},"to":[1,{"}":"\\"}]}`))
	f.Add([]byte(dotNetRecord))
	f.Fuzz(func(t *testing.T, line []byte) {
		var p recordParser
		if len(line) == 0 || bytes.ContainsAny(line, "\r\n") {
			return
		}
		m, err := p.parse(line, dump.Origin{File: "f"})
		if err != nil {
			return
		}
		if new(jsonscan.Scanner).Check(line) != nil {
			t.Fatal("malformed JSON was taken")
		}
		first := written(t, []dump.Message{m})
		again, err := p.parse([]byte(strings.TrimSpace(first)), m.Origin)
		if err != nil || written(t, []dump.Message{again}) != first {
			t.Fatalf("%s does not come back: %v", first, err)
		}
	})
}
