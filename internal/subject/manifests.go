package subject

import (
	"encoding/json"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kyaml "sigs.k8s.io/yaml"

	"github.com/assay/assay/internal/strictyaml"
)

// ParseManifests returns the objects in YAML or JSON documents, with Lists opened.
func ParseManifests(data []byte) ([]*unstructured.Unstructured, error) {
	docs, err := strictyaml.Documents(data)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, doc := range docs {
		// Decoding here finds repeated keys while their lines are still those of the file.
		var content map[string]any
		if err := doc.Decode(&content); err != nil {
			return nil, strictyaml.Tidy(err)
		}
		found, err := objectsIn(doc)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", doc.Line, err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// objectsIn reads a document by kubectl's rules, under which an unquoted yes is true and a date is text.
func objectsIn(doc *yaml.Node) ([]*unstructured.Unstructured, error) {
	text, err := yaml.Marshal(doc)
	if err != nil {
		return nil, err
	}
	raw, err := kyaml.YAMLToJSON(text)
	if err != nil {
		return nil, err
	}
	var head struct{ APIVersion, Kind string }
	if err := json.Unmarshal(raw, &head); err != nil || head.APIVersion == "" || head.Kind == "" {
		return nil, errors.New("the document needs an apiVersion and a kind")
	}
	object := &unstructured.Unstructured{}
	if err := object.UnmarshalJSON(raw); err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	add := func(o runtime.Object) error {
		u, ok := o.(*unstructured.Unstructured)
		if !ok || u.GetName() == "" {
			return fmt.Errorf("a %s needs metadata.name", o.GetObjectKind().GroupVersionKind().Kind)
		}
		objects = append(objects, u)
		return nil
	}
	if object.IsList() {
		err = object.EachListItem(add)
	} else {
		err = add(object)
	}
	return objects, err
}
