package draft

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// Marks stand for a template's actions while it is still an object. YAML writes them without quotes.
const (
	markName      = "assayMarkDatabase"
	markNamespace = "assayMarkNamespace"
	markMembers   = "assayMarkMembers"
	markVolumes   = "assayMarkVolumes"
)

var actions = strings.NewReplacer(
	markNamespace, theNamespace,
	markName, "{{ .Name }}",
	markMembers, "{{ .Members }}",
	markVolumes, "{{ if .DeleteVolumes }}Delete{{ else }}Retain{{ end }}",
)

func template(object map[string]any) (string, error) {
	text, err := yaml.Marshal(object)
	return actions.Replace(escape(string(text))), err
}

// escape keeps a sample's own braces from being read as an action.
func escape(text string) string { return strings.ReplaceAll(text, "{{", "{{`{{`}}") }

var (
	// nameField matches the fields in which a database's name is likely to mean that database.
	nameField    = regexp.MustCompile(`(?i)secret|configmap|label|selector|service(Account)?Name`)
	secretField  = regexp.MustCompile(`(?i)(secret(s\.\w+|name|ref|(key)?ref\.name|\.name)?)$`)
	storageClass = regexp.MustCompile(`^storageClass(Name)?$`)
	volumePolicy = regexp.MustCompile(`(?i)(storage|volume|persist|pvc).*(policy|whenDeleted|whenScaled)$`)
	backupField  = regexp.MustCompile(`(?i)backup|snapshot`)
)

// generalise turns the sample into templates that make a database of any name and size, in any namespace.
func (d *Draft) generalise(s *sample, members path) (resource string, companions []string, err error) {
	object := s.portable(s.resource)
	if members != nil {
		if _, ok := members.set(object, markMembers); !ok {
			return "", nil, fmt.Errorf("the sample has no place for %s, the number of members; name another with --members", members)
		}
	}
	var renamed, missing []string
	leaves(object["spec"], path{"spec"}, func(p path, value any) {
		text, _ := value.(string)
		switch {
		case storageClass.MatchString(p.last()) && text != "" && !slices.Contains(s.schemaAt(p[:len(p)-1]).Required, p.last()):
			p.set(object, nil)
			d.guess("database.resource", "%s (%s) is left out, so that the cluster's default class serves", p, text)
		case volumePolicy.MatchString(p.String()) && !backupField.MatchString(p.String()) && (text == "Delete" || text == "Retain"):
			p.set(object, markVolumes)
			d.guess("database.resource", "%s says whether volumes go with their database", p)
		case strings.Contains(text, markName):
			renamed = append(renamed, p.String())
		}
		if secretField.MatchString(p.String()) && text != "" && !s.isCompanion(strings.ReplaceAll(text, markName, s.resource.GetName())) {
			missing = append(missing, p.String())
		}
	})
	if len(renamed) > 0 {
		d.guess("database.resource", "these follow the database's name: %s", strings.Join(renamed, ", "))
	}
	if len(missing) > 0 {
		d.toDo("operations.create", "the sample lacks the Secret of %s; add it unless the operator makes it", strings.Join(missing, ", and of "))
	}
	for _, o := range s.companions {
		text, err := template(s.portable(o))
		if err != nil {
			return "", nil, err
		}
		companions = append(companions, text)
	}
	resource, err = template(object)
	return resource, companions, err
}

// portable copies an object without what a cluster adds to it, and marks the sample's name and namespace.
func (s *sample) portable(o *unstructured.Unstructured) map[string]any {
	bare := o.DeepCopy()
	delete(bare.Object, "status")
	unstructured.RemoveNestedField(bare.Object, "metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration")
	// It has a name, and so it has metadata.
	maps.DeleteFunc(bare.Object["metadata"].(map[string]any), func(key string, _ any) bool {
		return key != "labels" && key != "annotations" && key != "finalizers"
	})
	bare.SetName(s.rename(o.GetName()))

	leaves(bare.Object, nil, func(p path, value any) {
		text, _ := value.(string)
		switch {
		case text == "" || p[0] == "data" || p[0] == "stringData":
		case p.last() == "namespace" && text == s.resource.GetNamespace():
			p.set(bare.Object, markNamespace)
		// A sample that is called mongodb must keep its type mongodb, and its container of that name.
		case nameField.MatchString(p.String()) || text != s.resource.GetName() && s.isCompanion(text):
			p.set(bare.Object, s.rename(text))
		}
	})
	return bare.Object
}

func (s *sample) isCompanion(name string) bool {
	return slices.ContainsFunc(s.companions, func(o *unstructured.Unstructured) bool { return o.GetName() == name })
}

// rename marks the sample's name where it is the whole text, or its first or last words.
func (s *sample) rename(text string) string {
	name := s.resource.GetName()
	if rest, ok := strings.CutPrefix(text+"-", name+"-"); ok {
		return strings.TrimSuffix(markName+"-"+rest, "-")
	}
	if rest, ok := strings.CutSuffix(text, "-"+name); ok {
		return rest + "-" + markName
	}
	return text
}
