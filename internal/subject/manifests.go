package subject

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assay/assay/internal/host/strictyaml"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
)

// ManifestFiles returns path itself or, for a folder, the YAML and JSON files in and under it, in the
// order of their names. Hidden files and kustomize's own are left out.
func ManifestFiles(path string) ([]string, error) {
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return []string{path}, err
	}
	var files []string
	err := fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		base, ext := filepath.Base(name), strings.ToLower(filepath.Ext(name))
		switch {
		case err != nil || name == ".":
			return err
		case strings.HasPrefix(base, ".") && entry.IsDir():
			return fs.SkipDir
		case base == "Chart.yaml":
			return fmt.Errorf("%s is a Helm chart; %s", filepath.Join(path, filepath.Dir(name)), renderChart)
		case entry.IsDir() || strings.HasPrefix(base, ".") || kustomizeFile.MatchString(base):
		case slices.Contains([]string{".yaml", ".yml", ".json"}, ext):
			files = append(files, filepath.Join(path, name))
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("the folder %s holds no manifest named *.yaml, *.yml or *.json", path)
	}
	return files, err
}

// ReadManifests returns the objects in one file, as a profile would install them.
func ReadManifests(path string) ([]*unstructured.Unstructured, error) {
	data, err := strictyaml.ReadFile(path, strictyaml.MaxSize)
	if err != nil {
		return nil, err
	}
	objects, err := ParseInstall(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return objects, nil
}

// ParseInstall is ParseManifests for what installs an operator, with old kinds rewritten.
func ParseInstall(data []byte) ([]*unstructured.Unstructured, error) {
	objects, err := ParseManifests(data)
	for _, o := range objects {
		err = errors.Join(err, upgrade(o))
	}
	return objects, err
}

const renderChart = "give the chart's folder to 'assay subject init', or as install.chart in a profile"

var (
	kustomizeFile = regexp.MustCompile(`^kustomiz(ation|econfig)\.ya?ml$`)
	helmAction    = regexp.MustCompile(`\{\{[^}\n]*(\.(Values|Release|Chart)\b|\binclude\s)`)
)

// ParseManifests returns the objects in YAML or JSON documents, with Lists opened.
func ParseManifests(data []byte) (objects []*unstructured.Unstructured, err error) {
	docs, err := strictyaml.Manifests(data)
	if err != nil {
		// What a template does to the YAML around it is seldom what the parser complains of.
		if at := helmAction.FindIndex(data); at != nil {
			return nil, fmt.Errorf("line %d: this looks like a Helm template; %s (%w)", 1+bytes.Count(data[:at[0]], []byte("\n")), renderChart, err)
		}
		return nil, err
	}
	for _, doc := range docs {
		var content any
		if err = json.Unmarshal(doc.JSON, &content); err == nil {
			objects, err = appendObjects(objects, content)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", doc.Line, err)
		}
	}
	return objects, nil
}

func appendObjects(objects []*unstructured.Unstructured, content any) ([]*unstructured.Unstructured, error) {
	fields, _ := content.(map[string]any)
	o := &unstructured.Unstructured{Object: fields}
	if o.GetAPIVersion() == "" || o.GetKind() == "" {
		return nil, errors.New("the document needs an apiVersion and a kind")
	}
	// A custom resource may be called a list too, but then it has a name.
	itemKind, isList := strings.CutSuffix(o.GetKind(), "List")
	if !isList || o.GetName() != "" && itemKind != "" {
		return append(objects, o), usable(o)
	}
	items, ok := fields["items"].([]any)
	if !ok && fields["items"] != nil {
		return nil, fmt.Errorf("the items of the %s are not a list", o.GetKind())
	}
	for i, item := range items {
		// The apiserver leaves the type out of the items of a typed list.
		if m, ok := item.(map[string]any); ok && m["kind"] == nil && m["apiVersion"] == nil {
			m["apiVersion"], m["kind"] = o.GetAPIVersion(), itemKind
		}
		var err error
		if objects, err = appendObjects(objects, item); err != nil {
			return nil, fmt.Errorf("item %d of the %s: %w", i+1, o.GetKind(), err)
		}
	}
	return objects, nil
}

// usable refuses what no cluster would take as it is meant.
func usable(o *unstructured.Unstructured) error {
	switch kind := o.GetKind(); {
	case strings.HasPrefix(o.GetAPIVersion(), "kustomize.config.k8s.io/"):
		return errors.New("this is an input of kustomize; give its folder to 'assay subject init', or under install.kustomize in a profile")
	case o.GetName() == "":
		return fmt.Errorf("a %s needs metadata.name", kind)
	case kind == "CustomResourceDefinition" || kind == "ConfigMap" || kind == "Secret":
		return nil // their texts may well speak of templates
	}
	raw, err := o.MarshalJSON()
	if action := helmAction.Find(raw); action != nil {
		return fmt.Errorf("the %s %s is a Helm template (%s ...); %s", o.GetKind(), o.GetName(), action, renderChart)
	}
	return err
}
