package attach

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

const widgets = `
spec:
  scope: Namespaced
  names: {kind: Widget}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          required: [size, parts]
          properties:
            size: {type: integer, maximum: 7, default: 3, description: How many.}
            parts: {type: array, items: {type: object, properties: {id: {type: string}}}}
            tags: {type: object, additionalProperties: {type: boolean}}
`

func TestACRDIsUsedOnlyIfItBehavesTheSame(t *testing.T) {
	ours := parse[apiextensionsv1.CustomResourceDefinition](t, widgets)
	for _, c := range []struct{ from, to, want string }{
		{"How many.", "Other words.", ""},
		{"[size, parts]", "[parts, size]", ""},
		{"            tags:", "            extra: {type: string}\n            tags:", ""},
		{"  versions:", "  conversion: {strategy: None}\n  versions:\n    - {name: v0, served: true}", ""},
		{"maximum: 7", "maximum: 5", "v1.size has maximum 5, not 7"},
		{"maximum: 7, ", "", "v1.size has maximum unset, not 7"},
		{"default: 3", "default: 1", "v1.size has default 1, not 3"},
		{"[size, parts]", "[size, parts, tags]", "v1 has required"},
		{"{id:", "{uid:", "it lacks v1.parts[].id"},
		{"boolean", "string", `v1.tags.* has type "string"`},
		{"subresources: {status: {}}", "", "other subresources"},
		{"name: v1", "name: v2", "does not serve v1"},
		{"served: true", "served: false", "does not serve v1"},
		{"storage: true", "storage: false", "does not store v1"},
		{"Namespaced", "Cluster", "a Cluster Widget"},
		{"  versions:", "  conversion: {strategy: Webhook}\n  versions:", "conversion webhook"},
		{"spec:", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}\nspec:", "being deleted"},
	} {
		require.Contains(t, widgets, c.from)
		err := usable(ours, parse[apiextensionsv1.CustomResourceDefinition](t, strings.Replace(widgets, c.from, c.to, 1)))
		if c.want == "" {
			assert.NoError(t, err, c.to)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}
