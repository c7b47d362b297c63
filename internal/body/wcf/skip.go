package wcf

// skip checks everything that next does, but passes over the common records without decoding them.
func (r *binaryReader) skip() {
	for outer := r.depth - 1; r.depth > outer; {
		if !r.closing {
			if r.at, r.depth = skipCommon(r.data, r.at, r.depth, outer); r.depth == outer {
				return
			}
		}
		if r.next() == nodeNone {
			return
		}
	}
}

// skipCommon passes over end records, short text, and elements whose names and
// attributes are short and inline. Nearly all of a singleton's payload is made of these.
func skipCommon(data []byte, at, depth, outer int) (newAt, newDepth int) {
	for depth > outer && at < len(data)-1 {
		kind, length := record(data[at]), data[at+1]
		if kind.hasOnlyInlineName() {
			end := at + 2 + int(length)
			if !isShortName(length) || end >= len(data)-1 || depth == maxDepth {
				break
			}
			if record(data[end]).isAttribute() {
				if end = skipCommonAttributes(data, end); end >= len(data)-1 {
					break
				}
			}
			at, depth = end, depth+1
			kind, length = record(data[at]), data[at+1]
		}
		switch shape := textShapes[kind/2]; {
		case shape.size != 0:
			end := at + int(shape.size) + int(length&shape.lengthMask)
			if end > len(data) {
				return at, depth
			}
			at, depth = end, depth-int(kind&withEndElement)
		case kind == endElement:
			at, depth = at+1, depth-1
		case !kind.hasOnlyInlineName():
			return at, depth
		}
	}
	return at, depth
}

// isShortName reports whether a size byte stands alone and is not zero.
func isShortName(size byte) bool { return size-1 < 0x7F }

// skipCommonAttributes returns where an element's attributes end, or at least
// len(data) if one of them needs the full reader.
func skipCommonAttributes(data []byte, at int) int {
	for count := 0; at < len(data) && record(data[at]).isAttribute(); count++ {
		kind := record(data[at])
		if at+1 >= len(data) || !isShortName(data[at+1]) || count == maxAttributes {
			return len(data)
		}
		if at += 2 + int(data[at+1]); at+1 >= len(data) {
			return len(data)
		}
		switch shape := textShapes[data[at]/2]; {
		case kind == shortXmlnsAttribute:
		case kind == xmlnsAttribute && isShortName(data[at]):
			at += 1 + int(data[at])
		case (kind == shortAttribute || kind >= prefixAttributeA) && shape.size != 0 && record(data[at])&withEndElement == 0:
			at += int(shape.size) + int(data[at+1]&shape.lengthMask)
		default:
			return len(data)
		}
	}
	return at
}
