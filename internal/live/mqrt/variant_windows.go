//go:build amd64 || arm64

package mqrt

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// VARTYPE values.
const (
	vtNull    = 1
	vtI4      = 3
	vtVariant = 12
	vtUI1     = 17
	vtUI2     = 18
	vtUI4     = 19
	vtI8      = 20
	vtUI8     = 21
	vtString  = 31
	vtGUID    = 72
	vtVector  = 0x1000
)

// variant is a PROPVARIANT on 64-bit Windows. The collector sees no pointers
// in it, so every Go buffer that it names must be pinned.
type variant struct {
	kind uint16
	_    [3]uint16
	// value is a scalar, a pointer, or the length of a vector.
	value    uint64
	elements uint64
}

// propertyList has the layout of MQMSGPROPS, MQQUEUEPROPS and MQMGMTPROPS.
type propertyList struct {
	count    uint32
	ids      *uint32
	values   *variant
	statuses *Code
}

// properties builds a propertyList. Call reset when the service is done with it.
type properties struct {
	ids      []uint32
	values   []variant
	statuses []Code
	pinner   runtime.Pinner
}

func (p *properties) reset() {
	p.pinner.Unpin()
	p.ids, p.values = p.ids[:0], p.values[:0]
}

// add returns the index of the new property, as do the methods built on it.
func (p *properties) add(id uint32, v variant) int {
	p.ids = append(p.ids, id)
	p.values = append(p.values, v)
	return len(p.ids) - 1
}

func (p *properties) scalar(id uint32, kind uint16, value uint64) int {
	return p.add(id, variant{kind: kind, value: value})
}

func (p *properties) vector(id uint32, buffer []byte) int {
	return p.add(id, variant{kind: vtVector | vtUI1, value: uint64(len(buffer)), elements: pin(p, buffer)})
}

func (p *properties) text(id uint32, buffer []uint16) int {
	return p.add(id, variant{kind: vtString, value: pin(p, buffer)})
}

func (p *properties) guid(id uint32, guid *[16]byte) int {
	return p.add(id, variant{kind: vtGUID, value: pin(p, guid[:])})
}

func pin[T byte | uint16](p *properties, buffer []T) uint64 {
	if len(buffer) == 0 {
		return 0
	}
	p.pinner.Pin(&buffer[0])
	return uint64(uintptr(unsafe.Pointer(&buffer[0])))
}

func (p *properties) list() *propertyList {
	p.statuses = append(p.statuses[:0], make([]Code, len(p.ids))...)
	return &propertyList{count: uint32(len(p.ids)), ids: &p.ids[0], values: &p.values[0], statuses: &p.statuses[0]}
}

// The methods below read what the service allocated, and give zero for a variant of another type.

func (v *variant) number() uint32 {
	if v.kind != vtUI4 && v.kind != vtI4 {
		return 0
	}
	return uint32(v.value)
}

func (v *variant) text() string {
	if v.kind != vtString {
		return ""
	}
	return windows.UTF16PtrToString(*(**uint16)(unsafe.Pointer(&v.value)))
}

func (v *variant) texts() []string {
	var texts []string
	for _, text := range elements[*uint16](v, vtString) {
		texts = append(texts, windows.UTF16PtrToString(text))
	}
	return texts
}

func elements[T uint32 | *uint16 | variant](v *variant, kind uint16) []T {
	if v.kind != vtVector|kind || v.elements == 0 {
		return nil
	}
	// The upper half of value is padding.
	return unsafe.Slice(*(**T)(unsafe.Pointer(&v.elements)), uint32(v.value))
}

// release hands each block that the service allocated for v to free.
func (v *variant) release(free func(address uintptr)) {
	for _, text := range elements[*uint16](v, vtString) {
		free(uintptr(unsafe.Pointer(text)))
	}
	for _, inner := range elements[variant](v, vtVariant) {
		inner.release(free)
	}
	switch {
	case v.kind == vtString:
		free(uintptr(v.value))
	case v.kind&vtVector != 0:
		free(uintptr(v.elements))
	}
}
