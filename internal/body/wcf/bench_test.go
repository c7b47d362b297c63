package wcf

import "testing"

func BenchmarkParse(b *testing.B) {
	var p Parser
	bodies := typicalBodies(256)
	for i := 0; b.Loop(); i++ {
		if p.Parse(bodies[i%len(bodies)]).Undecodable != "" {
			b.Fatal("undecodable")
		}
	}
}

func BenchmarkSplice(b *testing.B) {
	var s Splicer
	bodies, moved := typicalBodies(256), []byte(newURI)
	for i := 0; b.Loop(); i++ {
		if _, err := s.Splice(bodies[i%len(bodies)], func(string, []byte) []byte { return moved }); err != nil {
			b.Fatal(err)
		}
	}
}
