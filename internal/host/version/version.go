// Package version names this release of Assay.
package version

// Number is the release. The hash of the binary, which evidence records beside it, tells builds apart.
const Number = "0.1.0"

// API is the apiVersion of the files that users write: profiles, policies, patches and plans.
const API = "assay.internal/v1alpha1"
