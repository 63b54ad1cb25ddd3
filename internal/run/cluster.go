package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster"
	"github.com/assay/assay/internal/cluster/kube"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/fixture/install"
	"github.com/assay/assay/internal/fixture/sandbox"
	"github.com/assay/assay/internal/run/live"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/run/pressure"
	"github.com/assay/assay/internal/subject"
)

// The free space at which a run stops is a share of what it had to start with, within these bounds.
const (
	leastFloor = 128 << 20
	mostFloor  = 2 << 30
)

// qualify gets a cluster, plays the scenarios on it under watch, and lets it go.
func (r *runner) qualify(ctx context.Context) error {
	switch r.Cluster {
	case Attach:
		return r.onAttached(ctx, r.Config, nil)
	case Kind:
		return r.onKind(ctx)
	}
	return r.onLab(ctx)
}

func (r *runner) onLab(ctx context.Context) (err error) {
	r.step("start the lab")
	l, err := r.lab(ctx)
	if err != nil {
		return err
	}
	defer func() {
		r.measure(ctx, l)
		r.step("stop the lab")
		err = errors.Join(err, l.Close())
	}()
	conn, err := kube.Connect(l.RESTConfig())
	if err != nil {
		return err
	}
	if err := r.inspect(ctx, conn, l.Kind()); err != nil {
		return err
	}
	at := site{Cluster: l, conn: conn, scratch: l.Dir(), floor: min(max(r.MinScratch/8, leastFloor), mostFloor), disposable: r.Lab == "" && !r.Keep}
	if r.Lab == "" {
		at.ownCPU = func(ctx context.Context) (float64, error) {
			usage, err := l.Usage(ctx)
			harness, _ := harnessUsage()
			return usage.CPUSeconds + harness, err
		}
	}
	return r.playWatched(ctx, at)
}

// site is a cluster that is ready for the scenarios.
type site struct {
	cluster.Cluster
	conn *kube.Conn
	// scratch must keep floor bytes free.
	scratch string
	floor   int64
	shared  pressure.Shared
	// ownCPU is nil unless the run has a lab to itself.
	ownCPU func(context.Context) (float64, error)
	// disposable says that the cluster ends with the run.
	disposable bool
	// domain is empty for the usual one.
	domain string
	// loadStoreImages is nil unless the nodes still lack those.
	loadStoreImages func(context.Context) error
}

// playWatched plays the scenarios until they end, or the host or the cluster gets into trouble.
func (r *runner) playWatched(ctx context.Context, at site) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	// The watcher outlives an interruption, which the clean-up does too.
	watching, endWatch := context.WithCancel(context.WithoutCancel(ctx))
	defer endWatch()
	watcher, err := pressure.Watch(watching, pressure.Options{
		Conn: at.conn, Scratch: at.scratch, Floor: at.floor, Shared: at.shared, OwnCPU: at.ownCPU, Stop: stop,
	})
	if err != nil {
		return err
	}
	if l, ok := at.Cluster.(*lab.Lab); ok {
		go func() {
			select {
			case <-l.Failed():
				watcher.Report(l.Err())
			case <-watching.Done():
			}
		}()
	}

	class, err := kube.DefaultClass(ctx, at.conn)
	if err != nil {
		return err
	}
	logs, err := live.Open(r.Scratch)
	if err != nil {
		r.display.Note("", "no live logs: "+err.Error())
	} else {
		defer logs.Close()
		r.display.Note("", "live logs, until the run ends: "+logs.Dir())
	}
	err = r.act(ctx, &fixture.Run{
		ID: r.id, Subject: r.Subject, Images: r.images(), Cluster: at.Cluster, Conn: at.conn, Evidence: r.writer, Pressure: watcher,
		Scratch: at.scratch, StaleBy: r.StaleBy, FaultsBy: r.Faults, Keep: r.Keep, Disposable: at.disposable,
		Suite: r.Suite, Note: r.display.Note, Live: logs, StorageClass: class,
		ClusterDomain: at.domain, PullSecret: r.dockerConfig, LoadStoreImages: at.loadStoreImages,
	})
	if ctx.Err() != nil {
		err = errors.Join(err, fmt.Errorf("stopped: %w", context.Cause(ctx)))
	}
	return err
}

func (r *runner) lab(ctx context.Context) (*lab.Lab, error) {
	install := func(ctx context.Context, config *rest.Config) error {
		return install.CRDs(ctx, config, r.Subject)
	}
	if r.Lab != "" {
		l, err := lab.Open(r.Lab)
		if err != nil {
			return nil, err
		}
		if err := install(ctx, l.RESTConfig()); err != nil {
			return nil, errors.Join(err, l.Close())
		}
		return l, nil
	}
	o := lab.Options{
		Tools: r.tools, Store: r.store, BinDir: r.BinDir, Scratch: r.Scratch, Nodes: r.Subject.Nodes, Detach: r.Keep, Prepare: install,
		Prepull: []string{r.pins[subject.RoleOperator].Reference, cmp.Or(r.pins[subject.RoleDatabase].Reference, r.pins[sandbox.RoleAgent].Reference)},
	}
	if r.Keep {
		o.Name = "kept-" + r.id[len(r.id)-6:]
		_, _ = fmt.Fprintf(r.display, "the lab will stay: 'assay lab kubeconfig --name %[1]s' prints its kubeconfig, and 'assay lab down --name %[1]s' stops it\n", o.Name)
	}
	return lab.Start(ctx, o)
}

// inspect records the cluster's identity, and finishes the preflight with its nodes.
func (r *runner) inspect(ctx context.Context, conn *kube.Conn, kind string) error {
	var system corev1.Namespace
	var nodes corev1.NodeList
	version, err := conn.Clientset.Discovery().ServerVersion()
	if err = errors.Join(err, conn.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &system), conn.List(ctx, &nodes)); err != nil {
		return fmt.Errorf("reading the cluster: %w", err)
	}
	r.record.Cluster.Kind, r.record.Cluster.UID, r.record.Cluster.Version = kind, string(system.UID), version.GitVersion
	if !r.OnLab() {
		nodes.Items = preflight.Workers(nodes.Items)
	}
	for _, n := range nodes.Items {
		info := n.Status.NodeInfo
		r.record.Cluster.Nodes = append(r.record.Cluster.Nodes, evidence.Node{
			Name: n.Name, Architecture: info.Architecture, Kubelet: info.KubeletVersion, Runtime: info.ContainerRuntimeVersion, Kernel: info.KernelVersion,
		})
	}
	// This reading is of the nodes just recorded, and replaces any earlier one.
	judged := preflight.Nodes(nodes.Items, r.Subject.Nodes)
	r.record.Preflight = append(slices.DeleteFunc(r.record.Preflight, func(earlier evidence.Reading) bool { return earlier.Name == judged.Name }), judged)
	return preflight.Refusal(r.record.Preflight)
}

// measure records what the run cost. A lab that others use too says nothing about this run.
func (r *runner) measure(ctx context.Context, l *lab.Lab) {
	if usage, err := l.Usage(ctx); err == nil && r.Lab == "" {
		r.addMeasurement("lab.cpu", usage.CPUSeconds, "s")
		r.addMeasurement("lab.peak-memory", float64(usage.PeakMemoryBytes>>20), "MiB")
	}
	r.measureHarness()
}

func (r *runner) measureHarness() {
	cpu, peak := harnessUsage()
	r.addMeasurement("harness.cpu", cpu, "s")
	r.addMeasurement("harness.peak-memory", peak, "MiB")
}

func harnessUsage() (cpuSeconds, peakMiB float64) {
	var own syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &own) // it fails only for a bad argument
	return time.Duration(own.Utime.Nano() + own.Stime.Nano()).Seconds(), float64(own.Maxrss >> 10)
}

func (r *runner) addMeasurement(name string, value float64, unit string) {
	r.record.Measurements = append(r.record.Measurements, evidence.Measurement{Name: name, Value: value, Unit: unit})
}
