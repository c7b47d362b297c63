package replay

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

// positions selects the messages from first up to end.
func positions(first, end int) func(*dump.Block) error {
	return func(b *dump.Block) error {
		b.Keep(func(row dump.Row) bool {
			position := int(b.First()) + int(row.Index)
			return position >= first && position < end
		})
		return nil
	}
}

// wcfBody is a framed text message for a queue.
func wcfBody(queue string) []byte {
	uri := "net.msmq://old.example/private/" + queue
	return fmt.Appendf(nil, "\x00\x01\x00\x01\x04\x02%c%s\x03\x03"+`<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope" `+
		`xmlns:a="http://www.w3.org/2005/08/addressing"><s:Header><a:To>%s</a:To></s:Header><s:Body/></s:Envelope>`, len(uri), uri, uri)
}

func awkward() []dump.Message {
	m, now := numbered(12, false), time.Now()
	m[0].Body = wcfBody("ORDERS")
	m[1].Body = wcfBody("billing")
	m[2].Sent, m[2].Expires = now.Add(-50*time.Hour), now.Add(-2*time.Hour)
	m[3].Acknowledged = dump.AckSeen
	m[4].MSMQ = &dump.MSMQ{Encrypted: true}
	m[5].Body = make([]byte, 4<<20-100)
	m[6].JMS = &dump.JMS{}
	m[7].CorrelationID = "not hex"
	m[8].ID, m[8].Label, m[8].Body = strings.ToUpper(m[0].ID), m[0].Label, m[0].Body
	m[9].ID, m[10].ID, m[10].Body = "", "", m[9].Body
	m[11].Body = make([]byte, 4<<20-1000)
	return m
}

func TestDryRunForetellsTheSkips(t *testing.T) {
	simulate(t, func(w *world) {
		const skips = "acknowledged=1 address-mismatch=1 bad-property=1 encrypted=1 expired=1 jms=1 no-sender=1 repeat=1 too-large=1"
		path, q := w.archive("a.mqa", awkward()), w.receiver(hostA, peer.Options{})
		dry, err := w.try(w.ctx, path, Options{})
		if err != nil || dry.Planned != 4 || dry.NotSent != 4 || w.network.dials() > 0 {
			w.Fatalf("%+v, %v", dry, err)
		}
		if _, err := os.Stat(dry.Journal); !errors.Is(err, fs.ErrNotExist) {
			w.Errorf("a dry run wrote a journal: %v", err)
		}
		w.expect("dry run", codes(dry), strings.Replace(skips, "expired=1", "equal-content=1 expired=1 held-behind=3", 1))
		w.expect("real run", codes(w.send(path, Options{}, Counts{Confirmed: 4, Skipped: 8})), skips)
		w.send(path, Options{Release: Renew | IncludeAcknowledged | AllowMismatch}, Counts{Confirmed: 7, Skipped: 5})
		w.expect("held", q.labels(), "0 9 10 11 1 2 3")
		if renewed := q.messages()[5]; renewed.Expires.Sub(renewed.Sent) != 48*time.Hour || time.Since(renewed.Sent) > time.Minute {
			w.Errorf("renewed from %v to %v", renewed.Sent, renewed.Expires)
		}
		if q := w.ask(path); !q.Of(8).Delivery.Delivered() || q.Of(7).Delivery.Delivered() {
			w.Error("the repeat is not told from other skips")
		}
	})
}

func TestWhatChangesAndWhatStays(t *testing.T) {
	simulate(t, func(w *world) {
		now := time.Now()
		m := dump.Message{
			Label: strings.Repeat("x", 248) + "😀", Priority: 6, CorrelationID: strings.Repeat("ab", 20), AppSpecific: 7, BodyType: 8, Class: 0x8002,
			Extension: []byte("ext"), Body: []byte("body"), AdminQueue: `DIRECT=OS:old\admin`, ResponseQueue: `app.example\private$\replies`,
			Sent: now.Add(-time.Hour), Expires: now.Add(time.Hour),
			MSMQ: &dump.MSMQ{
				TimeToReachQueue: new(uint32(7200)), Signature: []byte("sig"), SenderID: []byte("sid!"), SenderIDType: 1, Journal: true,
				Transaction: &dump.MSMQTransaction{First: true},
			},
		}
		q := w.receiver(hostA, peer.Options{})
		report := w.send(w.archive("a.mqa", []dump.Message{m}), Options{DropSender: true}, Counts{Confirmed: 1})
		w.expect("changes", codes(report), "admin-queue-replaced=1 class-reset=1 headers-dropped=1 label-changed=1 made-recoverable=1 "+
			"sender-removed=1 signature-stripped=1 transaction-split=1")
		got := q.messages()[0]
		w.expect("kept", fmt.Sprintf("%s %d %s %d %d %d %s %s %s", got.Label[240:], got.Priority, got.CorrelationID[36:], got.AppSpecific, got.BodyType,
			got.Class, got.Extension, got.Body, got.ResponseQueue), `xxxxxxxx 6 abab 7 8 0 ext body DIRECT=OS:app.example\private$\replies`)
		// Time to reach the queue must not turn into a limit on waiting in it.
		if !got.Expires.Equal(m.Expires) || got.MSMQ.TimeToBeReceived != nil || got.MSMQ.SenderID != nil || got.MSMQ.Signature != nil {
			w.Errorf("expires %v, %+v", got.Expires, got.MSMQ)
		}

		w.send(w.archive("b.mqa", []dump.Message{m}), Options{Transactional: new(true), Resend: Resend{Repeated: true}}, Counts{Confirmed: 1})
		if got := q.messages()[1]; !got.Transactional || got.Priority != 0 || !bytes.Equal(got.MSMQ.SenderID, m.MSMQ.SenderID) {
			w.Errorf("%+v, %+v", got, got.MSMQ)
		}
	})
}

func TestAMessageThatExpiresWhileWaitingIsSkipped(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(3, true)
		messages[1].Expires = time.Now().Add(5 * time.Second)
		q := w.receiver(hostA, peer.Options{})
		w.send(w.archive("a.mqa", messages), Options{Rate: 0.1}, Counts{Confirmed: 2, Skipped: 1})
		w.expect("held", q.labels(), "0 2")
	})
}

func TestOverlappingArchivesDoubleNothing(t *testing.T) {
	simulate(t, func(w *world) {
		messages, q := numbered(6, false), w.receiver(hostA, peer.Options{})
		messages[2].ID = ""
		first := w.archive("a.mqa", messages[:4])
		w.send(first, Options{Journal: filepath.Join(w.folder, "any name")}, Counts{Confirmed: 4})
		messages[1].Body = []byte("edited")
		second := w.archive("b.mqa", messages)
		w.expect("skips", codes(w.send(second, Options{To: `net.msmq://` + hostA + `/private/Orders`}, Counts{Confirmed: 3, Skipped: 3})), "repeat-confirmed=3")
		w.expect("held", q.labels(), "0 1 2 3 1 4 5")
		report := w.send(w.archive("c.mqa", messages[:1]), Options{To: orders + "2"}, Counts{Skipped: 1})
		machine, _ := os.Hostname()
		w.expectIn(report.Findings[0].Text, "another queue", orders, "2000-01-01 00:00 UTC", machine, "any name")
		w.send(second, Options{Resend: Resend{Repeated: true}}, Counts{Confirmed: 6})
	})
}

func TestReplaysOfTheSameMessagesDoNotRunSideBySide(t *testing.T) {
	simulate(t, func(w *world) {
		messages, q := numbered(5, false), w.receiver(hostA, peer.Options{})
		first, second := w.archive("a.mqa", messages[:4]), w.archive("b.mqa", messages[:4])
		w.serving.Go(func() { _, _ = w.try(w.ctx, first, Options{Execute: true, Rate: 1}) })
		time.Sleep(time.Second / 2)
		_, refusal := w.try(w.ctx, second, Options{To: hostB + `\orders`, Execute: true})
		w.expectIn(fmt.Sprint(refusal), "another replay", "a.mqa.journal")
		w.send(w.archive("c.mqa", messages[4:]), Options{}, Counts{Confirmed: 1})
		time.Sleep(time.Minute)
		w.send(second, Options{}, Counts{Skipped: 4})
		w.expect("held", q.labels(), "0 4 1 2 3")
	})
}

func TestDestinationsThatAreNotAllowedAreNamedAndNeverDialled(t *testing.T) {
	simulate(t, func(w *world) {
		const elsewhere = `DIRECT=TCP:` + hostB + `\private$\q`
		messages := numbered(4+maxBarred, true)
		messages[1].Destination, messages[2].Destination = elsewhere, elsewhere
		for i := 3; i < len(messages); i++ {
			messages[i].Destination = fmt.Sprint(`DIRECT=OS:other.example\q`, i)
		}
		path := w.archive("a.mqa", messages)
		w.serve(hostB, deaf)
		w.send(path, Options{Allow: []string{hostB}}, Counts{InDoubt: 1, NotSent: 1, Skipped: len(messages) - 2})
		w.receiver(hostA, peer.Options{})
		before := w.network.dials()
		report := w.send(path, Options{Allow: []string{hostA}}, Counts{Confirmed: 1, InDoubt: 1, Skipped: len(messages) - 2})
		if d := report.Destinations[0]; d.Name != elsewhere || d.Counts != (Counts{Total: 2, InDoubt: 1, Skipped: 1}) || len(report.Destinations) != maxBarred+1 {
			w.Errorf("%d destinations, the first %+v", len(report.Destinations), d)
		}
		w.expect("dialled", fmt.Sprint(w.network.dialled[before:]), "["+hostA+":1801]")
	})
}

func TestResendIsExplicitAndResumes(t *testing.T) {
	simulate(t, func(w *world) {
		path := w.archive("a.mqa", numbered(4, true))
		w.receiver(hostA, peer.Options{})
		q, o := w.receiver(hostB, peer.Options{}), Options{To: hostB + `\q`}
		w.send(path, Options{}, Counts{Confirmed: 4})
		w.expect("findings", codes(w.send(path, o, Counts{Skipped: 4})), "sent-elsewhere=4")
		o.Resend.Confirmed, o.Limit = true, 3
		w.send(path, o, Counts{Confirmed: 3, NotSent: 1})
		w.send(path, o, Counts{Confirmed: 4})
		w.expect("held", q.labels(), "0 1 2 3")
		// The first queue still has them, although the journal has moved on.
		w.send(w.archive("b.mqa", numbered(4, true)), Options{}, Counts{Skipped: 4})
	})
}

func TestCountsCoverEveryRun(t *testing.T) {
	simulate(t, func(w *world) {
		path, q := w.archive("a.mqa", numbered(9, false)), w.receiver(hostA, peer.Options{})
		w.send(path, Options{Select: positions(0, 2)}, Counts{Confirmed: 2})
		w.send(path, Options{Select: positions(5, 8), SettleOnly: true}, Counts{Confirmed: 2, NotSent: 3})
		var listed []string
		for o, err := range w.send(path, Options{Select: positions(6, 7)}, Counts{Confirmed: 3, NotSent: 2}).Outcomes() {
			listed = append(listed, fmt.Sprint(o.Number, o.State, err))
			if o.Number == 7 && (o.NewID != q.messages()[2].ID || !strings.HasSuffix(o.OldID, `\7`)) {
				w.Errorf("%+v", o)
			}
		}
		w.expect("listing", strings.ReplaceAll(strings.Join(listed, " "), "<nil>", ""), "1confirmed 2confirmed 6not_sent 7confirmed 8not_sent")
	})
}

func TestRefusals(t *testing.T) {
	simulate(t, func(w *world) {
		refused := func(path string, o Options, says ...string) {
			w.Helper()
			o.Execute = true
			_, err := w.try(w.ctx, path, o)
			w.expectIn(fmt.Sprint(err), says...)
		}
		messages := numbered(3, false)
		messages[1].Destination, messages[2].Destination = `other.example\Private$\ORDERS;poison`, orders+"2"
		path := w.archive("a.mqa", messages)
		refused(path, Options{}, "several queues", "orders2", "Options.Merge")
		refused(path, Options{To: orders + ";JOURNAL"}, "nothing can be sent")
		refused(path, Options{To: "PUBLIC=11111111-2222-3333-4444-555555555555"}, "needs a host")
		refused(path, Options{Allow: []string{"198.51.100.0/99"}}, "not a range")
		refused(path, Options{Journal: path, Merge: true}, "not a replay journal")
		if files, _ := os.ReadDir(w.folder); len(files) != 1 || w.network.dials() > 0 {
			w.Errorf("a refused run left %v, or dialled", files)
		}

		w.receiver(hostA, peer.Options{})
		w.send(path, Options{Select: positions(0, 2)}, Counts{Confirmed: 2})
		file, err := os.Open(ledger.PathFor(path))
		if err = cmp.Or(err, safefile.Lock(file)); err != nil {
			w.Fatal(err)
		}
		refused(path, Options{Merge: true}, "another replay is using it")
		_ = file.Close()
		refused(w.archive("a.mqa", messages[:2]), Options{}, "belongs to another archive")

		content, _ := os.ReadFile(path)
		content[bytes.LastIndex(content, []byte("body 1"))] ^= 1
		damaged := filepath.Join(w.folder, "damaged.mqa")
		if err := os.WriteFile(damaged, content, 0o600); err != nil {
			w.Fatal(err)
		}
		refused(damaged, Options{}, "damaged archive", "mqrescue recover")
	})
}
