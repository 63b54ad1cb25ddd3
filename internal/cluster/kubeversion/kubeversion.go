// Package kubeversion names the versions of Kubernetes that a lab can run, and the kinds that each serves.
package kubeversion

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Default is the newest.
const Default = "1.34"

// All returns them, oldest first. 1.24 is the last that serves policy/v1beta1.
func All() []string { return []string{"1.24", "1.29", "1.30", "1.31", "1.32", "1.33", Default} }

var form = regexp.MustCompile(`^v?(1\.\d+)(?:$|[.+-])`)

// Minor returns 1.31 for a version such as v1.31.4-eks-2d5f260, and nothing for what is no version.
func Minor(version string) string {
	if match := form.FindStringSubmatch(version); match != nil {
		return match[1]
	}
	return ""
}

// Check refuses a version that a lab cannot run.
func Check(version string) error {
	if slices.Contains(All(), version) {
		return nil
	}
	if minor := Minor(version); slices.Contains(All(), minor) {
		return fmt.Errorf("write %q as %s, since the lab has one patch release of each version", version, minor)
	}
	return fmt.Errorf("the lab has no Kubernetes %q; give %s", version, strings.Join(All(), ", "))
}

// AtLeast compares two of All. The empty version is the default.
func AtLeast(version, least string) bool {
	return slices.Index(All(), cmp.Or(version, Default)) >= slices.Index(All(), least)
}
