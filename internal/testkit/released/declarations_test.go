package released

import (
	"fmt"
	"go/format"
	"go/types"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A printer writes a package's API as Go source without bodies.
type printer struct {
	pkg     *types.Package
	moved   map[string]string // from "path.Name" to the name of its alias in pkg
	imports map[string]string // from name to path
	pending []string          // names in pkg that are still to declare
}

// declarations prints the API of pkg. apidiff does not follow an alias into another package, so each of
// the defined names that is now such an alias is printed as the type behind it.
func declarations(pkg *types.Package, defined []string) (string, error) {
	p := printer{pkg: pkg, moved: map[string]string{}, imports: map[string]string{}}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		p.pending = append(p.pending, name)
		if named, ok := types.Unalias(object.Type()).(*types.Named); ok && slices.Contains(defined, name) && named.Obj().Pkg() != pkg {
			// Two released types that became one must not pass as both.
			if key := named.String(); p.moved[key] == "" {
				p.moved[key] = name
			}
		}
	}
	var body strings.Builder
	for i := 0; i < len(p.pending); i++ {
		body.WriteString(p.declare(pkg.Scope().Lookup(p.pending[i])) + "\n")
	}
	head := "package " + pkg.Name() + "\n"
	for _, name := range slices.Sorted(maps.Keys(p.imports)) {
		head += fmt.Sprintf("import %s %q\n", name, p.imports[name])
	}
	source, err := format.Source([]byte(head + body.String()))
	return string(source), err
}

func (p *printer) declare(object types.Object) string {
	name, of := object.Name(), object.Type()
	switch object := object.(type) {
	case *types.Const:
		if basic, ok := of.(*types.Basic); ok && basic.Info()&types.IsUntyped != 0 {
			return fmt.Sprintf("const %s = %s", name, object.Val().ExactString())
		}
		return fmt.Sprintf("const %s %s = %s", name, p.text(of), object.Val().ExactString())
	case *types.Var:
		return fmt.Sprintf("var %s %s", name, p.text(of))
	case *types.Func:
		// A generic function must have a body.
		if object.Signature().TypeParams() != nil {
			return "func " + p.signature(object) + " { panic(0) }"
		}
		return "func " + p.signature(object)
	}
	named, ok := types.Unalias(of).(*types.Named)
	if !ok || named.Obj() != object && p.moved[named.String()] != name {
		return fmt.Sprintf("type %s = %s", name, p.text(types.Unalias(of)))
	}
	return fmt.Sprintf("\ntype %s %s\n%s", p.text(named), p.underlying(named), p.methods(named))
}

func (p *printer) underlying(named *types.Named) string {
	var members string
	switch of := named.Underlying().(type) {
	case *types.Interface:
		for method := range of.Methods() {
			members += p.signature(method) + "\n"
		}
		return "interface {\n" + members + "}"
	case *types.Struct:
		for field := range of.Fields() {
			switch {
			case field.Exported() && field.Embedded():
				members += p.text(field.Type()) + "\n"
			case field.Exported():
				members += field.Name() + " " + p.text(field.Type()) + "\n"
			}
		}
		if !types.Comparable(of) {
			members += "_ [0]func() // not comparable\n"
		}
		return "struct {\n" + members + "}"
	}
	return p.text(named.Underlying())
}

// methods leaves out those that an exported embedded field brings.
func (p *printer) methods(named *types.Named) (text string) {
	fields, _ := named.Underlying().(*types.Struct)
	onValue := types.NewMethodSet(named)
	for selection := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		method, index := selection.Obj().(*types.Func), selection.Index()
		if !method.Exported() || len(index) > 1 && fields.Field(index[0]).Exported() {
			continue
		}
		receiver := p.text(named)
		if onValue.Lookup(nil, method.Name()) == nil {
			receiver = "*" + receiver
		}
		text += fmt.Sprintf("func (%s) %s\n", receiver, p.signature(method))
	}
	return text
}

func (p *printer) signature(f *types.Func) string {
	return f.Name() + strings.TrimPrefix(p.text(f.Type()), "func")
}

var (
	qualified = regexp.MustCompile(`«(\w+) (\S+?)»\.(\w+)`)
	// The compiler names the results of a function that ranges over an iterator.
	generatedName = regexp.MustCompile(`#\w+ `)
)

// text prints a type, and notes the imports and private types that it needs.
func (p *printer) text(t types.Type) string {
	marked := types.TypeString(t, func(pkg *types.Package) string { return "«" + pkg.Name() + " " + pkg.Path() + "»" })
	return qualified.ReplaceAllStringFunc(generatedName.ReplaceAllString(marked, ""), func(match string) string {
		parts := qualified.FindStringSubmatch(match)
		prefix, path, name := parts[1], parts[2], parts[3]
		if alias := p.moved[path+"."+name]; alias != "" {
			return alias
		}
		if path == p.pkg.Path() {
			if !slices.Contains(p.pending, name) {
				p.pending = append(p.pending, name)
			}
			return name
		}
		for p.imports[prefix] != "" && p.imports[prefix] != path {
			prefix += "_"
		}
		p.imports[prefix] = path
		return prefix + "." + name
	})
}
