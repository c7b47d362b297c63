package mqqb

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

// sessionHeaderSize bytes may follow a packet, outside the size that it states.
const sessionHeaderSize = 16

// read hands the next packet to use, which must not keep it.
func (s *Session) read(use func(*msmq.Packet) error) error {
	head, err := s.in.Peek(msmq.BaseHeaderSize)
	size, sizeErr := msmq.PacketSize(head)
	switch {
	case errors.Is(sizeErr, msmq.ErrMalformed):
		return fmt.Errorf("%w: %w", ErrProtocol, sizeErr)
	case err != nil && len(head) > 0:
		return cutShort(err)
	case err != nil:
		return err
	case size+sessionHeaderSize > bufferSize:
		return s.readLarge(size, use)
	}
	frame, err := s.in.Peek(size)
	if err == nil {
		size, _ = msmq.FrameSize(frame) // The header has been checked.
		frame, err = s.in.Peek(size)
	}
	if err != nil {
		return cutShort(err)
	}
	err = s.decode(frame, use)
	_, _ = s.in.Discard(size) // It cannot fail after Peek.
	return err
}

func (s *Session) readLarge(size int, use func(*msmq.Packet) error) error {
	if tokens := s.config.Large; tokens != nil {
		select {
		case tokens <- struct{}{}:
			defer func() { <-tokens }()
		case <-time.After(s.config.Timeout):
			return os.ErrDeadlineExceeded
		}
	}
	frame := make([]byte, size, size+sessionHeaderSize)
	if err := s.fill(frame); err != nil {
		return err
	}
	whole, _ := msmq.FrameSize(frame) // The header has been checked.
	frame = frame[:whole]
	if err := s.fill(frame[size:]); err != nil {
		return err
	}
	defer func() { s.packet = msmq.Packet{} }() // An idle session must not pin the frame.
	return s.decode(frame, use)
}

// fill allows each piece the timeout, so that a slow network is not taken for a dead one.
func (s *Session) fill(b []byte) error {
	for len(b) > 0 {
		if err := s.conn.SetReadDeadline(time.Now().Add(s.config.Timeout)); err != nil {
			return err
		}
		n, err := io.ReadFull(s.in, b[:min(len(b), bufferSize)])
		if err != nil {
			return cutShort(err)
		}
		b = b[n:]
	}
	return nil
}

func (s *Session) decode(frame []byte, use func(*msmq.Packet) error) error {
	if err := s.packet.Decode(frame); err != nil {
		return fmt.Errorf("%w: %w", ErrProtocol, err)
	}
	return use(&s.packet)
}

func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// Endpoint returns a TCP address in comparable form, with IPv4 never mapped into IPv6.
func Endpoint(a net.Addr) netip.AddrPort {
	tcp, _ := a.(*net.TCPAddr)
	endpoint := tcp.AddrPort()
	return netip.AddrPortFrom(endpoint.Addr().Unmap(), endpoint.Port())
}
