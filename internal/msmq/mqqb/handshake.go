package mqqb

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

// The shortest times that MS-MQQB 2.2.2.1 allows. A receiver's timers set the pace of a transfer.
const (
	recoverableAckMilliseconds = 500
	ackMilliseconds            = 20_000
)

// ErrRefused means that one side turned the session down.
var ErrRefused = errors.New("the queue manager refused the session")

// Initiate opens a session on a connection that the caller dialled (MS-MQQB 3.1.5.2).
// It closes the connection if that fails.
func Initiate(conn net.Conn, c Config) (*Session, error) {
	return newSession(conn, c).handshake((*Session).initiate)
}

// Accept opens a session on a connection that came in (MS-MQQB 3.1.5.3.1).
// It closes the connection if that fails.
func Accept(conn net.Conn, c Config) (*Session, error) {
	return newSession(conn, c).handshake((*Session).accept)
}

func (s *Session) handshake(steps func(*Session) error) (*Session, error) {
	err := s.conn.SetReadDeadline(time.Now().Add(s.config.Timeout))
	if err == nil {
		err = steps(s)
	}
	if err != nil {
		_ = s.conn.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) initiate() error {
	hello := msmq.Establish{Client: s.config.GUID, TimeStamp: uint32(time.Now().UnixMilli()), OperatingSystem: msmq.ServerWithoutPing}
	if err := s.write(hello.Append(nil, false)); err != nil {
		return err
	}
	answer, err := s.expect(msmq.KindEstablish)
	if err != nil {
		return err
	}
	if answer.Establish.Client != hello.Client {
		return fmt.Errorf("%w: the handshake's answer is meant for another queue manager", ErrProtocol)
	}
	s.peer = answer.Establish.Server
	offer := msmq.Parameters{RecoverableAckTimeout: recoverableAckMilliseconds, AckTimeout: ackMilliseconds, WindowSize: s.window}
	if err := s.write(offer.Append(nil, false)); err != nil {
		return err
	}
	if answer, err = s.expect(msmq.KindParameters); err != nil {
		return err
	}
	s.setPeerWindow(answer.Parameters.WindowSize)
	if s.window != offer.WindowSize {
		return s.write(s.header(0, 0).AppendAck(nil))
	}
	return nil
}

func (s *Session) accept() error {
	hello, err := s.expect(msmq.KindEstablish)
	if err != nil {
		return err
	}
	answer := hello.Establish
	s.peer = answer.Client
	refused := s.config.Refuse != nil && s.config.Refuse(answer.Client)
	if answer.Server.IsZero() {
		answer.Server = s.config.GUID
	}
	answer.OperatingSystem = msmq.ServerWithoutPing&^pingSkipped | answer.OperatingSystem&pingSkipped
	if err := s.write(answer.Append(nil, refused)); err != nil {
		return err
	}
	if refused {
		return ErrRefused
	}
	offer, err := s.expect(msmq.KindParameters)
	if err != nil {
		return err
	}
	s.setPeerWindow(offer.Parameters.WindowSize)
	offer.Parameters.WindowSize = s.window
	return s.write(offer.Parameters.Append(nil, false))
}

// pingSkipped is the SE bit, which an answer echoes.
const pingSkipped = 0x0100

func (s *Session) expect(kind msmq.Kind) (msmq.Packet, error) {
	var p msmq.Packet
	err := s.read(func(got *msmq.Packet) error {
		switch {
		case got.Kind != kind:
			return fmt.Errorf("%w: the handshake is out of order", ErrProtocol)
		case got.Refused:
			return ErrRefused
		}
		p = *got
		return nil
	})
	return p, err
}
