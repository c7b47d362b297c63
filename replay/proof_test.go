package replay

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/change"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
	"github.com/mqrescue/mqrescue/internal/source/finding"
)

func forecastOf(t testing.TB, messages []dump.Message, o Options) []*Verdict {
	t.Helper()
	f, err := NewForecast(o, time.Now(), nil)
	if err == nil {
		err = f.Add(dump.NewBlock("", 0, messages), make([]int, len(messages)))
	}
	if err != nil {
		t.Fatal(err)
	}
	verdicts, err := f.Verdicts(t.Context(), o.To, o.Allow)
	if err != nil {
		t.Fatal(err)
	}
	return verdicts
}

func TestAForecastAgreesWithTheDryRun(t *testing.T) {
	simulate(t, func(w *world) {
		messages := slices.Concat(awkward()[:11], numbered(20, false)[12:])
		messages[11].Class = uint16(msmq.ClassOrderAck)
		messages[12].Origin.Carved, messages[13].Origin.Redacted = true, true
		messages[14].Destination, messages[15].Destination = "", `DIRECT=TCP:`+hostB+`\private$\orders`
		messages[16].Body = wcfBody("orders")[:90]
		messages[17].Body, messages[17].MSMQ = wcfBody("orders"), &dump.MSMQ{SenderID: []byte("sid!"), SenderIDType: 1}
		messages[18] = messages[15]
		path := w.archive("a.mqa", messages)
		const always = "bad-property=1 carved=1 encrypted=1 jms=1 order-ack=1 redacted=1 too-large=1"
		for _, c := range []struct {
			options Options
			want    string
		}{
			{Options{Allow: []string{hostA}, Release: AllowHarmful}, "acknowledged=1 address-mismatch=1 expired=1 no-destination=1 no-sender=2 not-allowed=2 poison=1 repeat=1"},
			{Options{To: orders, DropSender: true, Release: IncludeAcknowledged}, "address-mismatch=1 expired=1 no-sender=1 no-sender=1 poison=1 repeat=2"},
		} {
			dry, err := w.try(w.ctx, path, c.options)
			if err != nil {
				w.Fatal(err)
			}
			var foreseen Report
			var sum finding.ByQueue
			for _, v := range forecastOf(t, messages, c.options) {
				findings := v.Differences
				if v.Skip.Code != "" {
					foreseen.Skipped++
					findings = []dump.Finding{v.Skip}
				}
				for _, f := range findings {
					f.Messages = 1
					sum.Add(f, "")
					if slices.Contains(v.Harms, f.Code) != (f.Code == "poison" && v.Skip.Code == "") {
						w.Errorf("%+v", v)
					}
				}
			}
			foreseen.Findings = sum.Findings(false)
			want := strings.Join(slices.Sorted(slices.Values(strings.Fields(always+" "+c.want))), " ")
			w.expect("forecast", codes(&foreseen), want)
			// These two are about a run's messages as a whole.
			dry.Findings = slices.DeleteFunc(dry.Findings, func(f dump.Finding) bool { return f.Code == "equal-content" || f.Code == "held-behind" })
			w.expect("dry run", codes(dry), want)
			w.expect("skipped", fmt.Sprint(foreseen.Skipped), fmt.Sprint(dry.Skipped))
		}
	})
}

func codeOf(messages []dump.Message, to string) string {
	d := change.DigestOf(messages)
	return d.Code(change.Terms{To: to, Hosts: d.Hosts()})
}

func TestTheJournalKeepsWhoRanItUnderWhichCode(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(3, false)
		for i := range messages {
			messages[i].Destination = ""
		}
		path, code := w.archive("a.mqa", messages), codeOf(messages, orders)
		w.receiver(hostA, peer.Options{})
		w.send(path, Options{Approved: strings.ToLower(code), Select: positions(0, 1)}, Counts{Confirmed: 1})
		dials := w.network.dials()
		if _, err := w.try(w.ctx, path, Options{Approved: code, To: orders + "2", Execute: true}); err == nil || w.network.dials() != dials {
			w.Errorf("another queue was dialled, or not refused: %v", err)
		}
		time.Sleep(time.Hour)
		w.send(path, Options{}, Counts{Confirmed: 3})
		runs := w.ask(path).Runs()
		machine, _ := os.Hostname()
		if len(runs) != 2 || runs[0].Approval != code || runs[1].Approval != "" ||
			runs[0].Machine != machine || runs[1].Started.Sub(runs[0].Started) < time.Hour {
			w.Errorf("%+v", runs)
		}
	})
}

func TestARedactedArchiveIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.mqa")
	writer, err := dump.Create(path, dump.WriterOptions{Redacted: true})
	if err == nil {
		err = writer.Close()
	}
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Run(t.Context(), path, Options{To: orders}); !strings.Contains(fmt.Sprint(err), "never replayed") {
		t.Error(err)
	}
}

func TestAReceiverOfTheOtherKindIsNotMistakenForTheFirst(t *testing.T) {
	simulate(t, func(w *world) {
		// The real receiver takes the rehearsal's place in the middle of a run.
		path, listen := w.archive("a.mqa", numbered(4, true)), w.receiver(hostA, peer.Options{Rehearsal: true})
		replaced := make(chan *queues, 1)
		w.serving.Go(func() {
			time.Sleep(1500 * time.Millisecond)
			listen.stop()
			replaced <- w.receiver(hostA, peer.Options{})
		})
		report, err := w.try(w.ctx, path, Options{Execute: true, Rate: 1})
		if err != nil {
			w.Fatal(err)
		}
		w.expectIn(report.Destinations[0].Stopped, "a real receiver now answers")
		w.send(path, Options{}, Counts{Confirmed: 4})
		w.expect("held", (<-replaced).labels(), "0 1 2 3")

		// A rehearsal must not settle what is in doubt at a real receiver.
		o, path := Options{To: hostB + `\q`}, w.archive("b.mqa", numbered(5, true)[4:])
		stop := w.serve(hostB, deaf)
		w.send(path, o, Counts{InDoubt: 1})
		stop()
		listen = w.receiver(hostB, peer.Options{Rehearsal: true})
		w.expectIn(w.send(path, o, Counts{InDoubt: 1}).Destinations[0].Stopped, "rehearse with another")
		w.expect("rehearsed", listen.labels(), "")
	})
}

func TestARehearsalDoesNotCountWhenNobodyAnswers(t *testing.T) {
	simulate(t, func(w *world) {
		path, listen := w.archive("a.mqa", numbered(2, false)), w.receiver(hostA, peer.Options{Rehearsal: true})
		w.send(path, Options{}, Counts{Confirmed: 2})
		w.send(path, Options{}, Counts{Confirmed: 2})
		w.expect("rehearsed", listen.labels(), "0 1")
		listen.stop()
		if w.send(path, Options{}, Counts{NotSent: 2}).Complete() {
			w.Error("the run is complete")
		}
	})
}

func TestARepeatDoesNotGoInPlaceOfATwinThatWentElsewhere(t *testing.T) {
	simulate(t, func(w *world) {
		path, q := w.archive("a.mqa", slices.Repeat(numbered(1, false), 2)), w.receiver(hostA, peer.Options{})
		w.send(path, Options{To: orders + "2"}, Counts{Confirmed: 1, Skipped: 1})
		w.send(path, Options{}, Counts{Skipped: 2})
		w.expect("held", q.labels(), "0")
	})
}

func TestNewMessagesWaitForThoseInDoubtOnAnEarlierLane(t *testing.T) {
	simulate(t, func(w *world) {
		path, stop := w.archive("a.mqa", numbered(3, true)), w.serve(hostA, deaf)
		w.send(path, Options{}, Counts{InDoubt: 1, NotSent: 2})
		w.state = w.TempDir()
		w.expectIn(w.send(path, Options{}, Counts{InDoubt: 1, NotSent: 2}).Destinations[0].Stopped, "would overtake")
		stop()
		q := w.receiver(hostA, peer.Options{})
		if report := w.send(path, Options{}, Counts{Confirmed: 3}); len(report.Destinations) != 1 {
			w.Errorf("%+v", report.Destinations)
		}
		w.expect("held", q.labels(), "0 1 2")
	})
}

func TestAMessageInDoubtIsNotRepeatedOnceAnotherJournalHasResentIt(t *testing.T) {
	simulate(t, func(w *world) {
		path, stop := w.archive("a.mqa", numbered(3, true)), w.serve(hostA, deaf)
		w.send(path, Options{}, Counts{InDoubt: 1, NotSent: 2})
		stop()
		q := w.receiver(hostA, peer.Options{})
		w.send(path, Options{Journal: path + ".other", Limit: 1, Resend: Resend{InDoubt: true}}, Counts{Confirmed: 1, NotSent: 2})
		for range 2 {
			w.send(path, Options{}, Counts{Confirmed: 2, Skipped: 1})
		}
		w.expect("held", q.labels(), "0 1 2")
	})
}

func TestFailedDestinationsComeFirst(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(2, false)
		messages[1].Destination = `DIRECT=TCP:` + hostB + `\q`
		w.receiver(hostA, peer.Options{})
		report := w.send(w.archive("a.mqa", messages), Options{Allow: []string{hostA, hostB}}, Counts{Confirmed: 1, NotSent: 1})
		w.expect("first", report.Destinations[0].Name, messages[1].Destination)
	})
}

func TestTheSpoolGivesWhatTheArchiveHolds(t *testing.T) {
	messages := numbered(40, false)
	for i := range messages {
		messages[i].Body = bytes.Repeat([]byte{byte(i)}, 100<<10)
	}
	messages[3] = dump.Message{
		ID: "id", Label: "label", Destination: orders, ResponseQueue: "response", AdminQueue: "admin", Sent: time.UnixMilli(1e12).UTC(),
		Expires: time.UnixMilli(2e12).UTC(), Priority: 5, Transactional: true, CorrelationID: "ab", AppSpecific: 6, BodyType: 7, Class: 8,
		Extension: []byte("extension"), Body: []byte("body"), MSMQ: &dump.MSMQ{SenderID: []byte("sid"), DeadLetter: true},
	}
	s, err := openSource(writeArchive(t, filepath.Join(t.TempDir(), "a.mqa"), messages))
	if err != nil {
		t.Fatal(err)
	}
	defer s.close()
	for _, err := range s.blocksInOrder() {
		if err != nil {
			t.Fatal(err)
		}
	}
	s.needed = slices.Repeat([]bool{true, true, false, true}, 10)
	// Each pass empties the cache, as a large archive would.
	for range maxPasses + 3 {
		s.cache, s.cacheSize = nil, 0
		for position, want := range messages {
			m, err := s.message(position)
			if err != nil || m.Label != want.Label || !bytes.Equal(m.Body, want.Body) || !m.Expires.Equal(want.Expires) ||
				position == 3 && !reflect.DeepEqual(*m, want) {
				t.Fatalf("message %d: %v", position, err)
			}
		}
	}
	s.cache, s.cacheSize = nil, 0
	if s.cached(39) == nil || s.cached(38) != nil {
		t.Error("the spool does not hold just the messages needed")
	}
}

func TestAnOldCopyOfAJournalLosesNothing(t *testing.T) {
	simulate(t, func(w *world) {
		path, q := w.archive("a.mqa", numbered(5, true)), w.receiver(hostA, peer.Options{})
		w.send(path, Options{Select: positions(0, 1)}, Counts{Confirmed: 1})
		old, err := os.ReadFile(ledger.PathFor(path))
		w.send(path, Options{Select: positions(1, 3)}, Counts{Confirmed: 3})
		if err := errors.Join(err, os.WriteFile(ledger.PathFor(path), old, 0o600)); err != nil {
			w.Fatal(err)
		}
		w.state = w.TempDir()
		w.send(path, Options{Select: positions(3, 5)}, Counts{Confirmed: 3})
		w.expect("held", q.labels(), "0 1 2 3 4")
	})
}

func TestRehearsingAndSendingOnOneJournal(t *testing.T) {
	simulate(t, func(w *world) {
		const loopback = "127.0.0.1"
		o, path := Options{To: loopback + `\q`}, w.archive("a.mqa", numbered(3, false))
		listen := w.receiver(loopback, peer.Options{Rehearsal: true})
		w.send(path, o, Counts{Confirmed: 3})
		w.send(w.archive("b.mqa", numbered(3, false)), o, Counts{Confirmed: 3})
		listen.stop()
		w.send(path, o, Counts{Confirmed: 3})
		o.Port = rehearsalPort
		w.send(path, o, Counts{NotSent: 3})

		q := w.receiver(hostA, peer.Options{})
		w.send(path, Options{Select: positions(0, 1)}, Counts{Confirmed: 1, NotSent: 2})
		// The journal shows no plan for messages that were rehearsed, but another replay must still keep away.
		unreachable := Options{To: hostB + `\q`, Select: positions(1, 3), Execute: true}
		w.serving.Go(func() { _, _ = w.try(w.ctx, path, unreachable) })
		time.Sleep(time.Second)
		_, err := w.try(w.ctx, w.archive("c.mqa", numbered(3, false)), unreachable)
		w.expectIn(fmt.Sprint(err), "another replay")
		time.Sleep(time.Hour)

		// A later rehearsal does not make the real queue forget.
		w.receiver(hostB, peer.Options{Rehearsal: true})
		w.send(path, Options{To: hostB + `\q`, Resend: Resend{Confirmed: true}}, Counts{Confirmed: 3})
		w.send(path, Options{}, Counts{Confirmed: 2, Skipped: 1})
		w.expect("held", q.labels(), "0 1 2")
	})
}

func TestNothingIsSentThatAJournalBesideItMayHaveSent(t *testing.T) {
	simulate(t, func(w *world) {
		first, second := w.archive("a.mqa", numbered(1, false)), w.archive("b.mqa", numbered(1, false))
		w.serve(hostA, deaf)
		w.send(first, Options{}, Counts{InDoubt: 1})
		w.expect("skips", codes(w.send(second, Options{}, Counts{Skipped: 1})), "repeat-sent=1")
		w.state = w.TempDir()
		content, err := os.ReadFile(ledger.PathFor(first))
		content[0] ^= 1
		if err := errors.Join(err, os.WriteFile(ledger.PathFor(first), content, 0o600)); err != nil {
			w.Fatal(err)
		}
		_, err = w.try(w.ctx, w.archive("c.mqa", numbered(2, false)), Options{Execute: true})
		w.expectIn(fmt.Sprint(err), "damaged at offset 0")
		// A journal is not taken for another archive's, although that holds as many messages.
		_, err = w.try(w.ctx, first, Options{Journal: ledger.PathFor(second)})
		w.expectIn(fmt.Sprint(err), "belongs to another archive")
	})
}

func TestAWaveToOneQueueGoesUnderTheCodeOfAll(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(2, false)
		messages[1].Destination += "2"
		messages[1].Body, messages[1].MSMQ = wcfBody("orders2"), &dump.MSMQ{SenderCertificate: []byte("certificate")}
		path, code := w.archive("a.mqa", messages), codeOf(messages, "")
		w.receiver(hostA, peer.Options{})
		w.send(path, Options{Approved: code, Select: positions(0, 1)}, Counts{Confirmed: 1})
		report := w.send(path, Options{Approved: code, Allow: []string{}}, Counts{Confirmed: 1, Skipped: 1})
		w.expect("skips", codes(report), "certificate-dropped=1")
	})
}

func TestWhatIsComplete(t *testing.T) {
	for _, r := range []Report{
		{Counts: Counts{Rejected: 1}}, {Counts: Counts{InDoubt: 1}}, {Counts: Counts{Skipped: 1}},
		{Executed: true, Planned: 2, Sent: 1}, {Destinations: []Destination{{Stopped: "why"}}},
	} {
		if r.Complete() {
			t.Errorf("%+v is complete", r)
		}
	}
}
