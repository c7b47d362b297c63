package synthcap

import (
	"net/netip"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/msmq/mqmessage"
)

const window = 64

// Session is a made-up MSMQ session in which the client sends and the server acknowledges.
type Session struct {
	*Conn
	// ClientID and ServerID are the queue managers' GUIDs, made from their addresses.
	ClientID, ServerID msmq.GUID

	sent, recoverable, stored uint16
	// replies counts what the server has sent, as its session headers must.
	replies, recoverableReplies uint16
	packet                      []byte
}

// ManagerID returns the GUID that a Session gives the queue manager at host.
func ManagerID(host netip.Addr) msmq.GUID {
	id := msmq.GUID(host.As16())
	for i, salt := range []byte("made-up GUID") {
		id[i] ^= salt + id[15]
	}
	return id
}

// Session writes the TCP and MSMQ handshakes and returns the session.
func (w *Writer) Session(client, server netip.AddrPort) *Session {
	s := NewSession(w.Dial(client, server))
	s.Handshake()
	return s
}

// NewSession returns a session on c without writing anything.
func NewSession(c *Conn) *Session {
	return &Session{Conn: c, ClientID: ManagerID(c.Client.Address.Addr()), ServerID: ManagerID(c.Server.Address.Addr())}
}

// Handshake writes both exchanges that open a session.
func (s *Session) Handshake() {
	s.Client.Send(msmq.Establish{Client: s.ClientID, OperatingSystem: msmq.ServerWithoutPing}.Append(nil, false))
	s.Server.Send(msmq.Establish{Client: s.ClientID, Server: s.ServerID, OperatingSystem: msmq.ServerWithoutPing}.Append(nil, false))
	parameters := msmq.Parameters{RecoverableAckTimeout: 500, AckTimeout: 20000, WindowSize: window}.Append(nil, false)
	s.Client.Send(parameters)
	s.Server.Send(parameters)
}

// Send writes a message from the client. One without an id is given one.
func (s *Session) Send(m dump.Message) {
	w := s.Client.writer
	u, err := mqmessage.Packet(&m)
	if m.ID == "" {
		u.ID = msmq.MessageID{Source: s.ClientID, Number: w.nextID()}
	}
	if s.encode(&u, err) {
		s.sent++
		if u.Recoverable {
			s.recoverable++
		}
		s.Client.Send(s.packet)
	}
}

// Acknowledge writes the server's session acknowledgments of everything sent so far.
func (s *Session) Acknowledge() {
	for first := true; first || s.stored != s.recoverable; first = false {
		header := msmq.SessionHeader{
			AckSequenceNumber: s.sent, WindowSize: window,
			UserMsgSequenceNumber: s.replies, RecoverableMsgSeqNumber: s.recoverableReplies,
		}
		if n := min(s.recoverable-s.stored, 32); n > 0 {
			header.RecoverableMsgAckSeqNumber, header.RecoverableMsgAckFlags = s.stored+1, 1<<n-1
			s.stored += n
		}
		s.Server.Send(header.AppendAck(nil))
	}
}

// Reply writes an order, final or administration acknowledgment from the server.
func (s *Session) Reply(ack msmq.Ack) {
	client := s.Client.Address.Addr()
	queue := msmq.OrderQueue(client)
	if ack.Kind == msmq.AdminAck {
		queue.Direct = msmq.AppendText(nil, "TCP:"+client.String()+`\private$\admin`)
	}
	u := ack.Message(queue)
	u.ID = msmq.MessageID{Source: s.ServerID, Number: s.Server.writer.nextID()}
	if s.encode(&u, nil) {
		s.replies++
		if u.Recoverable {
			s.recoverableReplies++
		}
		s.Server.Send(s.packet)
	}
}

func (s *Session) encode(u *msmq.UserMessage, err error) bool {
	if err == nil {
		s.packet, err = u.Append(s.packet[:0])
	}
	if w := s.Client.writer; w.err == nil {
		w.err = err
	}
	return err == nil
}

func (w *Writer) nextID() uint32 {
	w.ids++
	return w.ids
}
