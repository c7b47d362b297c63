package totals

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/source/content"
)

// maxRepeatGroups bounds the groups that are listed. All are counted.
const maxRepeatGroups = 1000

// duplicates finds equal content in 16 bytes a message.
type duplicates struct {
	// The first byte of a digest picks the bucket, so no one slice has to be copied as it grows.
	buckets      [256][]occurrence
	blocks       []blockPlace
	next         int64
	severalFiles bool
}

type occurrence struct {
	digest [12]byte
	// number counts through the positions of all blocks.
	number uint32
}

type blockPlace struct {
	file          string
	first, number int64
}

type digestedRow struct {
	digest content.Digest
	index  int32
}

func digestRows(b *dump.Block) (digests []digestedRow, err error) {
	rows := b.Rows()
	err = content.Each(b, true, func(r *content.Reader, i int, m *dump.Message) {
		if digest, ok := r.Digest(m); ok {
			digests = append(digests, digestedRow{digest, rows[i].Index})
		}
	})
	return digests, err
}

func (d *duplicates) add(b *dump.Block, digests []digestedRow) error {
	if len(digests) == 0 {
		return nil
	}
	start := d.next
	if d.next += int64(digests[len(digests)-1].index) + 1; d.next > math.MaxUint32 {
		return errors.New("duplicates are found among at most 4 billion messages")
	}
	d.blocks = append(d.blocks, blockPlace{b.File(), b.First(), start})
	d.severalFiles = d.severalFiles || b.File() != d.blocks[0].file
	for _, row := range digests {
		bucket := &d.buckets[row.digest[0]]
		*bucket = append(*bucket, occurrence{[12]byte(row.digest[1:]), uint32(start) + uint32(row.index)})
	}
	return nil
}

// export returns the number of extra copies, and the largest groups.
func (d *duplicates) export() (extra int64, largest Grouping) {
	var groups [][]occurrence
	for _, bucket := range d.buckets {
		slices.SortFunc(bucket, func(a, b occurrence) int {
			return cmp.Or(bytes.Compare(a.digest[:], b.digest[:]), cmp.Compare(a.number, b.number))
		})
		for len(bucket) > 0 {
			size := 1
			for size < len(bucket) && bucket[size].digest == bucket[0].digest {
				size++
			}
			if size > 1 {
				extra, groups = extra+int64(size-1), append(groups, bucket[:size])
			}
			bucket = bucket[size:]
		}
		slices.SortFunc(groups, func(a, b []occurrence) int { return cmp.Or(len(b)-len(a), cmp.Compare(a[0].number, b[0].number)) })
		groups = groups[:min(len(groups), maxRepeatGroups)]
	}
	largest.Keys = []string{"first", "again"}
	for _, group := range groups {
		var again []string
		for _, o := range group[1:min(len(group), 1+maxExamples)] {
			again = append(again, d.place(o))
		}
		if len(group) > 1+maxExamples {
			again = append(again, "...")
		}
		largest.Groups = append(largest.Groups, Group{[]string{d.place(group[0]), strings.Join(again, ", ")}, Total{Messages: int64(len(group))}})
	}
	return extra, largest
}

// place gives a message's position as show does, with its file if there are several.
func (d *duplicates) place(o occurrence) string {
	block := d.blocks[sort.Search(len(d.blocks), func(i int) bool { return d.blocks[i].number > int64(o.number) })-1]
	position := fmt.Sprint("#", block.first+int64(o.number)-block.number+1)
	if d.severalFiles {
		return block.file + " " + position
	}
	return position
}
