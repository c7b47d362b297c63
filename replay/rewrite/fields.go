package rewrite

import (
	"fmt"
	"strings"

	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// fieldSet has a bit for each field, in the order of allFields.
type fieldSet uint16

const (
	destinationField fieldSet = 1 << iota
	viaField
	toField
	responseField
	adminField
	replyToField
	faultToField
	fromField
	headerField

	everyField    = headerField<<1 - 1
	defaultFields = destinationField | viaField | toField
	// The fields by where they are kept: in MSMQ's own headers, or in a WCF body.
	transportFields = destinationField | responseField | adminField
	wcfFields       = viaField | toField | replyToField | faultToField | fromField
)

const allFields = "destination,via,to,response,admin,reply-to,fault-to,from,header"

// fieldNamed returns zero for a name that is not a field.
func fieldNamed(name string) fieldSet {
	switch name {
	case "destination":
		return destinationField
	case "via":
		return viaField
	case "to":
		return toField
	case "response":
		return responseField
	case "admin":
		return adminField
	case "reply-to":
		return replyToField
	case "fault-to":
		return faultToField
	case "from":
		return fromField
	case "header":
		return headerField
	}
	return 0
}

func parseFields(names []string) (fieldSet, error) {
	if len(names) == 0 {
		return defaultFields, nil
	}
	// The names that JSON Lines and WS-Addressing use are taken too.
	aliases := strings.NewReplacer("_queue", "", "replyto", "reply-to", "faultto", "fault-to", "headers", "header", "_", "-")
	var set fieldSet
	for _, name := range names {
		plain := aliases.Replace(strings.ToLower(strings.TrimSpace(name)))
		field := fieldNamed(plain)
		if plain == "all" {
			field = everyField
		}
		if field == 0 {
			return 0, fmt.Errorf("%s is not a field; choose from %s, or all", address.Quote(name), strings.ReplaceAll(allFields, ",", ", "))
		}
		set |= field
	}
	return set, nil
}

func (s fieldSet) has(anyOf fieldSet) bool { return s&anyOf != 0 }

func (s fieldSet) names() []string {
	var names []string
	for name := range strings.SplitSeq(allFields, ",") {
		if s.has(fieldNamed(name)) {
			names = append(names, name)
		}
	}
	return names
}
