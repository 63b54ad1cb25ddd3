package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"k8s.io/client-go/rest"

	"github.com/assay/assay/internal/cluster/lab/cgroup"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/host/sudo"
	"github.com/assay/assay/internal/image"
)

const (
	// DefaultScratch is on disk, which /tmp often is not.
	DefaultScratch = "/var/tmp"
	// DefaultMemoryBytes bounds a whole lab, its page cache included.
	DefaultMemoryBytes = 12 << 30

	// startTimeout is far above a normal start, to allow for a busy or emulated machine.
	startTimeout = 5 * time.Minute
	endTimeout   = 2 * time.Minute
)

// Options configures a lab. Only Tools and Store are required.
type Options struct {
	// Name defaults to a random one.
	Name  string
	Tools *toolchain.Tools
	// Store is what the lab's registry serves, including what is stored later.
	Store *image.Store
	// BinDir holds assay-agent, which is the pause image and a CNI plugin. See image.Sources.
	BinDir string
	// Scratch is the folder in which the lab makes its own.
	Scratch string
	// Nodes defaults to DefaultNodes.
	Nodes int
	// Detach lets the lab outlive this process, until Down.
	Detach bool
	// MemoryBytes and CPUs bound all of the lab's processes together. CPUs defaults to DefaultCPUs.
	MemoryBytes int64
	CPUs        float64
	// Prepull lists references that all nodes pull in the background.
	Prepull []string
	// Prepare runs once the apiserver answers, before the controller manager starts. It is the place
	// for CRDs: the garbage collector otherwise takes up to 30 s to learn of a new kind.
	Prepare func(context.Context, *rest.Config) error
}

// spec is what a lab's processes know of it, and what is needed to remove it.
type spec struct {
	Name        string
	Dir         string
	Cgroup      cgroup.Group
	Tools       toolchain.Tools
	Agent       string
	Images      string
	PauseImage  string
	Prepull     []string
	MemoryBytes int64
	CPUs        float64
	// Nodes is 0 in the record of a lab that an older release started.
	Nodes int
}

// Start returns once all nodes take pods. First it removes what dead labs have left.
func Start(ctx context.Context, o Options) (*Lab, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("not ready within %s", startTimeout))
	defer cancel()
	s, err := o.spec(ctx)
	if err != nil {
		return nil, err
	}
	supervisor, err := launch(ctx, s)
	if err != nil {
		return nil, fmt.Errorf("start the lab: %w", err)
	}
	l := newLab(s)
	l.end = supervisor.end
	err = l.bringUp(ctx, o.Prepare)
	if err == nil && o.Detach {
		if err = supervisor.detach(); err == nil {
			l.end = nil
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("start the lab: %w", err), l.Close())
	}
	l.watch()
	return l, nil
}

func (l *Lab) bringUp(ctx context.Context, prepare func(context.Context, *rest.Config) error) error {
	if err := l.connect(ctx); err != nil {
		return err
	}
	if prepare != nil {
		if err := prepare(ctx, l.RESTConfig()); err != nil {
			return err
		}
	}
	if _, err := l.call(ctx, http.MethodPost, "/prepared"); err != nil {
		return err
	}
	_, err := l.call(ctx, http.MethodGet, "/ready")
	return err
}

func (o Options) spec(ctx context.Context) (spec, error) {
	id := strings.ToLower(rand.Text()[:8])
	name := cmp.Or(o.Name, "run-"+id)
	nodes := cmp.Or(o.Nodes, DefaultNodes)
	if err := errors.Join(CheckName(name), CheckNodes(nodes), requireRoot()); err != nil {
		return spec{}, err
	}
	if o.MemoryBytes < 0 || o.CPUs < 0 || (o.CPUs > 0 && o.CPUs < 0.1) {
		return spec{}, fmt.Errorf("a lab cannot run in %d bytes on %g CPUs", o.MemoryBytes, o.CPUs)
	}
	scratch, err := filepath.Abs(cmp.Or(o.Scratch, DefaultScratch))
	if err != nil {
		return spec{}, err
	}
	if err := sudo.MkdirAll(scratch); err != nil {
		return spec{}, fmt.Errorf("the scratch folder: %w", err)
	}
	from := image.Sources{BinDir: o.BinDir}
	agent, err := from.Program(image.Agent)
	if err != nil {
		return spec{}, err
	}
	pause, err := o.Store.Builtin(ctx, image.Agent, from)
	if err != nil {
		return spec{}, err
	}
	parent, err := cgroup.Parent()
	if err != nil {
		return spec{}, err
	}
	unique := "assay-lab-" + id
	return spec{
		Name: name, Dir: filepath.Join(scratch, unique), Cgroup: parent.Child(unique),
		Tools: *o.Tools, Agent: agent, Images: o.Store.Dir(), PauseImage: pause.Reference, Prepull: o.Prepull, Nodes: nodes,
		MemoryBytes: cmp.Or(o.MemoryBytes, DefaultMemoryBytes),
		CPUs:        cmp.Or(o.CPUs, DefaultCPUs()),
	}, nil
}

// DefaultCPUs is how many processors a lab may use: all, up to 8.
func DefaultCPUs() float64 { return float64(min(runtime.NumCPU(), 8)) }

func requireRoot() error {
	if os.Geteuid() != 0 {
		return errors.New("the lab needs root, for its namespaces and cgroups; run this with sudo")
	}
	return nil
}

// create makes the lab's folder and cgroups. Only the logs are the invoking user's to read.
func (s spec) create() error {
	logs := filepath.Join(s.Dir, logsName)
	if err := os.Mkdir(s.Dir, 0o755); err != nil {
		return err
	}
	if err := errors.Join(os.Mkdir(filepath.Join(s.Dir, nodesName), 0o700), os.Mkdir(logs, 0o755)); err != nil {
		return err
	}
	if err := s.Cgroup.Create(); err != nil {
		return err
	}
	if err := errors.Join(s.Cgroup.Limit(s.MemoryBytes, s.CPUs), s.Cgroup.Child(controlGroup).Create()); err != nil {
		return err
	}
	for _, n := range s.nodes() {
		if err := s.Cgroup.Child(n.name()).Create(); err != nil {
			return err
		}
	}
	return nil
}

// destroy undoes create. No mount of the lab is ever visible from the host, so this crosses none.
func (s spec) destroy(ctx context.Context) error {
	if err := s.Cgroup.Remove(ctx); err != nil {
		return err
	}
	return os.RemoveAll(s.Dir)
}
