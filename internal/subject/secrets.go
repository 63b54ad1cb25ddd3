package subject

import (
	"bytes"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template/parse"

	corev1 "k8s.io/api/core/v1"
)

var secretVariable = regexp.MustCompile(`(?i)password|passphrase|pwd|token|(secret|api|private)[-_]?(access[-_]?)?key`)

// addUnusedSecrets adds what the files hold though no run sends it: the Secrets of a replaced operation or of
// a branch not taken, and those that a replaced value of a variable would have made. The evidence
// has copies of those files too.
func (s *Subject) addUnusedSecrets() {
	if len(s.chain) == 1 && len(s.Variables) == 0 {
		return
	}
	settings := []map[string]string{s.Variables}
	all := map[string]string{}
	for _, l := range slices.Backward(s.chain) {
		maps.Copy(all, l.profile.Variables)
	}
	for _, l := range s.chain {
		settings = append(settings, l.profile.Variables)
		if previous := l.profile.Previous; previous != nil {
			settings = append(settings, previous.Variables)
		}
	}
	for _, setting := range slices.CompactFunc(settings, maps.Equal) {
		variables := maps.Clone(all)
		maps.Copy(variables, setting)
		for _, l := range s.chain {
			variant := &Subject{Profile: l.profile, budget: s.budget}
			variant.Variables, variant.Images = variables, maps.Clone(s.Images)
			maps.Copy(variant.Images, l.profile.Images)
			s.Secrets = append(s.Secrets, variant.writtenSecrets()...)
		}
	}
}

// writtenSecrets returns the Secrets that the operations and variables give. It passes over what does not render.
func (s *Subject) writtenSecrets() []*corev1.Secret {
	v := &validator{Subject: s, sample: s.sampleValues()}
	for name, o := range s.Operations {
		values := s.sampleFor(name)
		for _, t := range []Template{o.Apply, o.Patch, o.Delete} {
			if !strings.Contains(string(t), "Secret") {
				continue
			}
			for text := range s.everyBranch(t, values) {
				objects, _ := ParseManifests([]byte(text))
				v.secrets(name, objects)
			}
		}
	}
	secrets := s.Secrets
	for _, secret := range s.Secrets {
		// A profile that extends this one may name other keys.
		for _, key := range []string{s.Database.Application.PasswordKey, s.Database.Admin.PasswordKey} {
			if value, ok := secret.Data[key]; ok {
				secrets = append(secrets, passwordSecret(secret.Name, value))
			}
		}
	}
	whole := secrets
	for name, value := range s.Variables {
		if secretVariable.MatchString(name) {
			secrets = append(secrets, passwordSecret(name, []byte(value)))
		}
		secrets = append(secrets, partsOf(whole, []byte(value))...)
	}
	return secrets
}

func passwordSecret(name string, value []byte) *corev1.Secret {
	secret := &corev1.Secret{Data: map[string][]byte{"password": value}}
	secret.Name = name
	return secret
}

// partsOf returns the Secrets again with a variable's value in place of each longer one that holds it,
// since that part is all that a file shows.
func partsOf(secrets []*corev1.Secret, part []byte) (parts []*corev1.Secret) {
	for _, secret := range secrets {
		for key, value := range secret.Data {
			if len(part) > 0 && len(value) > len(part) && bytes.Contains(value, part) {
				shortened := secret.DeepCopy()
				shortened.Data[key] = part
				parts = append(parts, shortened)
			}
		}
	}
	return parts
}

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
