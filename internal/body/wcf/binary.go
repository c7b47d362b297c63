package wcf

var (
	prefixLetters = []byte("abcdefghijklmnopqrstuvwxyz")
	xmlns         = []byte("xmlns")
)

// binaryReader reads the records of MC-NBFX.
type binaryReader struct {
	cursor
	dictionary *dictionary
	node       *node
	depth      int
	closing    bool // the last text record also ended its element
}

func (r *binaryReader) reset(doc []byte, d *dictionary, n *node) {
	r.cursor, r.dictionary, r.node, r.depth, r.closing = cursor{data: doc}, d, n, 0, false
}

func (r *binaryReader) failure() error { return r.err }

func (r *binaryReader) next() nodeKind {
	kind := r.readNode()
	if r.err != nil {
		return nodeNone
	}
	return kind
}

func (r *binaryReader) skip() {
	for outer := r.depth - 1; r.depth > outer; {
		r.passLeaves(nil)
		if r.next() == nodeNone {
			return
		}
	}
}

// passLeaves passes over elements that have a short inline name, no attribute, and one short value that also ends
// them. Nearly all of a payload is made of these. binary, unless nil, is given each byte array and each long binary value.
func (r *binaryReader) passLeaves(binary func(kind record, value []byte)) {
	if r.closing || r.depth <= 0 || r.depth >= maxDepth || r.err != nil {
		return
	}
	data, at := r.data, r.at
	for at+1 < len(data) && record(data[at]).hasOnlyInlineName() && isShortName(data[at+1]) {
		start := at + 2 + int(data[at+1])
		if start+1 >= len(data) {
			break
		}
		kind, shape := record(data[start]), textShapes[data[start]/2]
		end := start + int(shape.size) + int(data[start+1]&shape.lengthMask)
		if shape.size == 0 || kind&withEndElement == 0 || end > len(data) {
			break
		}
		if binary != nil && (shape.size > 4 || kind.base() == bytes8Text) {
			binary(kind.base(), data[start+1:end])
		}
		at = end
	}
	r.at = at
}

func (r *binaryReader) readNode() nodeKind {
	if r.closing {
		r.closing = false
		return r.close()
	}
	if r.depth == 0 && r.left() == 0 {
		return nodeNone
	}
	switch kind := record(r.byte()); {
	case kind.isElement():
		r.readElement(kind)
		r.depth++
		if r.depth > maxDepth {
			r.fail(errTooDeep)
		}
		return nodeStart
	case kind == endElement:
		return r.close()
	case kind == comment:
		r.node.text = text{record: chars8Text, data: r.sized()}
		return nodeComment
	case kind == array:
		r.readArray()
		return nodeArray
	default:
		r.readText(kind, &r.node.text)
		r.closing = kind&withEndElement != 0
		return nodeText
	}
}

func (r *binaryReader) close() nodeKind {
	r.depth--
	if r.depth < 0 {
		r.fail(errBinaryXML)
	}
	return nodeEnd
}

func (r *binaryReader) readElement(kind record) {
	n := r.node
	switch {
	case kind >= prefixElementA:
		r.readName(&n.qualifiedName, prefixLetter(byte(kind-prefixElementA)), false)
	case kind >= prefixDictionaryElementA:
		r.readName(&n.qualifiedName, prefixLetter(byte(kind-prefixDictionaryElementA)), true)
	case kind == longElement, kind == dictionaryElement:
		r.readName(&n.qualifiedName, r.sized(), kind == dictionaryElement)
	default:
		r.readName(&n.qualifiedName, nil, kind == shortDictionaryElement)
	}
	n.attributes = n.attributes[:0]
	for record(r.peek()).isAttribute() {
		if len(n.attributes) == maxAttributes {
			r.fail(errTooDeep)
			return
		}
		n.attributes = append(n.attributes, attribute{})
		r.readAttribute(record(r.byte()), &n.attributes[len(n.attributes)-1])
	}
}

func prefixLetter(index byte) []byte { return prefixLetters[index : index+1] }

func (r *binaryReader) readName(name *qualifiedName, prefix []byte, inDictionary bool) {
	name.prefix, name.local = prefix, r.readString(inDictionary)
	if len(name.local) == 0 {
		r.fail(errBinaryXML)
	}
}

func (r *binaryReader) readString(inDictionary bool) []byte {
	if inDictionary {
		text, _ := r.dictionary.read(&r.cursor)
		return text
	}
	return r.sized()
}

func (r *binaryReader) readAttribute(kind record, a *attribute) {
	switch {
	case kind >= prefixAttributeA:
		r.readName(&a.qualifiedName, prefixLetter(byte(kind-prefixAttributeA)), false)
	case kind >= prefixDictionaryAttributeA:
		r.readName(&a.qualifiedName, prefixLetter(byte(kind-prefixDictionaryAttributeA)), true)
	case kind >= shortXmlnsAttribute:
		a.local = xmlns
		if kind == xmlnsAttribute || kind == dictionaryXmlnsAttribute {
			r.readName(&a.qualifiedName, xmlns, false)
		}
		a.value.record, a.value.data = chars8Text, r.readString(kind >= shortDictionaryXmlnsAttribute)
		return
	case kind == longAttribute, kind == dictionaryAttribute:
		r.readName(&a.qualifiedName, r.sized(), kind == dictionaryAttribute)
	default:
		r.readName(&a.qualifiedName, nil, kind == shortDictionaryAttribute)
	}
	r.readValue(&a.value)
}

// readValue reads a text record that may not end an element.
func (r *binaryReader) readValue(t *text) {
	kind := record(r.byte())
	if kind&withEndElement != 0 {
		r.fail(errBinaryXML)
	}
	r.readText(kind, t)
}

// readText reads the rest of a text record. The data of a list or a qualified
// name stays encoded; that of a dictionary record is its string.
func (r *binaryReader) readText(kind record, t *text) {
	start := r.at
	t.record, t.token, t.entry = kind, 0, noEntry
	switch width := kind.lengthWidth(); {
	case width > 0:
		if t.data = r.take(r.littleEndian(width)); kind.isUnicode() && len(t.data)%2 != 0 {
			r.fail(errBinaryXML)
		}
	case kind.valueSize() >= 0:
		t.data = r.take(kind.valueSize())
	case kind.base() == dictionaryText:
		t.data, t.entry = r.dictionary.read(&r.cursor)
	case kind.base() == qNameDictionaryText:
		if int(r.byte()) >= len(prefixLetters) {
			r.fail(errBinaryXML)
		}
		r.dictionary.read(&r.cursor)
		t.data = r.data[start:r.at]
	case kind == startListText:
		r.skipList(t)
		t.record, t.entry, t.data = kind, noEntry, r.data[start:r.at]
	default:
		r.fail(errBinaryXML)
	}
	t.place = span{start - 1, r.at}
}

func (r *binaryReader) skipList(scratch *text) {
	for r.err == nil && record(r.peek()) != endListText {
		if record(r.peek()) == startListText {
			r.fail(errBinaryXML)
		}
		r.readValue(scratch)
	}
	r.byte()
}

func (r *binaryReader) readArray() {
	element := record(r.byte())
	if !element.isElement() {
		r.fail(errBinaryXML)
		return
	}
	r.readElement(element)
	end, kind, count := record(r.byte()), record(r.byte()), r.size()
	if end != endElement || !kind.allowedInArray() || count == 0 {
		r.fail(errBinaryXML)
		return
	}
	values := r.take(count * kind.valueSize())
	r.node.text = text{record: kind, data: values, place: span{r.at - len(values), r.at}}
}
