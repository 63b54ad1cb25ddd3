// Package fault injects faults through the Kubernetes API alone. Each fault is aimed by UID, proven,
// recorded, and bound to a deadline on its node, so that it heals even if the harness dies.
package fault

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/kube"
)

// The kinds of fault, as the evidence names them.
const (
	KindPause         = "pause"
	KindPartition     = "partition"
	KindIsolation     = "isolation"
	KindKillContainer = "kill-container"
	KindDeletePod     = "delete-pod"
	KindEvictPod      = "evict-pod"
	KindKillOperator  = "kill-operator"
	KindKillWorker    = "kill-worker"
)

// Config is what an Injector works with.
type Config struct {
	Conn *kube.Conn
	// Maker makes all faults but pauses and isolations, which only the agent can.
	Maker Maker
	// Namespace is where agent pods run. It must admit privileged pods.
	Namespace string
	// Image is the agent's image, and Labels are put on its pods.
	Image  string
	Labels map[string]string
	// Deadline is when the node lifts a fault that nobody healed; 3 minutes by default.
	Deadline time.Duration
	// Record is given each fault once, when it has ended.
	Record func(evidence.Fault)
	// BeforeKill, if set, hears of a container just before it is killed.
	BeforeKill func(Target)
	// BeforeStrike, if set, hears of any fault just before it strikes. What it returns hears of the fault's end.
	BeforeStrike func(kind string, t Target) (ended func())
}

// Injector starts faults, and ends any that are left when its context ends or it is closed.
type Injector struct {
	config Config
	detach func() bool

	mu     sync.Mutex
	faults []*Fault
	closed bool
}

// NewInjector returns an Injector that lives no longer than ctx.
func NewInjector(ctx context.Context, config Config) *Injector {
	config.Deadline = cmp.Or(config.Deadline, 3*time.Minute)
	in := &Injector{config: config}
	in.detach = context.AfterFunc(ctx, func() { _ = in.endAll() }) // Close reports the same errors.
	return in
}

// Close lifts every fault that still holds, and returns the errors of all that could not be lifted.
func (in *Injector) Close() error {
	in.detach()
	return in.endAll()
}

func (in *Injector) endAll() error {
	in.mu.Lock()
	in.closed = true
	faults := slices.Clone(in.faults)
	in.mu.Unlock()
	errs := make([]error, len(faults))
	var ending sync.WaitGroup
	for i, f := range faults {
		ending.Go(func() { errs[i] = f.end() })
	}
	ending.Wait()
	return errors.Join(errs...)
}

func (in *Injector) byMesh() bool { return in.config.Maker == ByChaosMesh }

// inject registers a fault before it starts, so that Close cannot miss it, and ends it again if it
// does not start cleanly.
func (in *Injector) inject(ctx context.Context, kind string, target Target, m mechanism) (*Fault, error) {
	f := &Fault{mechanism: m, save: in.config.Record, record: evidence.Fault{Kind: kind, Target: target.Pod, Injector: string(makerOf(m))}}
	if hear := in.config.BeforeStrike; hear != nil {
		f.beforeStrike = func() func() { return hear(kind, target) }
	}
	in.mu.Lock()
	if in.closed {
		in.mu.Unlock()
		return nil, errors.New("no fault may start after the injector was closed")
	}
	in.faults = append(in.faults, f)
	in.mu.Unlock()
	if err := f.start(ctx); err != nil {
		return nil, errors.Join(err, f.end())
	}
	return f, nil
}

// Maker is what makes kills and partitions: the value of --faults. The zero value means ByAssay.
type Maker string

// The makers, as the evidence names them.
const (
	ByAssay     Maker = "assay"
	ByChaosMesh Maker = "chaos-mesh"
)

// Type names the flag's value in the help.
func (*Maker) Type() string { return "INJECTOR" }

func (m *Maker) String() string { return string(cmp.Or(*m, ByAssay)) }

// Resources are those, beside Kubernetes' own, whose objects the harness makes for its faults.
func (m *Maker) Resources() []string {
	if *m != ByChaosMesh {
		return nil
	}
	return []string{"podchaos.chaos-mesh.org", "networkchaos.chaos-mesh.org"}
}

// Set accepts the name of a maker.
func (m *Maker) Set(text string) error {
	if named := Maker(text); named != ByAssay && named != ByChaosMesh {
		return fmt.Errorf("use %s or %s", ByAssay, ByChaosMesh)
	}
	*m = Maker(text)
	return nil
}

// NamespaceAnnotations are what a namespace needs before its pods can be hurt. Chaos Mesh can be set
// to leave alone any namespace that has not opted in.
func (m *Maker) NamespaceAnnotations() map[string]string {
	if *m != ByChaosMesh {
		return nil
	}
	return map[string]string{"chaos-mesh.org/inject": "enabled"}
}

func makerOf(m mechanism) Maker {
	switch m.(type) {
	case *meshKill, meshDeletion, *meshPartition:
		return ByChaosMesh
	}
	return ByAssay
}
