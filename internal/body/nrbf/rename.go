package nrbf

import (
	"errors"
	"slices"
	"strings"

	"github.com/mqrescue/mqrescue/internal/body/dotnet"
)

var errWhichBase = errors.New("a base class is stored without its namespace, and may or may not be the renamed one; " +
	"if it is, also rename it by its name alone, as in Entity=Record")

// typeNames holds the places of a stream that name a type. Its methods work on nil.
type typeNames struct {
	libraries []library
	types     []typeName
	inherited []inheritedMember
}

type inheritedMember struct {
	*member
	stored value
}

type library struct {
	id   int32
	name value
}

// typeName's library is the zero value for a type of mscorlib.
type typeName struct{ name, library value }

func (n *typeNames) addLibrary(id int32, name value) {
	if n != nil {
		n.libraries = append(n.libraries, library{id, name})
	}
}

func (n *typeNames) addType(name, library value) {
	if n != nil {
		n.types = append(n.types, typeName{name, library})
	}
}

func (n *typeNames) addInherited(m *member, stored value) {
	if n != nil {
		n.inherited = append(n.inherited, inheritedMember{m, stored})
	}
}

// RenameTypes returns a stream with other names for its classes, member types and libraries,
// or data itself if none changes. It calls renamed for each name that changes. An error is a refusal.
func (r *Reader) RenameTypes(data []byte, renames dotnet.Renames, renamed func(from, to string)) ([]byte, error) {
	n := renamer{Renames: renames, renamed: renamed, splicer: splicer{Reader: r, strings: map[int32]string{}}}
	return n.rename(data, true)
}

type renamer struct {
	splicer
	dotnet.Renames
	renamed func(from, to string)
}

func (n *renamer) rename(data []byte, withSchemas bool) ([]byte, error) {
	var names typeNames
	n.read(data, &names)
	if n.err != nil {
		return nil, n.err
	}
	n.renameTypes(&names)
	n.renameBases(&names)
	for i := range n.objects {
		if o := &n.objects[i]; o.class != nil {
			n.renameValues(o, withSchemas)
		}
	}
	if len(n.splices) == 0 && len(n.strings) == 0 && n.err == nil {
		return data, nil
	}
	edited, err := n.finish()
	if err != nil {
		return nil, err
	}
	n.read(edited, nil)
	if n.err != nil {
		return nil, errReadBack
	}
	return edited, nil
}

func (n *renamer) setName(name value, text string) {
	if old := string(n.bytes(name)); text != old {
		n.renamed(old, text)
		n.replaceString(name, text)
	}
}

func (n *renamer) renameTypes(names *typeNames) {
	oldNames, ids := map[int32]string{}, map[string][]byte{}
	for _, l := range names.libraries {
		oldNames[l.id] = string(n.bytes(l.name))
		n.setName(l.name, n.Assembly(oldNames[l.id]))
	}
	for _, t := range names.types {
		oldLibrary := oldNames[int32(dotnet.Signed(n.bytes(t.library)))]
		if !n.step(int(t.name.n) + len(oldLibrary)/stepCost) {
			return
		}
		name, library := n.Class(string(n.bytes(t.name)), oldLibrary)
		n.setName(t.name, name)
		if library == n.Assembly(oldLibrary) {
			continue
		}
		// The type leaves the others of its library. A library's record must come before its first use.
		if ids[library] == nil {
			ids[library] = n.newID()
			n.replace(value{at: headerSize}, appendString(append([]byte{recordBinaryLibrary}, ids[library]...), library))
			n.renamed(oldLibrary, library)
		}
		n.replace(t.library, ids[library])
	}
}

// renameBases mends the names of inherited fields, which .NET would otherwise leave empty.
// They begin with the base class, which has its namespace only if another base has the same name.
func (n *renamer) renameBases(names *typeNames) {
	for _, m := range names.inherited {
		base := string(m.base)
		switch {
		case m.inner: // It is one of .NET's own.
		case strings.ContainsAny(base, ".+"):
			base = n.Type(base)
		default:
			base = n.baseName(names, base)
		}
		n.setName(m.stored, base+string(n.bytes(m.stored)[len(m.base):]))
	}
}

// baseName takes a base class for the one that a rule names if the stream has types from that
// namespace, and no other class of that name. A rule without a namespace needs no such sign.
func (n *renamer) baseName(names *typeNames, base string) string {
	result, unsure := base, false
	for whole, renamed := range n.Short(base) {
		namespace := strings.TrimSuffix(whole, dotnet.ShortName(whole))
		switch {
		case renamed == base:
		case n.hasType(names, func(typ string) bool { return strings.HasPrefix(typ, whole+".") }): // The rule is for a namespace.
		case namespace == "":
			return renamed
		case result == base && n.hasType(names, func(typ string) bool { return strings.HasPrefix(typ, namespace) }) &&
			!n.hasType(names, func(typ string) bool { return dotnet.ShortName(typ) == base && typ != namespace+base }):
			result = renamed
		default:
			unsure = true
		}
	}
	if unsure {
		n.fail(errWhichBase)
	}
	return result
}

func (n *renamer) hasType(names *typeNames, fits func(typ string) bool) bool {
	return slices.ContainsFunc(names.types, func(t typeName) bool {
		typ, _, _ := strings.Cut(string(n.bytes(t.name)), "[")
		return n.step(1+int(t.name.n)/stepCost) && fits(typ)
	})
}

// renameValues covers the strings in which .NET's own classes keep a type, and the schemas of a DataSet.
func (n *renamer) renameValues(o *object, withSchemas bool) {
	n.step(len(o.values))
	switch name := string(o.class.name); {
	case name == unityClass:
		n.renamePair(o.named("Data"), o.named("AssemblyName"))
	case name == "System.DelegateSerializationHolder+DelegateEntry":
		n.renamePair(o.named("type"), o.named("assembly"))
		n.renamePair(o.named("targetTypeName"), o.named("targetTypeAssembly"))
	case name == "System.Reflection.MemberInfoSerializationHolder":
		n.renamePair(o.named("ClassName"), o.named("AssemblyName"))
	case o.named("RemoteStackTraceString").kind != 0: // an exception
		n.renamePair(o.named("ClassName"), value{})
	case o.form() == formTables:
		for i, v := range o.values {
			member := string(o.class.members[i].name)
			if strings.HasSuffix(member, ".DataType_AssemblyQualifiedName") {
				n.setString(v, n.Type(string(n.stringIn(v))))
			} else if strings.HasPrefix(member, "DataSet.Tables_") && withSchemas {
				n.renameSchema(v)
			}
		}
	}
}

func (n *renamer) renamePair(typ, assembly value) {
	newType, newAssembly := n.Class(string(n.stringIn(typ)), string(n.stringIn(assembly)))
	n.setString(typ, newType)
	n.setString(assembly, newAssembly)
}

func (n *renamer) setString(v value, text string) {
	if old := n.stringIn(v); old != nil && n.step(len(old)/stepCost) && text != string(old) {
		n.renamed(string(old), text)
		n.strings[v.at] = text
	}
}

func (n *renamer) renameSchema(v value) {
	stream := n.array(v, unsigned8)
	if stream == nil || !n.step(len(stream)/4) {
		return
	}
	inner := renamer{Renames: n.Renames, renamed: n.renamed, splicer: splicer{Reader: new(Reader), strings: map[int32]string{}}}
	if edited, err := inner.rename(stream, false); err != nil {
		n.fail(err)
	} else if !slices.Equal(edited, stream) {
		n.setArray(n.object(v), edited)
	}
}
