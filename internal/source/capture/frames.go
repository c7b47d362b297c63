package capture

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
	"github.com/mqrescue/mqrescue/internal/source/capture/ippacket"
	"github.com/mqrescue/mqrescue/internal/source/capture/tcpstream"
	"github.com/mqrescue/mqrescue/internal/text/phrase"
)

const captureAtTheHost = "capture on the sending or receiving host's Ethernet interface, outside any tunnel or encryption"

type frameCounts struct {
	all, tcp int64
	// undecoded counts the frames that may hold IP and could not be read that far.
	undecoded map[ippacket.Obstacle]tally
	// short counts the TCP frames that the snap length cut, and snapLength is the longest of them.
	short      tally
	snapLength int
}

func (counts *frameCounts) addShort(f *capfile.Frame, at tcpstream.Stamp) {
	counts.short.add(at)
	counts.snapLength = max(counts.snapLength, len(f.Data))
}

func (counts *frameCounts) addUndecoded(f *capfile.Frame, obstacle ippacket.Obstacle, at tcpstream.Stamp) {
	const longestHeaders = 96 // so short a frame may have lost its TCP header
	if f.Length > len(f.Data) && len(f.Data) < longestHeaders && !obstacle.IsLink() {
		counts.addShort(f, at)
	}
	if counts.undecoded == nil {
		counts.undecoded = map[ippacket.Obstacle]tally{}
	}
	t := counts.undecoded[obstacle]
	t.add(at)
	counts.undecoded[obstacle] = t
}

// sumUndecoded adds up the undecoded frames of some kinds, and lists the commonest of those kinds.
func (counts *frameCounts) sumUndecoded(wanted func(ippacket.Obstacle) bool) (sum tally, kinds string) {
	const listed = 6
	var list []string
	rest := 0
	for _, obstacle := range slices.SortedFunc(maps.Keys(counts.undecoded), func(a, b ippacket.Obstacle) int {
		x, y := counts.undecoded[a], counts.undecoded[b]
		return cmp.Or(y.count-x.count, cmp.Compare(x.first.Frame, y.first.Frame))
	}) {
		t := counts.undecoded[obstacle]
		if !wanted(obstacle) {
			continue
		}
		sum.merge(t)
		if len(list) < listed {
			list = append(list, fmt.Sprintf("%s with %s", phrase.Number(t.count), obstacle))
		} else {
			rest += t.count
		}
	}
	if rest > 0 {
		list = append(list, phrase.Number(rest)+" of other kinds")
	}
	return sum, strings.Join(list, ", ")
}

// undecoded accounts for the frames that were not looked into.
func (f *findings) undecoded() {
	frames := &f.firstPass.frames
	for _, isLink := range []bool{true, false} {
		code := "undecoded-frames"
		if isLink {
			code = "unsupported-link"
		}
		if t, kinds := frames.sumUndecoded(func(o ippacket.Obstacle) bool { return o.IsLink() == isLink }); t.count > 0 {
			f.add(code, 0, "%s of %s could not be decoded (%s): %s. Whether they hold MSMQ is unknown. If it travels that way, %s.",
				phrase.Number(t.count), phrase.Count(frames.all, "frame"), f.since(t), kinds, captureAtTheHost)
		}
	}
}
