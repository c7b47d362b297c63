package nrbf

import (
	"math/big"
	"net/netip"
	"slices"
	"strconv"

	"github.com/mqrescue/mqrescue/internal/body/bodypath"
	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

// A scalar describes one of .NET's classes that people take for a single value.
type scalar struct {
	// A struct of just these primitives is a value of one kind, which begins after skip bytes.
	// It is null if it has a presence mask, and its first byte has none of those bits.
	fields   []primitive
	kind     primitive
	skip     int32
	presence byte
	// Other classes hold their value in a member with one of these names, or have it computed.
	holder  string
	compute func(r *Reader, out []byte, o *object) ([]byte, bool)
	storage bodypath.Storage
}

const sqlTypes = "System.Data.SqlTypes."

// nullable describes a struct that begins by saying whether it has a value.
func nullable(kind primitive, fields ...primitive) *scalar {
	return &scalar{fields: append([]primitive{boolean}, fields...), kind: kind, skip: 1, presence: 0xff}
}

var scalars = map[string]*scalar{
	"System.Decimal":        {kind: decimalStruct, fields: []primitive{signed32, signed32, signed32, signed32}},
	"System.Guid":           {kind: guid, fields: append([]primitive{signed32, signed16, signed16}, slices.Repeat([]primitive{unsigned8}, 8)...)},
	"System.DateTime":       {kind: dateTimeStruct, fields: []primitive{signed64, unsigned64}},
	"System.DateTimeOffset": {kind: dateTimeOffset, fields: []primitive{dateTime, signed16}},
	"System.TimeSpan":       {kind: timeSpan, fields: []primitive{signed64}},
	"System.Version":        {kind: versionStruct, fields: []primitive{signed32, signed32, signed32, signed32}},
	"System.IntPtr":         {holder: "value"},
	"System.UIntPtr":        {holder: "value"},
	uriClass:                {holder: "RelativeUri AbsoluteUri"},
	builderClass:            {holder: "m_StringValue"},

	"System.Numerics.BigInteger":  {compute: appendBigInteger, storage: bodypath.AsNumber},
	"System.Collections.BitArray": {compute: appendBits},
	"System.Net.IPAddress":        {compute: appendAddress},

	sqlTypes + "SqlByte":     nullable(unsigned8, unsigned8),
	sqlTypes + "SqlInt16":    nullable(signed16, signed16),
	sqlTypes + "SqlInt32":    nullable(signed32, signed32),
	sqlTypes + "SqlInt64":    nullable(signed64, signed64),
	sqlTypes + "SqlSingle":   nullable(single, single),
	sqlTypes + "SqlDouble":   nullable(double, double),
	sqlTypes + "SqlMoney":    nullable(sqlMoney, signed64),
	sqlTypes + "SqlDateTime": nullable(sqlDateTime, signed32, signed32),
	sqlTypes + "SqlBoolean":  {kind: sqlBoolean, presence: 0xff, fields: []primitive{unsigned8}},
	sqlTypes + "SqlDecimal": {
		kind: sqlDecimal, presence: 1,
		fields: []primitive{unsigned8, unsigned8, unsigned8, unsigned8, unsigned32, unsigned32, unsigned32, unsigned32},
	},
	sqlTypes + "SqlString": {holder: "m_value"},
	sqlTypes + "SqlBinary": {holder: "m_value _value"},
	sqlTypes + "SqlGuid":   {holder: "m_value", kind: guid},
	sqlTypes + "SqlBytes":  {holder: "data"},
	sqlTypes + "SqlChars":  {holder: "data"},
}

const (
	uriClass     = "System.Uri"
	builderClass = "System.Text.StringBuilder"
	// unityClass stands for a Type, an Assembly or DBNull.
	unityClass = "System.UnitySerializationHolder"
)

// wrapper describes an enumeration, and a primitive at the root.
var wrapper = &scalar{holder: "value__ m_value"}

func scalarShape(c *class) (_ shape, ok bool) {
	s := scalars[string(c.name)]
	if s == nil && len(c.members) == 1 && c.members[0].kind != 0 && (c.isSystem() || c.index("value__") == 0) {
		s = wrapper
	}
	if s == nil {
		return shape{}, false
	}
	holder := c.index(s.holder)
	// SqlBytes and SqlChars leave out their data when they are null.
	ok = s.compute != nil || holder >= 0 || s.holder == "data" ||
		s.fields != nil && slices.EqualFunc(c.members, s.fields, func(m member, kind primitive) bool { return m.kind == kind })
	return shape{form: formScalar, scalar: s, items: holder}, ok
}

// resolve returns what people take v for: a null, bytes of some kind, or an object.
// A string stays a reference, in the member that holds it.
func (r *Reader) resolve(v value) value {
	o := r.object(v)
	switch {
	case o == nil:
	case o.view != 0:
		return value{made, v.at, o.view}
	case o.isArray && o.content.kind == character:
		return value{characters, o.content.at, o.content.n}
	case o.isArray && o.content.kind == unsigned8:
		return value{byteArray, o.content.at, o.content.n}
	case o.class == nil, len(o.values) != len(o.class.members):
	case o.form() == formScalar:
		return r.resolveScalar(v, o)
	case string(o.class.name) == unityClass && r.number(o.named("UnityType"), 0) == 2: // DBNull
		return value{null, v.at, 1}
	}
	return v
}

func (r *Reader) resolveScalar(v value, o *object) value {
	s := o.class.shape.scalar
	if s.compute != nil {
		return v
	}
	if s.fields != nil {
		first, last := o.values[0], o.values[len(o.values)-1]
		if s.presence != 0 && r.data[first.at]&s.presence == 0 {
			return value{null, v.at, 1}
		}
		return value{s.kind, first.at + s.skip, last.at + last.n - first.at - s.skip}
	}
	held := o.member(o.class.shape.items)
	if inner := r.object(held); inner != nil && inner.class != nil {
		return v // Only a forged stream has this, and it could go in a circle.
	}
	if held.kind == 0 {
		return value{null, v.at, 1}
	}
	held = r.resolve(held)
	if s.kind == guid && held.kind == byteArray && held.n == dotnet.GUIDSize {
		held.kind = guid
	}
	return held
}

// appendScalar appends a resolved value, if it is a single one.
func (r *Reader) appendScalar(out []byte, v value) (_ []byte, ok bool) {
	if c := codecOf(v); c != nil {
		return c.read(out, r.bytes(v)), true
	}
	o := r.object(v)
	switch {
	case o == nil:
	case o.isString():
		return append(out, r.bytes(o.content)...), true
	case o.form() == formScalar && o.class.shape.scalar.compute != nil && len(o.values) == len(o.class.members):
		return o.class.shape.scalar.compute(r, out, o)
	}
	return out, false
}

func (o *object) isString() bool { return o != nil && o.class == nil && !o.isArray }

// storage takes a value that appendScalar accepts.
func (r *Reader) storage(v value) bodypath.Storage {
	if c := codecOf(v); c != nil {
		return c.storage
	}
	if o := r.object(v); o.class != nil {
		return o.class.shape.scalar.storage
	}
	return bodypath.AsText
}

// array returns the bytes of an array of one kind of primitives, or nil.
func (r *Reader) array(v value, kind primitive) []byte {
	if o := r.object(v); o != nil && o.isArray && o.content.kind == kind {
		return r.bytes(o.content)
	}
	return nil
}

// fromLittleEndian reads a number without a sign.
func fromLittleEndian(data []byte) *big.Int {
	data = slices.Clone(data)
	slices.Reverse(data)
	return new(big.Int).SetBytes(data)
}

// appendBigInteger reads a number that is its _sign alone if it is small.
func appendBigInteger(r *Reader, out []byte, o *object) ([]byte, bool) {
	const longest = 4096 // The time that it takes to spell a number grows faster than its size.
	sign, bits := o.named("_sign"), o.named("_bits")
	magnitude := r.array(bits, unsigned32)
	if sign.kind != signed32 || bits.kind != null && magnitude == nil || len(magnitude) > longest || !r.step(len(magnitude)) {
		return out, false
	}
	number := big.NewInt(dotnet.Signed(r.bytes(sign)))
	if magnitude != nil {
		number.Mul(number, fromLittleEndian(magnitude))
	}
	return number.Append(out, 10), true
}

// appendBits writes a BitArray as 0 and 1, beginning with its first bit.
func appendBits(r *Reader, out []byte, o *object) ([]byte, bool) {
	bits, count := r.array(o.named("m_array"), signed32), r.number(o.named("m_length"), 0)
	if bits == nil || count > 8*len(bits) || !r.step(count/stepCost) {
		return out, false
	}
	for i := range count {
		out = append(out, '0'+bits[i/8]>>(i%8)&1)
	}
	return out, true
}

func appendAddress(r *Reader, out []byte, o *object) ([]byte, bool) {
	const interNetworkV6 = 23
	v4, scope := o.named("m_Address _addressOrScopeId"), o.named("m_ScopeId _addressOrScopeId")
	v6, family := r.array(o.named("m_Numbers _numbers"), unsigned16), r.object(o.named("m_Family")).named("value__")
	if v4.kind.size() < 4 || scope.kind.size() < 4 {
		return out, false
	}
	if len(v6) != 16 || r.number(family, interNetworkV6) != interNetworkV6 {
		return netip.AddrFrom4([4]byte(r.bytes(v4))).AppendTo(out), true
	}
	var ordered [16]byte
	for i := range ordered {
		ordered[i] = v6[i^1]
	}
	address := netip.AddrFrom16(ordered)
	if zone := dotnet.Bits(r.bytes(scope)); zone != 0 {
		address = address.WithZone(strconv.FormatUint(zone, 10))
	}
	return address.AppendTo(out), true
}
