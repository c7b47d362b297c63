package address

import "strings"

func hasScheme(s string) bool {
	scheme, _, found := strings.Cut(s, "://")
	return found && scheme != "" && strings.Trim(strings.ToLower(scheme), "abcdefghijklmnopqrstuvwxyz0123456789.+-") == ""
}

func (p *parser) uri() error {
	scheme := strings.ToLower(p.until(":").of(p.text))
	p.skip("://")
	authority, _, _ := strings.Cut(p.rest(), "/")
	p.at += strings.LastIndexByte(authority, '@') + 1 // user information
	if err := p.authority(); err != nil {
		return err
	}
	p.skip("/")
	// The query, the fragment and a final slash are no part of the name.
	start := p.at
	path := strings.TrimRight(p.until("?#").of(p.text), "/")
	p.at, p.end = start, start+len(path)

	switch scheme {
	case "net.msmq":
		p.Form = NetMsmq
		// WCF refuses private$ here, but it is an easy slip in a map and has one meaning.
		return p.queueIn("private/", "private$/")
	case "msmq":
		p.Form, p.IsPrivate = MassTransit, true
		return p.queueIn()
	}
	p.Form, p.Name = OtherURI, unescape(path)
	return nil
}

func (p *parser) queueAtHost() error {
	p.Form, p.IsPrivate = QueueAtHost, true
	at := p.at + strings.LastIndexByte(p.rest(), '@')
	if err := p.setHost(span{at + 1, p.end}); err != nil {
		return err
	}
	p.end = at
	return p.queueIn()
}
