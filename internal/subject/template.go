package subject

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Template is a Go text template over Values.
type Template string

// Values are what a template can use.
type Values struct {
	// Namespace holds the databases, and Companion the operator.
	Namespace, Companion string
	// Images are pullable references by role, each pinned by digest.
	Images map[string]string
	// Name is the database that the template is about.
	Name    string
	Members int
	Ordinal int
	// Pod is the pod of the member that the template is about.
	Pod Pod
	// Serial is greater with each operation of a scenario, for requests that must differ from the last.
	Serial int
	// DeleteVolumes asks for the policy under which volumes go with their database or member.
	DeleteVolumes bool
	// Store, if it has a name, is where the database's backups go.
	Store Store
	// DeleteBackups asks for the policy under which backups go with their database.
	DeleteBackups bool
	// Params are what only one operation needs.
	Params map[string]string
	// Vars are the profile's variables. Render fills them in, unless they are given.
	Vars map[string]string
}

// Pod is what a template can know of a member's pod. It has only its name while the pod is missing.
type Pod struct {
	Name, IP string
	Labels   map[string]string
}

func (p Pod) String() string { return p.Name }

// Store is a bucket on a scenario's S3 server.
type Store struct {
	Name                         string
	Endpoint, Bucket, Region     string
	AccessKeyID, SecretAccessKey string
}

// Render fills in a template of this profile.
func (s *Subject) Render(t Template, v Values) (string, error) {
	if v.Vars == nil {
		v.Vars = s.Variables
	}
	return s.execute(t, v)
}

func (s *Subject) execute(t Template, values any) (string, error) {
	var out rendering
	parsed, err := s.parse(t, &out)
	if err != nil {
		return "", err
	}
	return out.run(parsed, values)
}

// Objects renders a template of manifests.
func (s *Subject) Objects(t Template, v Values) ([]*unstructured.Unstructured, error) {
	text, err := s.Render(t, v)
	if err != nil {
		return nil, err
	}
	return ParseManifests([]byte(text))
}

func (s *Subject) parse(t Template, out *rendering) (*template.Template, error) {
	root := template.New("profile").Option("missingkey=error").Funcs(out.functions())
	if _, err := root.New("resource").Parse(string(s.Database.Resource)); err != nil {
		return nil, err
	}
	return root.Parse(string(t))
}

const (
	maxRendered = 16 << 20
	maxSteps    = 1_000_000
	// maxWork bounds the steps times the length of the longest action, since a long one is many steps in one.
	maxWork = 20 * maxSteps
	// maxWidth is the most that fmt pads a value to.
	maxWidth = 1_000_000
)

var (
	errTooLong  = fmt.Errorf("the template expands to more than the limit of %d MiB", maxRendered>>20)
	errTooSlow  = errors.New("the template takes too many steps; look for a long range, or a template that includes itself")
	formatVerbs = regexp.MustCompile(`%[^a-zA-Z%]*`)
	digits      = regexp.MustCompile(`\d+`)
)

// rendering takes a template's output, and stops one that would not end or would fill the memory.
type rendering struct {
	text           strings.Builder
	steps, longest int
	// made is how many bytes the template's functions returned, which need not reach the output.
	made int
}

func (r *rendering) run(t *template.Template, values any) (string, error) {
	for _, defined := range t.Templates() {
		if defined.Tree != nil {
			r.countSteps(defined.Root)
		}
	}
	if err := t.Execute(r, values); err != nil {
		return "", err
	}
	return r.text.String(), nil
}

func (r *rendering) Write(p []byte) (int, error) {
	switch r.steps++; {
	case r.text.Len()+len(p) > maxRendered:
		return 0, errTooLong
	case r.steps > maxSteps || r.steps > maxWork/max(r.longest, 1):
		return 0, errTooSlow
	}
	return r.text.Write(p)
}

// countSteps makes each step under list write an empty text. A write is the only hook at which
// text/template can be stopped.
func (r *rendering) countSteps(list *parse.ListNode) {
	if list == nil {
		return
	}
	step := &parse.TextNode{NodeType: parse.NodeText, Pos: list.Pos}
	nodes := []parse.Node{step}
	for _, node := range list.Nodes {
		if branch := branchOf(node); branch != nil {
			r.longest = max(r.longest, len(branch.Pipe.String()))
			r.countSteps(branch.List)
			r.countSteps(branch.ElseList)
		} else if node.Type() != parse.NodeText {
			r.longest = max(r.longest, len(node.String()))
		}
		nodes = append(nodes, node, step)
	}
	list.Nodes = nodes
}

func branchOf(node parse.Node) *parse.BranchNode {
	switch node := node.(type) {
	case *parse.IfNode:
		return &node.BranchNode
	case *parse.RangeNode:
		return &node.BranchNode
	case *parse.WithNode:
		return &node.BranchNode
	}
	return nil
}

// functions are quote, and all of text/template's own that make text, with which a loop could double a variable.
func (r *rendering) functions() template.FuncMap {
	bounded := func(f func(...any) string) func(...any) (string, error) {
		return func(args ...any) (string, error) {
			return r.make(sizeOf(args), func() string { return f(args...) })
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
	r.made += len(text)
	return text, nil
}

func sizeOf(args []any) (size int) {
	for _, arg := range args {
		if text, ok := arg.(string); ok {
			size += len(text)
		}
	}
	return size
}

func formattedSize(format string, args []any) int {
	size := len(format) + sizeOf(args)
	for _, verb := range formatVerbs.FindAllString(format, -1) {
		if strings.Contains(verb, "[") {
			size += sizeOf(args) // it can repeat an argument
		}
		size += strings.Count(verb, "*") * maxWidth
		for _, number := range digits.FindAllString(verb, -1) {
			width, _ := strconv.Atoi(number)
			size += min(width, maxRendered)
		}
	}
	return size
}
