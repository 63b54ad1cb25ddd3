package draft

import (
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
	markClass     = "assayMarkClass"
	markVolumes   = "assayMarkVolumes"
)

var actions = strings.NewReplacer(
	markNamespace, theNamespace,
	markName, "{{ .Name }}",
	markMembers, "{{ .Members }}",
	markClass, "{{ .StorageClass }}",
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

// generalise marks what makes the sample a database of any name, in any namespace and on any cluster.
func (d *Draft) generalise(s *sample) map[string]any {
	object := s.portable(s.resource)
	var renamed, missing []string
	leaves(object["spec"], path{"spec"}, func(p path, value any) {
		text, _ := value.(string)
		switch {
		case storageClass.MatchString(p.last()) && text != "":
			p.set(object, markClass)
			d.guess("database.resource", "%s (%s) is replaced by the cluster's default class", p, text)
		case volumePolicy.MatchString(p.String()) && !backupField.MatchString(p.String()) && (text == "Delete" || text == "Retain"):
			p.set(object, markVolumes)
			d.policies = append(d.policies, p)
			d.about(volumes, func() { d.guess("database.resource", "%s says whether volumes go with their database", p) })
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
	return object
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
