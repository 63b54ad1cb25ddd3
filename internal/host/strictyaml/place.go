package strictyaml

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// place is the keys that lead from the top of a document to a value.
type place []string

// These stand in a place for any item of a list, and for any key of a map.
const (
	eachItem = "[]"
	eachKey  = "NAME"
)

func (p place) with(key string) place { return append(slices.Clip(p), key) }

// name is the last key.
func (p place) name() string {
	for _, key := range slices.Backward(p) {
		if key != eachItem {
			return key
		}
	}
	return "the document"
}

func (p place) String() string {
	if len(p) == 0 {
		return "at the top level"
	}
	path, item := strings.CutSuffix(strings.ReplaceAll(strings.Join(p, "."), "."+eachItem, eachItem), eachItem)
	if item {
		return "in an item of " + quote(path)
	}
	return "under " + quote(path)
}

type places []place

func (ps places) String() string {
	var each []string
	for _, p := range ps {
		each = append(each, fmt.Sprint(p))
	}
	return english.WordSeries(each, "or")
}

// homesOf returns the places in a document of type root that take key, and are the fewest levels away from at.
func homesOf(key string, root reflect.Type, at place) places {
	byDistance := map[int]places{}
	var search func(t reflect.Type, here place, shared int, within []reflect.Type)
	search = func(t reflect.Type, here place, shared int, within []reflect.Type) {
		if slices.Contains(within, t) {
			return // a type may hold itself
		}
		within = append(slices.Clip(within), t)
		// next is the key of the document's own way to at, as long as the search follows that.
		next := ""
		if shared == len(here) && shared < len(at) {
			next = at[shared]
		}
		descend := func(key string, t reflect.Type) {
			if key == next {
				search(t, here.with(key), shared+1, within)
			} else {
				search(t, here.with(key), shared, within)
			}
		}
		switch t.Kind() {
		case reflect.Pointer:
			search(t.Elem(), here, shared, within)
		case reflect.Slice:
			descend(eachItem, t.Elem())
		case reflect.Map:
			descend(cmp.Or(next, eachKey), t.Elem())
		case reflect.Struct:
			fields := fieldsOf(t)
			if distance := len(at) + len(here) - 2*shared; fields[key] != nil {
				byDistance[distance] = append(byDistance[distance], here)
			}
			for _, name := range slices.Sorted(maps.Keys(fields)) {
				descend(name, fields[name])
			}
		}
	}
	if search(root, nil, 0, nil); len(byDistance) == 0 {
		return nil
	}
	return byDistance[slices.Min(slices.Collect(maps.Keys(byDistance)))]
}
