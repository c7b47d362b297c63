package address

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// MaxLength bounds the text that is parsed. The longest format name on the wire has 32,767 characters.
const MaxLength = 1 << 17

// Parse reads an address in any form and letter case, with or without the
// FormatName: of .NET or the msmq.formatname: of WCF, and with space around it.
func Parse(text string) (Address, error) {
	if len(text) > MaxLength {
		return Address{}, fmt.Errorf("an address of %d bytes is over the limit of %d", len(text), MaxLength)
	}
	a, err := parse(text)
	if err != nil {
		return Address{}, fmt.Errorf("%s is not a queue address: %w", Quote(text), err)
	}
	return a, nil
}

// Quote puts text in quotes for an error message. Unlike %q it keeps backslashes single.
func Quote(text string) string {
	const longest = 300
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest], "") + "..."
	}
	return strings.ReplaceAll(strconv.Quote(text), `\\`, `\`)
}

func parse(text string) (Address, error) {
	p := parser{Address: Address{text: text}}
	p.at = len(text) - len(strings.TrimLeftFunc(text, unicode.IsSpace))
	p.end = p.at + len(strings.TrimSpace(text))
	if strings.ContainsFunc(p.rest(), unicode.IsControl) {
		return Address{}, errors.New("it holds a control character")
	}
	if strings.HasPrefix(p.rest(), "'") && strings.HasSuffix(p.rest(), "'") || strings.HasPrefix(p.rest(), `"`) {
		return Address{}, errors.New("it stands in quotes; cmd.exe passes single quotes on, so use double quotes there")
	}
	prefixed := p.skip("FormatName:") || p.skip("msmq.formatname:")
	p.at = p.end - len(strings.TrimSpace(p.rest())) // BizTalk's manual puts a space after the prefix.
	p.whole = span{p.at, p.end}

	var err error
	switch rest := p.rest(); {
	case prefixed || formOf(rest) != 0:
		err = p.formatNames()
	case hasScheme(rest):
		err = p.uri()
	case strings.Contains(rest, `\`):
		p.Form = Path
		err = p.hostAndQueue()
	case strings.Contains(rest, "@") && !strings.Contains(rest, "!"): // WebLogic writes Module!Server@Queue
		err = p.queueAtHost()
	default:
		err = errors.New(`write it like DIRECT=TCP:192.0.2.1\private$\orders, host\private$\orders or net.msmq://host/private/orders`)
	}
	return p.Address, err
}

// parser fills in an Address from text[at:end].
type parser struct {
	Address
	at, end int
}

func (p *parser) rest() string { return p.text[p.at:p.end] }

func (p *parser) skip(prefix string) bool {
	if !hasPrefixFold(p.rest(), prefix) {
		return false
	}
	p.at += len(prefix)
	return true
}

// until advances to the first of the given characters, or to the end.
func (p *parser) until(chars string) span {
	start := p.at
	if i := strings.IndexAny(p.rest(), chars); i >= 0 {
		p.at += i
	} else {
		p.at = p.end
	}
	return span{start, p.at}
}

func hasPrefixFold(s, prefix string) bool {
	return len(s) >= len(prefix) && strings.EqualFold(s[:len(prefix)], prefix)
}

// formOf returns the kind of format name that s starts with, or zero.
func formOf(s string) Form {
	for i, keyword := range [...]string{"DIRECT=", "PUBLIC=", "PRIVATE=", "DL=", "MACHINE=", "CONNECTOR=", "MULTICAST="} {
		if hasPrefixFold(s, keyword) {
			return Direct + Form(i)
		}
	}
	return 0
}

// splitElements cuts only at commas that a format name follows, since MSMQ 1.0 allowed commas in names.
func splitElements(s string) []string {
	var elements []string
	start := 0
	for i := range len(s) {
		if s[i] == ',' && formOf(strings.TrimLeft(s[i+1:], " ")) != 0 {
			elements = append(elements, s[start:i])
			start = i + 1
		}
	}
	return append(elements, s[start:])
}

func (p *parser) formatNames() error {
	elements := splitElements(p.rest())
	if len(elements) == 1 {
		return p.formatName()
	}
	p.Form = Multiple
	for i, text := range elements {
		element, err := parse(text)
		if err == nil && !element.Form.IsFormatName() {
			err = errors.New("it is not a format name")
		}
		if err != nil {
			return fmt.Errorf("element %d: %w", i+1, err)
		}
		p.Elements = append(p.Elements, element)
	}
	return nil
}

func (p *parser) formatName() error {
	if p.Form = formOf(p.rest()); p.Form == 0 {
		return errors.New("a format name starts with DIRECT=, PUBLIC=, PRIVATE=, DL=, MACHINE=, CONNECTOR= or MULTICAST=")
	}
	p.until("=")
	p.at++
	switch p.Form {
	case Direct:
		return p.direct()
	case Multicast:
		return p.multicast()
	default:
		return p.identified()
	}
}

func (p *parser) direct() error {
	p.protocol = p.until(":")
	p.Protocol = Protocol(strings.ToUpper(p.protocol.of(p.text)))
	p.skip(":")
	switch p.Protocol {
	case TCP, OS, IPX:
		return p.hostAndQueue()
	case HTTP, HTTPS:
		return p.http()
	}
	return errors.New("DIRECT= is followed by TCP:, OS:, IPX:, HTTP:// or HTTPS:// and a host")
}

func (p *parser) hostAndQueue() error {
	if err := p.setHost(p.until(`\`)); err != nil {
		return err
	}
	if strings.EqualFold(p.Host, "private$") {
		return errors.New(`it has no host; write HOST\private$\QUEUE, or .\private$\QUEUE for this machine`)
	}
	if _, isIP := p.IP(); !isIP && p.Protocol != IPX && strings.Contains(p.Host, ":") {
		return errors.New("its host is not an IPv6 address, and this form takes no port")
	}
	if !p.skip(`\`) {
		return errors.New(`the host is followed by \private$\QUEUE or \QUEUE; single quotes keep a shell from eating the backslashes`)
	}
	if p.isDotNetSystemQueue() {
		return nil
	}
	// System.Messaging writes the journal of a queue as its path and \Journal$.
	end, journal := p.end, p.end-len(`\Journal$`)
	if p.Form != Path || journal < p.at || !strings.EqualFold(p.text[journal:end], `\Journal$`) || strings.EqualFold(p.text[p.at:journal], "private$") {
		return p.queueIn(`private$\`)
	}
	p.end = journal
	err := p.queueIn(`private$\`)
	p.Suffix, p.suffix = "JOURNAL", span{p.suffix.start, end}
	return err
}

// isDotNetSystemQueue reads the rest as one of System.Messaging's names for a machine's own queues, if it is one.
func (p *parser) isDotNetSystemQueue() bool {
	switch strings.ToLower(p.rest()) {
	case "deadletter$":
		p.Suffix = "DEADLETTER"
	case "xactdeadletter$":
		p.Suffix = "DEADXACT"
	case "journal$":
		p.Suffix = "JOURNAL"
	default:
		return false
	}
	p.IsSystem, p.queue, p.name, p.suffix = true, span{p.at, p.end}, span{p.at, p.end}, span{p.end, p.end}
	return true
}

var otherDirectory = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)^(/[^$]+?/)(?:private\$/|[^/]*$)`) })

func (p *parser) http() error {
	if !p.skip("//") {
		return errors.New("the protocol is followed by //HOST/msmq/")
	}
	if err := p.authority(); err != nil {
		return err
	}
	if !p.skip("/msmq/") && !p.skip(`/msmq\`) && !p.skip(`\msmq\`) {
		// Another virtual directory ends before private$, or else before the last name.
		directory := otherDirectory().FindStringSubmatch(p.rest())
		if directory == nil {
			return errors.New("the host is followed by /msmq/ and the queue")
		}
		p.at += len(directory[1])
	}
	return p.queueIn("private$/", `private$\`)
}

func (p *parser) setHost(s span) error {
	p.host, p.Host = s, unbracket(s.of(p.text))
	switch {
	case p.Host == "":
		return errors.New("it has no host")
	case strings.ContainsAny(p.Host, `/\ []=,@`):
		return fmt.Errorf("%s is not a host", Quote(p.Host))
	}
	return nil
}

// authority reads HOST[:PORT], with an IPv6 host in brackets.
func (p *parser) authority() error {
	start := p.at
	if p.skip("[") {
		p.until("]")
		p.skip("]")
	}
	if err := p.setHost(span{start, p.until(`:/\?#`).end}); err != nil {
		return err
	}
	p.port = span{p.at, p.at}
	if !p.skip(":") {
		return nil
	}
	digits := p.until(`/\?#`).of(p.text)
	p.port.end = p.at
	if digits == "" {
		return nil
	}
	port, err := strconv.ParseUint(digits, 10, 16)
	if err != nil {
		return fmt.Errorf("%s is not a port; an IPv6 host needs brackets here", Quote(digits))
	}
	p.Port = int(port)
	return nil
}

// queueIn reads the rest as a queue, which is private if it starts with one of the prefixes.
func (p *parser) queueIn(privatePrefixes ...string) error {
	start := p.at
	for _, prefix := range privatePrefixes {
		if p.skip(prefix) {
			p.IsPrivate = true
			break
		}
	}
	p.name = p.until(";")
	p.queue = span{start, p.at}
	p.Name = p.name.of(p.text)
	if p.isEscaped() {
		p.Name = unescape(p.Name)
	}
	if err := p.readSuffix(); err != nil {
		return err
	}
	switch {
	case p.IsPrivate:
	case strings.EqualFold(p.Name, "system$") && p.Suffix != "":
		p.IsSystem, p.Name = true, ""
		return nil
	case strings.EqualFold(p.Name, "private$"), strings.EqualFold(p.Name, "system$"):
		p.Name = ""
	}
	if p.Name == "" {
		return errors.New("it has no queue name")
	}
	if strings.Contains(p.Name, `\`) {
		return errors.New(`a queue name holds no backslash; a private queue is written private$\QUEUE`)
	}
	return nil
}

func (p *parser) readSuffix() error {
	p.suffix = span{p.at, p.end}
	if p.at == p.end {
		return nil
	}
	if !p.skip(";") || p.at == p.end {
		return fmt.Errorf("%s at its end is not a suffix such as ;JOURNAL", Quote(p.suffix.of(p.text)))
	}
	p.Suffix = p.rest()
	return nil
}

// isEscaped reports whether the queue name is percent-encoded.
func (a Address) isEscaped() bool {
	return a.Form == NetMsmq || a.Form == MassTransit || a.Protocol.IsHTTP()
}

// unescape keeps a malformed escape as it is, as .NET's Uri does.
func unescape(s string) string {
	if plain, err := url.PathUnescape(s); err == nil {
		return plain
	}
	return s
}

func (p *parser) multicast() error {
	if err := p.authority(); err != nil {
		return err
	}
	if ip, ok := p.IP(); !ok || !ip.Is4() || !ip.IsMulticast() || p.port.end-p.port.start < 2 || p.at != p.end {
		return errors.New("MULTICAST= is followed by an address from 224.0.0.0 to 239.255.255.255, a colon and a port")
	}
	return nil
}

// identified reads the forms that start with a GUID.
func (p *parser) identified() error {
	p.GUID = strings.ToLower(strings.Trim(p.until(`\@;`).of(p.text), "{}"))
	if !isGUID(p.GUID) {
		return errors.New("the equals sign is followed by a GUID, such as 01234567-89ab-cdef-0123-456789abcdef")
	}
	if p.Form == Private {
		p.skip(`\`)
		number, err := strconv.ParseUint(p.until(";").of(p.text), 16, 32)
		if err != nil {
			return errors.New("the GUID is followed by a backslash and up to 8 hexadecimal digits")
		}
		p.Number = uint32(number)
	}
	if p.Form == DistributionList && p.skip("@") {
		if p.Domain = p.until(";").of(p.text); p.Domain == "" {
			return errors.New("a domain follows the @")
		}
	}
	return p.readSuffix()
}

// IsGUID reports whether s is a GUID, with or without braces.
func IsGUID(s string) bool { return isGUID(strings.ToLower(strings.Trim(s, "{}"))) }

func isGUID(s string) bool {
	const shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	if len(s) != len(shape) {
		return false
	}
	for i := range len(s) {
		isHex := strings.IndexByte("0123456789abcdef", s[i]) >= 0
		if isHex != (shape[i] == 'x') || !isHex && s[i] != '-' {
			return false
		}
	}
	return true
}
