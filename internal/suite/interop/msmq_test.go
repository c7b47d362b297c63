//go:build interop

package interop

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

// The frames are the hex dumps of MS-MQQB 4.1, each with a file of the values in it.
func TestMSMQSpecificationFrames(t *testing.T) {
	for _, name := range []string{
		"frame1-ping-request", "frame2-ping-response", "frame3-establish-request", "frame4-establish-response",
		"frame5-params-request", "frame6-params-response", "frame7-user-message", "frame8-session-ack",
	} {
		t.Run(name, func(t *testing.T) {
			frame, frameErr := os.ReadFile(sharedPath(t, "wire", "mqqb", name+".bin"))
			text, textErr := os.ReadFile(sharedPath(t, "wire", "mqqb", name+".json"))
			var stated struct {
				Truncated bool
				Fields    map[string]any
			}
			decoder := json.NewDecoder(strings.NewReader(string(text)))
			decoder.UseNumber()
			if err := errors.Join(frameErr, textErr, decoder.Decode(&stated)); err != nil {
				t.Fatal(err)
			}
			got, err := msmqFields(frame)
			if err != nil && !stated.Truncated || errors.Is(err, msmq.ErrTruncated) != stated.Truncated {
				t.Fatal(err)
			}
			for key, want := range stated.Fields {
				// These hold junk or a constant, and are not decoded.
				if key != "padding" && key != "flags" && key != "signature" && fmt.Sprint(got[key]) != fmt.Sprint(want) {
					t.Errorf("%s: %v, want %v", key, got[key], want)
				}
			}
		})
	}
}

func msmqFields(frame []byte) (map[string]any, error) {
	if ping, ok := msmq.DecodePing(frame); ok {
		return map[string]any{"cookie": ping.Cookie, "qm_guid": ping.Manager}, nil
	}
	var p msmq.Packet
	err := p.Decode(frame)
	e, s, m := p.Establish, p.Session, p.User
	switch p.Kind {
	case msmq.KindEstablish:
		return map[string]any{"client": e.Client, "server": e.Server, "timestamp": e.TimeStamp, "os_flags": e.OperatingSystem, "refused": p.Refused}, err
	case msmq.KindParameters:
		return map[string]any{
			"refused": p.Refused, "recoverable_ack_ms": p.Parameters.RecoverableAckTimeout, "ack_ms": p.Parameters.AckTimeout, "window": p.Parameters.WindowSize,
		}, err
	case msmq.KindSessionAck:
		return map[string]any{
			"ack": s.AckSequenceNumber, "recoverable_base": s.RecoverableMsgAckSeqNumber, "recoverable_mask": s.RecoverableMsgAckFlags,
			"sent": s.UserMsgSequenceNumber, "recoverable_sent": s.RecoverableMsgSeqNumber, "window": s.WindowSize,
		}, err
	}
	h := hex.EncodeToString
	fields := map[string]any{
		"priority": m.Priority, "ttrq": m.TimeToReachQueue, "ttbr": m.TimeToBeReceived, "source": m.ID.Source, "id": m.ID.Number,
		"dest_qm": m.QueueManagerAddress, "sent_time": m.SentTime, "hops": m.Hops, "recoverable": m.Recoverable, "dead_letter": m.DeadLetter,
		"journal": m.Journal, "destination": m.Destination.Direct, "acks": m.Acknowledge, "label": m.Label, "msg_class": uint16(m.Class),
		"correlation_id": h(m.CorrelationID[:]), "body_type": m.BodyType, "app_specific": m.ApplicationTag, "privacy": m.PrivacyLevel,
		"hash_alg": m.HashAlgorithm, "encryption_alg": m.EncryptionAlgorithm, "extension": h(m.Extension), "body": h(m.Body),
		"missing": int(m.PacketSize) - len(frame) - 2, // The last two bytes would be padding.
		"security": map[string]any{
			"flags": m.Security.SenderIDType, "sender_id": h(m.Security.SenderID), "key": h(m.Security.EncryptionKey),
			"signature": h(m.Security.Signature), "cert": h(m.Security.SenderCert), "provider": h(m.Security.ProviderInfo),
		},
	}
	for key, present := range map[string]bool{
		"admin_queue": m.Admin.Kind != msmq.NoQueue, "response_queue": m.Response.Kind != msmq.NoQueue,
		"connector": !m.ConnectorType.IsZero(), "tx": m.Transactional, "session": p.HasSession,
	} {
		if present {
			fields[key] = "present"
		}
	}
	return fields, err
}
