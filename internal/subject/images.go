package subject

import (
	"maps"
	"os"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/evidence"
)

// installRole, before a container's name, is the role of any other image that the manifests run.
const installRole = "install-"

// PodTemplatePath returns where a workload has its pod's template, or nil for any other object.
func PodTemplatePath(o *unstructured.Unstructured) []string {
	switch o.GroupVersionKind().GroupKind().String() {
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch":
		return []string{"spec", "template"}
	case "CronJob.batch":
		return []string{"spec", "jobTemplate", "spec", "template"}
	}
	return nil
}

// manifestRoles returns the role of each image that the manifests run, by the name that they give it.
func (s *Subject) manifestRoles() map[string]string {
	roles := map[string]string{}
	for _, o := range s.Manifests {
		path := PodTemplatePath(o)
		if path == nil {
			continue
		}
		for _, list := range []string{"containers", "initContainers"} {
			containers, _, _ := unstructured.NestedSlice(o.Object, append(path, "spec", list)...)
			for _, c := range containers {
				fields, _ := c.(map[string]any)
				name, _ := fields["name"].(string)
				switch image, _ := fields["image"].(string); {
				case image == "":
				case s.IsOperator(o) && name == s.Install.Container:
					roles[image] = RoleOperator
				case roles[image] == "" && slices.Contains(slices.Collect(maps.Values(roles)), installRole+name):
					roles[image] = installRole + o.GetName() + "-" + name
				case roles[image] == "":
					roles[image] = installRole + name
				}
			}
		}
	}
	return roles
}

// IsOperator says whether one of the manifests is the operator's Deployment.
func (s *Subject) IsOperator(o *unstructured.Unstructured) bool {
	return o.GetKind() == "Deployment" && o.GetName() == s.Install.Deployment
}

// Sources returns the images that a run needs, by role: the profile's, and any other that the manifests run.
func (s *Subject) Sources() map[string]string {
	sources := map[string]string{}
	for image, role := range s.manifestRoles() {
		sources[role] = image
	}
	maps.Copy(sources, s.Images)
	for _, role := range []string{RoleDatabase, evidence.RoleOlderDatabase} {
		if s.StandIns && !slices.Contains(slices.Collect(maps.Values(s.RealContainers)), role) {
			delete(sources, role)
		}
	}
	return sources
}

// Locate returns the path of a role's image if there is one beside the file that names it, and else source.
func (s *Subject) Locate(role, source string) string {
	path := s.resolve("images."+role, source)
	if _, given := s.Images[role]; !given {
		path = s.resolve("install.manifests", source)
	}
	if _, err := os.Stat(path); err != nil {
		return source
	}
	return path
}

// Pinned returns copies of the manifests that have the given references, by role, wherever they named
// those images: in containers, and in the variables, arguments and ConfigMaps that tell an operator its own.
func (s *Subject) Pinned(references map[string]string) []*unstructured.Unstructured {
	pins := map[string]string{}
	for image, role := range s.manifestRoles() {
		if references[role] != "" {
			pins[image] = references[role]
		}
	}
	pinned := make([]*unstructured.Unstructured, len(s.Manifests))
	for i, o := range s.Manifests {
		if pinned[i] = o.DeepCopy(); o.GetKind() == "ConfigMap" || PodTemplatePath(o) != nil {
			pin(pinned[i].Object, "", pins)
		}
	}
	return pinned
}

func pin(value any, key string, pins map[string]string) any {
	switch value := value.(type) {
	case map[string]any:
		for k, v := range value {
			if k != "metadata" {
				value[k] = pin(v, k, pins)
			}
		}
	case []any:
		for i, v := range value {
			value[i] = pin(v, key, pins)
		}
	case string:
		// A bare word may be an image's name by chance.
		flag := strings.LastIndex(value, "=") + 1
		if image := value[flag:]; pins[image] != "" && (key == "image" || strings.ContainsAny(image, "/:")) {
			return value[:flag] + pins[image]
		}
	}
	return value
}
