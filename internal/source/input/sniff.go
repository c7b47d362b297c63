package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/archive"
	"github.com/mqrescue/mqrescue/internal/ledger"
	"github.com/mqrescue/mqrescue/internal/source/capture/capfile"
	"github.com/mqrescue/mqrescue/internal/source/files"
	"github.com/mqrescue/mqrescue/internal/source/weblogic"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
	"github.com/mqrescue/mqrescue/internal/text/option"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// Kind is what a file holds.
type Kind uint8

// The kinds of input.
const (
	Body Kind = iota
	Archive
	Capture
	JSON
	WebLogic
	LiveQueue
)

const sniffSize = 64 << 10

// Each continues a sentence that starts with the name of a file that holds no messages.
var (
	errEmpty       = errors.New("is empty")
	errJournal     = errors.New("is a replay journal, which holds no messages")
	errReceipt     = errors.New("is a receipt of 'mqrescue remove', which holds no messages")
	errUnknownKind = errors.New("is not an archive, a packet capture, JSON or a WebLogic export")
)

// sniff tells the file's kind from the start of its content.
func (f *File) sniff(content *bufio.Reader) error {
	// A slow pipe should not have to fill the buffer to be recognised.
	if head, _ := content.Peek(2); string(head) == `{"` && f.pipe != nil {
		f.Kind = JSON
		return nil
	}
	if head, _ := content.Peek(16); capfile.Sniff(head) {
		f.Kind = Capture
		return nil
	}
	head, err := content.Peek(sniffSize)
	switch {
	case len(head) == 0 && !errors.Is(err, io.EOF):
		return err
	case len(head) == 0:
		return option.Errorf("%s %w; check that it was copied whole, or add %s if it is an empty message body", f.Name, errEmpty, rawOption)
	case archive.Sniff(head):
		f.Kind = Archive
	case capfile.Sniff(head):
		f.Kind = Capture
	case ledger.Sniff(head):
		return fmt.Errorf("%s %w; name the archive that it belongs to", f.Name, errJournal)
	case isReceipt(head):
		return fmt.Errorf("%s %w; name the archive that it belongs to", f.Name, errReceipt)
	default:
		return f.sniffText(head)
	}
	return nil
}

func isReceipt(head []byte) bool {
	o := jsonscan.Members(head)
	return o.Next() && string(o.Key) == "mqrescue_receipt"
}

func (f *File) sniffText(head []byte) error {
	if advice := captureAdvice(f.Name, head); advice != "" {
		return errors.New(f.Name + " " + advice)
	}
	text, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(head)))
	text = bytes.TrimSpace(text)
	hasBodies, arrayLine := bytes.Contains(bytes.ToLower(text), []byte(`"body`)), bytes.Index(text, []byte("\n["))
	switch f.document = files.IsJSONDocument(text); {
	case f.document, bytes.HasPrefix(text, []byte("{")) && !bytes.HasPrefix(text, []byte("{\x00")):
		f.Kind = JSON
	// An export whose start is damaged or lost is still one, if a message follows.
	case weblogic.IsExport(text), bytes.Contains(text, []byte("<mes:WLJMSMessage ")):
		f.Kind = WebLogic
	case hasBodies && arrayLine >= 0 && files.IsJSONDocument(text[arrayLine+1:]):
		f.Kind, f.document = JSON, true // The lines above the array are reported.
	case hasBodies && bytes.Contains(text, []byte("\n{\"")):
		f.Kind = JSON // The first line is damaged, or is a title.
	case strings.HasSuffix(strings.TrimSuffix(strings.ToLower(f.Name), ".partial"), ".mqa"):
		f.Kind = Archive // One that has lost its first bytes still holds blocks.
	default:
		return fmt.Errorf("%s %w, to judge by its first bytes; %w", f.Name, errUnknownKind, guess(head, text))
	}
	return nil
}

func guess(head, text []byte) error {
	switch {
	case len(text) == 0:
		return errors.New("it holds only white space; check that it was copied whole")
	case bytes.HasPrefix(head, []byte("\x00\x01\x00\x01")):
		return option.Errorf("it looks like a WCF message body, so add %s", rawOption)
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return errors.New("it is a zip file, so unpack it first")
	case slices.ContainsFunc([]string{"{\x00", "[\x00", "<\x00"}, func(start string) bool {
		return bytes.HasPrefix(bytes.TrimLeft(text, "\x00"), []byte(start))
	}):
		return option.Errorf("it looks like text in UTF-32, or in UTF-16 without a byte-order mark, so save it as UTF-8; if it is one message body, add %s", rawOption)
	case bytes.Contains(head, []byte("MQAB")):
		return errors.New("it may be a damaged archive, so try 'mqrescue recover'")
	case bytes.HasPrefix(text, []byte("<Objs ")), bytes.HasPrefix(text, []byte("#TYPE System.Messaging")):
		return errors.New("PowerShell's Export-Clixml and Export-Csv do not keep bodies intact, so export the queue with Export-MsmqQueue.ps1")
	}
	return option.Errorf("if it is one message body, add %s", rawOption)
}
