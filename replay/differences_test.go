package replay

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
)

var userSID = []byte{1, 1, 0, 0, 0, 0, 0, 5, 20, 0, 0, 0}

// defaultWCF returns a message with the properties that NetMsmqBinding gives it by default.
func defaultWCF(now time.Time) dump.Message {
	return dump.Message{
		Sent: now.Add(-time.Hour), Expires: now.Add(23 * time.Hour), Recoverable: true, Transactional: true,
		MSMQ: &dump.MSMQ{
			SenderID: userSID, SenderIDType: 1, Signature: []byte("signature"), SenderCertificate: []byte("certificate"),
			Authenticated: true, DefaultProvider: true, DeadLetter: true, TimeToBeReceived: new(uint32(86400)),
		},
	}
}

func TestWhatACopyKeepsAndLoses(t *testing.T) {
	const day = 24 * time.Hour
	now, local := time.Unix(1_800_000_000, 0), &localStandIn{}
	noSID := func(m *dump.Message) { m.MSMQ.SenderID, m.MSMQ.SenderIDType = nil, 0 }
	nearlyOver := func(m *dump.Message) { m.Sent, m.Expires = now.Add(time.Minute-day), now.Add(time.Minute) }
	for _, c := range []struct {
		name            string
		options         Options
		edit            func(*dump.Message)
		codes           string
		sid, deadLetter bool
		life            time.Duration
	}{
		{"on the wire", Options{}, nil, "dead-letter-dropped signature-stripped", true, false, 23 * time.Hour},
		{"plain", Options{Transactional: new(false)}, nil, "signature-stripped kind-changed", true, true, 23 * time.Hour},
		{"local", Options{Local: local}, nil, "signature-stripped sender-replaced", true, true, 23 * time.Hour},
		{"signed", Options{Local: local, Sign: true}, nil, "signature-replaced sender-replaced", true, true, 23 * time.Hour},
		{"dropped", Options{DropSender: true}, nil, "no-sender dead-letter-dropped signature-stripped sender-removed", false, false, 23 * time.Hour},
		{"local account", Options{Local: &localStandIn{localAccount: true}}, nil, "no-sender signature-stripped sender-removed", true, true, 23 * time.Hour},
		{"certificate mode", Options{}, noSID, "certificate-dropped dead-letter-dropped signature-stripped", false, false, 23 * time.Hour},
		{"no properties", Options{}, func(m *dump.Message) { m.MSMQ = nil }, "no-sender", false, false, 23 * time.Hour},
		{"a machine's id", Options{}, func(m *dump.Message) { m.MSMQ = &dump.MSMQ{SenderID: make([]byte, 16), SenderIDType: 2} }, "no-sender headers-dropped", false, false, 23 * time.Hour},
		{"rewritten", Options{}, func(m *dump.Message) {
			m.MSMQ = &dump.MSMQ{SenderID: userSID, SignatureDropped: true, PrivacyLevel: 5}
		}, "encryption-dropped signature-stripped", true, false, 23 * time.Hour},
		{"own dead-letter queue", Options{}, func(m *dump.Message) {
			m.Transactional, m.Class, m.MSMQ = false, uint16(msmq.ClassReceived), &dump.MSMQ{SenderID: userSID, DeadLetter: true, DeadLetterQueue: `.\private$\dead`}
		}, "dead-letter-queue-changed class-reset", true, true, 23 * time.Hour},
		{"nearly over", Options{}, nearlyOver, "little-life dead-letter-dropped signature-stripped", true, false, time.Minute},
		{"renewed", Options{Renew: true}, nearlyOver, "dead-letter-dropped signature-stripped renewed", true, false, day},
		{"no need to renew", Options{Renew: true}, nil, "dead-letter-dropped signature-stripped", true, false, 23 * time.Hour},
	} {
		m, p := defaultWCF(now), preview{}
		if c.edit != nil {
			c.edit(&m)
		}
		differences, err := c.options.foresee(&p, &m, true, adminQueue(ip(hostA)), now)
		var counts differenceCounts
		counts.add(differences)
		var codes []string
		for _, f := range counts.findings() {
			codes = append(codes, f.Code)
		}
		if got := strings.Join(codes, " "); got != c.codes || err != nil {
			t.Errorf("%s: %q, want %q; %v", c.name, got, c.codes, err)
		}
		var sent msmq.Packet
		if err := sent.Decode(p.packet); err != nil {
			t.Fatal(err)
		}
		u, life := sent.User, time.Duration(sent.User.TimeToBeReceived)*time.Second
		if bytes.Equal(u.Security.SenderID, userSID) != c.sid || u.DeadLetter != c.deadLetter || life != c.life ||
			u.Class != 0 || len(u.Security.Signature)+len(u.Security.SenderCert) > 0 || p.out.MSMQ.Authenticated != c.options.Sign {
			t.Errorf("%s: the copy is %+v", c.name, u)
		}
	}
}

// MS-MQQB 4.1.7 has the flags 0x0001 before the sizes and the SID.
func TestABareSIDHasTheFlagsThatWindowsSends(t *testing.T) {
	m, p := defaultWCF(time.Now()), preview{}
	if _, err := new(Options).foresee(&p, &m, true, adminQueue(ip(hostA)), time.Now()); err != nil {
		t.Fatal(err)
	}
	if flags := binary.LittleEndian.Uint16(p.packet[bytes.Index(p.packet, userSID)-16:]); flags != 0x0001 {
		t.Errorf("the security flags are %#04x", flags)
	}
}
