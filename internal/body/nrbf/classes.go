package nrbf

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

type class struct {
	name    []byte
	members []member
	shape   shape
	// system marks one of .NET's own classes, or a class derived from its Collection.
	system bool
}

type member struct {
	name []byte
	// kind is 0 for a member whose value is a record.
	kind primitive
	// inner marks a part of a collection's implementation.
	inner bool
	// inherited marks a name that was stored as Base+name, and twin is 1 plus the
	// index of a member stored as just that name. A protected field is stored both ways.
	inherited bool
	twin      int
}

// sourceName undoes the compiler's and the formatter's decorations, as in Base+<Name>k__BackingField.
func sourceName(stored []byte) []byte {
	name := stored[bytes.LastIndexByte(stored, '+')+1:]
	if end := bytes.IndexByte(name, '>'); end > 1 && name[0] == '<' {
		return name[1:end]
	}
	if len(name) == 0 {
		return stored
	}
	return bytes.TrimSuffix(name, []byte("@")) // F#
}

// shortName returns the name of the class without its namespace and type arguments.
func (c *class) shortName() []byte {
	name := c.plainName()
	return name[bytes.LastIndexAny(name, ".+")+1:]
}

func (c *class) plainName() []byte {
	if end := bytes.IndexAny(c.name, "`["); end >= 0 {
		return c.name[:end]
	}
	return c.name
}

// form is what people take a class for.
type form uint8

const (
	formObject  form = iota
	formWrapper      // an enumeration, or a primitive at the root
	formDecimal
	formGUID
	formDateTime
	formDateTimeOffset
	formPair       // one entry of a dictionary
	formCollection // items, or the values that go with keys
)

// shape holds the indexes of the members that matter to a form, or -1.
type shape struct {
	form                    form
	items, keys, size, head int
}

// A layout describes how one of .NET's collections stores itself. It is told
// by its members and not by its name, so that a class derived from it is too.
type layout struct {
	// signs must all be there, and others may be.
	signs, others           string
	items, keys, size, head string
	// system asks for one of .NET's own classes, where the signs are too ordinary.
	system bool
}

// The first layout that fits counts.
var layouts = [...]layout{
	{signs: "_items _size _version", items: "_items", size: "_size"},                                                                   // List, ArrayList
	{signs: "_array _head _tail _size", others: "_version _growFactor", items: "_array", size: "_size", head: "_head"},                 // Queue
	{signs: "_array _size _version", items: "_array", size: "_size"},                                                                   // Stack
	{signs: "LoadFactor Version HashSize Keys Values", others: "Comparer HashCodeProvider KeyComparer", items: "Values", keys: "Keys"}, // Hashtable
	{signs: "Version Comparer HashSize", others: "KeyValuePairs", items: "KeyValuePairs"},                                              // Dictionary
	{signs: "keys values _size version comparer", others: "keyList valueList", items: "values", keys: "keys", size: "_size"},           // SortedList
	{signs: "Version Comparer Capacity", others: "Elements", items: "Elements"},                                                        // HashSet
	{signs: "Count Comparer Version", others: "Items", items: "Items"},                                                                 // SortedSet
	// ConcurrentDictionary, in .NET Framework and in Mono
	{signs: "m_serializationArray", others: "m_comparer m_growLockArray m_keyRehashCount m_serializationConcurrencyLevel m_serializationCapacity", items: "m_serializationArray"},
	{signs: "_serializationArray", others: "_comparer _serializationConcurrencyLevel _serializationCapacity", items: "_serializationArray"},
	{signs: "Version Count", others: "Data", items: "Data", system: true}, // LinkedList
	{signs: "items", others: "_monitor", items: "items", system: true},    // Collection, ObservableCollection
	{signs: "list", items: "list", system: true},                          // ReadOnlyCollection
	{signs: "_set", items: "_set", system: true},                          // SortedDictionary
}

func (c *class) index(name string) int {
	if name == "" {
		return -1
	}
	return slices.IndexFunc(c.members, func(m member) bool { return string(m.name) == name })
}

func (c *class) has(kinds ...primitive) bool {
	return slices.EqualFunc(c.members, kinds, func(m member, kind primitive) bool { return m.kind == kind })
}

func shapeOf(c *class) shape {
	switch name := string(c.plainName()); {
	case len(c.members) == 1 && c.members[0].kind != 0 && (c.index("value__") == 0 || c.system && c.index("m_value") == 0):
		return shape{form: formWrapper}
	case name == "System.Decimal" && c.has(signed32, signed32, signed32, signed32):
		return shape{form: formDecimal}
	case name == "System.Guid" && c.has(signed32, signed16, signed16, unsigned8, unsigned8, unsigned8, unsigned8, unsigned8, unsigned8, unsigned8, unsigned8):
		return shape{form: formGUID}
	case name == "System.DateTime" && c.has(signed64, unsigned64):
		return shape{form: formDateTime}
	case name == "System.DateTimeOffset" && c.has(dateTime, signed16):
		return shape{form: formDateTimeOffset}
	case (name == "System.Collections.Generic.KeyValuePair" || name == "System.Collections.DictionaryEntry") && len(c.members) == 2:
		return shape{form: formPair}
	}
	for i := range layouts {
		if l := &layouts[i]; l.describes(c) {
			for name := range strings.FieldsSeq(l.signs + " " + l.others) {
				c.hide(name)
			}
			return shape{formCollection, c.index(l.items), c.index(l.keys), c.index(l.size), c.index(l.head)}
		}
	}
	return shape{}
}

func (l *layout) describes(c *class) bool {
	for name := range strings.FieldsSeq(l.signs) {
		if c.index(name) < 0 {
			return false
		}
	}
	return !l.system || c.system
}

// hide covers every member of that name: a derived class lists its base's protected fields twice.
func (c *class) hide(name string) {
	for i := range c.members {
		if string(c.members[i].name) == name {
			c.members[i].inner = true
		}
	}
}

// part is a member, an item, or an entry of a dictionary.
type part struct {
	name []byte // of a member
	key  value  // of an entry; otherwise its kind is 0
	value
}

// member returns the zero value if there is no such member, or the stream ends before it.
func (o *object) member(index int) value {
	if index < 0 || index >= len(o.values) {
		return value{}
	}
	return o.values[index]
}

// parts yields what an object holds, without the inner parts of a collection.
func (r *Reader) parts(o *object, yield func(part)) {
	// A collection may keep its items in another, as ReadOnlyCollection does.
	const maxWrappers = 4
	for wrappers := 0; o != nil; wrappers++ {
		if wrappers > maxWrappers {
			r.fail(errTooDeep)
			return
		}
		o = r.ownParts(o, yield)
	}
}

// ownParts returns the collection that holds o's items, if another does.
func (r *Reader) ownParts(o *object, yield func(part)) (wrapped *object) {
	if o.isArray {
		r.items(o, 0, int(o.length), func(_ int, item value) { yield(r.entry(item)) })
		return nil
	}
	for i, v := range o.values {
		if m := o.class.members[i]; r.step(1) && !m.inner && !r.same(v, o.member(m.twin-1)) {
			yield(part{name: m.name, value: v})
		}
	}
	s := o.class.shape
	if s.form != formCollection {
		return nil
	}
	store, keys := r.object(o.member(s.items)), r.object(o.member(s.keys))
	switch {
	case store == nil:
	case store.class != nil && store.class.shape.form == formCollection:
		return store
	case !store.isArray:
		yield(part{value: o.member(s.items)})
	case keys != nil:
		r.entries(keys, store, r.number(o.member(s.size), keys.length), yield)
	default:
		// A queue's items wrap around the end of its array.
		head := r.number(o.member(s.head), 0)
		end := head + r.number(o.member(s.size), store.length)
		each := func(_ int, item value) { yield(r.entry(item)) }
		r.items(store, head, end, each)
		r.items(store, 0, min(end-int(store.length), head), each)
	}
	return nil
}

// same reports whether two members hold one value.
func (r *Reader) same(a, b value) bool {
	if a.kind != b.kind {
		return false
	}
	if a.kind == null || a.kind == reference && a.n == b.n {
		return true
	}
	first, firstIsScalar := r.appendScalar(nil, a)
	second, secondIsScalar := r.appendScalar(nil, b)
	return r.step((len(first)+len(second))/stepCost) && firstIsScalar && secondIsScalar && bytes.Equal(first, second)
}

func (c *class) findTwins() {
	if !slices.ContainsFunc(c.members, func(m member) bool { return m.inherited }) {
		return
	}
	own := map[string]int{}
	for i, m := range c.members {
		if !m.inherited {
			own[string(m.name)] = i + 1
		}
	}
	for i, m := range c.members {
		if m.inherited {
			c.members[i].twin = own[string(m.name)]
		}
	}
}

func (r *Reader) number(v value, absent int32) int {
	if v.kind != signed32 {
		return int(absent)
	}
	return max(int(dotnet.Signed(r.bytes(v))), 0)
}

func (r *Reader) entry(item value) part {
	if o := r.object(item); o != nil && o.class != nil && o.class.shape.form == formPair && len(o.values) == 2 {
		return part{key: o.values[0], value: o.values[1]}
	}
	return part{value: item}
}

func (r *Reader) entries(keys, values *object, size int, yield func(part)) {
	var all []value
	r.items(keys, 0, min(size, maxValues), func(_ int, key value) { all = append(all, key) })
	r.items(values, 0, len(all), func(index int, item value) {
		for _, key := range all[index : index+item.count()] {
			if item.kind == null {
				item.n = 1
			}
			yield(part{key: key, value: item})
		}
	})
	if size > maxValues && len(all) == maxValues {
		r.fail(errTooLarge)
	}
}

// items yields the items of an array from index from up to to. A run of nulls is one item.
func (r *Reader) items(array *object, from, to int, yield func(index int, item value)) {
	if content := array.content; array.isArray && content.kind != 0 {
		rest := Reader{data: r.data[:content.at+content.n], at: int(content.at)}
		for index := 0; index < to && rest.at < len(rest.data) && r.step(1); index++ {
			if item := rest.primitive(content.kind); index >= from {
				yield(index, item)
			}
		}
		return
	}
	index := 0
	for _, item := range array.values {
		if index >= to || !r.step(1) {
			return
		}
		start, end := max(index, from), min(index+item.count(), to)
		if index += item.count(); start >= end {
			continue
		}
		if item.kind == null {
			item.n = int32(end - start)
		}
		yield(start, item)
	}
}

// stepCost is what a step counts for in bytes of output.
const stepCost = 8

// step counts work, and reports whether more may be done.
func (r *Reader) step(steps int) bool {
	if r.workLeft -= int64(steps) * stepCost; r.workLeft < 0 {
		r.fail(errTooLarge)
		return false
	}
	return true
}
