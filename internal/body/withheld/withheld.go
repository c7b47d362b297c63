// Package withheld is the summary that a redacted message carries as its
// extension, in place of the body and headers from which reports draw their facts.
package withheld

import (
	"bytes"
	"encoding/json"
)

// Summary is what was known of a message before its content was withheld.
// Its JSON form is stored in archives: keys may be added, never renamed.
type Summary struct {
	// Kind and BodyType are those of the original body.
	Kind     string `json:"kind"`
	BodyType uint32 `json:"body_type,omitempty"`

	WCF         bool   `json:"wcf,omitempty"`
	Signed      bool   `json:"signed,omitempty"`
	Encrypted   bool   `json:"encrypted,omitempty"`
	Undecodable string `json:"undecodable,omitempty"`
	Action      string `json:"action,omitempty"`
	// Addresses are named by their fields.
	Addresses []Pair `json:"addresses,omitempty"`

	Bus     string `json:"bus,omitempty"`
	Headers []Pair `json:"headers,omitempty"`
}

// Pair is an address or a header.
type Pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type extension struct {
	Summary Summary `json:"mqrescue_redacted"`
}

// Extension returns the stored form of s.
func (s *Summary) Extension() []byte {
	text, _ := json.Marshal(extension{*s}) // It holds only text, numbers and truth values.
	return text
}

// Read reports false for the extension of any other message.
func Read(stored []byte) (Summary, bool) {
	if !bytes.HasPrefix(stored, []byte(`{"mqrescue_redacted":`)) {
		return Summary{}, false
	}
	var e extension
	err := json.Unmarshal(stored, &e)
	return e.Summary, err == nil
}
