package layers

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// exportedNames returns a line for each name that other modules can use, with its type.
func exportedNames(t *testing.T) (lines []string) {
	t.Helper()
	for folder := range readGraph(t) {
		if folder != "./dump" && !isFeature(folder) {
			continue
		}
		names, _ := filepath.Glob(filepath.Join("../..", folder, "*.go")) // The pattern is valid.
		for _, name := range names {
			file, err := parser.ParseFile(token.NewFileSet(), name, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			if strings.HasSuffix(name, "_test.go") || !ast.FileExports(file) {
				continue
			}
			for _, declaration := range file.Decls {
				for _, line := range describe(declaration) {
					lines = append(lines, folder[len("./"):]+": "+line)
				}
			}
		}
	}
	slices.Sort(lines)
	return lines
}

func describe(declaration ast.Decl) (lines []string) {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		if d.Recv == nil {
			return []string{"func " + d.Name.Name + signature(d.Type)}
		}
		if receiver := typesOf(d.Recv); ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return []string{"func (" + receiver + ") " + d.Name.Name + signature(d.Type)}
		}
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch s := spec.(type) {
			case *ast.TypeSpec:
				lines = append(lines, describeType(s)...)
			case *ast.ValueSpec:
				for _, name := range s.Names {
					lines = append(lines, d.Tok.String()+" "+name.Name)
				}
			}
		}
	}
	return lines
}

func describeType(s *ast.TypeSpec) []string {
	var kind string
	var members *ast.FieldList
	switch t := s.Type.(type) {
	case *ast.StructType:
		kind, members = "struct", t.Fields
	case *ast.InterfaceType:
		kind, members = "interface", t.Methods
	default:
		return []string{"type " + s.Name.Name + " " + types.ExprString(s.Type)}
	}
	lines := []string{"type " + s.Name.Name + " " + kind}
	for _, member := range members.List {
		description := " " + types.ExprString(member.Type)
		if f, ok := member.Type.(*ast.FuncType); ok {
			description = " func" + signature(f)
		}
		if len(member.Names) == 0 {
			lines = append(lines, lines[0]+", embedded"+description)
		}
		for _, name := range member.Names {
			lines = append(lines, lines[0]+", "+name.Name+description)
		}
	}
	return lines
}

// signature leaves out the names of parameters, which are no promise.
func signature(f *ast.FuncType) string {
	text := "(" + typesOf(f.Params) + ")"
	if f.TypeParams != nil {
		text = "[" + typesOf(f.TypeParams) + "]" + text
	}
	if f.Results != nil {
		text += " (" + typesOf(f.Results) + ")"
	}
	return text
}

func typesOf(fields *ast.FieldList) string {
	var all []string
	for _, field := range fields.List {
		for range max(len(field.Names), 1) {
			all = append(all, types.ExprString(field.Type))
		}
	}
	return strings.Join(all, ", ")
}

func TestExportedNamesAreThePromisedOnes(t *testing.T) {
	const path = "testdata/api-next.txt"
	var text []byte
	for _, list := range []string{"testdata/api.txt", path} {
		part, err := os.ReadFile(list)
		if err != nil {
			t.Fatal(err)
		}
		text = append(text, part...)
	}
	promised, exported := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }), exportedNames(t)
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("a promise is broken; restore %s", line)
		}
	}
	for _, line := range exported {
		if !slices.Contains(promised, line) {
			t.Errorf("unexport this, or promise it for good in %s: %s", path, line)
		}
	}
}
