package dump

// EditAlike is [Block.Edit] for an edit that treats many
// messages alike, which spares inspecting each again. edit returns 0 for a message that it has not
// touched, and otherwise any number for the way in which it did. Messages that
// had the same traits and were edited in the same way must have the same traits afterwards.
// onlyAddresses says that it replaces nothing else, so that the indexes of the bodies need only those.
func (b *Block) EditAlike(onlyAddresses bool, edit func(i int, m *Message) (way int)) (*Block, error) {
	ways := make([]int, b.Len())
	edited, err := b.Edit(func(i int, m *Message) bool {
		ways[i] = edit(i, m)
		return ways[i] != 0
	})
	if err != nil {
		return nil, err
	}
	type kind struct {
		before *Traits
		way    int
	}
	after := map[kind]*Traits{}
	if edited.earlier != nil {
		edited.earlier.readdressed = onlyAddresses
	}
	d := derivers.Get()
	defer derivers.Put(d, 0)
	for i, row := range b.Rows() {
		if k, m := (kind{row.Traits, ways[i]}), &edited.messages[i]; k.way != 0 {
			if after[k] == nil {
				after[k] = d.traits(m)
			}
			edited.inherited[i] = after[k]
		}
	}
	return edited, nil
}
