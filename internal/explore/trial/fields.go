package trial

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/check/oracle"
	"github.com/assay/assay/internal/cluster/kube"
)

// flattener reduces objects to the fields that runs can be compared by.
type flattener struct {
	// key keeps the digests from being guessed.
	key []byte
	// names replaces the namespace and the UIDs of live objects, so that references to them are alike in each run.
	names *strings.Replacer
}

// fields leaves out what Kubernetes chooses, such as a pod's node. Two runs often agree on that by
// chance, so it would not be recognised as noise.
func (f flattener) fields(o *unstructured.Unstructured, withStatus bool) map[string]string {
	fields := map[string]string{}
	for _, finalizer := range o.GetFinalizers() {
		fields["metadata.finalizers."+finalizer] = "true"
	}
	for _, owner := range o.GetOwnerReferences() {
		f.add(fields, "metadata.ownerReferences."+owner.Kind, string(owner.UID))
	}
	for name, value := range o.GetLabels() {
		f.add(fields, "metadata.labels."+name, value)
	}
	for name, value := range o.GetAnnotations() {
		if !strings.Contains(name, "kubernetes.io/") {
			f.add(fields, "metadata.annotations."+name, value)
		}
	}
	if o.GetDeletionTimestamp() != nil {
		fields["metadata.deletionTimestamp"] = "true"
	}
	if o.GetKind() == "Pod" {
		fields[podReady] = fmt.Sprint(kube.HasCondition(o, "Ready"))
		return fields
	}
	for name, value := range o.Object {
		if name != "metadata" && name != "status" {
			f.add(fields, name, value)
		}
	}
	if status, ok := o.Object["status"].(map[string]any); ok && withStatus {
		// Conditions often keep a history, and the profile's done expression judges them.
		status = maps.Clone(status)
		delete(status, "conditions")
		f.add(fields, "status", status)
	}
	return fields
}

// timestamp matches a date, or what may be the seconds, or less, since 1970.
var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*)?|\b\d{10}(\d{3}){0,3}\b`)

// timeless masks times, on which runs side by side agree. A number far from now is more likely a size.
func timeless(text string) string {
	const near = 400 * 24 * time.Hour
	return timestamp.ReplaceAllStringFunc(text, func(match string) string {
		if seconds, err := strconv.ParseInt(match[:10], 10, 64); err == nil && time.Since(time.Unix(seconds, 0)).Abs() > near {
			return match
		}
		return "TIME"
	})
}

const podReady = "status.ready"

// isObject marks a list that is not sorted, since a field that varies, such as an address, would decide its order.
func isObject(decodedJSON any) bool {
	_, ok := decodedJSON.(map[string]any)
	return ok
}

func (f flattener) add(fields map[string]string, path string, decodedJSON any) {
	switch value := decodedJSON.(type) {
	case map[string]any:
		for name, item := range value {
			f.add(fields, path+"."+f.names.Replace(name), item)
		}
	case []any:
		if strings.HasPrefix(path, "status.") && !slices.ContainsFunc(value, isObject) {
			// A status lists names as the operator's cache gives them, in an order on which two runs may agree by chance.
			text := func(item any) string { return timeless(f.names.Replace(fmt.Sprint(item))) }
			value = slices.SortedFunc(slices.Values(value), func(a, b any) int { return strings.Compare(text(a), text(b)) })
		}
		for i, item := range value {
			// Operators often build such lists from maps, in no fixed order.
			entry, _ := item.(map[string]any)
			name, _ := entry["name"].(string)
			if _, taken := fields[fmt.Sprintf("%s[%s].name", path, name)]; name == "" || taken {
				name = fmt.Sprint(i)
			}
			f.add(fields, fmt.Sprintf("%s[%s]", path, f.names.Replace(name)), item)
		}
	case string:
		mac := hmac.New(sha256.New, f.key)
		mac.Write([]byte(timeless(f.names.Replace(value))))
		fields[path] = fmt.Sprintf("%s%.6x", oracle.Digest, mac.Sum(nil))
	case nil:
	default:
		fields[path] = timeless(fmt.Sprint(value))
	}
}
