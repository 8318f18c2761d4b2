package outline

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
)

// A goFile gathers the symbols of one parsed Go file.
type goFile struct {
	// start is the position of the file's first byte, and size its length.
	start   gotoken.Pos
	size    int
	symbols []Symbol
}

// goSymbols returns the top-level declarations in Go source, with the members of its structs and interfaces.
func goSymbols(source string) []Symbol {
	// After an error the parser returns as much as it could read.
	parsed, _ := parser.ParseFile(gotoken.NewFileSet(), "", source, parser.SkipObjectResolution)
	f := &goFile{start: parsed.FileStart, size: len(source)}
	for _, declaration := range parsed.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			if d.Recv == nil || len(d.Recv.List) == 0 {
				f.add(d.Name, d, Symbol{Kind: Function})
			} else {
				f.add(d.Name, d, Symbol{Kind: Method, Parent: firstName(d.Recv.List[0].Type)})
			}
		case *ast.GenDecl:
			f.addSpecs(d)
		}
	}
	return f.symbols
}

// addSpecs adds the constants, variables or types of one declaration.
func (f *goFile) addSpecs(d *ast.GenDecl) {
	for _, spec := range d.Specs {
		var whole ast.Node = spec
		if !d.Lparen.IsValid() { // Outside a group, the keyword is part of the declaration.
			whole = d
		}
		switch spec := spec.(type) {
		case *ast.ValueSpec:
			for _, name := range spec.Names {
				f.add(name, whole, Symbol{Kind: Variable})
			}
		case *ast.TypeSpec:
			f.add(spec.Name, whole, Symbol{Kind: Type})
			switch t := spec.Type.(type) {
			case *ast.StructType:
				f.addMembers(spec.Name.Name, t.Fields, Field)
			case *ast.InterfaceType:
				f.addMembers(spec.Name.Name, t.Methods, Method)
			}
		}
	}
}

// addMembers adds the named fields of a struct, or the methods of an interface.
func (f *goFile) addMembers(owner string, list *ast.FieldList, kind string) {
	for _, field := range list.List {
		for _, name := range field.Names {
			f.add(name, field, Symbol{Kind: kind, Parent: owner, Depth: 1})
		}
	}
}

// add completes a symbol with its name and the extent of its whole declaration, and adds it unless the name is blank.
func (f *goFile) add(name *ast.Ident, whole ast.Node, symbol Symbol) {
	if name.Name == "_" {
		return
	}
	symbol.Name = name.Name
	symbol.At = f.offset(name.Pos())
	symbol.Start = f.offset(whole.Pos())
	symbol.End = f.offset(max(whole.End(), name.End()))
	f.symbols = append(f.symbols, symbol)
}

// offset returns a position as an offset within the source. After a syntax error a position may be outside it.
func (f *goFile) offset(at gotoken.Pos) int { return min(max(int(at-f.start), 0), f.size) }

// firstName returns the first identifier in an expression, which for a receiver such as *List[T] is its type's name.
func firstName(expression ast.Expr) string {
	for node := range ast.Preorder(expression) {
		if name, isName := node.(*ast.Ident); isName {
			return name.Name
		}
	}
	return ""
}
