package kube

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/client-go/rest"
)

var failedCheck = regexp.MustCompile(`(?m)^\[-\](\S+) failed`)

// Ready asks an apiserver's /readyz. Its answer lists every check, and the error only those that fail.
func Ready(ctx context.Context, server rest.Interface) error {
	answer, err := server.Get().AbsPath("/readyz").DoRaw(ctx)
	var failed []string
	for _, match := range failedCheck.FindAllSubmatch(answer, -1) {
		failed = append(failed, string(match[1]))
	}
	if len(failed) > 0 {
		return fmt.Errorf("/readyz fails on %s", strings.Join(failed, ", "))
	}
	return err
}
