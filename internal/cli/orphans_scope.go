//go:build linux && !audit

package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/host/strictyaml"
	"github.com/assay/assay/internal/orphan"
	"github.com/assay/assay/internal/shared/backupstore"
	"github.com/assay/assay/internal/shared/dnszone"
	"github.com/assay/assay/internal/subject"
)

const orphansRequestTimeout = time.Minute

// orphanScope is the flags that say where 'assay orphans' looks.
type orphanScope struct {
	kubeconfig, context               string
	inCluster, operatorGone           bool
	operatorNamespace                 string
	namespaces, storeFiles, zoneFiles []string
}

func (o *orphanScope) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE`")
	flags.StringVar(&o.context, "context", "", "the `NAME` of the kubeconfig context; the current context is not a default")
	flags.BoolVar(&o.inCluster, "in-cluster", false, "use this pod's service account instead of a kubeconfig")
	flags.StringVar(&o.operatorNamespace, "operator-namespace", "assay-system", "the `NAMESPACE` of the Secrets that describe backup stores and DNS zones")
	flags.BoolVar(&o.operatorGone, "operator-gone", false, "the operator's namespace is gone, so use only --store and --zone")
	flags.StringArrayVarP(&o.namespaces, "namespace", "n", nil, "list only items from this `NAMESPACE`, which need not exist any more (repeatable)")
	flags.StringArrayVar(&o.storeFiles, "store", nil, "read the backup stores' Secrets from this `FILE` instead of the cluster (repeatable)")
	flags.StringArrayVar(&o.zoneFiles, "zone", nil, "read the DNS zones' Secrets from this `FILE` instead of the cluster (repeatable)")
}

func (o *orphanScope) validate(flags *pflag.FlagSet) error {
	switch {
	case o.inCluster && (flags.Changed("kubeconfig") || flags.Changed("context")):
		return errors.New("--in-cluster does not go with --kubeconfig or --context")
	case !o.inCluster && (o.kubeconfig == "" || o.context == ""):
		return errors.New("name the cluster with both --kubeconfig and --context, or give --in-cluster; the current context is never assumed")
	}
	// An empty one, as from a variable that is not set, would mean all.
	for _, name := range append([]string{o.operatorNamespace}, o.namespaces...) {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("%q is not the name of a namespace", name)
		}
	}
	return nil
}

func (o *orphanScope) where() string {
	if o.inCluster {
		return "this pod's cluster"
	}
	return "the context " + o.context
}

func (o *orphanScope) open(ctx context.Context) (orphan.Scope, error) {
	scope := orphan.Scope{Namespaces: o.namespaces, OperatorNamespace: o.operatorNamespace}
	var err error
	for _, file := range o.storeFiles {
		if scope.Stores, err = appendStores(scope.Stores, file); err != nil {
			return scope, exit(exitUsage, fmt.Errorf("--store %s: %w", file, err))
		}
	}
	if scope.Zones, err = readZones(o.zoneFiles); err != nil {
		return scope, exit(exitUsage, err)
	}
	config, err := o.restConfig()
	if err != nil {
		return scope, exit(exitUsage, fmt.Errorf("finding %s: %w", o.where(), err))
	}
	config.Timeout = orphansRequestTimeout
	if scope.Client, err = kube.Connect(config); err != nil {
		return scope, exit(exitUsage, err)
	}
	if o.operatorGone || len(scope.Stores) > 0 && len(scope.Zones) > 0 {
		return scope, nil
	}
	// A misspelt namespace has no stores or zones, and so would seem to have no orphans in them.
	switch err := scope.Client.Get(ctx, client.ObjectKey{Name: o.operatorNamespace}, &corev1.Namespace{}); {
	case apierrors.IsNotFound(err):
		return scope, exit(exitUsage, fmt.Errorf("there is no namespace %s; give the operator's with --operator-namespace, or the stores with --store and the zones with --zone; if there are none of either kind, add --operator-gone", o.operatorNamespace))
	case err != nil:
		return scope, fmt.Errorf("looking for the operator's namespace: %w", err)
	}
	return scope, nil
}

// restConfig has none of client-go's fallbacks, each of which could end at another cluster.
func (o *orphanScope) restConfig() (*rest.Config, error) {
	if o.inCluster {
		return rest.InClusterConfig()
	}
	rules := &clientcmd.ClientConfigLoadingRules{ExplicitPath: o.kubeconfig}
	file, err := rules.Load()
	if err != nil {
		return nil, err
	}
	if file.Contexts[o.context] == nil {
		return nil, fmt.Errorf("%s has no such context", o.kubeconfig)
	}
	return clientcmd.NewNonInteractiveClientConfig(*file, o.context, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
}

func appendStores(stores []corev1.Secret, file string) ([]corev1.Secret, error) {
	secrets, err := readSecrets(file)
	if err != nil {
		return nil, err
	}
	for _, secret := range secrets {
		if slices.ContainsFunc(stores, func(s corev1.Secret) bool { return s.Name == secret.Name }) {
			return nil, fmt.Errorf("there is already a store named %s", secret.Name)
		}
		if _, err := backupstore.Parse(secret.Data); err != nil {
			return nil, fmt.Errorf("the Secret %s: %w", secret.Name, err)
		}
		stores = append(stores, secret)
	}
	return stores, nil
}

// readZones reads the Secrets in the files of --zone.
func readZones(files []string) (zones []dnszone.Client, err error) {
	for _, file := range files {
		secrets, err := readSecrets(file)
		if err != nil {
			return nil, fmt.Errorf("--zone %s: %w", file, err)
		}
		for _, secret := range secrets {
			zone, err := dnszone.FromSecret(secret.Data)
			if err != nil {
				return nil, fmt.Errorf("--zone %s: the Secret %s: %w", file, secret.Name, err)
			}
			zones = append(zones, zone)
		}
	}
	return zones, nil
}

// readSecrets returns a file's Secrets, with stringData merged into data.
func readSecrets(file string) (secrets []corev1.Secret, err error) {
	text, err := strictyaml.ReadFile(file, strictyaml.MaxSize)
	if err != nil {
		return nil, err
	}
	objects, err := subject.ParseManifests(text)
	if err != nil {
		return nil, err
	}
	if len(objects) == 0 {
		return nil, errors.New("it holds no Secret")
	}
	for _, o := range objects {
		if o.GetKind() != "Secret" {
			return nil, fmt.Errorf("%s is a %s, not a Secret", o.GetName(), o.GetKind())
		}
		secret, err := subject.StoredSecret(o)
		if err != nil {
			return nil, fmt.Errorf("the Secret %s must have strings in stringData, and base64 in data", o.GetName())
		}
		secrets = append(secrets, *secret)
	}
	return secrets, nil
}
