package carve

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/msmq"
	"github.com/mqrescue/mqrescue/internal/text/charset"
)

// maxLQSFile is far more than a queue's description takes.
const maxLQSFile = 1 << 20

// queueNames names private queues by their number, from the LQS files beside the file at hand.
// Such a file is called NUMBER.SUFFIX, with the number in hex, and has a line QueueName=\private$\NAME.
type queueNames struct {
	folder   string
	byNumber map[uint32]string
}

// of returns the name of a private queue that was met in a file, or "".
func (n *queueNames) of(file string, q msmq.Queue) string {
	if q.Kind != msmq.PrivateQueue {
		return ""
	}
	if folder := filepath.Dir(file); folder != n.folder {
		n.folder, n.byNumber = folder, map[uint32]string{}
		n.read(folder)
	}
	return n.byNumber[q.Number]
}

// read takes the LQS files in a folder and in its subfolder lqs. Names are only a help, so what cannot be read is passed over.
func (n *queueNames) read(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		digits, _, hasSuffix := strings.Cut(entry.Name(), ".")
		number, err := strconv.ParseUint(digits, 16, 32)
		switch {
		case entry.IsDir() && strings.EqualFold(entry.Name(), "lqs"):
			n.read(path)
		case err == nil && hasSuffix && len(digits) == 8 && entry.Type().IsRegular():
			if name := readQueueName(path); name != "" {
				n.byNumber[uint32(number)] = name
			}
		}
	}
}

func readQueueName(path string) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	// MSMQ writes UTF-16, and nothing public says whether with a byte-order mark.
	data, _ := io.ReadAll(io.LimitReader(f, maxLQSFile))
	for line := range strings.Lines(string(charset.Detect(data).AppendDecoded(nil, data))) {
		if key, value, _ := strings.Cut(strings.TrimPrefix(line, "\ufeff"), "="); strings.EqualFold(strings.TrimSpace(key), "QueueName") {
			return strings.ToValidUTF8(strings.TrimPrefix(strings.Trim(value, " \t\r\n\x00"), `\`), "\ufffd")
		}
	}
	return ""
}
