// Package version names this release of Assay.
package version

// Number is the release. The hash of the binary, which evidence records beside it, tells builds apart.
const Number = "0.1.0"
