//go:build interop

package interop

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

// wcfRandomValues returns a text record of each numeric type of MC-NBFX 2.2.3, each ending its element.
func wcfRandomValues(random *rand.Rand) [][]byte {
	le := binary.LittleEndian
	// Round numbers take other paths through a formatter than random bits do.
	number := float64(random.Int64N(1<<(1+random.IntN(60)))) * math.Pow10(random.IntN(40)-25)
	ticks := random.Int64N(1<<(1+random.IntN(62))) * int64(1-2*random.IntN(2))
	if random.IntN(2) == 0 {
		ticks -= ticks % []int64{1e3, 1e7, 60e7, 3600e7, 86400e7}[random.IntN(5)]
	}
	const lastTick, utc = 3155378975999999999, 1 << 62
	decimal := []byte{0x95, 0, 0, byte(random.IntN(29)), byte(0x80 * random.IntN(2))}
	return [][]byte{
		le.AppendUint32([]byte{0x91}, math.Float32bits(float32(number))),
		le.AppendUint64([]byte{0x93}, math.Float64bits(-number)),
		le.AppendUint64([]byte{0x93}, random.Uint64()),
		le.AppendUint64(le.AppendUint32(decimal, random.Uint32()>>random.IntN(64)), random.Uint64()>>random.IntN(64)),
		le.AppendUint64([]byte{0x97}, uint64(max(ticks, -ticks)%lastTick)|uint64(random.IntN(2))*utc),
		le.AppendUint64([]byte{0xAF}, uint64(ticks)),
		le.AppendUint64([]byte{0x8F}, uint64(ticks)),
		le.AppendUint16([]byte{0x8B}, uint16(ticks)),
	}
}

func TestWCFTypedValuesAreSpelledAsDotNetSpellsThem(t *testing.T) {
	const start = "\x00\x01\x00\x01\x04\x02\x0enet.msmq://h/q\x03\x07\x56\x02\x0b\x01s\x04\x56\x0e\x40\x01v"
	random, dir := rand.New(rand.NewPCG(5, 6)), t.TempDir()
	var cases []wcfCase
	for range 150 {
		for _, value := range wcfRandomValues(random) {
			name := fmt.Sprintf("%x", value)
			wcfWrite(t, dir+"/"+name, []byte(start+string(value)+"\x01\x01"))
			cases = append(cases, wcfCase{File: name})
		}
	}
	wcfCheckRendering(t, wcfLoad(t, dir, cases))
}
