// Package nrbf reads and edits what .NET's BinaryFormatter writes (MS-NRBF), which is also
// the body of a message sent with BinaryMessageFormatter.
//
// No type is looked up and nothing is instantiated.
// Records refer to later ones, so a Reader first indexes the whole stream and
// then follows it from its root.
package nrbf

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
)

// Limits on one stream.
const (
	maxDepth  = 1024
	maxValues = 1 << 20 // members, items, objects and member names together
	// maxWork bounds the steps taken and the bytes written, which shared objects can multiply.
	// A small stream gets less, so that an archive full of them is not slow either.
	maxWork               = 64 << 20
	baseWork, workPerByte = 2 << 20, 1 << 10
)

// The texts hold nothing from the message, since reports group by them.
var (
	errTruncated = errors.New("the BinaryFormatter stream is cut short")
	errMalformed = errors.New("the BinaryFormatter stream is malformed")
	errUntyped   = errors.New("the BinaryFormatter stream leaves out the types of its members")
	errRemoting  = errors.New("the BinaryFormatter stream is a remoting call")
	errTrailing  = errors.New("other bytes follow the BinaryFormatter stream")
	errTooDeep   = errors.New("the BinaryFormatter objects are nested more than 1,024 deep")
	errColumns   = errors.New("the columns of a DataTable in the BinaryFormatter stream cannot be told")
	errTooLarge  = errors.New("the BinaryFormatter stream holds too many values")
)

// The record types of MS-NRBF 2.1.2.1.
const (
	recordClassWithID                    = 1
	recordSystemClassWithMembers         = 2
	recordClassWithMembers               = 3
	recordSystemClassWithMembersAndTypes = 4
	recordClassWithMembersAndTypes       = 5
	recordBinaryObjectString             = 6
	recordBinaryArray                    = 7
	recordMemberPrimitiveTyped           = 8
	recordMemberReference                = 9
	recordObjectNull                     = 10
	recordMessageEnd                     = 11
	recordBinaryLibrary                  = 12
	recordObjectNullMultiple256          = 13
	recordObjectNullMultiple             = 14
	recordArraySinglePrimitive           = 15
	recordArraySingleObject              = 16
	recordArraySingleString              = 17
	recordMethodCall                     = 21
	recordMethodReturn                   = 22
)

// The binary types of MS-NRBF 2.1.2.2.
const (
	typePrimitive      = 0
	typeSystemClass    = 3
	typeClass          = 4
	typePrimitiveArray = 7
)

// The header (MS-NRBF 2.6.1) is a zero, the root's id, a header id and version 1.0.
const (
	headerSize    = 17
	versionOffset = 9
	version       = "\x01\x00\x00\x00\x00\x00\x00\x00"
)

// IsStream reports whether data begins with the format's header.
func IsStream(data []byte) bool {
	return len(data) >= headerSize && data[0] == 0 && string(data[versionOffset:headerSize]) == version &&
		(len(data) == headerSize || data[headerSize] != 0)
}

// value is a member or an item.
type value struct {
	kind primitive
	// at is its offset in the stream, and that of a primitive's bytes.
	at int32
	// n is the size of a primitive, the id that a reference names, the index of a made object, or the length of a run of nulls.
	n int32
}

// object is an instance of a class, an array or a string.
type object struct {
	class *class // nil for an array or a string
	// content holds a string, or the items of an array of primitives.
	content value
	isArray bool
	length  int32
	// values are the members or the other items. A damaged stream leaves them short.
	values []value

	// at is the offset of the id in its record.
	at, id     int32
	references int32
	// view, unless 0, is the index of the made object that is shown in its place.
	view int32
	marks
}

// Reader reads one stream at a time. The zero value is ready, and it reuses its memory.
type Reader struct {
	data []byte
	at   int
	err  error

	root value
	// objects holds those of the stream, which stored counts, and then the made ones.
	objects []object
	stored  int
	// lastLibrary is the highest id of a library.
	lastLibrary int32
	byID        map[int32]int32
	// values backs the objects' values, and unfinished holds those of the objects still being read.
	values, unfinished []value
	count              int
	workLeft           int64
	text               []byte
	// names, unless nil, collects the places that name a type.
	names *typeNames
}

// fail keeps the first failure, after which every read returns zero.
func (r *Reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.data)
}

func (r *Reader) take(n int) []byte {
	if n < 0 || n > len(r.data)-r.at {
		r.fail(errTruncated)
		return nil
	}
	r.at += n
	return r.data[r.at-n : r.at]
}

func (r *Reader) byte() byte {
	if b := r.take(1); b != nil {
		return b[0]
	}
	return 0
}

func (r *Reader) int32() int32 {
	if b := r.take(4); b != nil {
		return int32(binary.LittleEndian.Uint32(b))
	}
	return 0
}

func (r *Reader) length() int32 {
	n := r.int32()
	if n < 0 {
		r.fail(errMalformed)
	}
	return max(n, 0)
}

// string reads a LengthPrefixedString (MS-NRBF 2.1.1.6).
func (r *Reader) string() []byte {
	size, width := binary.Uvarint(r.data[r.at:])
	if width <= 0 || size > math.MaxInt32 {
		r.fail(errTruncated)
		return nil
	}
	r.at += width
	return r.take(int(size))
}

// spend counts values against the limit.
func (r *Reader) spend(n int) {
	r.count += n
	if r.count > maxValues {
		r.fail(errTooLarge)
	}
}

// index prepares a stream for being followed from its root.
func (r *Reader) index(data []byte) {
	r.read(data, nil)
	for i := range r.stored {
		if c := r.objects[i].class; c != nil && c.shape.form == formTables {
			r.makeTables(i)
		}
	}
}

// read reads every record.
func (r *Reader) read(data []byte, names *typeNames) {
	if r.byID == nil {
		r.byID = map[int32]int32{}
	}
	clear(r.byID)
	*r = Reader{data: data, byID: r.byID, objects: r.objects[:0], values: r.values[:0], unfinished: r.unfinished[:0], text: r.text, names: names}
	r.workLeft = min(maxWork, baseWork+workPerByte*int64(len(data)))
	if !IsStream(data) || len(data) > math.MaxInt32 {
		r.fail(errMalformed)
		r.root = value{kind: null}
		return
	}
	r.byte()
	r.root, r.at = value{kind: reference, n: r.int32()}, headerSize
	for r.err == nil && (r.at == len(data) || data[r.at] != recordMessageEnd) {
		r.record(0)
	}
	r.byte()
	for _, padding := range data[r.at:] {
		if padding != 0 {
			r.fail(errTrailing)
			break
		}
	}
	r.stored = len(r.objects)
	r.countReferences(r.root)
	for _, o := range r.objects {
		r.countReferences(o.values...)
	}
}

func (r *Reader) countReferences(values ...value) {
	for _, v := range values {
		if o := r.object(v); o != nil {
			o.references++
		} else if v.kind == reference {
			r.fail(errMalformed)
		}
	}
}

// object returns what v refers to, or nil.
func (r *Reader) object(v value) *object {
	if v.kind == made {
		return &r.objects[v.n]
	}
	if v.kind != reference {
		return nil
	}
	if i, ok := r.byID[v.n]; ok {
		return &r.objects[i]
	}
	return nil
}

// record reads one record with everything nested in it.
func (r *Reader) record(depth int) value {
	r.spend(1)
	if depth > maxDepth {
		r.fail(errTooDeep)
	}
	kind := r.byte()
	for ; kind == recordBinaryLibrary; kind = r.byte() {
		id := r.int32()
		r.lastLibrary = max(r.lastLibrary, id)
		r.names.addLibrary(id, r.primitive(text))
	}
	at := int32(r.at)
	switch kind {
	case recordObjectNull:
		return value{null, at, 1}
	case recordObjectNullMultiple256:
		return value{null, at, int32(r.byte())}
	case recordObjectNullMultiple:
		return value{null, at, r.length()}
	case recordMemberPrimitiveTyped:
		return r.primitive(primitive(r.byte()))
	case recordMemberReference:
		return value{reference, at, r.int32()}
	case recordClassWithMembers, recordSystemClassWithMembers:
		r.fail(errUntyped)
	case recordMethodCall, recordMethodReturn:
		r.fail(errRemoting)
	}
	id := r.int32()
	o := r.describe(kind)
	o.at, o.id = at, id
	if _, taken := r.byID[id]; taken {
		r.fail(errMalformed)
	}
	if r.err == nil {
		place := len(r.objects)
		r.makeRoom()
		r.byID[id], r.objects = int32(place), append(r.objects, o)
		if o.content.kind == 0 {
			values := r.readValues(&o, depth)
			r.objects[place].values = values
		}
	}
	return value{reference, at, id}
}

// manyObjects take several megabytes.
const manyObjects = 1 << 15

// makeRoom grows a long list of objects at once to what the rest of the stream suggests, which leaves less garbage than append.
func (r *Reader) makeRoom() {
	if count := len(r.objects); count == cap(r.objects) && count >= manyObjects {
		expected := int64(count) * int64(len(r.data)-r.at) / int64(r.at)
		r.objects = slices.Grow(r.objects, int(min(expected, maxValues-int64(count)))+manyObjects/8)
	}
}

// release gives up the memory of a large stream, since a program keeps many Readers.
func (r *Reader) release() {
	if len(r.objects) > manyObjects || len(r.values) > 8*manyObjects {
		*r = Reader{}
	}
}

// describe reads an object's record from after its id up to the records of its values.
func (r *Reader) describe(kind byte) (o object) {
	switch kind {
	case recordBinaryObjectString:
		o.content = r.primitive(text)
	case recordClassWithID:
		if model := r.object(value{kind: reference, n: r.int32()}); model != nil && model.class != nil {
			o.class = model.class
		} else {
			r.fail(errMalformed)
		}
	case recordSystemClassWithMembersAndTypes, recordClassWithMembersAndTypes:
		name := r.primitive(text)
		o.class = r.readClass(r.bytes(name))
		r.readLibraryOf(name, kind == recordClassWithMembersAndTypes)
	case recordArraySingleObject, recordArraySingleString:
		o.isArray, o.length = true, r.length()
	case recordArraySinglePrimitive:
		o.isArray, o.length = true, r.length()
		o.content = r.primitives(primitive(r.byte()), o.length)
	case recordBinaryArray:
		o.isArray, o.length = true, r.readDimensions()
		if itemType := r.readTypeInfo(r.byte()); itemType != 0 {
			o.content = r.primitives(itemType, o.length)
		}
	default:
		r.fail(errMalformed)
	}
	return o
}

// readDimensions returns the number of items of a BinaryArray (MS-NRBF 2.4.3.1).
func (r *Reader) readDimensions() int32 {
	const firstWithBounds, lastShape, maxRank = 3, 5, 32
	shape, rank, items := r.byte(), r.length(), int64(1)
	if shape > lastShape || rank == 0 || rank > maxRank {
		r.fail(errMalformed)
		return 0
	}
	for range rank {
		items = min(items*int64(r.length()), math.MaxInt32)
	}
	if shape >= firstWithBounds {
		r.take(4 * int(rank))
	}
	return int32(items)
}

// readTypeInfo reads the additional information of a binary type (MS-NRBF 2.3.1.2).
// It returns 0 unless the values of that type are primitives without a record.
func (r *Reader) readTypeInfo(binaryType byte) primitive {
	switch binaryType {
	case typePrimitive:
		kind := primitive(r.byte())
		if kind == 0 {
			r.fail(errMalformed)
		}
		return kind
	case typeSystemClass, typeClass:
		r.readLibraryOf(r.primitive(text), binaryType == typeClass)
	case typePrimitiveArray:
		r.byte()
	}
	if binaryType > typePrimitiveArray {
		r.fail(errMalformed)
	}
	return 0
}

// readLibraryOf reads the id of a type's library, which the types of mscorlib do not have.
func (r *Reader) readLibraryOf(name value, hasLibrary bool) {
	var library value
	if hasLibrary {
		library = r.primitive(signed32)
	}
	r.names.addType(name, library)
}

func (r *Reader) readClass(name []byte) *class {
	c := &class{name: name}
	count := int(r.length())
	if count > len(r.data)-r.at {
		r.fail(errTruncated)
	}
	r.spend(4 * count)
	if r.err != nil { // A member's description is larger than a value.
		return c
	}
	c.members = make([]member, count)
	for i := range c.members {
		stored := r.primitive(text)
		c.members[i] = memberOf(r.bytes(stored))
		if c.members[i].base != nil {
			r.names.addInherited(&c.members[i], stored)
		}
	}
	for i, binaryType := range r.take(count) {
		c.members[i].kind = r.readTypeInfo(binaryType)
	}
	c.findTwins()
	c.shape = shapeOf(c)
	return c
}

func (r *Reader) readValues(o *object, depth int) []value {
	first, left := len(r.unfinished), int(o.length)
	if o.class != nil {
		left = len(o.class.members)
	}
	for left > 0 {
		var v value
		if o.class != nil && o.class.members[len(o.class.members)-left].kind != 0 {
			r.spend(1)
			v = r.primitive(o.class.members[len(o.class.members)-left].kind)
		} else {
			v = r.record(depth + 1)
		}
		if v.kind == null && (v.n == 0 || int(v.n) > left || v.n > 1 && !o.isArray) {
			r.fail(errMalformed)
		}
		// An object that the fault lies in is kept for what came before it.
		if r.err == nil || r.object(v) != nil && v.n != 0 {
			r.unfinished = append(r.unfinished, v)
		}
		if r.err != nil {
			break
		}
		left -= v.count()
	}
	start := len(r.values)
	r.values, r.unfinished = append(r.values, r.unfinished[first:]...), r.unfinished[:first]
	return r.values[start:len(r.values):len(r.values)]
}

// count returns how many items v stands for.
func (v value) count() int {
	if v.kind == null {
		return int(v.n)
	}
	return 1
}
