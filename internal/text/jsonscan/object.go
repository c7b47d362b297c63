package jsonscan

// Object walks the members of one object, and passes over what is nested in them.
type Object struct {
	// Key is the current member's key as it is spelled, without its quotes.
	Key []byte
	// Start and End enclose the current member's value, with its quotes if it is a string.
	Start, End int

	scanner Scanner
	failed  bool
}

// Members starts before the first member of the object that data begins with.
func Members(data []byte) Object {
	var o Object
	o.scanner.Reset(data)
	o.failed = o.scanner.Next() != Open || !o.scanner.InObject()
	return o
}

// Next moves to the next member, and reports whether there is one.
func (o *Object) Next() bool {
	s := &o.scanner
	if o.failed || s.Depth() == 0 {
		return false
	}
	if s.Next() == Key {
		o.Key = s.Text
		s.Next()
		o.Start = s.valueStart
		for s.Depth() > 1 && s.Err == nil {
			s.Next()
		}
		o.End = s.End
	}
	o.failed = s.Err != nil || s.Depth() > 0 && o.Start == o.End
	return !o.failed && s.Depth() > 0
}

// Value returns the current member's value as it is spelled.
func (o *Object) Value() []byte { return o.scanner.doc[o.Start:o.End] }

// IsString says whether the current member's value is a string.
func (o *Object) IsString() bool { return o.scanner.last == String }

// Failed says whether Next stopped at a fault, and not at the closing brace.
func (o *Object) Failed() bool { return o.failed }

// Rest returns what follows the closing brace, once Next has reached it.
func (o *Object) Rest() []byte { return o.scanner.doc[o.scanner.End:] }
