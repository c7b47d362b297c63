package busheader

import (
	"bytes"
	"iter"
	"strings"
	"unicode/utf16"
)

// NServiceBus 2 keeps these in the label, each as <Name>value</Name> with nothing escaped.
const (
	labelFailedQueue = "FailedQ"
	labelNames       = "CorrId WinIdName OriginalId " + labelFailedQueue
)

// maxLabelLength is MSMQ's limit, in UTF-16 units.
const maxLabelLength = 249

// labelTag is one header in a label. start and end enclose its tags too.
type labelTag struct {
	name, value string
	start, end  int
}

func labelTags(label string) iter.Seq[labelTag] {
	return func(yield func(labelTag) bool) {
		if len(label) > 4*maxLabelLength {
			return
		}
		for at := 0; strings.Contains(label[at:], "</"); at++ {
			for name := range strings.FieldsSeq(labelNames) {
				rest, opens := strings.CutPrefix(label[at:], "<"+name+">")
				if !opens {
					continue
				}
				if value, after, closes := strings.Cut(rest, "</"+name+">"); closes {
					if !yield(labelTag{name, value, at, len(label) - len(after)}) {
						return
					}
					at = len(label) - len(after) - 1
				}
			}
		}
	}
}

// MayBeInLabel reports whether text, which is one label or several end to end, may hold an address.
func MayBeInLabel(text []byte) bool { return bytes.Contains(text, []byte("<"+labelFailedQueue+">")) }

// FindInLabel returns the addresses in a label: the queues in which NServiceBus 2 failed to process the message.
func FindInLabel(label string) (addresses [][]byte) {
	_, _ = SpliceLabel(label, func(_ string, address []byte) []byte { // It fails only on a change.
		addresses = append(addresses, address)
		return nil
	})
	return addresses
}

// SpliceLabel is [Splicer.Splice] for a label. It returns the label itself if nothing changed.
func SpliceLabel(label string, move func(field string, old []byte) []byte) (string, error) {
	if !strings.Contains(label, "<"+labelFailedQueue+">") {
		return label, nil
	}
	changed := replaceFailedQueues(label, func(tag labelTag) string {
		if old := []byte(tag.value); isQueueAtHost(old) {
			if moved := move(Field, old); moved != nil {
				return "<" + tag.name + ">" + string(moved) + "</" + tag.name + ">"
			}
		}
		return label[tag.start:tag.end]
	})
	if err := checkLabel(label, changed); err != nil {
		return label, err
	}
	return changed, nil
}

func checkLabel(old, changed string) error {
	if len(changed) > len(old) && len(utf16.Encode([]rune(changed))) > maxLabelLength {
		return errLabelTooLong
	}
	return nil
}

// replaceFailedQueues replaces each FailedQ, with its tags.
func replaceFailedQueues(label string, replace func(labelTag) string) string {
	var changed strings.Builder
	copied := 0
	for tag := range labelTags(label) {
		if tag.name == labelFailedQueue {
			changed.WriteString(label[copied:tag.start] + replace(tag))
			copied = tag.end
		}
	}
	return changed.String() + label[copied:]
}
