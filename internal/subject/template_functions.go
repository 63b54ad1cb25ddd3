package subject

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
)

// maxWidth is the most that fmt pads a value to.
const maxWidth = 1_000_000

var (
	formatVerbs = regexp.MustCompile(`%[^a-zA-Z%]*`)
	digits      = regexp.MustCompile(`\d+`)
)

// functions are quote, and all of text/template's own that make text, with which a loop could double a variable.
func (r *rendering) functions() template.FuncMap {
	bounded := func(f func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) {
			size, _ := sizeOf(args)
			return r.make(size, func() string { return f(args...) })
		}
	}
	return template.FuncMap{
		"print": bounded(fmt.Sprint), "println": bounded(fmt.Sprintln),
		"html": bounded(template.HTMLEscaper), "js": bounded(template.JSEscaper), "urlquery": bounded(template.URLQueryEscaper),
		"printf": func(format string, args ...any) (string, error) {
			return r.make(formattedSize(format, args), func() string { return fmt.Sprintf(format, args...) })
		},
		"quote": func(value any) (string, error) {
			text := fmt.Sprint(value)
			return r.make(len(text), func() string { return strconv.Quote(text) })
		},
	}
}

// make calls f unless the size that is expected of its text is already too much.
func (r *rendering) make(expected int, f func() string) (string, error) {
	if r.made+expected > maxRendered {
		return "", errTooLong
	}
	text := f()
	r.made, r.largest = r.made+len(text), max(r.largest, len(text))
	return text, nil
}

// sizeOf returns the length of args as text, and the most fields that any of them may have.
func sizeOf(args []any) (size, fields int) {
	fields = 1
	for _, arg := range args {
		text, plain := arg.(string)
		if !plain {
			text = fmt.Sprint(arg)
			fields = max(fields, 1+strings.Count(text, " ")+strings.Count(text, ":"))
		}
		if size += len(text); size > maxRendered {
			break
		}
	}
	return size, fields
}

func formattedSize(format string, args []any) int {
	all, fields := sizeOf(args)
	size, padding := len(format)+all, 0
	for _, verb := range formatVerbs.FindAllString(format, -1) {
		if strings.Contains(verb, "[") {
			size += all // it can repeat an argument
		}
		padding += strings.Count(verb, "*") * maxWidth
		for _, number := range digits.FindAllString(verb, -1) {
			width, _ := strconv.Atoi(number)
			padding += min(width, maxRendered)
		}
	}
	// fmt pads each field of a struct or a map.
	return size + min(padding, maxRendered)*fields
}
