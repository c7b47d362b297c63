package wcf

import (
	"bytes"
	"errors"
	"mime"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/mimepart"
)

// mtomPackage is what matters of a multipart/related envelope.
type mtomPackage struct {
	root        mimepart.Part
	attachments [][]byte
}

// readMTOM finds the SOAP envelope among the parts. WCF begins the package with
// its own MIME headers; without them the framing's content type names the boundary.
// The root is returned if it was found, also when the package fails after it.
func readMTOM(data []byte, contentType string) (found mtomPackage, _ error) {
	outer := mimepart.ReadHeaders(data[:min(len(data), maxMIMEHeaderLen)])
	if outer != "" && !bytes.HasPrefix(bytes.TrimSpace(data), []byte("--")) {
		contentType = outer.Get("Content-Type")
	}
	_, parameters, err := mime.ParseMediaType(contentType)
	if err != nil || parameters["boundary"] == "" {
		return found, errMIME
	}
	rootID := strings.Trim(parameters["start"], "<>")
	for part, err := range mimepart.Split(data, parameters["boundary"]) {
		switch {
		case errors.Is(err, mimepart.ErrUnclosed):
			return found, errTruncated
		case err != nil:
			return found, errMIME
		case found.root.End > 0, rootID != "" && strings.Trim(part.Get("Content-ID"), "<>") != rootID:
			found.attachments = append(found.attachments, data[part.Start:part.End])
		case slices.Contains([]string{"", "7bit", "8bit", "binary"}, strings.ToLower(part.Get("Content-Transfer-Encoding"))):
			found.root = part
		default:
			return found, errEncoding
		}
	}
	if found.root.End == 0 {
		return found, errMIME
	}
	return found, nil
}
