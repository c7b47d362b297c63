package nrbf

import (
	"bytes"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

// A layout describes how one of .NET's collections stores itself, in a way that also fits a class derived from it.
type layout struct {
	// Most are told by their members: signs must all be there, and others may be.
	signs, others string
	// Where those are too ordinary, owners lists the classes of .NET that declare them.
	owners string
	// items holds an array, or another collection. A queue's items begin at head.
	items, keys, size, head string
	chain                   chain
	rule                    keyRule
}

// chain is a way of storing entries other than in arrays.
type chain uint8

const (
	inNodes   chain = iota + 1 // items is the first of linked nodes
	inMembers                  // keys and values alternate after the first member
	inEither                   // items or the member after it holds the collection
)

// keyRule is what a collection asks of its keys or items, beyond a dictionary's keys being distinct.
type keyRule uint8

const (
	distinctItems keyRule = iota + 1
	fixedKeys             // They are stored in their order, or in lower case.
	indexedItems          // The member dict may hold each item again, under one of its values.
)

// The first layout that fits counts. Of two names for one member, the second is mostly Mono's.
var layouts = [...]layout{
	{owners: "KeyedCollection Collection", signs: "dict", items: "items", rule: indexedItems},
	{owners: "Collection ObservableCollection BindingList SynchronizedCollection", items: "items"},
	{owners: "ReadOnlyCollection CollectionBase ReadOnlyCollectionBase", items: "list _list"},
	{owners: "SyncArrayList ReadOnlyArrayList FixedSizeArrayList IListWrapper SyncIList ReadOnlyList FixedSizeList ArrayList", items: "_list"},
	{owners: "SyncSortedList SortedList", items: "_list"},
	{owners: "SynchronizedQueue SyncStack Queue Stack", items: "_q _s"},
	{owners: "SyncHashtable", items: "ParentTable"},
	{owners: "DictionaryBase", items: "hashtable _hashtable"},
	{owners: "ReadOnlyDictionary", items: "m_dictionary"},
	{owners: "SortedDictionary", items: "_set"},
	{owners: "StringDictionary", items: "contents", rule: fixedKeys},
	{owners: "StringCollection", items: "data"},
	{owners: "HybridDictionary", items: "list", chain: inEither},
	{owners: "ListDictionary ListDictionaryInternal", items: "head", chain: inNodes},
	{owners: "WebHeaderCollection", items: "Count", chain: inMembers},
	{owners: "CookieCollection", items: "m_list"},
	{owners: "SqlErrorCollection OdbcErrorCollection OleDbErrorCollection", items: "errors _items items"},
	{owners: "ArraySegment", items: "_array", size: "_count", head: "_offset"},
	{owners: "LinkedList", items: "Data Count"},
	{owners: "ConcurrentDictionary ConcurrentQueue ConcurrentStack ConcurrentBag", items: "m_serializationArray _serializationArray"},

	{signs: "_items _size _version", items: "_items", size: "_size"},                                                                          // List, ArrayList
	{signs: "_array _head _tail _size", others: "_version _growFactor", items: "_array", size: "_size", head: "_head"},                        // Queue
	{signs: "_array _size _version", items: "_array", size: "_size"},                                                                          // Stack
	{signs: "LoadFactor Version HashSize Keys Values", others: "Comparer HashCodeProvider KeyComparer", items: "Values", keys: "Keys"},        // Hashtable
	{signs: "ReadOnly Count Keys Values", others: "Version HashProvider Comparer KeyComparer", items: "Values", keys: "Keys"},                 // NameValueCollection
	{signs: "ReadOnly InitialCapacity ArrayList", others: "KeyComparer", items: "ArrayList"},                                                  // OrderedDictionary
	{signs: "Version Comparer HashSize", others: "KeyValuePairs", items: "KeyValuePairs"},                                                     // Dictionary
	{signs: "keys values _size version comparer", others: "keyList valueList", items: "values", keys: "keys", size: "_size", rule: fixedKeys}, // SortedList
	{signs: "Version Comparer Capacity", others: "Elements", items: "Elements", rule: distinctItems},                                          // HashSet
	{signs: "Count Comparer Version", others: "Items", items: "Items", rule: distinctItems},                                                   // SortedSet
}

func collectionShape(c *class) shape {
	mayBeOwned := c.isSystem() || slices.ContainsFunc(c.members, func(m member) bool { return m.base != nil })
	for i := range layouts {
		if l := &layouts[i]; (mayBeOwned || l.owners == "") && l.describes(c) {
			return l.apply(c)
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
	return l.owners == "" || l.index(c, l.items) >= 0
}

// index is [class.index] among the members that are the collection's own.
func (l *layout) index(c *class, names string) int {
	for name := range strings.FieldsSeq(names) {
		if i := slices.IndexFunc(c.members, func(m member) bool { return string(m.name) == name && l.owns(c, m) }); i >= 0 {
			return i
		}
	}
	return -1
}

func (l *layout) owns(c *class, m member) bool {
	switch {
	case l.owners == "":
		return isListed(l.signs, m.name) || isListed(l.others, m.name)
	case m.base != nil:
		return isListed(l.owners, withoutArguments(m.base))
	}
	return c.isSystem() && isListed(l.owners, c.shortName())
}

func isListed(list string, name []byte) bool {
	for listed := range strings.FieldsSeq(list) {
		if listed == string(name) {
			return true
		}
	}
	return false
}

func (l *layout) apply(c *class) shape {
	for i, m := range c.members {
		if l.owns(c, m) {
			c.members[i].inner = true
		}
	}
	return shape{
		form: formCollection, layout: l,
		items: l.index(c, l.items), keys: l.index(c, l.keys), size: l.index(c, l.size), head: l.index(c, l.head),
	}
}

// part is a member, an item, or an entry of a dictionary.
type part struct {
	name []byte // of a member
	key  value  // of an entry; otherwise its kind is 0
	value
}

// parts yields what an object holds, without the inner parts of a collection.
func (r *Reader) parts(o *object, yield func(part)) {
	// A collection may keep its items in another, as ReadOnlyCollection does.
	const maxWrappers = 8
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
	if o.form() == formPair && len(o.values) == 2 {
		yield(part{key: o.values[0], value: o.values[1]})
		return nil
	}
	for i, v := range o.values {
		if r.step(1) && !r.isHidden(o, i) {
			yield(part{name: o.class.members[i].name, value: v})
		}
	}
	if o.form() != formCollection {
		return nil
	}
	return r.contents(o, yield)
}

// isHidden covers the inner parts of a collection, and the second copy of a protected field.
func (r *Reader) isHidden(o *object, index int) bool {
	m, s := o.class.members[index], &o.class.shape
	if m.inner || m.twin > 0 && r.same(o.values[index], o.member(m.twin-1)) {
		return true
	}
	return s.layout != nil && s.items >= 0 && o.class.members[s.items].twin == index+1 && r.same(o.values[index], o.member(s.items))
}

func (r *Reader) contents(o *object, yield func(part)) (wrapped *object) {
	s := &o.class.shape
	store, keys := r.object(o.member(s.items)), r.object(o.member(s.keys))
	if store == nil && s.layout.chain == inEither {
		store = r.object(o.member(s.items + 1))
	}
	switch {
	case s.layout.chain == inMembers:
		for i := 1; i+1 < len(o.values); i += 2 {
			yield(part{key: o.values[i], value: o.values[i+1]})
		}
	case store == nil:
	case s.layout.chain == inNodes:
		for node := store; node != nil && node.class != nil && len(node.values) >= 2 && r.step(1); node = r.object(node.member(2)) {
			yield(part{key: node.values[0], value: node.values[1]})
		}
	case store.class != nil && store.form() == formCollection:
		return store
	case !store.isArray:
		yield(part{value: value{reference, o.member(s.items).at, store.id}})
	case keys != nil:
		all := r.list(keys, r.number(o.member(s.size), keys.length))
		for i, item := range r.list(store, len(all)) {
			yield(part{key: all[i], value: item})
		}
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
	first, firstIsScalar := r.appendScalar(nil, r.resolve(a))
	second, secondIsScalar := r.appendScalar(nil, r.resolve(b))
	return r.step((len(first)+len(second))/stepCost) && firstIsScalar && secondIsScalar && bytes.Equal(first, second)
}

func (r *Reader) number(v value, absent int32) int {
	if v.kind != signed32 {
		return int(absent)
	}
	return max(int(dotnet.Signed(r.bytes(v))), 0)
}

func (r *Reader) entry(item value) part {
	if o := r.object(item); o != nil && o.form() == formPair && len(o.values) == 2 {
		return part{key: o.values[0], value: o.values[1]}
	}
	return part{value: item}
}

// list returns the first items of an array, with each null on its own.
func (r *Reader) list(array *object, count int) (all []value) {
	r.items(array, 0, count, func(_ int, item value) {
		times := item.count()
		if len(all)+times > maxValues || !r.step(times) {
			r.fail(errTooLarge)
			return
		}
		if item.kind == null {
			item.n = 1
		}
		for range times {
			all = append(all, item)
		}
	})
	return all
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
		index += item.count()
		if start >= end {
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
	r.workLeft -= int64(steps) * stepCost
	if r.workLeft < 0 {
		r.fail(errTooLarge)
		return false
	}
	return true
}
