package weblogic

import (
	"strings"

	"github.com/mqrescue/mqrescue/internal/source/weblogic/xmltree"
)

// maxInherited bounds what standalone could add to one message, since a small
// file may put a long declaration over very many elements.
const maxInherited = 32 << 20

// inheritedSize sums the declarations in scope over e and each element below it.
func inheritedSize(e *xmltree.Element, above int64) int64 {
	inScope := above + declaredSize(e)
	total := above
	for _, child := range e.Children {
		total += inheritedSize(child, inScope)
	}
	return total
}

func declaredSize(e *xmltree.Element) (size int64) {
	if e == nil {
		return 0
	}
	for _, a := range e.Attributes {
		if _, declares := a.DeclaredPrefix(); declares {
			size += int64(len(a.Name) + len(a.Value))
		}
	}
	return size
}

// standalone returns an element's markup with the namespace declarations that
// it inherits, other than the one that [Writer] makes.
func standalone(e *xmltree.Element) string {
	var text strings.Builder
	tag := 1 + len(e.Name)
	text.WriteString(e.Raw[:tag])
	for _, a := range e.Parent.Declarations(e.Raw) {
		_, own := e.Attribute(a.Name)
		ours := a.Name == "xmlns:"+prefix && strings.HasSuffix(a.Value, "/WLS/JMS/Message")
		if !own && !ours && a.Value != "" {
			text.WriteString(a.String())
		}
	}
	text.WriteString(e.Raw[tag:])
	return xmltree.NormalizeLines(text.String())
}

func standaloneContent(e *xmltree.Element) []byte {
	var content []byte
	start := strings.LastIndex(e.Raw, "</") - len(e.Inner)
	passed := 0
	for _, child := range e.Children {
		at := child.Offset - e.Offset - start
		content = append(content, xmltree.NormalizeLines(e.Inner[passed:at])...)
		content = append(content, standalone(child)...)
		passed = at + len(child.Raw)
	}
	return append(content, xmltree.NormalizeLines(e.Inner[passed:])...)
}
