package dump

import (
	"errors"
	"iter"
)

// A block closes when it reaches either bound.
const (
	blockTargetSize  = 1 << 20
	maxBlockMessages = 4096
)

// Block is a run of messages, about 1 MiB of them, from one input. A block of
// an archive reads from the file only what is asked for, so it must be used
// before its [Reader] is closed. One goroutine may use a block at a time.
type Block struct {
	file  string
	first int64

	// stored is nil for a block in memory, whose messages are all whole.
	stored *storedBlock
	// all and messages cover every message; either may wait for its first use.
	all      []Row
	messages []Message
	// kept is what Keep left, if narrowed is set.
	kept     []Row
	narrowed bool
}

// NewBlock returns a block of messages that stand in file from position first on.
func NewBlock(file string, first int64, messages []Message) *Block {
	return &Block{file: file, first: first, messages: messages}
}

// File returns the name of the input that the block was read from.
func (b *Block) File() string { return b.file }

// First returns the position in that input, from 0, of the message with Index 0.
func (b *Block) First() int64 { return b.first }

// Len returns the number of messages that [Block.Keep] has left.
func (b *Block) Len() int {
	if b.narrowed {
		return len(b.kept)
	}
	return max(len(b.all), len(b.messages))
}

// Rows returns a row for each message that [Block.Keep] has left.
func (b *Block) Rows() []Row {
	if b.narrowed {
		return b.kept
	}
	if b.all == nil {
		b.all = deriveRows(b.messages)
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
		messages, err := b.stored.readHeaders(b.all)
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
		if rows != nil && b.stored != nil {
			releasedRows.Put(&rows)
		}
	}
	*b = Block{file: b.file, first: b.first}
}

// batch collects messages until they fill a block.
type batch struct {
	messages []Message
	size     int
}

// add says whether the batch is full.
func (b *batch) add(m *Message) bool {
	b.messages = append(b.messages, *m)
	b.size += m.size()
	return b.size >= blockTargetSize || len(b.messages) >= maxBlockMessages
}

func (b *batch) take() []Message {
	messages := b.messages
	*b = batch{messages: make([]Message, 0, len(messages)+len(messages)/8)}
	return messages
}

// Blocks groups the messages of file into blocks. Errors keep their place
// among the messages.
func Blocks(file string, messages iter.Seq2[Message, error]) iter.Seq2[*Block, error] {
	return func(yield func(*Block, error) bool) {
		var pending batch
		var first int64
		flush := func() bool {
			if len(pending.messages) == 0 {
				return true
			}
			b := NewBlock(file, first, pending.take())
			first += int64(b.Len())
			return yield(b, nil)
		}
		for m, err := range messages {
			if err != nil && (!flush() || !yield(nil, err) || !IsDamage(err)) {
				return
			}
			if err == nil && pending.add(&m) && !flush() {
				return
			}
		}
		flush()
	}
}

// Messages yields the messages of blocks one by one. They are the caller's to keep.
func Messages(blocks iter.Seq2[*Block, error]) iter.Seq2[Message, error] {
	return func(yield func(Message, error) bool) {
		for b, err := range blocks {
			var messages []Message
			if err == nil {
				messages, err = b.Messages()
			}
			if err != nil && (!yield(Message{}, err) || !IsDamage(err)) {
				return
			}
			for i := range messages {
				if !yield(messages[i], nil) {
					return
				}
			}
		}
	}
}

// IsDamage says whether err is a [DamageError], after which reading can go on.
func IsDamage(err error) bool {
	_, ok := errors.AsType[*DamageError](err)
	return ok
}
