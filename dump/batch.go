package dump

import "iter"

// A block closes when it reaches either bound.
const (
	blockTargetSize  = 1 << 20
	maxBlockMessages = 4096
)

// batch collects messages until they fill a block.
type batch struct {
	messages []Message
	// traits is parallel to messages, and nil where they are not known yet.
	traits []*Traits
	size   int
	// earlier is set if the batch is one edited block.
	earlier *earlierIndexes
}

// add says whether the batch is full.
func (b *batch) add(m *Message, traits *Traits) bool {
	b.messages, b.traits = append(b.messages, *m), append(b.traits, traits)
	b.size += m.size()
	return b.size >= blockTargetSize || len(b.messages) >= maxBlockMessages
}

func (b *batch) take() batch {
	full, room := *b, len(b.messages)+len(b.messages)/8
	*b = batch{messages: make([]Message, 0, room), traits: make([]*Traits, 0, room)}
	return full
}

// Blocks groups the messages of one input into blocks, and gives those without an id
// their [Identity]. Errors keep their place among the messages.
func Blocks(file string, messages iter.Seq2[Message, error]) iter.Seq2[*Block, error] {
	return func(yield func(*Block, error) bool) {
		var pending batch
		var first int64
		var numbers numbering
		defer numbers.Close()
		flush := func() bool {
			if len(pending.messages) == 0 {
				return true
			}
			b := NewBlock(file, first, pending.take().messages)
			first += int64(b.Len())
			return yield(b, nil)
		}
		for m, err := range messages {
			if err == nil {
				err = numbers.identify(&m)
			}
			if err != nil && (!flush() || !yield(nil, err) || !IsDamage(err)) {
				return
			}
			if err == nil && pending.add(&m, nil) && !flush() {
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
