package xmlscan

import "github.com/mqrescue/mqrescue/internal/text/bytemask"

var (
	endsText = bytemask.Of("<&")
	endsName = func() *bytemask.Set {
		var members []byte
		for c, belongs := range inName {
			if !belongs {
				members = append(members, byte(c))
			}
		}
		return bytemask.Of(string(members))
	}()
)

// Skip reads to the end of the element that is open.
func (s *Scanner) Skip() {
	if len(s.stops) == 0 {
		s.stops, s.nameEnds = endsText.Mark(s.stops, s.doc), endsName.Mark(s.nameEnds, s.doc)
	}
	for depth := s.Depth(); s.Depth() >= depth; {
		s.passPlain(depth)
		if s.Next() == Done {
			return
		}
	}
}

// passPlain passes over what nearly all of a payload is made of: text without references,
// and tags that hold only a name. It leaves the end of the element at depth to Next.
func (s *Scanner) passPlain(depth int) {
	if s.emptyTag || s.Err != nil || len(s.open) == 0 {
		return
	}
	doc, at, open := s.doc, s.End, s.open
	for {
		tag := s.stops.Next(at)
		if tag+1 >= len(doc) || doc[tag] != '<' {
			break
		}
		at = tag
		if doc[tag+1] == '/' {
			end := closes(doc, tag, open[len(open)-1])
			if end == 0 || len(open) <= depth {
				break
			}
			at, open = end, open[:len(open)-1]
			continue
		}
		end := s.nameEnds.Next(tag + 1)
		if end == tag+1 || end >= len(doc) || doc[end] != '>' || len(open) == MaxDepth {
			break
		}
		at, open = end+1, append(open, doc[tag+1:end])
	}
	s.End, s.open = at, open
}
