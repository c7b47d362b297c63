package dump

import (
	"errors"
	"fmt"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/parallel"
)

// storedBlock is a block's place in an archive.
type storedBlock struct {
	file   archive.File
	record *archive.Record
	// traits are the distinct ones, in the order of their section.
	traits []*Traits
	// lostRedundancy is set when damaged sections were dropped from record, which must then not be copied.
	lostRedundancy bool
	// unnumbered is that of the block's [Reader].
	unnumbered func() (repeats, error)
}

var scratchColumns parallel.Pool[Column]

func (c *Column) recycle() { scratchColumns.Put(c, cap(c.Data)) }

// encodeBlock returns the sections that store the messages.
func encodeBlock(full batch, effort archive.Effort) (*archive.Record, error) {
	messages := full.messages
	properties, err := encodeProperties(messages)
	if err != nil {
		return nil, err
	}
	distinct, slots := deriveTraits(messages, full.traits)
	record := &archive.Record{Kind: archive.Block, Count: len(messages)}
	// Rows hardly compress, and every command reads them.
	record.Sections = append(record.Sections, archive.Plain(archive.Rows, appendRows(appendTraitsHashes(nil, distinct), messages, slots)))
	add := func(id archive.SectionID, content []byte) {
		if err == nil && (len(content) > 0 || id == archive.Bodies) {
			var s archive.Section
			if id == archive.Bodies {
				s, err = archive.Compressed(id, content, effort)
			} else {
				s, err = archive.Compressed(id, content, archive.Small) // These are too small to be worth haste.
			}
			record.Sections = append(record.Sections, s)
		}
	}
	add(archive.Traits, encodeTraits(distinct))
	add(archive.Properties, properties)
	add(archive.Origins, encodeOrigins(messages))
	if fingerprints := encodeFingerprints(messages); fingerprints != nil {
		record.Sections = append(record.Sections, archive.Plain(archive.Fingerprints, fingerprints))
	}

	column := scratchColumns.Get()
	defer column.recycle()
	gather(column, messages, idOf)
	add(archive.IDs, column.encode())
	gather(column, messages, labelOf)
	add(archive.Labels, column.encode())
	gather(column, messages, extensionOf)
	add(archive.Extensions, column.encode())
	bodies := column
	if len(messages) == 1 {
		bodies = &Column{Data: messages[0].Body, Ends: []int{len(messages[0].Body)}}
	} else {
		gather(bodies, messages, bodyOf)
	}
	add(archive.Bodies, bodies.Data)
	if err != nil {
		return nil, err
	}
	return record, addIndexes(record, full, slots)
}

func (s *storedBlock) read(id archive.SectionID, buffer []byte) ([]byte, error) {
	return s.record.Section(id).Read(s.file, buffer)
}

func (s *storedBlock) readValues(id archive.SectionID, into *Column) error {
	section, err := s.read(id, into.Data)
	if err != nil {
		return err
	}
	return into.decode(section, s.record.Count)
}

func (s *storedBlock) readColumn(kind ColumnKind, rows []Row, into *Column) error {
	switch kind {
	case Labels:
		return s.readValues(archive.Labels, into)
	case Extensions:
		return s.readValues(archive.Extensions, into)
	case IDs:
		return s.readValues(archive.IDs, into)
	case Bodies:
	}
	bodies, err := s.read(archive.Bodies, into.Data)
	if err != nil {
		return err
	}
	into.Data, into.Ends = bodies, into.Ends[:0]
	end := 0
	for i := range rows {
		end += int(rows[i].Size)
		into.Ends = append(into.Ends, end)
	}
	if end != len(bodies) {
		return fmt.Errorf("%w: the bodies take %d bytes, not %d", archive.ErrCorrupt, len(bodies), end)
	}
	return nil
}

func (s *storedBlock) readHeaders(rows []Row) ([]Message, error) {
	messages := make([]Message, len(rows))
	for i := range rows {
		m, t := &messages[i], rows[i].Traits
		m.Destination, m.ResponseQueue, m.AdminQueue = t.Destination, t.responseQueue, t.adminQueue
		m.Priority, m.Recoverable, m.Transactional = t.Priority, t.Recoverable, t.Transactional
		m.Class, m.State, m.Acknowledged = t.Class, t.State, t.Acknowledged
	}
	if err := s.readTexts(archive.IDs, func(i int, id string) { messages[i].ID = id }); err != nil {
		return nil, err
	}
	if err := s.readTexts(archive.Labels, func(i int, label string) { messages[i].Label = label }); err != nil {
		return nil, err
	}
	var extensions Column
	if err := s.readValues(archive.Extensions, &extensions); err != nil {
		return nil, err
	}
	for i := range messages {
		messages[i].Extension = extensions.At(i)
	}
	section, err := s.read(archive.Properties, nil)
	if err != nil {
		return nil, err
	}
	if err := decodeProperties(section, rows, messages); err != nil {
		return nil, err
	}
	if section, err = s.read(archive.Origins, section); err != nil {
		return nil, err
	}
	if err := decodeOrigins(section, messages); err != nil {
		return nil, err
	}
	if section, err = s.read(archive.Fingerprints, section); err != nil {
		return nil, err
	}
	return messages, decodeFingerprints(section, messages)
}

// readTexts hands out the values of a column as parts of one string.
func (s *storedBlock) readTexts(id archive.SectionID, set func(int, string)) error {
	column := scratchColumns.Get()
	defer column.recycle()
	if err := s.readValues(id, column); err != nil || len(column.Data) == 0 {
		return err
	}
	texts, start := string(column.Data), 0
	for i, end := range column.Ends {
		set(i, texts[start:end])
		start = end
	}
	return nil
}

// copy returns the block's record with its checked bytes, ready to be written again.
func (s *storedBlock) copy() (*archive.Record, error) {
	record := &archive.Record{Kind: archive.Block, Count: s.record.Count}
	for _, section := range s.record.Sections {
		var err error
		if section.Stored, err = section.ReadStored(s.file, nil); err != nil {
			return nil, err
		}
		record.Sections = append(record.Sections, section)
	}
	return record, nil
}

// failure turns an error of a stored block into the one that callers see.
func (b *Block) failure(err error) error {
	if err == nil {
		return nil
	}
	if !errors.Is(err, archive.ErrCorrupt) {
		return fmt.Errorf("%s: %w", b.file, err)
	}
	record := b.stored.record
	return archiveDamage(b.file, &archive.DamageError{Offset: record.Offset, First: record.First, Lost: int64(record.Count), Reason: err.Error()})
}

func archiveDamage(file string, d *archive.DamageError) *DamageError {
	reason := d.Reason
	if d.Lost == 1 {
		reason += fmt.Sprintf("; message %d is lost", d.First+1)
	} else if d.Lost > 1 {
		reason += fmt.Sprintf("; %d messages are lost, numbers %d to %d", d.Lost, d.First+1, d.First+d.Lost)
	}
	reason += "; use another copy of the file, or save what is intact with 'mqrescue recover'"
	return &DamageError{File: file, Offset: d.Offset, Lost: int(d.Lost), Err: errors.New(reason)}
}
