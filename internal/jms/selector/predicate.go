package selector

import "unicode/utf8"

// predicate parses a value and the test that follows it, if any.
func (p *parser) predicate() operand {
	if t := &p.tokens[0]; t.kind == numberToken && p.dialect.IsName != nil && p.dialect.IsName(t.text) && !p.isComparedNumber() {
		t.kind = nameToken
	}
	literals, names := len(p.literals), len(p.names)
	left := p.sum()
	condition := func(e expression) operand {
		p.readLiterals(literals, names)
		return operand{e, booleanType, left.offset}
	}
	if op, ok := p.acceptOperator(equal, atLeast); ok {
		return condition(p.comparison(op, left))
	}
	if p.accept("IS") {
		return condition(p.nullTest(left))
	}
	negated := p.accept("NOT")
	switch {
	case p.accept("BETWEEN"):
		return condition(p.between(left, negated))
	case p.accept("IN"):
		return condition(p.in(left, negated))
	case p.accept("LIKE"):
		return condition(p.like(left, negated))
	case negated:
		p.expected("BETWEEN, IN or LIKE after NOT", "for the other tests write IS NOT NULL, or <>")
	}
	return left
}

// isComparedNumber tells Java's 2d from a bucket of two days, which a string follows.
func (p *parser) isComparedNumber() bool {
	_, err := parseNumber("", p.peek().text)
	return err == nil && p.tokens[min(2, len(p.tokens)-1)].kind != stringToken
}

func (p *parser) comparison(op operator, left operand) expression {
	right := p.sum()
	if op != equal && op != unequal {
		p.requireOrdered(left, right)
		p.requireOrdered(right, left)
	}
	p.noteTest(left, right)
	p.noteTest(right, left)
	return &comparison{op, left.expression, right.expression}
}

// requireOrdered wants a number, or a string if that is compared with an untyped name or a time.
func (p *parser) requireOrdered(o, other operand) expression {
	if o.is == stringType && (p.isUntyped(other) || p.isTime(other)) {
		return o.expression
	}
	return p.require(o, numberType)
}

func (p *parser) isUntyped(o operand) bool {
	slot, isName := o.expression.(identifier)
	return isName && p.dialect.IsUntyped != nil && p.dialect.IsUntyped(p.result.identifiers[slot])
}

func (p *parser) isTime(o operand) bool {
	slot, isName := o.expression.(identifier)
	return isName && p.dialect.TimeReader != nil && p.dialect.TimeReader(p.result.identifiers[slot]) != nil
}

func (p *parser) noteTest(subject, other operand) {
	slot, isName := subject.expression.(identifier)
	if l, isLiteral := other.expression.(*literal); isName && isLiteral {
		p.note(slot, l.value, false)
	}
}

func (p *parser) note(subject identifier, v Value, pattern bool) {
	if p.err == nil {
		p.result.tests = append(p.result.tests, Test{p.result.identifiers[subject], v, pattern})
	}
}

func (p *parser) subject(o operand, test string) identifier {
	slot, ok := o.expression.(identifier)
	if !ok {
		p.fail(o.offset, test+" needs a name on its left", "write the header or property there, without quotes")
	}
	return slot
}

func (p *parser) nullTest(left operand) expression {
	e := &nullTest{p.subject(left, "IS NULL"), p.accept("NOT")}
	if !p.accept("NULL") {
		p.expected("NULL", "IS only takes NULL or NOT NULL; compare with = or <>")
	}
	return e
}

func (p *parser) between(left operand, negated bool) expression {
	e := &between{subject: p.require(left, numberType), negated: negated}
	low := p.sum()
	e.low = p.requireOrdered(low, left)
	if !p.accept("AND") {
		p.expected("AND", "write BETWEEN low AND high")
	}
	e.high = p.requireOrdered(p.sum(), left)
	p.noteTest(left, low)
	return e
}

func (p *parser) in(left operand, negated bool) expression {
	const fix = "write IN ('a', 'b') or IN @FILE; for numbers write n = 1 OR n = 2"
	e := &membership{subject: p.subject(left, "IN"), texts: map[string]bool{}, negated: negated}
	if p.peek().kind == fileToken {
		p.readList(e)
		return e
	}
	if !p.accept("(") {
		p.expected("(", fix)
	}
	plain := !p.isUntyped(left) && !p.isTime(left)
	for more := true; more; more = p.accept(",") {
		switch t := p.peek(); {
		case t.kind == fileToken:
			p.readList(e)
			plain = false
		case p.isUntyped(left) && (t.kind == numberToken || t.kind == symbolToken && t.text == "-"):
			e.others = append(e.others, p.numberLiteral(fix))
		case p.isTime(left):
			e.others = append(e.others, p.literal(p.stringLiteral(fix), ""))
		default:
			member := p.stringLiteral(fix).text
			e.texts[member] = true
			p.note(e.subject, StringValue(member), false)
		}
	}
	if !p.accept(")") {
		p.expected("a comma or )", fix)
	}
	if plain {
		return &stringTest{e.subject, func(s string) bool { return e.texts[s] }, negated}
	}
	return e
}

func (p *parser) numberLiteral(fix string) *literal {
	o := p.signed()
	if l, ok := o.expression.(*literal); ok && o.is == numberType {
		return l
	}
	p.fail(o.offset, "expected a number", fix)
	return &literal{}
}

func (p *parser) readList(e *membership) {
	const fix = "the file holds one value to a line; write IN @'FILE' if its name has spaces"
	t := p.take()
	if p.dialect.ReadList == nil {
		p.fail(t.offset, "a list cannot be read from a file here", "write IN ('a', 'b')")
		return
	}
	members, err := p.dialect.ReadList(t.text)
	if err != nil {
		p.fail(t.offset, err.Error(), fix)
		return
	}
	for _, member := range members {
		e.texts[member] = true
	}
	p.note(e.subject, UntypedValue(members...), false)
}

func (p *parser) like(left operand, negated bool) expression {
	subject := p.subject(left, "LIKE")
	text := p.stringLiteral("write LIKE 'a%', where % is any text and _ one character")
	escape := noEscape
	if p.accept("ESCAPE") {
		const fix = "write ESCAPE '!', then !% and !_ for the plain characters"
		t := p.stringLiteral(fix)
		if utf8.RuneCountInString(t.text) != 1 {
			p.fail(t.offset, "ESCAPE takes exactly one character", fix)
		}
		escape, _ = utf8.DecodeRuneInString(t.text)
	}
	compiled, err := compilePattern(text.text, escape)
	if err != nil {
		p.fail(text.offset, err.Error(), "double it, or choose another escape character")
	}
	p.note(subject, StringValue(text.text), true)
	return &stringTest{subject, compiled.matches, negated}
}

func (p *parser) stringLiteral(fix string) token {
	if p.peek().kind != stringToken {
		p.expected("a string in single quotes", fix)
	}
	return p.take()
}
