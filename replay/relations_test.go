package replay

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/peer"
)

// asTransaction makes the messages at some positions one transaction of a sender of their own.
func asTransaction(messages []dump.Message, positions ...int) {
	for i, position := range positions {
		m := &messages[position]
		m.ID = fmt.Sprintf(`%08d-2222-3333-4444-555555555555\%d`, positions[0], position+1)
		m.MSMQ = &dump.MSMQ{Transaction: &dump.MSMQTransaction{ID: 7, First: i == 0, Last: i == len(positions)-1}}
	}
}

// boundaries writes the labels in a queue with brackets around each transaction, and a ! where its sender or id changes inside.
func (q *queues) boundaries() string {
	var text strings.Builder
	var open string
	for _, m := range q.messages() {
		t := m.MSMQ.Transaction
		id := fmt.Sprint(m.ID[:36], t.ID)
		switch {
		case t.First:
			text.WriteString("[")
			open = id
		case id != open:
			text.WriteString("!")
		}
		text.WriteString(m.Label)
		if t.Last {
			text.WriteString("]")
			open = ""
		}
	}
	return text.String()
}

func TestATransactionThatGoesWholeKeepsItsBoundaries(t *testing.T) {
	for _, c := range []struct {
		name, want, codes string
		arrange           func([]dump.Message)
	}{
		{"one after another", "[012][3][45]", "", func(m []dump.Message) { asTransaction(m, 0, 1, 2); asTransaction(m, 4, 5) }},
		{"two senders at once", "[3][024][15]", "", func(m []dump.Message) { asTransaction(m, 0, 2, 4); asTransaction(m, 1, 5) }},
		{"one message held", "[0][2][345]", "expired=1 transaction-split=2", func(m []dump.Message) {
			asTransaction(m, 0, 1, 2)
			asTransaction(m, 3, 4, 5)
			m[1].Expires = time.Unix(1, 0)
		}},
		{"no last message", "[0][1][2][3][4][5]", "transaction-split=2", func(m []dump.Message) {
			asTransaction(m, 0, 1)
			m[1].MSMQ.Transaction.Last = false
		}},
		{"a gap in the captured sequence", "[0][1][2][3][4][5]", "transaction-split=2", func(m []dump.Message) {
			asTransaction(m, 0, 1)
			m[0].MSMQ.Transaction.Number, m[1].MSMQ.Transaction.Number = 1, 3
		}},
	} {
		simulate(t, func(w *world) {
			messages := numbered(6, true)
			c.arrange(messages)
			q, held := w.receiver(hostA, peer.Options{}), strings.Count(c.codes, "expired")
			report := w.send(w.archive("a.mqa", messages), Options{}, Counts{Confirmed: 6 - held, Skipped: held})
			w.expect(c.name, q.boundaries(), c.want)
			report.Findings = slices.DeleteFunc(report.Findings, func(f dump.Finding) bool { return f.Code == "rehearsal" })
			w.expect(c.name, codes(report), c.codes)
			w.expect(c.name+", forecast", fmt.Sprint(countForecast(w, messages, "transaction-split")), fmt.Sprint(strings.Count(c.codes, "split")*2))
		})
	}
}

func countForecast(w *world, messages []dump.Message, code string) (n int) {
	for _, v := range forecastOf(w, messages, Options{}) {
		if v.Skip.Code == code || slices.ContainsFunc(v.Differences, func(f dump.Finding) bool { return f.Code == code }) {
			n++
		}
	}
	return n
}

func TestTheNextRunFinishesATransactionThatALimitCut(t *testing.T) {
	for limit := 1; limit < 7; limit++ {
		simulate(t, func(w *world) {
			messages := numbered(7, true)
			asTransaction(messages, 0, 1, 2, 3)
			asTransaction(messages, 5, 6)
			q, path := w.receiver(hostA, peer.Options{}), w.archive("a.mqa", messages)
			for sent := 0; sent < 7; {
				sent = min(sent+limit, 7)
				w.send(path, Options{Limit: limit}, Counts{Confirmed: sent, NotSent: 7 - sent})
			}
			w.expect(fmt.Sprint("limit ", limit), q.boundaries(), "[0123][4][56]")
		})
	}
}

func hexOf(t testing.TB, text string) string {
	id, err := msmq.ParseMessageID(text)
	if err != nil {
		t.Fatal(err)
	}
	bytes := id.Bytes()
	return hex.EncodeToString(bytes[:])
}

func TestACorrelationIDNamesTheCopy(t *testing.T) {
	for _, limit := range []int{4, 1} {
		simulate(t, func(w *world) {
			messages := numbered(4, limit == 1)
			messages[1].CorrelationID, messages[2].CorrelationID = hexOf(t, messages[0].ID), hexOf(t, messages[1].ID)
			messages[3].CorrelationID = hexOf(t, `11111111-2222-3333-4444-555555555555\99`)
			q, path := w.receiver(hostA, peer.Options{}), w.archive("a.mqa", messages)
			for sent := limit; sent <= 4; sent += limit {
				w.send(path, Options{Limit: limit}, Counts{Confirmed: sent, NotSent: 4 - sent})
			}
			got := q.messages()
			w.expect("the second", got[1].CorrelationID, hexOf(t, got[0].ID))
			w.expect("the third", got[2].CorrelationID, hexOf(t, got[1].ID))
			w.expect("a link out of the archive", got[3].CorrelationID, messages[3].CorrelationID)
		})
	}
}

func TestACorrelationIDNamesTheCopyOfAnotherJournal(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(2, true)
		messages[1].CorrelationID = hexOf(t, messages[0].ID)
		service := &recordingService{}
		w.send(w.archive("first.mqa", messages[:1]), Options{Local: service}, Counts{Confirmed: 1})
		if v := forecastOf(t, messages, Options{Local: service, State: w.state})[1]; v.Skip.Code != "" {
			t.Errorf("the forecast holds it back: %+v", v)
		}
		w.send(w.archive("both.mqa", messages), Options{Local: service}, Counts{Confirmed: 1, Skipped: 1})
		w.expect("the link", service.correlationID, hexOf(t, msmq.MessageID{Source: msmq.GUID{7}, Number: 101}.String()))
	})
}

type recordingService struct {
	localStandIn
	correlationID string
}

func (s *recordingService) Send(destination string, m *dump.Message) (string, error) {
	s.correlationID = m.CorrelationID
	return s.localStandIn.Send(destination, m)
}

func TestAnyOtherLinkIsHeld(t *testing.T) {
	for _, c := range []struct {
		name    string
		broken  int
		arrange func(m []dump.Message)
	}{
		{"to a later message", 1, func(m []dump.Message) { m[1].CorrelationID = hexOf(t, m[2].ID) }},
		{"to another queue", 1, func(m []dump.Message) { m[0].Destination += "2" }},
		{"through a held message", 2, func(m []dump.Message) { m[0].Expires, m[2].CorrelationID = time.Unix(1, 0), hexOf(t, m[1].ID) }},
		{"to an original that arrived", 0, func(m []dump.Message) { m[0].Acknowledged = dump.AckSeen }},
	} {
		simulate(t, func(w *world) {
			messages := numbered(3, false)
			messages[1].CorrelationID = hexOf(t, messages[0].ID)
			c.arrange(messages)
			path := w.archive("a.mqa", messages)
			report, err := w.try(w.ctx, path, Options{Allow: []string{hostA}})
			held := strings.Contains(codes(report), fmt.Sprint("link-broken=", c.broken))
			if err != nil || held != (c.broken > 0) || countForecast(w, messages, "link-broken") != c.broken {
				t.Errorf("%s: %s, %v", c.name, codes(report), err)
			}
			q, others := w.receiver(hostA, peer.Options{}), report.Skipped-c.broken
			w.send(path, Options{Allow: []string{hostA}, Release: AllowHarmful}, Counts{Confirmed: 3 - others, Skipped: others})
			if !slices.ContainsFunc(q.messages(), func(m dump.Message) bool { return m.CorrelationID == messages[1].CorrelationID }) {
				t.Errorf("%s: the released message has another correlation id", c.name)
			}
		})
	}
}

func TestALinkToAMessageThatExpiresWhileItWaitsIsHeld(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(3, false)
		messages[1].Expires, messages[2].CorrelationID = time.Now().Add(5*time.Second), hexOf(t, messages[1].ID)
		w.receiver(hostA, peer.Options{})
		w.expectIn(codes(w.send(w.archive("a.mqa", messages), Options{Rate: 0.1}, Counts{Confirmed: 1, Skipped: 2})), "expired=1", "link-broken=1")
	})
}

func TestTheDryRunSaysWhatWillArriveBehindItsSuccessors(t *testing.T) {
	simulate(t, func(w *world) {
		messages := numbered(5, true)
		for _, held := range []int{0, 2, 4} {
			messages[held].Origin.Carved = true
		}
		messages[2].Destination += "2"
		path, o := w.archive("a.mqa", messages), Options{Allow: []string{hostA}, Local: &localStandIn{}}
		before, err := w.try(w.ctx, path, o)
		if err != nil {
			t.Fatal(err)
		}
		w.expect("before", codes(before), "carved=3 held-behind=1")
		w.expectIn(before.Findings[0].Text, "\n- "+orders+": 2 messages\n- "+orders+"2: 1 message")
		w.send(path, o, Counts{Confirmed: 2, Skipped: 3})
		o.Release = IncludeCarved
		after, err := w.try(w.ctx, path, o)
		if err != nil {
			t.Fatal(err)
		}
		w.expect("after", codes(after), "sent-behind=1")
	})
}
