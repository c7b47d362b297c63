package dump

import (
	"slices"

	"github.com/mqrescue/mqrescue/internal/archive"
)

// Block is a run of messages, about 1 MiB of them, from one input. A block of
// an archive reads from the file only what is asked for, so it must be used
// before its [Reader] is closed. One goroutine may use a block at a time.
type Block struct {
	file  string
	first int64
	// offset is zero unless the block was read from an archive.
	offset int64

	// stored is nil for a block in memory, whose messages are all whole.
	stored *storedBlock
	// all and messages cover every message; either may wait for its first use.
	all      []Row
	messages []Message
	// kept is what Keep left, if narrowed is set.
	kept     []Row
	narrowed bool
	// inherited holds, after Edit, the traits of the messages that it did not touch.
	inherited []*Traits
	earlier   *earlierIndexes
}

// NewBlock returns a block of messages that stand in file from position first on.
func NewBlock(file string, first int64, messages []Message) *Block {
	return &Block{file: file, first: first, messages: messages}
}

// File returns the name of the input that the block was read from.
func (b *Block) File() string { return b.file }

// First returns the position in that input, from 0, of the message with Index 0.
func (b *Block) First() int64 { return b.first }

// Offset returns the place in its archive from which [Reader.BlockAt] reads the
// block again. It means nothing for a block from another kind of input.
func (b *Block) Offset() int64 { return b.offset }

// Len returns the number of messages that [Block.Keep] has left.
func (b *Block) Len() int {
	if b.narrowed {
		return len(b.kept)
	}
	return max(len(b.all), len(b.messages))
}

// Size returns about how many bytes the block's messages take once they are read,
// including those that [Block.Keep] left out.
func (b *Block) Size() (size int64) {
	if b.stored != nil {
		for _, section := range b.stored.record.Sections {
			size += int64(section.Size)
		}
		return size
	}
	for i := range b.messages {
		size += int64(b.messages[i].size())
	}
	return size
}

// Rows returns a row for each message that [Block.Keep] has left.
func (b *Block) Rows() []Row {
	if b.narrowed {
		return b.kept
	}
	if b.all == nil {
		b.all = deriveRows(b.messages, b.inherited...)
		for i := range b.inherited {
			b.inherited[i] = b.all[i].Traits
		}
	}
	return b.all
}

// Keep leaves out the messages for which keep is false. It asks in order.
func (b *Block) Keep(keep func(Row) bool) {
	rows := b.Rows()
	for i, row := range rows {
		if keep(row) {
			continue
		}
		kept := newRows(len(rows))[:i]
		copy(kept, rows)
		for _, row := range rows[i+1:] {
			if keep(row) {
				kept = append(kept, row)
			}
		}
		b.kept, b.narrowed = kept, true
		return
	}
}

// Headers returns the messages in the order of [Block.Rows] without
// decompressing a body, so Body may be nil. Do not change them.
func (b *Block) Headers() ([]Message, error) {
	if b.messages == nil && b.stored != nil {
		messages, err := b.stored.readIdentified(b.all)
		if err != nil {
			return nil, b.failure(err)
		}
		b.messages = messages
	}
	if !b.narrowed {
		return b.messages, nil
	}
	selected := make([]Message, len(b.kept))
	for i, row := range b.kept {
		selected[i] = b.messages[row.Index]
	}
	return selected, nil
}

// Messages returns the whole messages in the order of [Block.Rows]. They are
// the caller's to keep, and one that changes them must not use the block again.
// A [DamageError] means that none of them can be trusted.
func (b *Block) Messages() ([]Message, error) {
	if b.Len() == 0 {
		return nil, nil
	}
	messages, err := b.Headers()
	if err != nil || b.stored == nil {
		return messages, err
	}
	var bodies Column
	if err := b.ReadColumn(Bodies, &bodies); err != nil {
		return nil, err
	}
	if err := b.Check(); err != nil {
		return nil, err
	}
	for i, row := range b.Rows() {
		messages[i].Body = bodies.At(int(row.Index))
	}
	return messages, nil
}

// Edit returns a block of the messages as edit leaves them, and b stays as it was.
// i counts the rows of b. edit must replace what m points to, never write into
// it, and may report false only for a message that it has not touched. Each message keeps its [Identity].
func (b *Block) Edit(edit func(i int, m *Message) (touched bool)) (*Block, error) {
	unread := b.messages == nil
	messages, err := b.Messages()
	if err != nil {
		return nil, err
	}
	if unread {
		b.messages = nil // Reading them again, which is rare, is cheaper than always copying.
	} else {
		messages = slices.Clone(messages)
	}
	edited := NewBlock(b.file, b.first, messages)
	edited.inherited = make([]*Traits, len(messages))
	for i, row := range b.Rows() {
		before := messages[i]
		if !edit(i, &messages[i]) {
			edited.inherited[i] = row.Traits
			continue
		}
		before.KeepIdentity()
		messages[i].Origin.Fingerprint = before.Origin.Fingerprint
	}
	edited.earlier = b.stored.earlierIndexes(edited.inherited)
	return edited, nil
}

// knownTraits returns the traits of message i of [Block.Messages], or nil if that would take inspecting it.
func (b *Block) knownTraits(i int) *Traits {
	switch {
	case b.all != nil:
		return b.Rows()[i].Traits
	case b.inherited != nil:
		return b.inherited[i]
	}
	return nil
}

// URIHolders returns the traits of the messages whose bodies may hold a URI that
// wanted accepts, without decompressing one. wanted is given "://" and up to 125
// of the URI characters after it. Where the archive does not list them, known is false.
func (b *Block) URIHolders(wanted func(uri []byte) bool) (holders []*Traits, known bool, err error) {
	if b.stored == nil || b.stored.traits == nil || b.stored.record.Section(archive.URIs) == nil {
		return nil, false, nil
	}
	holders, err = b.stored.uriHolders(wanted)
	return holders, err == nil, b.failure(err)
}

// BodyIndex returns what the archive stores to let a search pass over the block's
// bodies, in the memory of reuse. It is empty if there is none. Package archive describes it.
func (b *Block) BodyIndex(reuse []byte) ([]byte, error) {
	if b.stored == nil {
		return reuse[:0], nil
	}
	index, err := b.stored.read(archive.BodyIndex, reuse)
	return index, b.failure(err)
}

// ReadColumn fills into, reusing its memory, with one part of every message,
// including those that [Block.Keep] left out.
func (b *Block) ReadColumn(kind ColumnKind, into *Column) error {
	switch {
	case b.stored != nil:
		return b.failure(b.stored.readColumn(kind, b.all, into))
	case kind == Labels:
		gather(into, b.messages, labelOf)
	case kind == IDs:
		gather(into, b.messages, idOf)
	case kind == Extensions:
		gather(into, b.messages, extensionOf)
	default:
		gather(into, b.messages, bodyOf)
	}
	return nil
}

// Check compares the checksums of the stored parts that have not been read
// yet, without decompressing them.
func (b *Block) Check() error {
	if b.stored == nil {
		return nil
	}
	return b.failure(b.stored.file.Check(b.stored.record))
}

// Release lets later blocks reuse b's rows. Calling it is optional. The block
// and its rows must not be used afterwards, but its messages may.
func (b *Block) Release() {
	for _, rows := range [...][]Row{b.all, b.kept} {
		if rows != nil {
			releasedRows.Put(&rows)
		}
	}
	*b = Block{file: b.file, first: b.first, offset: b.offset}
}
