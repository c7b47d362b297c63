package srmp

import (
	"bytes"
	"encoding/base64"
	"errors"
	"strconv"
	"strings"
)

const maxParts = 64

// part is one MIME part. Its name is its Content-Id up to the @, such as "body".
type part struct {
	name string
	data []byte
}

func boundaryOf(contentType string) string {
	const key = "boundary="
	for at := range max(0, len(contentType)-len(key)) {
		if !strings.EqualFold(contentType[at:at+len(key)], key) {
			continue
		}
		if quoted, ok := strings.CutPrefix(contentType[at+len(key):], `"`); ok {
			boundary, _, _ := strings.Cut(quoted, `"`)
			return boundary
		}
		boundary, _, _ := strings.Cut(contentType[at+len(key):], ";")
		return strings.TrimSpace(boundary)
	}
	return ""
}

func splitParts(content []byte, boundary string) ([]part, error) {
	delimiter := []byte("--" + boundary)
	_, rest, found := bytes.Cut(content, delimiter)
	var parts []part
	for found && len(parts) < maxParts {
		if bytes.HasPrefix(rest, []byte("--")) && len(parts) > 0 {
			return parts, nil
		}
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
		size := headSize(rest[:min(len(rest), MaxHead)])
		if size == 0 {
			break
		}
		headers := string(rest[:size])
		var p part
		p.name, _, _ = strings.Cut(strings.ToLower(strings.Trim(header(headers, "Content-Id"), "<>")), "@")
		p.data, rest, found = cutPart(rest[size:], header(headers, "Content-Length"), delimiter)
		if strings.EqualFold(header(headers, "Content-Transfer-Encoding"), "base64") {
			var err error
			if p.data, err = base64.StdEncoding.AppendDecode(nil, p.data); err != nil {
				return nil, errors.New("a MIME part is not the base64 that it claims to be")
			}
		}
		parts = append(parts, p)
	}
	return nil, errors.New("its MIME parts do not end with the closing boundary")
}

// cutPart trusts a stated length that ends at a delimiter, so that a body may hold the delimiter itself.
func cutPart(b []byte, statedLength string, delimiter []byte) (data, rest []byte, found bool) {
	if n, err := strconv.Atoi(statedLength); err == nil && n >= 0 && n <= len(b) {
		if rest, found := bytes.CutPrefix(bytes.TrimLeft(b[n:], "\r\n"), delimiter); found {
			return b[:n], rest, true
		}
	}
	data, rest, found = bytes.Cut(b, delimiter)
	return bytes.TrimSuffix(data, []byte("\r\n")), rest, found
}
