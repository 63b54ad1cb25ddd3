// Package attach runs on a cluster that is someone else's. It changes and removes only what it made,
// and keeps the operator under test to the same rule.
package attach

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// LoadContext reads a context from the file kubeconfig or, without one, from where kubectl would. It
// never falls back on the current context, or on the account of a pod that it runs in.
func LoadContext(kubeconfig, name string) (*rest.Config, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	loaded, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	known := "there is none in " + strings.Join(rules.GetLoadingPrecedence(), ", ")
	if len(loaded.Contexts) > 0 {
		known = "the kubeconfig has " + strings.Join(slices.Sorted(maps.Keys(loaded.Contexts)), ", ")
	}
	switch {
	case name == "":
		return nil, errors.New("--cluster attach needs --context NAME, and never takes the current context; " + known)
	case loaded.Contexts[name] == nil:
		return nil, fmt.Errorf("--context %s: no such context; %s", name, known)
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*loaded, name, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--context %s: %w", name, err)
	}
	return config, nil
}
