package subject

import (
	"iter"
	"slices"
	"text/template/parse"
)

// maxBranches is how many branches of one template are tried.
const maxBranches = 200

// everyBranch yields a template's text, and then its text as if each branch of an if were taken in turn.
// It passes over what does not render.
func (s *Subject) everyBranch(t Template, v Values) iter.Seq[string] {
	v.Vars = s.Variables
	return func(yield func(string) bool) {
		for n := range maxBranches + 1 {
			var out rendering
			parsed, err := s.parse(t, &out)
			if err != nil || parsed.Tree == nil || n > 0 && !takeBranch(parsed.Root, &n) {
				return
			}
			if text, err := out.run(parsed, v); err == nil && !yield(text) {
				return
			}
		}
	}
}

// takeBranch puts the nth branch under list, and each that leads to it, in place of its if. It counts n down.
func takeBranch(list *parse.ListNode, n *int) (found bool) {
	for i, node := range list.Nodes {
		choice, ok := node.(*parse.IfNode)
		if !ok {
			continue
		}
		for _, branch := range []*parse.ListNode{choice.List, choice.ElseList} {
			if branch == nil {
				continue
			}
			if *n--; *n == 0 || takeBranch(branch, n) {
				list.Nodes = slices.Replace(list.Nodes, i, i+1, branch.Nodes...)
				return true
			}
		}
	}
	return false
}
