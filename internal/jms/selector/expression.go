package selector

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
	result := outcome{least: -e.decisive, most: -e.decisive}
	for _, operand := range e.operands {
		if next := operand.evaluate(values).outcome(); e.decisive == no {
			result = result.and(next)
		} else {
			result = result.or(next)
		}
		if result.least == e.decisive && result.most == e.decisive {
			break
		}
	}
	return result.value()
}

type negation struct{ operand expression }

func (e *negation) evaluate(values []Value) Value {
	return e.operand.evaluate(values).negatedIf(true)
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
	within := func(v Value) Value {
		return compare(atLeast, v, low).outcome().and(compare(atMost, v, high).outcome()).value()
	}
	switch {
	case v.kind == Untyped:
		return v.anyOf(within).negatedIf(e.negated)
	case e.negated:
		return compare(less, v, low).outcome().or(compare(greater, v, high).outcome()).value()
	}
	return within(v)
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
	v := values[e.subject]
	if v.kind == Boolean || v.kind.Numeric() {
		return BooleanValue(false)
	}
	return v.anyOf(func(v Value) Value { return BooleanValue(e.accepts(v.text())) }).negatedIf(e.negated)
}

// membership is IN with a list that JMS does not have: from a file, or with numbers or times.
type membership struct {
	subject identifier
	texts   map[string]bool
	// others are compared by value.
	others  []*literal
	negated bool
}

func (e *membership) evaluate(values []Value) Value {
	return values[e.subject].anyOf(func(v Value) Value {
		listed := BooleanValue(e.texts[v.text()]).outcome()
		for _, other := range e.others {
			listed = listed.or(compare(equal, v, other.value).outcome())
		}
		return listed.value()
	}).negatedIf(e.negated)
}

type nullTest struct {
	subject identifier
	negated bool
}

func (e *nullTest) evaluate(values []Value) Value {
	v := values[e.subject]
	if v.kind == Null && v.unknown != nil && v.bits != undecided {
		return v
	}
	return BooleanValue(v.kind == Null != e.negated)
}
