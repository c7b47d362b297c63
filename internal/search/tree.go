package search

import "bytes"

// tree picks the needles that could start at a candidate. It reads only the
// bytes in which needles differ, so a shared "net.msmq://" costs nothing.
type tree struct {
	needles []needle // sorted by key
	nodes   []treeNode
	labels  []byte // the byte that leads to each node; siblings are adjacent
	fold    byte
}

// treeNode stands for the needles whose keys agree on their first depth bytes.
type treeNode struct {
	depth    int32
	ending   span // needles that are no longer than depth
	children span
}

// span is a range of indexes.
type span struct{ from, to int32 }

func newTree(needles []needle, fold byte) tree {
	t := tree{needles: needles, fold: fold, labels: []byte{0}}
	// Until a node is visited, ending holds all of its needles.
	t.nodes = append(make([]treeNode, 0, 2*len(needles)), treeNode{ending: span{0, int32(len(needles))}})
	for i := 0; i < len(t.nodes); i++ {
		node := t.nodes[i]
		at, end := node.ending.from, node.ending.to
		first, last := needles[at].key, needles[end-1].key
		for int(node.depth) < len(first) && first[node.depth] == last[node.depth] {
			node.depth++
		}
		for at < end && len(needles[at].key) == int(node.depth) {
			at++
		}
		node.ending.to, node.children.from = at, int32(len(t.nodes))
		for at < end {
			from, label := at, needles[at].key[node.depth]
			for at < end && needles[at].key[node.depth] == label {
				at++
			}
			t.nodes = append(t.nodes, treeNode{depth: node.depth, ending: span{from, at}})
			t.labels = append(t.labels, label)
		}
		node.children.to = int32(len(t.nodes))
		t.nodes[i] = node
	}
	return t
}

// try verifies the needles that could start at a candidate. It reports whether
// the scan should stop, because no later hit can be better or the budget is spent.
func (t *tree) try(s *scan, start int) bool {
	rest := s.text[start:]
	for node := &t.nodes[0]; int(node.depth) <= len(rest) && s.budget >= 0; {
		s.budget -= costPerStep
		for i := node.ending.from; i < node.ending.to && s.budget >= 0; i++ {
			s.verify(&t.needles[i], start)
		}
		if int(node.depth) == len(rest) {
			break
		}
		child := bytes.IndexByte(t.labels[node.children.from:node.children.to], rest[node.depth]|t.fold)
		if child < 0 {
			break
		}
		node = &t.nodes[int(node.children.from)+child]
	}
	s.budget -= costPerStep
	return s.budget < 0 || s.found && s.best.Start <= start
}
