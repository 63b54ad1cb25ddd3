package strictyaml

import "fmt"

// DecodeKind is Decode for a file that names its type. One of another type is refused for that, and
// not for the keys that this makes unknown.
func DecodeKind(data []byte, apiVersion, kind string, into any) error {
	var head struct {
		APIVersion string `yaml:"apiVersion"`
		Kind       string `yaml:"kind"`
	}
	// Decode reports whatever is wrong here.
	if docs, _ := Documents(data); len(docs) > 0 {
		_ = docs[0].Decode(&head)
	}
	err := Decode(data, into)
	if named := head.APIVersion != "" && head.Kind != ""; (err == nil || named) && (head.APIVersion != apiVersion || head.Kind != kind) {
		return fmt.Errorf("apiVersion is %q and kind is %q; this release reads %s and %s", head.APIVersion, head.Kind, apiVersion, kind)
	}
	return err
}
