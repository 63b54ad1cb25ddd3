//go:build e2e

package operator_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/subject"
)

func mongoDB(t *testing.T, name, spec string) *unstructured.Unstructured {
	objects, err := subject.ParseManifests([]byte("apiVersion: db.assay.internal/v1alpha1\nkind: MongoDB\n" +
		"metadata: {namespace: default, name: " + name + "}\nspec: {" + spec + "}"))
	require.NoError(t, err)
	return objects[0]
}

func TestTheCRDRefusesInvalidSpecs(t *testing.T) {
	t.Parallel()
	conn := connect(t)
	const good = "members: 3, image: mongod, "
	create := func(name, spec string) error {
		return conn.Create(t.Context(), mongoDB(t, name, spec), client.DryRunAll)
	}
	require.NoError(t, create("db", good))
	require.ErrorContains(t, create("db.example", good), "the name must start with a letter")
	require.ErrorContains(t, create(strings.Repeat("d", 41), good), "at most 40")
	for spec, cause := range map[string]string{
		"members: 2, image: mongod":                      "spec.members",
		"members: 9, image: mongod":                      "spec.members",
		"image: mongod":                                  "spec.members: Required",
		"members: 1":                                     "spec.image: Required",
		"members: 1, image: ''":                          "spec.image",
		good + "database: Admin":                         "belong to MongoDB",
		good + "storage: {size: 1Mi}":                    "at least 512Mi",
		good + "storage: {deletionPolicy: Purge}":        "deletionPolicy",
		good + "tls: {duration: 1m}":                     "between 1h and 8760h",
		good + "tls: {duration: 1h, renewBefore: 2h}":    "shorter than duration",
		good + "tls: {secretName: own, caGeneration: 1}": "only to a managed CA",
	} {
		require.ErrorContains(t, create("db", spec), cause, spec)
	}
}

func TestTheCRDRefusesChangesThatCannotBeMade(t *testing.T) {
	t.Parallel()
	// No operator watches this namespace.
	conn, db := connect(t), mongoDB(t, "immutable", "members: 3, image: mongod, tls: {leafGeneration: 2}")
	require.NoError(t, conn.Create(t.Context(), db))
	defer func() { require.NoError(t, conn.Delete(t.Context(), db)) }()
	change := func(spec string) error {
		return conn.Patch(t.Context(), db, client.RawPatch(types.MergePatchType, []byte(`{"spec":`+spec+`}`)), client.DryRunAll)
	}
	require.NoError(t, change(`{"members":5}`))
	require.NoError(t, change(`{"storage":{"size":"2Gi"}}`))
	for spec, cause := range map[string]string{
		`{"database":"other"}`:                    "database cannot be changed",
		`{"storage":{"size":"512Mi"}}`:            "size cannot go below",
		`{"storage":{"storageClassName":"fast"}}`: "storageClassName cannot be changed",
		`{"tls":{"leafGeneration":1}}`:            "cannot go down",
		`{"tls":{"secretName":"own"}}`:            "cannot move between",
	} {
		require.ErrorContains(t, change(spec), cause, spec)
	}

	// A size that no claim has taken can be taken back.
	require.NoError(t, conn.Status().Patch(t.Context(), db, client.RawPatch(types.MergePatchType, []byte(`{"status":{"storageSize":"768Mi"}}`))))
	require.NoError(t, change(`{"storage":{"size":"768Mi"}}`))
	require.ErrorContains(t, change(`{"storage":{"size":"767Mi"}}`), "size cannot go below")
}
