package subject

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"text/template"
	"text/template/parse"
)

const (
	maxRendered = 16 << 20
	maxSteps    = 1_000_000
	// maxWork bounds the length of all the actions that are executed, since a long one is many steps in one.
	maxWork = 20 * maxSteps
	// maxNesting bounds the stack, which text/template unwinds in quadratic time when it is stopped.
	maxNesting = 200
	// maxBudget is in steps. Parsing and output count as the steps that take as long.
	maxBudget = 40 * maxSteps
)

var (
	errTooLong    = fmt.Errorf("the template expands to more than the limit of %d MiB", maxRendered>>20)
	errTooSlow    = errors.New("the template takes too many steps; look for a long range")
	errTooDeep    = fmt.Errorf("the template includes itself, or nests deeper than the limit of %d levels", maxNesting)
	errOverBudget = errors.New("the templates take too many steps in all; look for long ranges and large output")
)

// budget is shared by the renderings of one pass over a profile, which has room for thousands of
// templates that each stay just within their limits. A nil one has no end.
type budget struct{ spent int }

func (b *budget) spend(steps int) error {
	if b == nil {
		return nil
	}
	if b.spent += steps; b.exhausted() {
		return errOverBudget
	}
	return nil
}

func (b *budget) exhausted() bool { return b != nil && b.spent > maxBudget }

// rendering takes a template's output, and stops one that would not end or would fill the memory.
type rendering struct {
	text   strings.Builder
	budget *budget
	// marks has the length of the action that follows each.
	marks map[*byte]int
	// source is the length of all actions, and variables how many they declare.
	source, variables int
	steps, work       int
	// made is how many bytes the template's functions returned, which need not reach the output.
	made int
	// largest bounds the length of any text that an action can compare or look up.
	largest int
}

func (r *rendering) run(t *template.Template, values any) (string, error) {
	r.marks, r.largest = map[*byte]int{}, len(fmt.Sprint(values))
	err := r.checkNesting(t, bodyOf(t), 0)
	for _, defined := range t.Templates() {
		r.countSteps(bodyOf(defined))
	}
	if err == nil {
		err = t.Execute(r, values)
	}
	cost := max(r.steps, r.work/20) + r.source + r.text.Len()/2 + (r.made+r.largest)/16
	if err := cmp.Or(r.budget.spend(cost), err); err != nil {
		return "", err
	}
	return r.text.String(), nil
}

func (r *rendering) Write(p []byte) (int, error) {
	if len(p) == 1 {
		if length, marked := r.marks[&p[0]]; marked {
			return 1, r.step(length)
		}
	}
	if r.text.Len()+len(p) > maxRendered {
		return 0, errTooLong
	}
	return r.text.Write(p)
}

// step counts an action of this length.
func (r *rendering) step(length int) error {
	r.steps++
	// An operand takes longer among long texts, and among many variables, which are searched in turn.
	r.work += length * (1 + r.largest/8192 + r.variables/64)
	if r.steps > maxSteps || r.work > maxWork {
		return errTooSlow
	}
	return nil
}

// checkNesting follows every branch and inclusion under list, whether it would be taken or not.
func (r *rendering) checkNesting(t *template.Template, list *parse.ListNode, depth int) error {
	if list == nil {
		return nil
	}
	switch r.steps += 1 + len(list.Nodes); {
	case depth > maxNesting:
		return errTooDeep
	case r.steps > maxSteps:
		return errTooSlow
	}
	for _, node := range list.Nodes {
		var inner []*parse.ListNode
		if branch := branchOf(node); branch != nil {
			inner = append(inner, branch.List, branch.ElseList)
		} else if call, ok := node.(*parse.TemplateNode); ok {
			inner = append(inner, bodyOf(t.Lookup(call.Name)))
		}
		for _, list := range inner {
			if err := r.checkNesting(t, list, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

func bodyOf(t *template.Template) *parse.ListNode {
	if t == nil || t.Tree == nil {
		return nil
	}
	return t.Root
}

// countSteps puts a mark at the start of list and before each action under it. A write is the only hook
// at which text/template can be stopped.
func (r *rendering) countSteps(list *parse.ListNode) {
	if list == nil {
		return
	}
	nodes := []parse.Node{r.mark("")}
	for _, node := range list.Nodes {
		if branch := branchOf(node); branch != nil {
			nodes = append(nodes, r.mark(branch.Pipe.String()))
			r.countSteps(branch.List)
			r.countSteps(branch.ElseList)
		} else if node.Type() != parse.NodeText {
			nodes = append(nodes, r.mark(node.String()))
		}
		nodes = append(nodes, node)
	}
	list.Nodes = nodes
}

// mark returns a text that Write knows by its address, and leaves out.
func (r *rendering) mark(action string) parse.Node {
	text := []byte{0}
	r.marks[&text[0]] = len(action)
	r.source += 1 + len(action)
	r.largest = max(r.largest, len(action))
	r.variables += strings.Count(action, ":=")
	return &parse.TextNode{NodeType: parse.NodeText, Text: text}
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
