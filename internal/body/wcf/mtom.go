package wcf

import (
	"bytes"
	"mime"
	"strings"
)

// mimePart is one part of an MTOM package. mime/multipart would not say where its content lies.
type mimePart struct {
	headers []byte
	content span
}

// header returns the value of a header, with continuation lines joined.
func (p mimePart) header(name string) string {
	value, found := "", false
	for line := range strings.Lines(string(p.headers)) {
		key, rest, _ := strings.Cut(line, ":")
		switch folded := line[0] == ' ' || line[0] == '\t'; {
		case found && !folded:
			return value
		case found:
			value = strings.TrimSpace(value + " " + strings.TrimSpace(line))
		case strings.EqualFold(key, name):
			value, found = strings.TrimSpace(rest), true
		}
	}
	return value
}

// mtomPackage is what matters of a multipart/related envelope.
type mtomPackage struct {
	root        mimePart
	attachments [][]byte
}

// readMTOM finds the SOAP envelope among the parts. WCF begins the package with
// its own MIME headers; without them the framing's content type names the boundary.
// The root is returned if it was found, also when the package fails after it.
func readMTOM(data []byte, contentType string) (mtomPackage, error) {
	var found mtomPackage
	if outer, err := readPart(data, span{0, len(data)}); err == nil && !bytes.HasPrefix(bytes.TrimSpace(data), []byte("--")) {
		contentType = outer.header("Content-Type")
	}
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil || parameters["boundary"] == "" {
		return found, errMIME
	}
	delimiter := []byte("\r\n--" + parameters["boundary"])
	at := len(delimiter) - len("\r\n")
	if !bytes.HasPrefix(data, delimiter[len("\r\n"):]) {
		_, at = findDelimiter(data, 0, delimiter)
	}
	for at >= 0 && !bytes.HasPrefix(data[at:], []byte("--")) {
		part := span{start: at}
		if part.end, at = findDelimiter(data, at, delimiter); at < 0 {
			break
		}
		if err := found.add(data, part, parameters["start"]); err != nil {
			return found, err
		}
	}
	switch {
	case at < 0:
		return found, errTruncated
	case found.root.content.end == 0:
		return found, errMIME
	}
	return found, nil
}

func (m *mtomPackage) add(data []byte, place span, rootID string) error {
	part, err := readPart(data, place)
	if err != nil {
		return err
	}
	if m.root.content.end > 0 || rootID != "" && strings.Trim(part.header("Content-ID"), "<>") != strings.Trim(rootID, "<>") {
		m.attachments = append(m.attachments, part.content.of(data))
		return nil
	}
	switch strings.ToLower(part.header("Content-Transfer-Encoding")) {
	case "", "7bit", "8bit", "binary":
		m.root = part
		return nil
	}
	return errEncoding
}

// findDelimiter returns where the next boundary starts and ends, or -1 twice.
func findDelimiter(data []byte, from int, delimiter []byte) (start, end int) {
	for {
		index := bytes.Index(data[from:], delimiter)
		if index < 0 {
			return -1, -1
		}
		start, from = from+index, from+index+len(delimiter)
		if bytes.HasPrefix(data[from:], []byte("--")) || bytes.HasPrefix(bytes.TrimLeft(data[from:], " \t"), []byte("\r\n")) {
			return start, from
		}
	}
}

func readPart(data []byte, place span) (mimePart, error) {
	const blankLine = "\r\n\r\n"
	head := data[place.start:min(place.end, place.start+maxMIMEHeaderLen)]
	length := bytes.Index(head, []byte(blankLine))
	if length < 0 {
		return mimePart{}, errMIME
	}
	return mimePart{head[:length], span{place.start + length + len(blankLine), place.end}}, nil
}
