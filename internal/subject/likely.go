package subject

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/scenarios/sdk"
)

// These have the form of a run's values, since a schema tells a name from a number, and may have patterns.
var (
	likelyStore = Store{
		Name: "store", Endpoint: "http://s3.companion.svc.cluster.local:8333", Bucket: "backups", Region: "us-east-1",
		AccessKeyID: "access-key-id", SecretAccessKey: "secret-access-key",
	}
	likelyParams = map[string]string{
		"binding": "app", "backup": "backup", "restore": "restore", "plan": "plan", "seconds": "10",
		"rootDomain": "db.example.test", "server": "192.0.2.1:53", "zone": "example.test", "keyName": "key", "keySecret": "c2FtcGxlIG9mIGEga2V5",
	}
)

// likelyValues returns the values that scenarios and workloads may give an operation.
func (s *Subject) likelyValues(operation string) (all []Values) {
	base := Values{Namespace: "namespace", Companion: "companion", Name: "db", Serial: 1, Images: map[string]string{}}
	for role := range s.Images {
		base.Images[role] = "registry.example.test/image@sha256:" + strings.Repeat("a", 64)
	}
	for _, w := range s.Workloads {
		for i, step := range w.Steps {
			if v := base; step.Operation == operation {
				v.Members, v.Params = w.Members(i+1), step.Params
				all = append(all, v)
			}
		}
	}
	use, builtin := builtinOperations[operation]
	if !builtin {
		return all
	}
	stores := []Store{likelyStore}
	if !use.NeedsStore {
		stores = append(stores, Store{})
	}
	base.Params = likelyParams
	for _, base.Members = range s.sizesInUse() {
		for _, base.Store = range stores {
			for _, policies := range [][2]bool{{false, false}, {true, false}, {false, true}, {true, true}} {
				base.DeleteVolumes, base.DeleteBackups = policies[0], policies[1]
				all = append(all, base)
			}
		}
	}
	return all
}

// sizesInUse are those of the scenarios that the profile can run.
func (s *Subject) sizesInUse() []int {
	sizes := []int{1, 3}
	if _, scales := s.Operations[sdk.OpScale]; scales && s.NoData() == nil {
		if sizes = append(sizes, s.Sizes...); len(s.Sizes) == 0 {
			sizes = append(sizes, catalog.DefaultSizes()...)
		}
	}
	slices.Sort(sizes)
	return slices.Compact(sizes)
}

// choices names the values on which a template may branch.
func (v Values) choices() string {
	return fmt.Sprintf(".Members %d, .DeleteVolumes %t, .DeleteBackups %t and .Store.Name %q", v.Members, v.DeleteVolumes, v.DeleteBackups, v.Store.Name)
}
