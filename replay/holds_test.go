package replay

import (
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/hold"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

func TestWhatIsHeldAndWhatGoesWithoutAFlag(t *testing.T) {
	now := time.Now()
	const someID = "1111111122223333444455555555555501000000"
	nack := func(m *dump.Message) {
		m.Class, m.CorrelationID, m.ResponseQueue, m.Transactional, m.MSMQ = uint16(msmq.NackBadQueue), someID, orders, false, nil
	}
	withTo := func(to string) func(*dump.Message) {
		return func(m *dump.Message) {
			m.Body = []byte(replaceLast(string(m.Body), "net.msmq://old.example/private/orders", to))
		}
	}
	for _, c := range []struct {
		name    string
		options Options
		edit    func(*dump.Message)
		want    hold.Set
	}{
		{"a default message", Options{}, func(*dump.Message) {}, 0},
		{"no SID to lose", Options{}, func(m *dump.Message) { m.MSMQ = nil }, 0},
		{"a domain account", Options{Local: &localStandIn{}}, func(*dump.Message) {}, 0},
		{"a local account", Options{Local: &localStandIn{localAccount: true}}, func(*dump.Message) {}, hold.NoSender},
		{"a local account, not WCF", Options{Local: &localStandIn{localAccount: true}}, func(m *dump.Message) { m.Body = []byte("text") }, 0},
		{"a minute to live", Options{}, func(m *dump.Message) { m.Expires = now.Add(time.Minute) }, hold.LittleLife},
		{"a minute to live, dead-lettered", Options{Local: &localStandIn{}}, func(m *dump.Message) { m.Expires = now.Add(time.Minute) }, 0},
		{"a dead letter", Options{}, func(m *dump.Message) { m.Class = uint16(msmq.NackReceiveTimeout) }, 0},
		{"a reply among the dead letters", Options{}, func(m *dump.Message) { nack(m); m.Origin.Queue = `DIRECT=OS:.\SYSTEM$;DEADLETTER` }, 0},
		{"a negative acknowledgment", Options{}, nack, hold.Acknowledgment},
		{"captured, never acknowledged", Options{}, func(m *dump.Message) { m.Origin.Frame, m.Acknowledged = 4, dump.AckMissing }, 0},
		{"captured, fate unknown", Options{}, func(m *dump.Message) { m.Origin.Frame = 4 }, hold.FateUnknown},
		{"To names another queue", Options{}, withTo("net.msmq://old.example/private/other"), hold.Mismatch},
		{"To is a logical address", Options{}, withTo("urn:shop:orders"), 0},
	} {
		m := defaultWCF(now)
		m.Destination, m.Body = orders, wcfBody("orders")
		c.edit(&m)
		for _, release := range []hold.Set{0, ^(Renew | c.want), c.want} {
			c.options.Release = release
			if got := forecastOf(t, []dump.Message{m}, c.options)[0]; got.Skip.Code != skipFor(c.want&^release).reason().Code {
				t.Errorf("%s, released %v: %+v", c.name, release.Has(c.want), got)
			}
		}
	}
}

func replaceLast(text, old, with string) string {
	at := strings.LastIndex(text, old)
	return text[:at] + with + text[at+len(old):]
}
