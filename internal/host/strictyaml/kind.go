package strictyaml

import (
	"fmt"

	"go.yaml.in/yaml/v3"
)

// DecodeKind is Decode for a file that names its type. One of another type is refused for that, and
// not for the keys that this makes unknown.
func DecodeKind(data []byte, apiVersion, kind string, into any) error {
	doc, err := Document(data)
	if err == nil {
		return DecodeNodeKind(doc, apiVersion, kind, into)
	}
	// A file of manifests is better refused for its kind than for having several documents.
	if docs, _ := Documents(data); len(docs) > 0 {
		return otherKind(docs[0], apiVersion, kind, err)
	}
	return err
}

// DecodeNodeKind is DecodeKind for a document that is already parsed.
func DecodeNodeKind(doc *yaml.Node, apiVersion, kind string, into any) error {
	return otherKind(doc, apiVersion, kind, decodeNode(doc, into))
}

// otherKind returns the error for a document of another type, or else err, which decoding gave.
func otherKind(doc *yaml.Node, apiVersion, kind string, err error) error {
	var head struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string `yaml:"kind"`
	}
	_ = doc.Decode(&head) // err has whatever is wrong here
	if named := head.APIVersion != "" && head.Kind != ""; (err == nil || named) && (head.APIVersion != apiVersion || head.Kind != kind) {
		return fmt.Errorf("apiVersion is %q and kind is %q; this release reads %s and %s", head.APIVersion, head.Kind, apiVersion, kind)
	}
	return err
}
