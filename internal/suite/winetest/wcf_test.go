//go:build windows && wine

package winetest

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/internal/live/mqrt"
	"github.com/mqrescue/mqrescue/internal/live/mqrt/mqrttest"
)

// expectCopies checks what a default WCF service, and the sender's operator, need of each copy in a far queue.
func (m *machine) expectCopies(name, uri string, life time.Duration, labels ...string) {
	m.Helper()
	m.holds(name, labels...)
	for _, got := range m.read(name, false) {
		left := time.Duration(got.TimeToBeReceived) * time.Second
		if !bytes.Equal(got.Body, mqrttest.WCFBody(uri, got.Label)) || len(got.SenderID) == 0 || got.FirstInXact == 0 || got.Class != 0 ||
			got.BodyType != mqrttest.DefaultWCF(nil).BodyType || got.Journal != mqrt.JournalDeadLetter || (left-life).Abs() > 10*time.Minute ||
			!strings.HasPrefix(got.AdminQueue, "DIRECT=") {
			m.Errorf("with %s left, %s holds %q in %+v", left, name, got.Body, got)
		}
	}
}

// Wine's only account is a local one, whose SID Windows would not send to another machine. The stand-in sends it.
const asDomainUser = "--allow-harmful=no-sender"

func TestADefaultWCFBacklogMoves(t *testing.T) {
	for name, uri := range map[string]string{
		`DIRECT=TCP:198.51.100.7\private$\orders`:        "net.msmq://198.51.100.7/private/orders",
		`DIRECT=TCP:198.51.100.7\private$\domain-orders`: "net.msmq://198.51.100.7/private/domain-orders",
	} {
		m := newMachine(t)
		m.backlog(13*time.Hour, "a", "b", "c")
		m.says(3, []string{"no-sender (3 messages)"}, "move", "--from", stuck, "--to", name, "--execute")
		m.holds(stuck, "a", "b", "c")
		m.expect(0, "total=3 rewritten=3 confirmed=3 removed=3", "move", "--from", stuck, "--to", name, "--execute", asDomainUser)
		m.holds(stuck)
		m.expectCopies(name, uri, 11*time.Hour, "a", "b", "c")
	}
}

// This is the move that scripts/acceptance makes on real Windows.
func TestABacklogForAHostNameMovesToThisMachine(t *testing.T) {
	const from = `DIRECT=OS:old.invalid\private$\old`
	m := newMachine(t)
	must(m.service.Create(`.\private$\new`, "", true))
	m.send(from, true, mqrttest.DefaultWCF(mqrttest.WCFBody("net.msmq://old.invalid/private/old", "")))
	host := must(m.service.Machine()).Name
	to := `DIRECT=OS:` + host + `\private$\new`
	m.expect(0, "rewritten=1 confirmed=1 removed=1", "move", "--from", from, "--to", to, "--dir", "folder", "--execute")
	if got := m.read(to, false); len(got) != 1 || !bytes.EqualFold(got[0].Body, mqrttest.WCFBody("net.msmq://"+host+"/private/new", "")) {
		t.Errorf("%s holds %+v", to, got)
	}
}

func TestAQueueThatDemandsAuthenticationTakesSignedCopies(t *testing.T) {
	const name = `DIRECT=TCP:198.51.100.7\private$\authenticated`
	m := newMachine(t)
	m.backlog(time.Hour, "a", "b")
	args := []string{"move", "--from", stuck, "--to", name, "--sign", "--execute", asDomainUser}
	m.env = []string{"MQRT_STANDIN_MODE=nocert"}
	m.says(3, []string{"cannot sign"}, args...)
	m.holds(stuck, "a", "b")
	m.expect(0, "confirmed=2 removed=2", args...)
	m.expectCopies(name, "net.msmq://198.51.100.7/private/authenticated", 23*time.Hour, "a", "b")
}

func TestExpiredDeadLettersMoveOnlyWhenRenewed(t *testing.T) {
	const dead = `DIRECT=OS:.\SYSTEM$;DEADXACT`
	m := newMachine(t)
	m.backlog(25*time.Hour, "a", "b")
	args := []string{"move", "--from", dead, "--to", right, "--merge", "--execute", asDomainUser}
	m.says(3, []string{"--renew"}, args...)
	m.holds(dead, "a", "b")
	m.expect(0, "confirmed=2 removed=2", append(args, "--renew")...)
	m.holds(dead)
	m.expectCopies(right, "net.msmq://198.51.100.7/private/orders2", 25*time.Hour, "a", "b")
}
