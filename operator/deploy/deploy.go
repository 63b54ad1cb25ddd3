// Package deploy holds the manifests that install the operator. It is data only,
// so that importing it brings in none of the operator's code.
package deploy

import (
	"bytes"
	"embed"
	"io/fs"
)

// FS holds crds/*.yaml and install/*.yaml, to be applied in that order.
//
//go:embed crds/*.yaml install/*.yaml
var FS embed.FS

// CRDs returns the custom resource definitions as one YAML stream.
func CRDs() []byte { return concat("crds") }

// Install returns the namespace, RBAC and Deployment as one YAML stream.
func Install() []byte { return concat("install") }

// concat drops errors because reading an embedded folder cannot fail.
func concat(dir string) []byte {
	var stream []byte
	files, _ := fs.ReadDir(FS, dir)
	for _, f := range files {
		data, _ := FS.ReadFile(dir + "/" + f.Name())
		stream = append(stream, "---\n"...)
		stream = append(stream, bytes.TrimPrefix(data, []byte("---\n"))...)
	}
	return stream
}
