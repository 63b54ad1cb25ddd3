package operator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/assay/assay/operator/api/v1alpha1"
	"github.com/assay/assay/operator/internal/backup"
	"github.com/assay/assay/operator/internal/binding"
	"github.com/assay/assay/operator/internal/control"
	"github.com/assay/assay/operator/internal/database"
	"github.com/assay/assay/operator/internal/dnsrecord"
	"github.com/assay/assay/operator/internal/objects"
)

const leaseName = "assay-operator"

func runManager(ctx context.Context, s settings) error {
	logger := logr.FromSlogHandler(slog.Default().Handler())
	log.SetLogger(logger)
	klog.SetLogger(logger)

	cfg, err := config.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	mgr, err := newManager(cfg, s)
	if err != nil {
		return err
	}
	if s.Users, err = control.FindUsers(mgr.GetRESTMapper(), mgr.GetAPIReader()); err != nil {
		return fmt.Errorf("reading the cluster's kinds: %w", err)
	}
	if err := errors.Join(
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("ping", healthz.Ping),
		database.Setup(mgr, s.Installation),
		backup.Setup(mgr, s.Installation),
		binding.Setup(mgr, s.ClusterDomain),
		dnsrecord.Setup(mgr, s.OwnNamespace),
	); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newManager(cfg *rest.Config, s settings) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	// A pod never runs its container twice at once, so with the pod as the holder a
	// restarted container may take up the lease without waiting for it to expire.
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, s.OwnNamespace, leaseName,
		resourcelock.ResourceLockConfig{Identity: s.podUID}, cfg, s.renewDeadline)
	if err != nil {
		return nil, err
	}
	return manager.New(cfg, manager.Options{
		Scheme:                 scheme,
		Cache:                  cacheOptions(s.watchNamespace, s.OwnNamespace),
		Metrics:                metricsserver.Options{BindAddress: s.metricsAddress},
		HealthProbeBindAddress: s.probeAddress,

		LeaderElection:                      true,
		LeaderElectionID:                    leaseName,
		LeaderElectionResourceLockInterface: lock,
		LeaderElectionReleaseOnCancel:       true,
		LeaseDuration:                       &s.leaseDuration,
		RenewDeadline:                       &s.renewDeadline,
		RetryPeriod:                         &s.retryPeriod,
	})
}

// cacheOptions keep memory in proportion to the databases and not to the cluster:
// a kind that is not listed here is cached only where the operator made it.
func cacheOptions(namespace, own string) cache.Options {
	opts := cache.Options{
		DefaultLabelSelector: labels.SelectorFromSet(labels.Set{objects.ManagedByLabel: objects.Manager}),
		DefaultTransform:     cache.TransformStripManagedFields(),
		ByObject: map[client.Object]cache.ByObject{
			&v1alpha1.DNSRecord{}:         {Label: labels.Everything()},
			&v1alpha1.MongoDB{}:           {Label: labels.Everything()},
			&v1alpha1.MongoDBBinding{}:    {Label: labels.Everything()},
			&v1alpha1.MongoDBBackup{}:     {Label: labels.Everything()},
			&v1alpha1.MongoDBBackupPlan{}: {Label: labels.Everything()},
			&v1alpha1.MongoDBRestore{}:    {Label: labels.Everything()},
			&corev1.Secret{}:              {Label: labels.Everything(), Transform: stripForeignSecret},
		},
	}
	if namespace != "" {
		opts.DefaultNamespaces = map[string]cache.Config{namespace: {}}
		// Backup and restore jobs run beside the operator.
		opts.ByObject[&corev1.Pod{}] = cache.ByObject{Namespaces: map[string]cache.Config{namespace: {}, own: {}}}
	}
	return opts
}

// stripForeignSecret keeps of another's Secret only enough to notice that it changed.
func stripForeignSecret(obj any) (any, error) {
	if secret, ok := obj.(*corev1.Secret); ok && secret.Labels[v1alpha1.OwnerUIDLabel] == "" {
		secret.Data, secret.Annotations, secret.ManagedFields = nil, nil, nil
	}
	return obj, nil
}
