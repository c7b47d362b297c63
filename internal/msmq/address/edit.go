package address

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// edit replaces one part of an address's text.
type edit struct {
	span
	text string
}

func (a Address) apply(edits []edit) string {
	slices.SortStableFunc(edits, func(x, y edit) int { return cmp.Compare(x.start, y.start) })
	var b strings.Builder
	at := 0
	for _, e := range edits {
		b.WriteString(a.text[at:e.start])
		b.WriteString(e.text)
		at = e.end
	}
	b.WriteString(a.text[at:])
	return b.String()
}

// WithHost returns the text of a, which must have a host, on another host.
// Every other part keeps its spelling, except that a direct name switches
// between TCP: and OS: when its host turns from an IP address to a name or back.
func (a Address) WithHost(host string) string { return a.apply(a.hostEdits(host)) }

func (a Address) hostEdits(host string) []edit {
	host = unbracket(host)
	if HostKey(host) == HostKey(a.Host) {
		return nil
	}
	switch {
	case a.Form == NetMsmq || a.Form == MassTransit || a.Form == OtherURI:
		host = uriHost(strings.ToLower(host)) // as .NET's Uri writes it
	case a.Protocol.IsHTTP():
		host = uriHost(host)
	case a.text[a.host.start] == '[' && host != ".":
		host = uriHost(host)
	}
	edits := []edit{{a.host, host}}

	_, wasIP := a.IP()
	_, isIP := ParseIP(host)
	protocol := a.Protocol
	switch {
	case isIP && (protocol == IPX || protocol == OS && !wasIP):
		protocol = TCP
	case !isIP && (protocol == IPX || protocol == TCP):
		protocol = OS
	}
	if protocol != a.Protocol {
		edits = append(edits, edit{a.protocol, inCaseOf(a.protocol.of(a.text), string(protocol))})
	}
	return edits
}

func inCaseOf(model, upper string) string {
	if model == strings.ToLower(model) {
		return strings.ToLower(upper)
	}
	return upper
}

// WithQueue returns the text of a, in its own form, naming the queue that
// target names. Parts that stay the same keep their spelling. The suffix and
// port stay unless target has its own. It fails when a's form cannot express target.
func (a Address) WithQueue(target Address) (string, error) {
	if !a.HasQueue() || !target.HasQueue() || target.Protocol == IPX {
		return a.AsFormatName(target)
	}
	onlyPrivate := a.Form == MassTransit || a.Form == QueueAtHost
	if onlyPrivate && !target.IsPrivate {
		return "", fmt.Errorf("%s can only name a private queue, which %s is not", Quote(a.text), Quote(target.text))
	}
	edits := a.hostEdits(target.Host)
	if target.Port != 0 && (a.Form == NetMsmq || a.Protocol.IsHTTP()) {
		edits = append(edits, edit{a.port, ":" + strconv.Itoa(target.Port)})
	}
	name := a.name.of(a.text)
	if !strings.EqualFold(a.Name, target.Name) {
		name = target.Name
		if a.isEscaped() {
			name = escape(name)
		}
	}
	if a.IsPrivate == target.IsPrivate && !a.IsSystem && !target.IsSystem {
		edits = append(edits, edit{a.name, name})
	} else {
		edits = append(edits, edit{a.queue, target.queuePath(a.privatePrefix(), name)})
	}
	if target.Suffix != "" && (a.suffix.start == a.suffix.end || !strings.EqualFold(a.Suffix, target.Suffix)) {
		edits = append(edits, edit{a.suffix, target.semicolonSuffix()})
	}
	return a.apply(edits), nil
}

func (a Address) privatePrefix() string {
	switch {
	case a.Form == NetMsmq:
		return "private/"
	case a.Protocol.IsHTTP():
		return "private$/"
	}
	return `private$\`
}

// AsFormatName returns the text of a, which must be a format name, with
// target's format name in its place. The suffix stays unless target has its own.
func (a Address) AsFormatName(target Address) (string, error) {
	if !a.Form.IsFormatName() {
		return "", fmt.Errorf("%s cannot be written in the form of %s", Quote(target.text), Quote(a.text))
	}
	name, err := target.FormatName()
	if err != nil {
		return "", err
	}
	if target.Suffix == "" && target.Form != Multiple && target.Form != Multicast {
		name += a.semicolonSuffix()
	}
	return a.apply([]edit{{a.whole, name}}), nil
}

// WithoutSuffix returns a without its subqueue or journal suffix. A system queue is returned as it is.
func (a Address) WithoutSuffix() Address {
	if a.Suffix == "" || a.IsSystem {
		return a
	}
	base, err := parse(a.apply([]edit{{a.suffix, ""}}))
	if err != nil {
		return a
	}
	return base
}

// WithElements returns the text of a Multiple name with its elements replaced.
func (a Address) WithElements(elements []string) string {
	return a.apply([]edit{{a.whole, strings.Join(elements, ",")}})
}
