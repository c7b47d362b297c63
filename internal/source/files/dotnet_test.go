package files

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
)

// dotNetRecord is a System.Messaging.Message as Windows PowerShell's ConvertTo-Json lays one out.
const dotNetRecord = `{"Acknowledgment":0,"AcknowledgeType":"PositiveArrival, NegativeReceive","AdministrationQueue":null,"AttachSenderId":true,` +
	`"Body":{"value":[1,255],"Count":2},"BodyStream":{"CanRead":true},"CorrelationId":"00000000-0000-0000-0000-000000000000\\0",` +
	`"DestinationQueue":{"FormatName":"DIRECT=OS:a.example\\private$\\q","Path":"x"},"Extension":[],"Priority":"VeryHigh",` +
	`"SenderId":[1,1,0,0,0,0,0,5,18,0,0,0],"SentTime":{"value":"\/Date(1741918020000+0100)\/","DisplayHint":2},` +
	`"TimeToBeReceived":{"Days":1,"TotalSeconds":86400},"TimeToReachQueue":"4.00:00:00",` +
	`"TransactionId":"11111111-2222-3333-4444-555555555555\\9","UseDeadLetterQueue":true,"UseJournalQueue":false}`

// readAny reads text as a file of its layout is read.
func readAny(text string) (messages []dump.Message, findings []dump.Finding, damage error) {
	reader := JSONReader{Document: IsJSONDocument([]byte(strings.TrimSpace(text)))}
	for m, err := range reader.Messages("in", strings.NewReader(text)) {
		damage = errors.Join(damage, err)
		if err == nil {
			m.Origin = dump.Origin{}
			messages = append(messages, m)
		}
	}
	return messages, reader.Findings(), damage
}

func TestExportsFromTheField(t *testing.T) {
	for name, want := range map[string][]string{
		"dotnet-names.jsonl": {
			`"destination":"DIRECT=OS:old\\private$\\orders","response_queue":"DIRECT=OS:web\\private$\\replies","sent":"2025-03-14T02:07:00Z"`,
			`"correlation_id":"2222222222223333444455555555555509000000","app_specific":7,"body_type":768,"class":0,"origin"`,
		},
		"powershell-array.json":   {`"priority":3`, `"body_type":768`, `"body":"PG8+MTwvbz4="`, `"body":"PG8+Mjwvbz4="`},
		"powershell-5-date.jsonl": {`"sent":"2025-03-14T02:07:00Z"`},
	} {
		text, err := os.ReadFile("testdata/" + name)
		messages, findings, damage := readAny(string(text))
		for _, part := range want {
			if got := written(t, messages); err != nil || damage != nil || findings != nil || !strings.Contains(got, part) {
				t.Errorf("%s lacks %s: %s%v %v %v", name, part, got, err, damage, findings)
			}
		}
	}
}

func TestSystemMessagingProperties(t *testing.T) {
	messages, findings, damage := readAny(dotNetRecord)
	sent := time.Date(2025, 3, 14, 2, 7, 0, 0, time.UTC)
	want := []dump.Message{{
		Destination: `DIRECT=OS:a.example\private$\q`, Priority: 6, Recoverable: true, Transactional: true, Sent: sent, Expires: sent.AddDate(0, 0, 1),
		Body: []byte{1, 255}, Extension: []byte{},
		MSMQ: &dump.MSMQ{Acknowledge: 9, DeadLetter: true, SenderID: []byte{1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0}, SenderIDType: 1},
		Unknown: map[string]json.RawMessage{
			"AttachSenderId": []byte("true"), "BodyStream": []byte(`{"CanRead":true}`), "TimeToReachQueue": []byte(`"4.00:00:00"`),
		},
	}}
	if damage != nil || findings != nil || !reflect.DeepEqual(messages, want) {
		t.Errorf("got %s%v %v", written(t, messages), findings, damage)
	}
}

func TestPriorityAsWindowsPowerShellWrapsIt(t *testing.T) {
	if messages, _, damage := readAny(`{"Body":"","Priority":{"value":5,"Value":"High"}}`); damage != nil || messages[0].Priority != 5 {
		t.Errorf("got %v, %v", messages, damage)
	}
}

func TestBodyText(t *testing.T) {
	for record, want := range map[string]string{
		`{"body_text":"é<"}`: "é<", `{"BodyText":""}`: "", `{"body_text":"é","BodyType":8}`: "\xe9\x00", `{"Body":null,"BodyStream":"AA=="}`: "\x00",
	} {
		if messages, _, damage := readAny(record); damage != nil || string(messages[0].Body) != want {
			t.Errorf("%s: got %v, %v", record, messages, damage)
		}
	}
}

func TestKeysThatLookLikePropertiesAreNeverSilent(t *testing.T) {
	for keys, want := range map[string]string{
		`"ResponseQueueName":"q"`: "response_queue", `"lable":"x"`: "label", `"TimeToLive":5`: "expires", `"QueueName":"q"`: "destination",
		`"body_type":0,"BodyType":768`: "body_type", `"body_text":"x"`: "body", `"TransactionId":"T-17"`: "transactional",
		`"ReplyQueue":"q"`: "response_queue", `"Dest":"q"`: "destination", `"Durable":false`: "recoverable",
		`"Ticket":"CHG1"`: "", `"consent":true`: "", `"QueueName":null`: "",
	} {
		messages, findings, damage := readAny(strings.Repeat(`{"body":"",`+keys+"}\n", 2))
		if damage != nil || len(messages[0].Unknown) != 1 || (want == "") != (findings == nil) ||
			want != "" && (findings[0].Messages != 2 || !strings.Contains(findings[0].Text, `stands for "`+want)) {
			t.Errorf("%s: got %v, %v, %v", keys, messages, findings, damage)
		}
	}
}

func TestAPropertyThatCannotBeReadKeepsItsMessage(t *testing.T) {
	for keys, want := range map[string]string{
		`"SentTime":"3/4/2025 2:07 AM"`: "zone", `"ResponseQueue":"System.Messaging.MessageQueue"`: "FormatName",
		`"TimeToBeReceived":"01:00:00"`: "SentTime", `"SenderId":"AQI="`: "SID", `"BodyType":"x"`: "whole number", `"id":"g\\1","CorrelationId":"7"`: "40 hex",
	} {
		messages, _, damage := readAny(`{"body":"",` + keys + "}")
		if len(messages) != 1 || len(messages[0].Unknown) != 1 || !dump.IsDamage(damage) || !strings.Contains(damage.Error(), want) {
			t.Errorf("%s: got %v, %v", keys, messages, damage)
		}
	}
}

func TestDocumentsGiveWhatLinesGive(t *testing.T) {
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(fullRecord), "", "\t"); err != nil {
		t.Fatal(err)
	}
	want, _, _ := readAny(fullRecord + "\n" + fullRecord)
	for _, record := range []string{fullRecord, indented.String(), strings.ReplaceAll(indented.String(), "\n", "\r")} {
		for _, layout := range []string{"[R,R]", "[\r\n R,\r\n R\r\n]\r\n", "[R]\n\ufeff[R]\x1a", "R\nR\n", "[R,R,][]",
			`{"value":[R,R],"Count":2}`, "{\r\n  \"Messages\":  [\r\n R,R]\r\n}\r\n", `{"value":[R],"Count":1}R`} {
			if got, _, damage := readAny(strings.ReplaceAll(layout, "R", record)); damage != nil || !reflect.DeepEqual(got, want) {
				t.Errorf("%q of %.20q: %d messages, %v", layout, record, len(got), damage)
			}
		}
	}
}

func TestDamagedDocuments(t *testing.T) {
	for layout, want := range map[string]string{
		"{\n\"value\":[R,\nR": "line 3: the file ends before the array",
		"[R,\nR":              "line 2: the file ends before the array", "[R,R,\n{\"body\":": "line 2: this record is never closed",
		"[R,\nnull,R]": "line 2: this is not a JSON object", "[R,\n{\"body\":\"\",\"label\":\"5\" disk\"\n},R]": "line 2: invalid JSON",
		"[R,{\"body\":[1 2]},R]": "invalid JSON", "[R,{\"body\":[256]},R]": "0 to 255", "[R,{\"body\":[null]},R]": "0 to 255",
	} {
		if got, _, damage := readAny(strings.ReplaceAll(layout, "R", fullRecord)); len(got) != 2 || !dump.IsDamage(damage) || !strings.Contains(damage.Error(), want) {
			t.Errorf("%q: %d messages, %v", layout, len(got), damage)
		}
	}
}

// FuzzDocument checks that an array gives as many messages and faults as it has objects.
func FuzzDocument(f *testing.F) {
	f.Add([]byte("[" + fullRecord + ",\n" + dotNetRecord + `,{"a":"}\\\"{"}]`))
	f.Fuzz(func(t *testing.T, text []byte) {
		reader, got := JSONReader{Document: true}, 0
		for _, err := range reader.Messages("in", bytes.NewReader(text)) {
			if damage, ok := errors.AsType[*dump.DamageError](err); !ok || damage.Lost > 0 {
				got++
			}
		}
		var objects []map[string]json.RawMessage
		if json.Unmarshal(text, &objects) == nil && objects != nil && got != len(objects) {
			t.Fatalf("%d of %d records", got, len(objects))
		}
	})
}
