package localsend

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
	"github.com/mqrescue/mqrescue/replay"
)

const orders = `DIRECT=TCP:198.51.100.1\private$\orders`

// replayOne sends a message with WCF's default properties through the stand-in.
func replayOne(t *testing.T, deadLetterQueue string, o replay.Options) *replay.Report {
	t.Helper()
	return replayAll(t, o, dump.Message{Transactional: true, Body: []byte("order"), MSMQ: &dump.MSMQ{
		SenderID: []byte(mqrttest.ClientSID), SenderIDType: 1, Signature: []byte("old"), Authenticated: true,
		DeadLetter: true, DeadLetterQueue: deadLetterQueue,
	}})
}

func replayAll(t *testing.T, o replay.Options, messages ...dump.Message) *replay.Report {
	t.Helper()
	t.Setenv("MQRESCUE_STATE", t.TempDir())
	path := filepath.Join(t.TempDir(), "a.mqa")
	w, err := dump.Create(path, dump.WriterOptions{})
	for i := 0; i < len(messages) && err == nil; i++ {
		err = w.Write(messages[i])
	}
	if err == nil {
		err = w.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	o.Execute, o.Timeout = true, 200*time.Millisecond
	report, err := replay.Run(t.Context(), path, o)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

func TestADomainMemberIsAnsweredAtADirectName(t *testing.T) {
	for _, c := range []struct{ to, ackHost, admin string }{
		{orders, "", `DIRECT=OS:APP01\private$\mqrescue-acks-`},
		{orders, "203.0.113.9", `DIRECT=TCP:203.0.113.9\private$\mqrescue-acks-`},
		{"DIRECT=HTTP://app.example/msmq/private$/orders", "", "DIRECT=HTTP://APP01/msmq/private$/mqrescue-acks-"},
	} {
		service := mqrttest.New()
		service.Domain = true
		far := service.Far(c.to)
		far.NeedSID = true
		report := replayOne(t, "", replay.Options{To: c.to, Local: &Transport{Service: service, AckHost: c.ackHost}})
		if len(far.Messages) != 1 {
			t.Fatalf("%s holds %d messages: %+v", c.to, len(far.Messages), report)
		}
		if m := far.Messages[0]; !strings.HasPrefix(m.AdminQueue, c.admin) || m.Journal != mqrt.JournalDeadLetter || len(m.Signature) > 0 {
			t.Errorf("the copy is %+v, want the admin queue %s", m, c.admin)
		}
		if c.to == orders && c.ackHost == "" && report.Confirmed != 1 { // The stand-in answers to no other name.
			t.Errorf("%+v", report)
		}
	}
}

func TestSigningSatisfiesAQueueThatDemandsIt(t *testing.T) {
	for sign, confirmed := range map[bool]int{false: 0, true: 1} {
		service := mqrttest.New()
		service.Far(orders).NeedSignature = true
		if report := replayOne(t, "", replay.Options{To: orders, Sign: sign, Local: &Transport{Service: service}}); report.Confirmed != confirmed {
			t.Errorf("signed: %v: %+v", sign, report)
		}
	}
}

func TestOnlyADeadLetterQueueOfThisMachineIsKept(t *testing.T) {
	for queue, want := range map[string]string{
		`DIRECT=OS:app01.corp.example\private$\dead`: `.\private$\dead`,
		`.\private$\dead`:               `.\private$\dead`,
		`DIRECT=OS:APP02\private$\dead`: "",
		`.\private$\absent`:             "",
	} {
		service := mqrttest.New()
		if _, err := service.Create(`.\private$\dead`, "", true); err != nil {
			t.Fatal(err)
		}
		far := service.Far(orders)
		replayOne(t, queue, replay.Options{To: orders, Local: &Transport{Service: service}})
		if len(far.Messages) != 1 || far.Messages[0].DeadLetterQueue != want {
			t.Errorf("%s: %+v, want %q", queue, far.Messages, want)
		}
	}
}

func TestATransactionIsQueuedWholeOrNotAtAll(t *testing.T) {
	var parts []dump.Message
	for i := range 3 {
		parts = append(parts, dump.Message{
			ID: fmt.Sprint(`00000000-0000-0000-0000-000000000001\`, i+1), Transactional: true,
			MSMQ: &dump.MSMQ{Transaction: &dump.MSMQTransaction{ID: 7, First: i == 0, Last: i == 2}},
		})
	}
	parts[2].CorrelationID = "0000000000000000000000000000000101000000"

	service := mqrttest.New()
	service.Far(orders)
	report := replayAll(t, replay.Options{To: orders, Local: &Transport{Service: service}}, parts...)
	got := service.Far(orders).Messages
	if report.Confirmed != 3 || len(got) != 3 {
		t.Fatalf("%d arrived: %+v", len(got), report)
	}
	for i, m := range got {
		if m.XactID != got[0].XactID || (m.FirstInXact != 0) != (i == 0) || (m.LastInXact != 0) != (i == 2) {
			t.Errorf("message %d is %+v", i, m)
		}
	}
	if got[2].CorrelationID != got[0].ID {
		t.Errorf("the last message names %v, and the first is %v", got[2].CorrelationID, got[0].ID)
	}

	for failing, want := range map[string]replay.Counts{"Begin": {Total: 3, Rejected: 3}, "Send": {Total: 3, Rejected: 3}, "Commit": {Total: 3, InDoubt: 3}} {
		service, calls := mqrttest.New(), 0
		service.Before = func(call string) error {
			calls += strings.Count(call, "Send")
			if call == failing && calls != 1 {
				return errors.New("the service went away")
			}
			return nil
		}
		far := service.Far(orders)
		if report := replayAll(t, replay.Options{To: orders, Local: &Transport{Service: service}}, parts...); report.Counts != want || len(far.Messages) > 0 {
			t.Errorf("%s fails: %d arrived, %+v", failing, len(far.Messages), report)
		}
	}
}
