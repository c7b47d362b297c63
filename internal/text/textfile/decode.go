package textfile

import (
	"bytes"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// Decode returns a whole file as UTF-8, with every line ending in \n. A line that
// is not UTF-8 is read as Windows-1252. Neither decoder can fail on bytes in memory.
func Decode(data []byte) string {
	data, _ = io.ReadAll(NewReader(bytes.NewReader(data)))
	text := strings.TrimRight(string(data), "\x00\x1a") + "\n" // padding, and the end mark that copy /a adds
	var decoded strings.Builder
	// Line by line, since rows get pasted in from other files.
	for line := range strings.Lines(strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(text)) {
		if !utf8.ValidString(line) {
			line, _ = charmap.Windows1252.NewDecoder().String(line)
		}
		decoded.WriteString(line)
	}
	return decoded.String()
}
