package outline

import (
	"go/ast"
	"go/parser"
	gotoken "go/token"
)

func goSymbols(source string) (symbols []Symbol) {
	files := gotoken.NewFileSet()
	file, _ := parser.ParseFile(files, "", source, parser.SkipObjectResolution)
	offset := func(at gotoken.Pos) int { return min(max(int(at-file.FileStart), 0), len(source)) }
	add := func(name *ast.Ident, kind, parent string, depth int, whole ast.Node) {
		if name.Name != "_" {
			symbols = append(
				symbols,
				Symbol{
					name.Name,
					kind,
					parent,
					depth,
					offset(name.Pos()),
					offset(whole.Pos()),
					offset(max(whole.End(), name.End())),
				},
			)
		}
	}
	members := func(owner string, list *ast.FieldList, kind string) {
		for _, field := range list.List {
			for _, name := range field.Names {
				add(name, kind, owner, 1, field)
			}
		}
	}
	for _, declaration := range file.Decls {
		switch d := declaration.(type) {
		case *ast.FuncDecl:
			if d.Recv == nil || len(d.Recv.List) == 0 {
				add(d.Name, Function, "", 0, d)
			} else {
				add(d.Name, Method, firstName(d.Recv.List[0].Type), 0, d)
			}
		case *ast.GenDecl:
			for _, spec := range d.Specs {
				var whole ast.Node = spec
				if !d.Lparen.IsValid() {
					whole = d
				}
				switch spec := spec.(type) {
				case *ast.ValueSpec:
					for _, name := range spec.Names {
						add(name, Variable, "", 0, whole)
					}
				case *ast.TypeSpec:
					add(spec.Name, Type, "", 0, whole)
					if t, is := spec.Type.(*ast.StructType); is {
						members(spec.Name.Name, t.Fields, Field)
					} else if t, is := spec.Type.(*ast.InterfaceType); is {
						members(spec.Name.Name, t.Methods, Method)
					}
				}
			}
		}
	}
	return symbols
}

func firstName(expression ast.Expr) string {
	for node := range ast.Preorder(expression) {
		if name, is := node.(*ast.Ident); is {
			return name.Name
		}
	}
	return ""
}
