package localsend

import (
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
	t.Setenv("MQRESCUE_STATE", t.TempDir())
	path := filepath.Join(t.TempDir(), "a.mqa")
	w, err := dump.Create(path, dump.WriterOptions{})
	if err == nil {
		err = w.Write(dump.Message{Transactional: true, Body: []byte("order"), MSMQ: &dump.MSMQ{
			SenderID: []byte(mqrttest.ClientSID), SenderIDType: 1, Signature: []byte("old"), Authenticated: true,
			DeadLetter: true, DeadLetterQueue: deadLetterQueue,
		}})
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
