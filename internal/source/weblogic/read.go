package weblogic

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/mqrescue/mqrescue/dump"
	"github.com/mqrescue/mqrescue/internal/jms"
	"github.com/mqrescue/mqrescue/internal/source/weblogic/xmltree"
	"github.com/mqrescue/mqrescue/internal/text/textfile"
)

// filler may stand between elements. Joined files leave byte order marks there.
const filler = xmltree.Space + "\uFEFF"

// IsExport reports whether a file that starts with head is a WebLogic export
// or a bare WLJMSMessage.
func IsExport(head []byte) bool {
	decoded, _ := io.ReadAll(textfile.NewReader(bytes.NewReader(head)))
	text := strings.TrimLeft(string(decoded), filler)
	for n := sectionLength(text); n != 0; n = sectionLength(text) {
		if n < 0 {
			return strings.HasPrefix(text, "<!DOCTYPE "+exportElement)
		}
		text = strings.TrimLeft(text[n:], filler)
	}
	return startsElement(text, "<", exportElement) || startsElement(text, "<", messageElement)
}

func startsElement(text, opener, local string) bool {
	rest, ok := strings.CutPrefix(text, opener)
	return ok && xmltree.LocalName(xmltree.Name(rest)) == local
}

// Read streams the messages of an export. file names it in errors and origins.
// A message that cannot be read is yielded as a [*dump.DamageError], and
// reading goes on with the next. No entity or DTD is resolved.
func Read(file string, source io.Reader) iter.Seq2[dump.Message, error] {
	return func(yield func(dump.Message, error) bool) {
		text, err := decodeText(source)
		r := reader{window: window{source: text, line: 1}, file: file}
		for err == nil {
			m, next := r.next()
			switch {
			case next != nil && r.err != nil:
				err = r.err
			case errors.Is(next, io.EOF):
				return
			case next != nil && !dump.IsDamage(next):
				err = next
			case !yield(m, next):
				return
			}
		}
		if !dump.IsDamage(err) {
			err = fmt.Errorf("%s: %w", file, err)
		}
		yield(dump.Message{}, err)
	}
}

type reader struct {
	window
	file string
	// root is the open JMSMessageExport, if any.
	root     *xmltree.Element
	messages int
	// lost is set after damage has been reported, until the next intact markup.
	lost bool
	// uncounted is set while that damage has not been counted as a lost message.
	uncounted bool
	// wasted counts the bytes searched in vain for the end of some markup.
	wasted int64
}

func (r *reader) next() (dump.Message, error) {
	for {
		if r.wasted > 16*r.passed+4*maxMessageXML {
			return dump.Message{}, fmt.Errorf("line %d: too much markup is never closed for the rest to be read", r.line)
		}
		if r.lost {
			r.skipTo('<')
		}
		r.skipAll(filler)
		var err error
		switch text := r.text; {
		case text == "":
			return dump.Message{}, r.end()
		case startsElement(text, "<", messageElement):
			return r.message()
		case startsElement(text, "<", exportElement):
			err = r.openRoot()
		case startsElement(text, "</", exportElement):
			err = r.closeRoot()
		case r.lost && r.uncounted && startsElement(text, "</", messageElement):
			err = r.headless()
		default:
			err = r.other()
		}
		if err != nil {
			return dump.Message{}, err
		}
	}
}

func (r *reader) damage(line int64, lost int, cause error) error {
	r.lost, r.uncounted = true, lost == 0
	return &dump.DamageError{File: r.file, Offset: -1, Place: fmt.Sprintf("line %d", line), Lost: lost, Err: cause}
}

func (r *reader) end() error {
	if r.root == nil {
		return io.EOF
	}
	r.root = nil
	return r.damage(r.line, 0, fmt.Errorf("the file ends without </%s>, so later messages may be missing; export or copy it again", exportElement))
}

func (r *reader) openRoot() error {
	n := r.measure(tagLength)
	tag := r.text[:max(n, 0)]
	empty := strings.HasSuffix(tag, "/>")
	root, err := xmltree.Parse(strings.TrimSuffix(strings.TrimSuffix(tag, "/>"), ">")+"/>", "")
	if err != nil {
		r.wasted += int64(len(r.text))
		return r.stray()
	}
	var unclosed error
	if r.root != nil {
		unclosed = r.damage(r.line, 0, errors.New("a new export starts before the last one ended, so messages may be missing"))
	}
	r.root, r.lost = root, false
	if empty {
		r.root = nil
	}
	r.skip(n)
	return unclosed
}

func (r *reader) closeRoot() error {
	name := "</" + xmltree.Name(r.text[2:])
	rest, ok := strings.CutPrefix(strings.TrimLeft(r.text[len(name):], xmltree.Space), ">")
	if !ok {
		return r.stray()
	}
	r.skip(len(r.text) - len(rest))
	r.root, r.lost = nil, false
	return nil
}

// other skips markup that is not a message. After damage it skips a CDATA
// section as a whole, so that a message quoted in it is not taken for a real one.
func (r *reader) other() error {
	if r.lost && strings.HasPrefix(r.text, "<?") {
		// After damage, "<?" is probably garbage. Looking for its end could skip many messages.
		return r.stray()
	}
	n := r.measure(sectionLength)
	if n < 0 {
		r.wasted += int64(len(r.text))
	}
	if n <= 0 || !r.lost && strings.HasPrefix(r.text, "<![") {
		return r.stray()
	}
	r.skip(n)
	return nil
}

func (r *reader) stray() error {
	var err error
	if !r.lost {
		found, _, _ := strings.Cut(r.text[:min(len(r.text), 40)], "\n")
		err = r.damage(r.line, 0, fmt.Errorf("expected a %s, found %q; skipped to the next one", messageElement, found))
	}
	r.skip(1)
	return err
}

// headless counts a message of which only the end tag can be recognised.
func (r *reader) headless() error {
	r.messages++
	err := r.damage(r.line, 1, fmt.Errorf("message %d was not read: it ends here, and its start is damaged", r.messages))
	r.uncounted = true
	r.skip(1)
	return err
}

func (r *reader) message() (dump.Message, error) {
	r.messages++
	start := r.line
	e, fault := xmltree.Parse(r.text, jms.XML)
	for fault != nil && fault.Short && r.grow() {
		e, fault = xmltree.Parse(r.text, jms.XML)
	}
	if fault != nil {
		return dump.Message{}, r.malformed(fault)
	}
	e.Parent = r.root
	m, err := decode(e)
	m.Origin = dump.Origin{File: r.file, Line: start}
	if err != nil {
		m, err = dump.Message{}, r.damage(start, 1, r.describe(err))
	}
	r.skip(len(e.Raw))
	r.lost = false
	return m, err
}

func (r *reader) malformed(fault *xmltree.Error) error {
	line, cause := r.lineAt(fault.Offset), error(fault)
	scanned := fault.Offset
	if fault.Short {
		line, scanned, cause = r.line, len(r.text), errors.New("it is cut off")
		if !r.ended {
			cause = fmt.Errorf("it does not end within the limit of %d MiB", maxMessageXML>>20)
		}
	}
	err := r.damage(line, 1, r.describe(cause))
	r.wasted += int64(scanned - fault.Resume)
	r.skip(max(fault.Resume, 1))
	return err
}

// describe names the message at the start of the window, by id if that is legible.
func (r *reader) describe(cause error) error {
	name := fmt.Sprintf("message %d", r.messages)
	head := r.text[len("<"+messageElement):min(len(r.text), 1024)]
	head, _, _ = strings.Cut(head[strings.IndexByte(head, '>')+1:], messageElement)
	if i := strings.Index(head, jms.MessageID+">"); i >= 0 {
		if id, err := xmltree.Parse(head[max(strings.LastIndexByte(head[:i], '<'), 0):], ""); err == nil {
			name += fmt.Sprintf(" (%s)", id.Text())
		}
	}
	return fmt.Errorf("%s was not read: %w", name, cause)
}
