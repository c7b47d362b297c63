package replay

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"time"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/safefile"
)

// spool is a temporary file from which any one message can be read alone. Without it, thousands
// of queues whose messages are mixed would each have the archive's blocks decoded anew.
type spool struct {
	file *safefile.Scratch
	// starts says where each block's messages begin, and ends where each message ends, counted from there.
	starts []int64
	ends   []uint32
}

// newSpool copies the messages that are wanted.
func newSpool(s *source) (*spool, error) {
	file, err := safefile.CreateScratch()
	if err != nil {
		return nil, err
	}
	p := &spool{file: file, ends: make([]uint32, s.messages)}
	if err := p.fill(s); err != nil {
		_ = file.Close()
		return nil, err
	}
	return p, nil
}

func (p *spool) fill(s *source) error {
	out := bufio.NewWriterSize(p.file, 256<<10)
	var records []byte
	var offset int64
	for _, place := range s.blocks {
		b, err := s.load(place)
		records = records[:0]
		for i := 0; i < len(b.messages) && err == nil; i++ {
			if s.needed[b.first+i] {
				records, err = appendSpooled(records, &b.messages[i])
			}
			p.ends[b.first+i] = uint32(len(records))
		}
		if err == nil {
			_, err = out.Write(records)
		}
		if err != nil {
			return err
		}
		p.starts, offset = append(p.starts, offset), offset+int64(len(records))
	}
	return out.Flush()
}

// span returns where a message lies, given its block's number and first position. Its size is 0 if it was not wanted.
func (p *spool) span(block, first, position int) (offset int64, size int) {
	var start uint32
	if position > first {
		start = p.ends[position-1]
	}
	return p.starts[block] + int64(start), int(p.ends[position] - start)
}

func (p *spool) read(offset int64, size int) (*dump.Message, error) {
	record := make([]byte, size)
	if _, err := p.file.ReadAt(record, offset); err != nil {
		return nil, err
	}
	return parseSpooled(record)
}

// appendSpooled keeps all of an MSMQ message except the parts that only say where it was found.
func appendSpooled(b []byte, m *dump.Message) (_ []byte, err error) {
	var properties []byte
	if m.MSMQ != nil {
		properties, err = json.Marshal(m.MSMQ)
	}
	for _, text := range [...]string{m.ID, m.Label, m.Destination, m.ResponseQueue, m.AdminQueue, m.CorrelationID} {
		b = archive.AppendBytes(b, text)
	}
	for _, n := range [...]uint64{
		uint64(m.Sent.UnixMilli()), uint64(m.Expires.UnixMilli()), uint64(m.Priority), bit(m.Recoverable), bit(m.Transactional),
		uint64(m.AppSpecific), uint64(m.BodyType), uint64(m.Class),
	} {
		b = binary.AppendUvarint(b, n)
	}
	return archive.AppendBytes(archive.AppendBytes(archive.AppendBytes(b, m.Extension), m.Body), properties), err
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func parseSpooled(record []byte) (*dump.Message, error) {
	c := archive.Cursor{Rest: record}
	m := &dump.Message{
		ID: c.Text(), Label: c.Text(), Destination: c.Text(), ResponseQueue: c.Text(), AdminQueue: c.Text(), CorrelationID: c.Text(),
		Sent: time.UnixMilli(int64(c.Uint())).UTC(), Expires: time.UnixMilli(int64(c.Uint())).UTC(),
		Priority: uint8(c.Uint()), Recoverable: c.Uint() != 0, Transactional: c.Uint() != 0,
		AppSpecific: uint32(c.Uint()), BodyType: uint32(c.Uint()), Class: uint16(c.Uint()),
		Extension: c.Take(c.Uint()), Body: c.Take(c.Uint()),
	}
	if properties := c.Take(c.Uint()); len(properties) > 0 {
		return m, json.Unmarshal(properties, &m.MSMQ)
	}
	return m, c.Err()
}
