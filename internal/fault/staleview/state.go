package staleview

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/check"
)

var timestamp = regexp.MustCompile(`"\d{4}-\d\d-\d\dT\d\d:\d\d:[^"]*"`)

// stateOf reduces an object to what the checks compare. key keeps the digests from being guessed.
func stateOf(resource string, o *unstructured.Unstructured, key []byte) check.ObjectState {
	digest := func(data []byte) string {
		mac := hmac.New(sha256.New, key)
		mac.Write(data)
		return hex.EncodeToString(mac.Sum(nil)[:8])
	}
	content := maps.Clone(o.Object)
	delete(content, "metadata")
	delete(content, "status")
	state := check.ObjectState{
		Resource: resource, Name: o.GetName(), UID: string(o.GetUID()), Version: o.GetResourceVersion(),
		Deleting: o.GetDeletionTimestamp() != nil, Finalizers: slices.Sorted(slices.Values(o.GetFinalizers())),
		Labels: digest(encode(o.GetLabels())), Content: digest(encode(content)),
		Status: digest(timestamp.ReplaceAll(encode(o.Object["status"]), nil)),
	}
	for _, owner := range o.GetOwnerReferences() {
		state.Owners = append(state.Owners, string(owner.UID))
	}
	slices.Sort(state.Owners)
	if replicas, found, _ := unstructured.NestedInt64(o.Object, "spec", "replicas"); found {
		state.Replicas = &replicas
	}
	return state
}

func encode(decodedJSON any) []byte {
	data, _ := json.Marshal(decodedJSON) // What came from JSON goes back into it.
	return data
}
