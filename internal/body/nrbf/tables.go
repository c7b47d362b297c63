package nrbf

import (
	"bytes"
	"fmt"
	"slices"
)

// A DataTable in binary form stores an array for each column, and bits that say which of their items
// are null and which make up a row. This file makes objects of the rows, after DataTable.SerializeTableData.

// fields finds the members of a DataSet or DataTable, which may have thousands.
type fields map[string]value

func (r *Reader) fieldsOf(o *object) fields {
	f := fields{}
	if o != nil && o.class != nil && r.step(4*len(o.values)) {
		for i, v := range o.values {
			f[string(o.class.members[i].name)] = v
		}
	}
	return f
}

func (f fields) get(format string, number int) value { return f[fmt.Sprintf(format, number)] }

// makeTables gives a DataSet or DataTable a view with one member for each table.
// One that is not as expected is left as it is stored.
func (r *Reader) makeTables(index int) {
	stored := r.objects[index]
	view := object{class: &class{name: stored.class.name}, id: stored.id, references: stored.references}
	for i, v := range stored.values {
		if m := stored.class.members[i]; r.isContent(m.name, v) {
			view.class.members, view.values = append(view.class.members, member{name: m.name}), append(view.values, v)
		}
	}
	f := r.fieldsOf(&stored)
	for number := 0; f.get("DataTable_%d.Records", number).kind != 0; number++ {
		name, columns := r.schema(f, number)
		rows, ok := r.makeRows(f, number, columns)
		if name == nil || !ok {
			r.fail(errColumns)
			return
		}
		view.class.members, view.values = append(view.class.members, member{name: name}), append(view.values, rows)
	}
	made := r.add(view)
	r.objects[index].view = made.n
}

// isContent tells what the application put there from the schema and the rows.
func (r *Reader) isContent(name []byte, v value) bool {
	owner, _, _ := bytes.Cut(name, []byte("."))
	owner, _, _ = bytes.Cut(owner, []byte("_"))
	if !isListed("DataSet DataTable SchemaSerializationMode", owner) {
		return true
	}
	last := name[bytes.LastIndexByte(name, '.')+1:]
	if isListed("ExtendedProperties RowErrors ColumnErrors", last) {
		keys := r.object(r.object(v).named("Keys"))
		return keys != nil && keys.length > 0
	}
	return isListed("DataSetName TableName", last)
}

func (r *Reader) add(o object) value {
	r.spend(8 + len(o.values)) // An object is larger than a value.
	r.objects = append(r.objects, o)
	return value{kind: made, n: int32(len(r.objects) - 1)}
}

// schema returns the names of a table and its columns. A DataSet holds each schema as a stream of its own.
func (r *Reader) schema(f fields, number int) (name []byte, columns [][]byte) {
	source := r
	if stream := r.array(f.get("DataSet.Tables_%d", number), unsigned8); stream != nil && r.step(len(stream)/4) {
		source = new(Reader)
		source.read(stream, nil)
		f = source.fieldsOf(source.object(source.root))
	}
	for i := range source.number(f["DataTable.Columns.Count"], 0) {
		column := source.stringIn(f.get("DataTable.DataColumn_%d.ColumnName", i))
		if column == nil || !r.step(1) {
			return nil, nil
		}
		columns = append(columns, column)
	}
	if name = source.stringIn(f["DataTable.TableName"]); name != nil && len(name) == 0 {
		name = []byte("Table")
	}
	return name, columns
}

// stringIn returns nil unless v is a string.
func (r *Reader) stringIn(v value) []byte {
	if o := r.object(v); o.isString() {
		return r.bytes(o.content)
	}
	return nil
}

// bitsIn returns a BitArray that has at least count bits.
func (r *Reader) bitsIn(v value, count int) (bits bitArray, ok bool) {
	bits = r.array(r.object(v).named("m_array"), signed32)
	return bits, count <= 8*len(bits)
}

type bitArray []byte

func (b bitArray) at(index int) byte { return b[index/8] >> (index % 8) & 1 }

// rowStates gives, for the first two of a row's three bits, the records that it has. The third bit says that it is being edited.
// Only what the application reads as row[column] goes by the column's name, so no question is answered from an older value.
var rowStates = [...]struct {
	name             string
	versions, edited []string
}{
	0b00: {"row", []string{""}, []string{".Current", ""}},
	0b01: {"added row", []string{""}, []string{".Current", ""}},
	0b10: {"changed row", []string{".Original", ""}, []string{".Original", ".Current", ""}},
	0b11: {"deleted row", []string{".Original"}, []string{".Original", ".Proposed"}},
}

func (r *Reader) makeRows(f fields, number int, columns [][]byte) (_ value, ok bool) {
	count, records := r.number(f.get("DataTable_%d.Rows.Count", number), 0), r.number(f.get("DataTable_%d.Records.Count", number), 0)
	states, hasStates := r.bitsIn(f.get("DataTable_%d.RowStates", number), 3*count)
	cells, hasCells := r.cells(f, number, len(columns), records)
	if !hasStates || !hasCells {
		return value{}, false
	}
	rows, record := object{isArray: true, length: int32(count)}, 0
	var classes [len(rowStates)][2]*class
	for i := range count {
		state, edited := states.at(3*i)<<1|states.at(3*i+1), states.at(3*i+2)
		versions := rowStates[state].versions
		if edited == 1 {
			versions = rowStates[state].edited
		}
		if record+len(versions) > records || r.count > maxValues {
			return value{}, false
		}
		if classes[state][edited] == nil {
			classes[state][edited] = r.rowClass(rowStates[state].name, columns, versions)
		}
		row := object{class: classes[state][edited], values: make([]value, 0, len(cells)*len(versions))}
		for _, column := range cells {
			row.values = append(row.values, column[record:record+len(versions)]...)
		}
		record += len(versions)
		rows.values = append(rows.values, r.add(row))
	}
	return r.add(rows), true
}

func (r *Reader) rowClass(name string, columns [][]byte, versions []string) *class {
	c := &class{name: []byte(name)}
	for _, column := range columns {
		for _, version := range versions {
			if !r.step(len(column)) {
				column = nil
			}
			c.members = append(c.members, member{name: append(slices.Clip(column), version...)})
		}
	}
	return c
}

// cells returns each column's values.
func (r *Reader) cells(f fields, number, columns, records int) (cells [][]value, ok bool) {
	if records == 0 {
		return nil, true
	}
	stores, nulls := r.itemsOfList(f.get("DataTable_%d.Records", number), columns), r.itemsOfList(f.get("DataTable_%d.NullBits", number), columns)
	if int64(columns)*int64(records) > maxValues {
		r.fail(errTooLarge)
		return nil, false
	}
	for i := range min(len(stores), len(nulls)) {
		store := r.object(stores[i])
		isNull, ok := r.bitsIn(nulls[i], records)
		if !ok || store == nil {
			return nil, false
		}
		column := r.list(store, records)
		if len(column) != records {
			return nil, false
		}
		for record := range column {
			if isNull.at(record) == 1 {
				column[record] = value{kind: null, n: 1}
			}
		}
		cells = append(cells, column)
	}
	return cells, len(cells) == columns
}

func (r *Reader) itemsOfList(list value, count int) []value {
	if array := r.object(r.object(list).named("_items")); array != nil {
		return r.list(array, count)
	}
	return nil
}
