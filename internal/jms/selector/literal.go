package selector

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/mqrescue/mqrescue/internal/text/decimal"
)

// writtenLiteral waits for the end of its test, since the names there decide how it is read.
type writtenLiteral struct {
	*literal
	token
	sign string
	// fault is why it is no number to Java.
	fault error
}

func (p *parser) number(sign string) operand {
	t := p.take()
	return operand{p.literal(t, sign), numberType, t.offset}
}

func (p *parser) literal(t token, sign string) *literal {
	written := writtenLiteral{literal: &literal{StringValue(t.text)}, token: t, sign: sign}
	if t.kind == numberToken {
		written.value, written.fault = parseNumber(sign, t.text)
		if !written.isDecimal() {
			p.requireNumber(written)
		}
	}
	p.literals = append(p.literals, written)
	return written.literal
}

func (w writtenLiteral) isDecimal() bool { return new(decimal.Number).Parse(w.text) }

// readLiterals settles the literals of a test, which begins at those places of p.literals and p.names.
// Beside an untyped name a number is an exact decimal, so 0017 is 17. Elsewhere it is Java's.
func (p *parser) readLiterals(firstLiteral, firstName int) {
	names := p.names[firstName:]
	untyped := p.dialect.IsUntyped != nil && slices.ContainsFunc(names, p.dialect.IsUntyped)
	for _, written := range p.literals[firstLiteral:] {
		switch {
		case written.kind == stringToken:
			p.readTime(written, names)
		case untyped && written.isDecimal():
			written.value = Value{kind: exactNumber, texts: []string{written.sign + written.text}}
		default:
			p.requireNumber(written)
		}
	}
	p.literals, p.names = p.literals[:firstLiteral], p.names[:firstName]
}

func (p *parser) readTime(written writtenLiteral, names []string) {
	if p.dialect.TimeReader == nil || len(names) != 1 {
		return
	}
	if read := p.dialect.TimeReader(names[0]); read != nil {
		var err error
		written.value.bits, written.value.timed, err = read(written.text)
		if err != nil {
			p.fail(written.offset, written.String()+" is ambiguous", err.Error())
		}
	}
}

func (p *parser) requireNumber(w writtenLiteral) {
	switch {
	case errors.Is(w.fault, strconv.ErrRange):
		p.fail(w.offset, w.String()+" is out of range", "whole numbers have 64 bits; write a larger one with an exponent, such as 1e20")
	case w.fault != nil && strings.Trim(w.text, "0123456789") == "":
		p.fail(w.offset, w.String()+" is not a number", "a leading 0 means octal; remove it")
	case w.fault != nil:
		p.fail(w.offset, w.String()+" is not a number", "numbers look like 25, 0x19, 2.5 or 25e3, with no unit; text goes in single quotes")
	}
}
