package schemas

import (
	"fmt"
	"maps"
	"slices"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
)

// CheckExpression returns the paths of a CEL expression that no object can have, and its comparisons
// that always come out the same. variables are the objects that it sees; a nil kind allows everything.
func CheckExpression(expression string, variables map[string]*Kind) ([]string, error) {
	// Unexpanded, a macro is a call whose first argument names its variable.
	env, err := cel.NewEnv(cel.OptionalTypes(), cel.ClearMacros())
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	names := scope{}
	for name, kind := range variables {
		if kind != nil {
			names[name] = value{kind.schema(), kind.name, name}
		}
	}
	var w walker
	w.walk(parsed.NativeRep().Expr(), names)
	return w.faults, nil
}

// value is a part of an object. Of the zero value nothing is known.
type value struct {
	schema     *structural.Structural
	kind, path string
}

type scope map[string]value

type walker struct{ faults []string }

func (w *walker) add(format string, args ...any) {
	if fault := fmt.Sprintf(format, args...); !slices.Contains(w.faults, fault) {
		w.faults = append(w.faults, fault)
	}
}

func (w *walker) walk(e ast.Expr, names scope) value {
	switch e.Kind() {
	case ast.IdentKind:
		return names[e.AsIdent()]
	case ast.SelectKind:
		return w.field(w.walk(e.AsSelect().Operand(), names), e.AsSelect().FieldName())
	case ast.CallKind:
		if e.AsCall().IsMemberFunction() {
			return w.method(e.AsCall(), names)
		}
		return w.call(e.AsCall(), names)
	case ast.ListKind:
		w.each(e.AsList().Elements(), names)
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			w.each([]ast.Expr{entry.AsMapEntry().Key(), entry.AsMapEntry().Value()}, names)
		}
	}
	return value{}
}

func (w *walker) each(list []ast.Expr, names scope) (values []value) {
	for _, e := range list {
		values = append(values, w.walk(e, names))
	}
	return values
}

func (w *walker) field(of value, name string) value {
	s, allowed := field(of.schema, name)
	switch {
	case allowed:
	case of.schema.Type == array:
		w.add("%q of %s is a list, which has no field %q; use exists() or an index", of.path, of.kind, name)
	case of.schema.Type == object, of.schema.Type == "":
		w.add("%s has no field %q%s", of.kind, of.path+"."+name, suggestField(of.schema, name))
	default:
		w.add("%q of %s is %s, which has no field %q", of.path, of.kind, typeNames[of.schema.Type], name)
	}
	return value{s, of.kind, of.path + "." + name}
}

// item is any element of a list.
func (v value) item() value {
	if v.schema == nil {
		return value{}
	}
	return value{v.schema.Items, v.kind, v.path + "[]"}
}

func (w *walker) call(c ast.CallExpr, names scope) value {
	args := c.Args()
	values := w.each(args, names)
	switch c.FunctionName() {
	case operators.OptSelect, operators.Index, operators.OptIndex:
		if name, ok := literal(args[1]).(string); ok {
			return w.field(values[0], name)
		}
		if s := values[0].schema; s != nil && s.AdditionalProperties != nil {
			return value{s.AdditionalProperties.Structural, values[0].kind, values[0].path + "[]"}
		}
		return values[0].item()
	case operators.Equals, operators.NotEquals:
		w.compare(values[0], literal(args[1]))
		w.compare(values[1], literal(args[0]))
	case operators.In:
		if args[1].Kind() == ast.ListKind {
			for _, e := range args[1].AsList().Elements() {
				w.compare(values[0], literal(e))
			}
		}
	}
	return value{}
}

func (w *walker) method(c ast.CallExpr, names scope) value {
	target, args := w.walk(c.Target(), names), c.Args()
	bind := func(v value) {
		if len(args) > 1 && args[0].Kind() == ast.IdentKind {
			names = maps.Clone(names)
			names[args[0].AsIdent()] = v
		}
	}
	var result value
	switch c.FunctionName() {
	case operators.Filter:
		bind(target.item())
		if target.item().schema != nil {
			result = target
		}
	case operators.All, operators.Exists, operators.ExistsOne, "existsOne", operators.Map:
		bind(target.item())
	case "optMap", "optFlatMap":
		bind(target)
	case "value":
		result = target
	case "orValue":
		// The other value may be one that the schema does not allow.
		if target.schema != nil && (target.schema.Type == array || target.schema.Type == object) {
			result = target
		}
	case "first", "last":
		result = target.item()
	}
	w.each(args, names)
	return result
}

// literal returns a constant's value, or nil.
func literal(e ast.Expr) any {
	if e.Kind() != ast.LiteralKind {
		return nil
	}
	return e.AsLiteral().Value()
}

func (w *walker) compare(v value, constant any) {
	var types []string
	switch constant.(type) {
	case string:
		types = []string{text}
	case bool:
		types = []string{boolean}
	case int64, uint64, float64:
		types = []string{number, integer}
	}
	if v.schema == nil || v.schema.Type == "" || types == nil {
		return
	}
	var allowed []any
	if v.schema.ValueValidation != nil {
		for _, e := range v.schema.ValueValidation.Enum {
			allowed = append(allowed, e.Object)
		}
	}
	switch {
	case !slices.Contains(types, v.schema.Type):
		w.add("%q of %s is %s, but is compared with %s", v.path, v.kind, typeNames[v.schema.Type], typeNames[types[0]])
	case v.schema.Type == text && len(allowed) > 0 && !slices.Contains(allowed, constant):
		w.add("%q of %s is never %q, but %s", v.path, v.kind, constant, suggestValue(constant, allowed))
	}
}
