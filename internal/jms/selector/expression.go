package selector

import "slices"

type operator uint8

const (
	equal operator = iota + 1
	unequal
	less
	atMost
	greater
	atLeast
	plus
	minus
	times
	divide
)

// expression is a node of the tree. Chains of one precedence are lists, not
// nested pairs, so that MaxDepth bounds the recursion of evaluate too.
type expression interface {
	evaluate(values []Value) Value
}

type literal struct{ value Value }

func (e *literal) evaluate([]Value) Value { return e.value }

// identifier is an index into the values.
type identifier int

func (e identifier) evaluate(values []Value) Value { return values[e] }

// junction is AND when a false operand decides it, and OR when a true one does.
type junction struct {
	decisive truth
	operands []expression
}

func (e *junction) evaluate(values []Value) Value {
	result := -e.decisive
	for _, operand := range e.operands {
		switch t := operand.evaluate(values).truth(); t {
		case e.decisive:
			return t.value()
		case unknown:
			result = unknown
		}
	}
	return result.value()
}

type negation struct{ operand expression }

func (e *negation) evaluate(values []Value) Value {
	return (-e.operand.evaluate(values).truth()).value()
}

type comparison struct {
	op          operator
	left, right expression
}

func (e *comparison) evaluate(values []Value) Value {
	return compare(e.op, e.left.evaluate(values), e.right.evaluate(values))
}

// between evaluates its subject once, where two comparisons would double the
// work of a long subject.
type between struct {
	subject, low, high expression
	negated            bool
}

func (e *between) evaluate(values []Value) Value {
	v, low, high := e.subject.evaluate(values), e.low.evaluate(values), e.high.evaluate(values)
	if v.kind == Untyped && low.kind != Null && high.kind != Null {
		within := v.anyOf(func(v Value) bool { return compare(atLeast, v, low).True() && compare(atMost, v, high).True() })
		return BooleanValue(within != e.negated)
	}
	if e.negated {
		return max(compare(less, v, low).truth(), compare(greater, v, high).truth()).value()
	}
	return min(compare(atLeast, v, low).truth(), compare(atMost, v, high).truth()).value()
}

type arithmetic struct {
	first expression
	steps []step
}

type step struct {
	op      operator
	operand expression
}

func (e *arithmetic) evaluate(values []Value) Value {
	result := e.first.evaluate(values)
	for _, s := range e.steps {
		result = calculate(s.op, result, s.operand.evaluate(values))
	}
	return result
}

// stringTest is IN or LIKE.
type stringTest struct {
	subject identifier
	accepts func(string) bool
	negated bool
}

func (e *stringTest) evaluate(values []Value) Value {
	switch v := values[e.subject]; v.kind {
	case Null:
		return Value{}
	case String, Untyped:
		return BooleanValue(slices.ContainsFunc(v.texts, e.accepts) != e.negated)
	default:
		return BooleanValue(false)
	}
}

// membership is IN with a list that JMS does not have: from a file, or with numbers.
type membership struct {
	subject identifier
	texts   map[string]bool
	numbers []Value
	negated bool
}

func (e *membership) evaluate(values []Value) Value {
	v := values[e.subject]
	if v.kind == Null {
		return Value{}
	}
	listed := slices.ContainsFunc(v.Texts(), func(text string) bool { return e.texts[text] }) ||
		slices.ContainsFunc(e.numbers, func(n Value) bool { return compare(equal, v, n).True() })
	return BooleanValue(listed != e.negated)
}

type nullTest struct {
	subject identifier
	negated bool
}

func (e *nullTest) evaluate(values []Value) Value {
	return BooleanValue(values[e.subject].kind == Null != e.negated)
}
