package wcf

// record is a record type of MC-NBFX 2.1.1.
type record byte

const (
	endElement record = 0x01
	comment    record = 0x02
	array      record = 0x03

	shortAttribute                record = 0x04
	longAttribute                 record = 0x05
	shortDictionaryAttribute      record = 0x06
	dictionaryAttribute           record = 0x07
	shortXmlnsAttribute           record = 0x08
	xmlnsAttribute                record = 0x09
	shortDictionaryXmlnsAttribute record = 0x0A
	dictionaryXmlnsAttribute      record = 0x0B
	prefixDictionaryAttributeA    record = 0x0C
	prefixAttributeA              record = 0x26

	shortElement             record = 0x40
	longElement              record = 0x41
	shortDictionaryElement   record = 0x42
	dictionaryElement        record = 0x43
	prefixDictionaryElementA record = 0x44
	prefixElementA           record = 0x5E
	prefixElementZ           record = 0x77

	zeroText            record = 0x80
	oneText             record = 0x82
	falseText           record = 0x84
	trueText            record = 0x86
	int8Text            record = 0x88
	int16Text           record = 0x8A
	int32Text           record = 0x8C
	int64Text           record = 0x8E
	floatText           record = 0x90
	doubleText          record = 0x92
	decimalText         record = 0x94
	dateTimeText        record = 0x96
	chars8Text          record = 0x98
	chars16Text         record = 0x9A
	chars32Text         record = 0x9C
	bytes8Text          record = 0x9E
	bytes16Text         record = 0xA0
	bytes32Text         record = 0xA2
	startListText       record = 0xA4
	endListText         record = 0xA6
	emptyText           record = 0xA8
	dictionaryText      record = 0xAA
	uniqueIDText        record = 0xAC
	timeSpanText        record = 0xAE
	uuidText            record = 0xB0
	uint64Text          record = 0xB2
	boolText            record = 0xB4
	unicodeChars8Text   record = 0xB6
	unicodeChars16Text  record = 0xB8
	unicodeChars32Text  record = 0xBA
	qNameDictionaryText record = 0xBC

	// withEndElement is the bit of a text record that also closes the element.
	withEndElement record = 0x01
)

func (r record) isAttribute() bool { return r >= shortAttribute && r < shortElement }
func (r record) isElement() bool   { return r >= shortElement && r <= prefixElementZ }

// hasOnlyInlineName reports whether r is an element whose record holds just a spelled-out name.
func (r record) hasOnlyInlineName() bool {
	return r >= prefixElementA && r <= prefixElementZ || r == shortElement
}

// isShortName reports whether a size byte stands alone and is not zero.
func isShortName(size byte) bool { return size-1 < 0x7F }

// base returns a text record's type without withEndElement.
func (r record) base() record { return r &^ withEndElement }

func (r record) isUnicode() bool {
	return r.base() >= unicodeChars8Text && r.base() <= unicodeChars32Text
}

// lengthWidth returns the size of a text record's length field, or 0 if it has none.
func (r record) lengthWidth() int {
	switch r.base() {
	case chars8Text, bytes8Text, unicodeChars8Text:
		return 1
	case chars16Text, bytes16Text, unicodeChars16Text:
		return 2
	case chars32Text, bytes32Text, unicodeChars32Text:
		return 4
	}
	return 0
}

// allowedInArray follows MC-NBFX 2.3.3.
func (r record) allowedInArray() bool {
	base := r.base()
	return r != base && (base >= int16Text && base <= dateTimeText || base == timeSpanText || base == uuidText || base == boolText)
}

// textShape gives the length of a text record without a branch: size, plus the
// second byte under lengthMask. Records that need more work have size 0.
type textShape struct{ size, lengthMask byte }

// textShapes is indexed by half the record type.
var textShapes = [128]textShape{
	zeroText / 2:     {size: 1},
	oneText / 2:      {size: 1},
	falseText / 2:    {size: 1},
	trueText / 2:     {size: 1},
	emptyText / 2:    {size: 1},
	int8Text / 2:     {size: 2},
	boolText / 2:     {size: 2},
	int16Text / 2:    {size: 3},
	int32Text / 2:    {size: 5},
	floatText / 2:    {size: 5},
	int64Text / 2:    {size: 9},
	uint64Text / 2:   {size: 9},
	doubleText / 2:   {size: 9},
	dateTimeText / 2: {size: 9},
	timeSpanText / 2: {size: 9},
	decimalText / 2:  {size: 17},
	uniqueIDText / 2: {size: 17},
	uuidText / 2:     {size: 17},
	chars8Text / 2:   {size: 2, lengthMask: 0xFF},
	bytes8Text / 2:   {size: 2, lengthMask: 0xFF},
}

// valueSize returns the size of a fixed-size text record's value, or -1 for other types.
func (r record) valueSize() int { return int(textShapes[r/2].size) - 1 }
