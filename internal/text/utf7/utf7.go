// Package utf7 reads and writes UTF-7 (RFC 2152), which Rebus 0.x used for
// headers and bodies. Neither the standard library nor x/text has it.
package utf7

import (
	"encoding/base64"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

// AppendDecoded appends data as UTF-8. Half a surrogate pair becomes U+FFFD,
// and a byte that UTF-7 never uses is kept.
func AppendDecoded(out, data []byte) []byte {
	var units []uint16
	for at := 0; at < len(data); at++ {
		if data[at] != '+' {
			out = append(out, data[at])
			continue
		}
		start, bits, count := at+1, uint32(0), 0
		for at, units = start, units[:0]; at < len(data); at++ {
			digit := strings.IndexByte(alphabet, data[at])
			if digit < 0 {
				break
			}
			if bits, count = bits<<6|uint32(digit), count+6; count >= 16 {
				count -= 16
				units = append(units, uint16(bits>>count))
			}
		}
		if at == start {
			out = append(out, '+')
		}
		for _, r := range utf16.Decode(units) {
			out = utf8.AppendRune(out, r)
		}
		if at < len(data) && data[at] != '-' {
			at-- // Only a hyphen belongs to the run that it ends.
		}
	}
	return out
}

// AppendEncoded appends UTF-8 text as .NET's Encoding.UTF7 spells it.
func AppendEncoded(out, text []byte) []byte {
	var run []byte
	endRun := func() {
		if len(run) > 0 {
			out, run = append(base64.RawStdEncoding.AppendEncode(append(out, '+'), run), '-'), run[:0]
		}
	}
	for _, r := range string(text) {
		switch {
		case r == '+' && len(run) == 0:
			out = append(out, '+', '-')
		case r != '+' && strings.ContainsRune(alphabet+"\t\n\r '(),-.:?", r):
			endRun()
			out = append(out, byte(r))
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				run = binary.BigEndian.AppendUint16(run, unit)
			}
		}
	}
	endRun()
	return out
}
