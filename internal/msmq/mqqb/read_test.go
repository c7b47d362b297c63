package mqqb

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/mqrescue/mqrescue/internal/msmq"
)

func TestAPiggybackedHeaderIsReadInsideAndOutsideThePacket(t *testing.T) {
	sizes := []int{10, 2 * bufferSize}
	for size := bufferSize - 160; size < bufferSize-100; size += 4 { // Around the size that no longer fits the buffer.
		sizes = append(sizes, size)
	}
	for _, size := range sizes {
		for _, inside := range []bool{false, true} {
			p := msmq.Packet{
				User:       msmq.UserMessage{Body: make([]byte, size)},
				HasSession: true, Session: msmq.SessionHeader{AckSequenceNumber: 1, WindowSize: 64},
			}
			frame, _ := p.Append(nil)
			if inside {
				binary.LittleEndian.PutUint32(frame[8:], uint32(len(frame)))
			}
			s, _ := accepted(t, slices.Concat(frame, frame))
			var got recorder
			if err := s.Send(nil, []Sent{{Tag: 7}}); err != nil {
				t.Fatal(err)
			}
			if err := s.Run(&got); !errors.Is(err, io.EOF) || got.messages != 2 || !slices.Equal(got.tags, []uint32{7}) {
				t.Errorf("body of %d bytes, inside: %v: %+v, %v", size, inside, got, err)
			}
		}
	}
}
