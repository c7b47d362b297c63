package srmp

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/mimepart"
)

const maxParts = 64

// part is one MIME part. Its name is its Content-Id up to the @, such as "body".
type part struct {
	name string
	data []byte
}

// boundaryOf is lenient, since MSMQ does not quote type=text/xml, which mime.ParseMediaType refuses.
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

func splitParts(content []byte, boundary string) (parts []part, _ error) {
	for found, err := range mimepart.Split(content, boundary) {
		if err != nil {
			return nil, err
		}
		p := part{data: content[found.Start:found.End]}
		p.name, _, _ = strings.Cut(strings.ToLower(strings.Trim(found.Get("Content-Id"), "<>")), "@")
		if strings.EqualFold(found.Get("Content-Transfer-Encoding"), "base64") {
			if p.data, err = base64.StdEncoding.AppendDecode(nil, p.data); err != nil {
				return nil, errors.New("a MIME part is not the base64 that it claims to be")
			}
		}
		parts = append(parts, p)
		if len(parts) > maxParts {
			break
		}
	}
	if len(parts) == 0 || len(parts) > maxParts {
		return nil, fmt.Errorf("it has no MIME part, or more than %d", maxParts)
	}
	return parts, nil
}
