package busheader

import (
	"iter"
	"regexp"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/withheld"
	"github.com/mqrescue/mqrescue/internal/text/jsonscan"
)

// Header is one header of a service bus, decoded.
type Header struct {
	Name, Value string

	// start and end enclose an NServiceBus header's element in the extension.
	start, end int
	spelling   spelling
}

// Headers is what a service bus says about a message.
type Headers struct {
	// Bus is empty for a message that no bus made.
	Bus Bus
	// All is in the message's order: the label's, the extension's, then those of
	// a MassTransit envelope, which are its top-level fields and its own headers.
	All []Header
}

// Headers lists every header of a message. The result is the caller's to keep.
// body is read only if the extension names no other bus than MassTransit, and
// may be nil. If the headers cannot be read to their end, Headers returns those
// before the fault, and the reason.
func (f *Finder) Headers(label string, body, extension []byte) (Headers, error) {
	f.headers = nil
	if summary, redacted := withheld.Read(extension); redacted {
		for _, kept := range summary.Headers {
			f.headers = append(f.headers, Header{Name: kept.Name, Value: kept.Value})
		}
		return Headers{Bus(summary.Bus), f.headers}, nil
	}
	for tag := range labelTags(label) {
		start := tag.start + len("<"+tag.name+">")
		f.headers = append(f.headers, Header{Name: tag.name, Value: tag.value, spelling: spelling{inLabel, start, start + len(tag.value)}})
	}
	ofLabel := len(f.headers)
	bus, err := f.read(body, extension, true)
	if bus == "" {
		f.headers = f.headers[:ofLabel]
		if ofLabel > 0 {
			bus = NServiceBus
		}
	}
	return Headers{bus, f.headers}, err
}

func (f *Finder) list(name []byte, v value, start, end int) {
	if len(f.headers) == maxHeaders {
		f.overflowed = true
		return
	}
	if f.inBody {
		v.spelling.part = inBody
	}
	f.headers = append(f.headers, Header{string(name), string(f.characters[v.start:v.end]), start, end, v.spelling})
	f.characters = f.characters[:0]
}

// Get returns the value of the first of the names that has one, in any letter case.
func (h Headers) Get(names ...string) string {
	for _, name := range names {
		for _, header := range h.All {
			if header.Value != "" && strings.EqualFold(header.Name, name) {
				return strings.TrimSpace(header.Value)
			}
		}
	}
	return ""
}

// MessageType returns the .NET type of the message, without its assembly. Of several it is the first, the most specific.
func (h Headers) MessageType() string {
	if h.Bus == MassTransit {
		first, _, _ := strings.Cut(strings.TrimLeft(h.Get("messageType"), "[\" \t\r\n"), `"`)
		return strings.Replace(strings.TrimPrefix(first, "urn:message:"), ":", ".", 1)
	}
	name, depth := h.Get("NServiceBus.EnclosedMessageTypes", "EnclosedMessageTypes", "rbs2-msg-type"), 0
	for i, c := range name {
		switch {
		case c == '[': // The arguments of a generic type name their own assemblies.
			depth++
		case c == ']':
			depth--
		case depth == 0 && (c == ',' || c == ';'):
			return name[:i]
		}
	}
	return name
}

// exceptionName matches a type where .NET's Exception.ToString puts one.
var exceptionName = regexp.MustCompile(`((?:[\pL_][\pL\d_]*[.+])+[\pL\d_]*Exception)(?:` + "`" + `\d\S*| \(0x[[:xdigit:]]+\))?(?::|\r|\n|$)`)

// Exception returns the type of the exception with which the message failed.
// Rebus records only text, in which it is the first type that is not a wrapper.
func (h Headers) Exception() string {
	if name := h.Get("NServiceBus.ExceptionInfo.ExceptionType"); name != "" {
		return name
	}
	wrapper := ""
	for _, match := range exceptionName.FindAllStringSubmatch(h.Get("rbs2-error-details", "rebus-error-message"), 8) {
		if match[1] != "System.AggregateException" && match[1] != "System.Reflection.TargetInvocationException" {
			return match[1]
		}
		wrapper = match[1]
	}
	return wrapper
}

// FailedQueue returns the queue in which the message failed, as the bus spells it.
func (h Headers) FailedQueue() string {
	if h.Bus == Rebus {
		return h.Get("rbs2-source-queue", "rebus-source-queue")
	}
	return h.Get("NServiceBus.FailedQ", labelFailedQueue)
}

// Unrouted yields the name and value of each header that [Splicer.Splice]
// leaves alone. A list yields each of its items.
func (h Headers) Unrouted() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for _, header := range h.All {
			name := []byte(header.Name)
			if h.Bus == MassTransit && isEnvelopeAddress(name) && IsMassTransitURI(strings.TrimSpace(header.Value)) {
				continue
			}
			isList := h.Bus == Rebus && isRebusItinerary(name)
			routes := isList || h.Bus == Rebus && isRebusRoute(name) || h.Bus == NServiceBus && (isNServiceBusRoute(name) || header.Name == labelFailedQueue && header.end == 0)
			if routes && !isList && isQueueAtHost([]byte(header.Value)) {
				continue
			}
			for item := range Items(header.Value) {
				if (!isList || !isQueueAtHost([]byte(item))) && !yield(header.Name, item) {
					return
				}
			}
		}
	}
}

// Items yields the parts of text that could each be an address: those of a list, and the strings of XML or JSON.
func Items(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		isJSON := strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
		for item := range strings.FieldsFuncSeq(text, isSeparator) {
			if isJSON {
				item = string(jsonscan.AppendUnescaped(nil, []byte(item)))
			}
			if !yield(strings.TrimSpace(item)) {
				return
			}
		}
	}
}

func isSeparator(r rune) bool {
	return r == ';' || r == ',' || r == '|' || r == '"' || r == '<' || r == '>' || r < ' '
}
