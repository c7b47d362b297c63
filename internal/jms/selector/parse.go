package selector

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// Dialect holds what a selector may use beyond JMS. The zero value is JMS alone.
type Dialect struct {
	// IsUntyped tells the names whose values are [Untyped]. Those may also be
	// ordered against strings, and tested with IN against numbers.
	IsUntyped func(name string) bool
	// IsName tells the names that have a hyphen, as unit-of-order does, or begin with a digit, as 15m does.
	IsName func(text string) bool
	// TimeReader returns nil unless the name stands for a [Time]. The function reads a string that such a
	// name is compared with: ok is false for one that is no time, and an error refuses the selector.
	TimeReader func(name string) func(text string) (ms int64, ok bool, err error)
	// ReadList returns the values in the file that IN @FILE names.
	ReadList func(file string) ([]string, error)
}

// Parse checks a selector's syntax and types. An empty selector matches
// everything. Any error is an [*Error].
func (d Dialect) Parse(source string) (*Selector, error) {
	if len(source) > MaxLength {
		return nil, newError(source[:64], 0, fmt.Sprintf("the selector is longer than %d bytes", MaxLength), "split the work into several runs")
	}
	for offset, r := range source {
		if r == utf8.RuneError && !strings.HasPrefix(source[offset:], string(r)) {
			return nil, newError(source, offset, "the selector is not valid UTF-8", "check the encoding of the terminal or script")
		}
	}
	tokens, err := tokenize(source, d.IsName)
	if err != nil {
		return nil, err
	}
	p := parser{dialect: d, source: source, tokens: tokens, slots: map[string]identifier{}}
	p.result.root = &literal{BooleanValue(true)}
	if p.peek().kind != endToken {
		root := p.disjunction()
		if p.peek().kind != endToken {
			p.leftOver()
		}
		p.result.root = p.require(root, booleanType)
		p.readLiterals(0, 0)
	}
	if p.err != nil {
		return nil, p.err
	}
	return &p.result, nil
}

// parser descends by precedence. After the first fault it sees only the end
// of the input, which unwinds every loop without an error check at each step.
type parser struct {
	dialect Dialect
	source  string
	tokens  []token
	depth   int
	slots   map[string]identifier
	result  Selector
	err     *Error
	// literals and names are those of the tests that are still being parsed.
	literals []writtenLiteral
	names    []string
}

// staticType is what is known of an operand before any message is seen.
type staticType string

const (
	anyType     staticType = "a name"
	booleanType staticType = "a condition"
	numberType  staticType = "a number"
	stringType  staticType = "a string"
)

type operand struct {
	expression
	is     staticType
	offset int
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) take() token {
	t := p.tokens[0]
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

// accept takes the next token if it is that keyword or symbol.
func (p *parser) accept(text string) bool {
	if t := p.peek(); t.text != text || t.kind != keywordToken && t.kind != symbolToken {
		return false
	}
	p.take()
	return true
}

func (p *parser) acceptOperator(first, last operator) (operator, bool) {
	symbols := [...]string{
		equal: "=", unequal: "<>", less: "<", atMost: "<=", greater: ">", atLeast: ">=",
		plus: "+", minus: "-", times: "*", divide: "/",
	}
	for op := first; op <= last; op++ {
		if p.accept(symbols[op]) {
			return op, true
		}
	}
	return 0, false
}

func (p *parser) fail(offset int, problem, fix string) {
	if p.err == nil {
		p.err = newError(p.source, offset, problem, fix)
		p.tokens = p.tokens[len(p.tokens)-1:]
	}
}

func (p *parser) expected(what, fix string) {
	p.fail(p.peek().offset, fmt.Sprintf("expected %s, found %s", what, p.peek()), fix)
}

func (p *parser) leftOver() {
	if t := p.peek(); t.kind == symbolToken && t.text == ")" {
		p.fail(t.offset, "this ) closes nothing", "remove it, or add the missing (")
		return
	}
	p.expected("an operator, AND or OR", "join conditions with AND or OR, and put text in single quotes")
}

func (p *parser) require(o operand, want staticType) expression {
	if o.is != want && o.is != anyType {
		fix := "compare it with something, as in size > 0"
		if want == numberType {
			fix = "only numbers are ordered or calculated with; test text with =, <>, IN or LIKE, and times with --since and --until"
		}
		p.fail(o.offset, fmt.Sprintf("expected %s, found %s", want, o.is), fix)
	}
	return o.expression
}

// nested parses one level further down.
func (p *parser) nested(parse func() operand) operand {
	if p.depth++; p.depth > MaxDepth {
		p.fail(p.peek().offset, fmt.Sprintf("the selector is nested more than %d deep", MaxDepth), "remove needless parentheses; a flat list of AND, OR or IN has no such limit")
	}
	o := parse()
	p.depth--
	return o
}

func (p *parser) disjunction() operand { return p.junction("OR", yes, p.conjunction) }
func (p *parser) conjunction() operand { return p.junction("AND", no, p.negation) }

func (p *parser) junction(word string, decisive truth, parse func() operand) operand {
	first := parse()
	if !p.accept(word) {
		return first
	}
	e := &junction{decisive, []expression{p.require(first, booleanType)}}
	for more := true; more; more = p.accept(word) {
		e.operands = append(e.operands, p.require(parse(), booleanType))
	}
	return operand{e, booleanType, first.offset}
}

func (p *parser) negation() operand {
	offset := p.peek().offset
	if !p.accept("NOT") {
		return p.predicate()
	}
	return operand{&negation{p.require(p.nested(p.negation), booleanType)}, booleanType, offset}
}

func (p *parser) sum() operand     { return p.arithmetic(plus, minus, p.product) }
func (p *parser) product() operand { return p.arithmetic(times, divide, p.signed) }

func (p *parser) arithmetic(firstOp, lastOp operator, parse func() operand) operand {
	first := parse()
	op, more := p.acceptOperator(firstOp, lastOp)
	if !more {
		return first
	}
	e := &arithmetic{first: p.require(first, numberType)}
	for ; more; op, more = p.acceptOperator(firstOp, lastOp) {
		e.steps = append(e.steps, step{op, p.require(parse(), numberType)})
	}
	return operand{e, numberType, first.offset}
}

func (p *parser) signed() operand {
	sign := p.peek()
	op, ok := p.acceptOperator(plus, minus)
	switch {
	case !ok:
		return p.primary()
	case p.peek().kind == numberToken:
		return p.number(sign.text)
	}
	factor := IntegerValue(1)
	if op == minus {
		factor = IntegerValue(-1)
	}
	e := &arithmetic{p.require(p.nested(p.signed), numberType), []step{{times, &literal{factor}}}}
	return operand{e, numberType, sign.offset}
}

func (p *parser) primary() operand {
	t := p.peek()
	switch {
	case t.kind == numberToken:
		return p.number("")
	case t.kind == stringToken:
		return operand{p.literal(p.take(), ""), stringType, t.offset}
	case t.kind == nameToken:
		return p.identifier()
	case p.accept("TRUE"), p.accept("FALSE"):
		return operand{&literal{BooleanValue(t.text == "TRUE")}, booleanType, t.offset}
	case p.accept("("):
		inner := p.nested(p.disjunction)
		if p.peek().kind == endToken {
			p.fail(t.offset, "this ( is never closed", "add the missing )")
		} else if !p.accept(")") {
			p.leftOver()
		}
		return inner
	}
	p.expected("a name or a value", missingValueFix(t))
	return operand{&literal{}, anyType, t.offset}
}

func missingValueFix(found token) string {
	switch {
	case found.text == "NULL":
		return "write IS NULL or IS NOT NULL"
	case found.kind == keywordToken:
		return found.text + " is a reserved word; as text it goes in single quotes"
	case slices.Contains([]string{">", "="}, found.text):
		return "the comparisons are =, <>, <, <=, > and >=, with a value on each side and no space inside"
	}
	return "a condition looks like color = 'blue' or weight > 2500"
}

func (p *parser) identifier() operand {
	t := p.take()
	if p.accept("(") {
		p.fail(t.offset, "selectors have no functions", "list the spellings with IN ('a', 'A'), or use LIKE")
	}
	p.names = append(p.names, t.text)
	slot, known := p.slots[t.text]
	if !known {
		slot = identifier(len(p.slots))
		p.slots[t.text] = slot
		p.result.identifiers = append(p.result.identifiers, t.text)
	}
	return operand{slot, anyType, t.offset}
}
