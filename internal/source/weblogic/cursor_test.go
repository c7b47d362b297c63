package weblogic

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/weblogic/jolokia"
)

// fakeAgent imitates Jolokia and a queue, for the faults that the real agent
// of the interop suite cannot be made to show.
type fakeAgent struct {
	size int
	// tamper may replace the value of a call. An error becomes status 500.
	tamper func(r jolokia.Request, value any) any
	// fault may answer a request in the agent's place, and says whether it did.
	fault func(w http.ResponseWriter, request string) bool
	open  atomic.Int32
}

func fakeRow(n int, body bool) map[string]any {
	content := ""
	if body {
		content = fmt.Sprintf("<mes:Body><mes:Text>body %d</mes:Text></mes:Body>", n)
	}
	return map[string]any{
		"Handle": n, "State": []int{1, 12, 1 | 32, 1 << 20}[n%4], "BodyIncluded": body, "ConsumerID": "c", "XidString": nil, "MessageSize": 100_000,
		"DestinationName": "M!Q", "MessageXMLText": `<?xml version="1.0"?>` + message(fmt.Sprintf("<mes:JMSMessageID>ID:%d</mes:JMSMessageID>", n), content),
	}
}

func argument(r jolokia.Request, i int) int {
	n, _ := r.Arguments[i].(float64)
	return int(n)
}

func (f *fakeAgent) answer(r jolokia.Request) map[string]any {
	var value any
	switch r.Operation {
	case "":
		if r.Path == "" {
			value = []string{"com.bea:Name=M!Q,ServerRuntime=s1,Type=JMSDestinationRuntime"}
		}
	case getMessages:
		f.open.Add(1)
		value = "cursor"
	case closeCursor:
		f.open.Add(-1)
	case getCursorSize:
		value = f.size
	case getMessage:
		value = fakeRow(argument(r, 1), true)
	case getItems:
		var rows []any
		for n := argument(r, 1); n < min(f.size, argument(r, 1)+argument(r, 2)); n++ {
			rows = append(rows, fakeRow(n, false))
		}
		value = rows
	}
	if f.tamper != nil {
		value = f.tamper(r, value)
	}
	if err, ok := value.(error); ok {
		return map[string]any{"status": 500, "error": err.Error()}
	}
	return map[string]any{"status": 200, "value": value}
}

func (f *fakeAgent) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if f.fault != nil && f.fault(w, string(body)) {
		return
	}
	var one jolokia.Request
	if json.Unmarshal(body, &one) == nil {
		_ = json.NewEncoder(w).Encode(f.answer(one))
		return
	}
	var batch []jolokia.Request
	_ = json.Unmarshal(body, &batch)
	var replies []any
	// Real Jolokia answers every request of a batch, but nothing may depend on that.
	for _, request := range batch[:min(len(batch), 15)] {
		replies = append(replies, f.answer(request))
	}
	_ = json.NewEncoder(w).Encode(replies)
}

func (f *fakeAgent) destination(t *testing.T) Destination {
	t.Helper()
	agent := httptest.NewServer(f)
	t.Cleanup(agent.Close)
	s, err := NewServer(agent.URL, jolokia.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s.pauses = make([]time.Duration, len(defaultPauses))
	all, err := s.Destinations(t.Context())
	if err != nil || len(all) != 1 {
		t.Fatal(all, err)
	}
	return all[0]
}

func checkFirstMessages(t *testing.T, messages []dump.Message) {
	t.Helper()
	for i, state := range []string{"visible", "receive transaction", "delayed", "0x100000"}[:min(4, len(messages))] {
		if m := messages[i]; m.State != state || string(m.Body) != fmt.Sprint("body ", i) || m.Destination != "M!Q" || m.JMS.Consumer != "c" {
			t.Errorf("message %d is %+v", i, m)
		}
	}
}

func TestEveryMessageIsReadOrReported(t *testing.T) {
	body := func(replace func(map[string]any) any) func(jolokia.Request, any) any {
		return func(r jolokia.Request, value any) any {
			if row, ok := value.(map[string]any); ok && argument(r, 1) == 7 {
				return replace(row)
			}
			return value
		}
	}
	page := func(replace func(start int, rows []any) any) func(jolokia.Request, any) any {
		return func(r jolokia.Request, value any) any {
			if rows, ok := value.([]any); ok {
				return replace(argument(r, 1), rows)
			}
			return value
		}
	}
	later := func(value any) func(jolokia.Request, any) any {
		return page(func(start int, rows []any) any {
			if start > 0 {
				return value
			}
			return rows
		})
	}
	for _, c := range []struct {
		name    string
		tamper  func(jolokia.Request, any) any
		read    int
		problem string
	}{
		{"intact", nil, 130, ""},
		{"short pages", page(func(_ int, rows []any) any { return rows[:min(len(rows), 7)] }), 130, ""},
		{"object limit", page(func(_ int, rows []any) any { return append(rows[:min(len(rows), 9)], "[Object limit exceeded]") }), 130, ""},
		{"rows as strings", page(func(int, []any) any { return []string{"CompositeDataSupport"} }), 0, "maxDepth"},
		{"ends early", later(nil), 100, "30 of the cursor's 130"},
		{"expires", later(errors.New("unknown cursor")), 100, "unknown cursor"},
		{"repeats", later([]any{fakeRow(99, false)}), 100, "twice"},
		{"consumed", body(func(map[string]any) any { return nil }), 129, "message 8 (ID:7) is missing"},
		{"throws", body(func(map[string]any) any { return errors.New("paged out") }), 129, "paged out"},
		{"no body", body(func(map[string]any) any { return fakeRow(7, false) }), 129, "left out its body"},
		{"wrong body", body(func(map[string]any) any { return fakeRow(8, true) }), 129, "another message"},
		{"cut body", body(func(row map[string]any) any { row["MessageXMLText"] = "[Object limit exceeded]"; return row }), 129, "maxObjects"},
	} {
		t.Run(c.name, func(t *testing.T) {
			agent := &fakeAgent{size: 130, tamper: c.tamper}
			cursor, err := agent.destination(t).Open(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			messages, damage := collect(t, cursor.Messages(t.Context()))
			if len(messages) != c.read || (c.problem == "") != (len(damage) == 0) {
				t.Fatalf("read %d, want %d; damage %v", len(messages), c.read, damage)
			}
			if len(damage) > 0 && (damage[0].Lost != 130-c.read || !strings.Contains(damage[0].Error(), c.problem)) {
				t.Errorf("lost %d: %v", damage[0].Lost, damage[0])
			}
			checkFirstMessages(t, messages)
		})
	}
}

func TestReadingCallsAreRepeatedAndOpeningIsNot(t *testing.T) {
	faults := map[string]func(http.ResponseWriter){
		"gateway": func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadGateway) },
		"dropped": func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
		"cut": func(w http.ResponseWriter) {
			w.Header().Set("Content-Length", "1000")
			_, _ = io.WriteString(w, `{"status":200,`)
		},
	}
	for name, fail := range faults {
		for _, c := range []struct {
			call                  string
			failures, calls, read int
		}{{`"search"`, 3, 0, 30}, {getCursorSize, 3, 4, 30}, {getItems, 3, 4, 30}, {getMessage, 3, 0, 30}, {getItems, 99, 4, 0}, {getMessages, 1, 1, 0}} {
			var calls atomic.Int32
			agent := &fakeAgent{size: 30, fault: func(w http.ResponseWriter, request string) bool {
				failing := strings.Contains(request, c.call) && int(calls.Add(1)) <= c.failures
				if failing {
					fail(w)
				}
				return failing
			}}
			var messages []dump.Message
			var damage []*dump.DamageError
			cursor, err := agent.destination(t).Open(t.Context())
			if err == nil {
				messages, damage = collect(t, cursor.Messages(t.Context()))
			}
			if reported := err != nil || len(damage) > 0; len(messages) != c.read || reported != (c.read == 0) || c.calls != 0 && int(calls.Load()) != c.calls {
				t.Errorf("%s %d times in %s: read %d in %d calls; %v %v", name, c.failures, c.call, len(messages), calls.Load(), err, damage)
			}
		}
	}
}

func TestAnOperationThatThrowsOnceCostsNoMessage(t *testing.T) {
	for _, operation := range []string{getCursorSize, getItems, getMessage} {
		var threw atomic.Bool
		agent := &fakeAgent{size: 30, tamper: func(r jolokia.Request, value any) any {
			if r.Operation == operation && !threw.Swap(true) {
				return errors.New("the store is busy")
			}
			return value
		}}
		cursor, err := agent.destination(t).Open(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		if messages, damage := collect(t, cursor.Messages(t.Context())); len(messages) != 30 || len(damage) > 0 {
			t.Errorf("%s: read %d, damage %v", operation, len(messages), damage)
		}
	}
}

func TestNothingIsRepeatedOnceTheCursorHasExpired(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		err := (&Server{pauses: defaultPauses}).retry(t.Context(), func() error {
			calls++
			time.Sleep(idleSeconds * time.Second / 2)
			return jolokia.ErrInterrupted
		})
		if calls != 2 || err == nil {
			t.Errorf("%d calls: %v", calls, err)
		}
	})
}

func TestCancellationLeavesNoCursor(t *testing.T) {
	for _, during := range []string{getMessages, getCursorSize, getItems, getMessage} {
		ctx, cancel := context.WithCancel(t.Context())
		agent := &fakeAgent{size: 130, tamper: func(r jolokia.Request, value any) any {
			if r.Operation == during {
				cancel()
			}
			return value
		}}
		cursor, err := agent.destination(t).Open(ctx)
		if err == nil {
			for _, last := range cursor.Messages(ctx) {
				err = last
			}
			err = errors.Join(err, cursor.Close())
		}
		if !errors.Is(err, context.Canceled) || agent.open.Load() != 0 {
			t.Errorf("cancelled in %s: %v, with %d cursors open", during, err, agent.open.Load())
		}
		cancel()
	}
}

func TestMatch(t *testing.T) {
	var all []Destination
	for _, name := range []string{"A!In", "B!In", "B!JMS1@Out", "B!JMS2@server2@Out", "B!JMS1@OutError", "Plain"} {
		all = append(all, Destination{Name: name})
	}
	for name, want := range map[string]string{
		"A!In": "A!In", "B!Out": "B!JMS1@Out B!JMS2@server2@Out", "Out": "B!JMS1@Out B!JMS2@server2@Out", "B!JMS1@Out": "B!JMS1@Out", "Plain": "Plain",
		"In":      `several modules have a destination named "In"; give one of A!In, B!In`,
		"jms/out": `no destination is named "jms/out"; give its name in the JMS module, not its JNDI name, such as B!Out, B!OutError`,
	} {
		matched, err := match(all, name)
		var got []string
		for _, d := range matched {
			got = append(got, d.Name)
		}
		if err != nil {
			got = slices.Insert(got, 0, err.Error())
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %s", name, got, want)
		}
	}
}

func FuzzRow(f *testing.F) {
	seed, _ := json.Marshal(fakeRow(1, true))
	f.Add(seed)
	f.Add([]byte(`{"Handle":"1","State":"[Object limit exceeded]"}`))
	f.Fuzz(func(t *testing.T, value []byte) {
		handle := jolokia.Long(1)
		if m, err := withBody(row{Handle: &handle}, jolokia.Reply{Status: 200, Value: value}); err == nil && m.JMS == nil {
			t.Fatal("no error and no message")
		}
	})
}

func TestASizeThatIsTooSmallIsNoticed(t *testing.T) {
	agent := &fakeAgent{size: 30, tamper: func(r jolokia.Request, value any) any {
		if r.Operation == getCursorSize {
			return 25
		}
		return value
	}}
	cursor, err := agent.destination(t).Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if messages, damage := collect(t, cursor.Messages(t.Context())); len(messages) != 30 || len(damage) != 1 {
		t.Errorf("read %d, damage %v", len(messages), damage)
	}
}
