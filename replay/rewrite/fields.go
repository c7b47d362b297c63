package rewrite

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/addrmap/addrfield"
	"github.com/mqrescue/mqrescue/internal/msmq/address"
)

// fieldSet has a bit for each field, in the order of [addrfield.All].
type fieldSet uint16

const (
	destinationField fieldSet = 1 << iota
	viaField
	toField
	responseField
	adminField
	deadLetterField
	replyToField
	faultToField
	fromField
	headerField

	everyField = headerField<<1 - 1
	// The fields by where they are kept: in MSMQ's own properties, or in a WCF body.
	transportFields = destinationField | responseField | adminField | deadLetterField
	wcfFields       = viaField | toField | replyToField | faultToField | fromField
)

var fieldNames = addrfield.All()

// fieldNamed returns zero for a name that is not a field.
func fieldNamed(name string) fieldSet {
	if i := slices.Index(fieldNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

func parseFields(names []string) (fieldSet, error) {
	if len(names) == 0 {
		return everyField, nil
	}
	var set fieldSet
	for _, name := range names {
		plain := strings.ToLower(strings.TrimSpace(name))
		field := fieldNamed(plain)
		if plain == "all" {
			field = everyField
		}
		if field == 0 {
			return 0, fmt.Errorf("%s is not a field; choose from %s, or all", address.Quote(name), strings.Join(fieldNames, ", "))
		}
		set |= field
	}
	return set, nil
}

func (s fieldSet) has(anyOf fieldSet) bool { return s&anyOf != 0 }

func (s fieldSet) names() []string {
	var names []string
	for _, name := range fieldNames {
		if s.has(fieldNamed(name)) {
			names = append(names, name)
		}
	}
	return names
}
