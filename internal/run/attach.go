package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/cluster/attach"
	"github.com/assay/assay/internal/cluster/kind"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/fixture/sandbox"
	"github.com/assay/assay/internal/run/preflight"
)

// onKind makes a cluster, and then treats it as one of the user's.
func (r *runner) onKind(ctx context.Context) (err error) {
	r.step("create the kind cluster")
	cache, err := toolchain.CacheDir()
	if err != nil {
		return err
	}
	c, err := kind.Create(ctx, kind.Options{Name: "assay-" + r.writer.ID(), NodeImage: r.NodeImage, Workers: r.Subject.Nodes, Cache: cache})
	if err != nil {
		return err
	}
	defer func() {
		if r.Keep {
			_, _ = fmt.Fprintf(r.display, "the kind cluster will stay: its kubeconfig is %s, and 'assay clean --cluster kind' deletes it\n", c.Kubeconfig())
			err = errors.Join(err, c.Leave())
			return
		}
		r.step("delete the kind cluster")
		err = errors.Join(err, c.Delete())
	}()
	r.record.Cluster.NodeImage, r.record.Cluster.NodeImageID = c.NodeImage, c.NodeImageID
	r.record.Preflight = append(r.record.Preflight, attach.Survey(ctx, c.Config, r.Subject, r.Suite, r.MinScratch)...)
	if err := preflight.Refusal(r.record.Preflight); err != nil {
		return err
	}
	r.step("load the images")
	load := func(ctx context.Context, forStore bool) error {
		for _, role := range slices.Sorted(maps.Keys(r.pins)) {
			if r.onlyForStore(role) != forStore {
				continue
			}
			if err := c.Load(ctx, r.store, r.pins[role], func() { r.display.Note("", "loading the "+role+" image into the workers") }); err != nil {
				return err
			}
		}
		return nil
	}
	if err := load(ctx, false); err != nil {
		return err
	}
	if err := c.StartRegistries(ctx, r.pins[sandbox.RoleAgent]); err != nil {
		return err
	}
	return r.onAttached(ctx, c.Config, func(ctx context.Context) error { return load(ctx, true) })
}

// onlyForStore says that no pod needs an image before a scenario has started an S3 server.
func (r *runner) onlyForStore(role string) bool {
	return role == fixture.RoleS3 || r.Subject.OnlyForStore(role)
}

// onAttached runs on a cluster that has passed attach.Survey. Unless loadStoreImages is nil, its nodes get those images only through that.
func (r *runner) onAttached(ctx context.Context, config *rest.Config, loadStoreImages func(context.Context) error) (err error) {
	r.step("attach to the cluster")
	scratch := cmp.Or(r.Scratch, os.TempDir())
	if err := os.MkdirAll(scratch, 0o755); err != nil {
		return err
	}
	c, err := attach.Open(ctx, attach.Options{
		Config: config, Name: r.Cluster, RunID: r.writer.ID(), Subject: r.Subject, Images: r.images(), Keep: r.Keep, Notes: r.display,
		SwapsCRDs: slices.ContainsFunc(r.Scenarios, r.swapsCRDs), Agent: r.image(sandbox.RoleAgent), PullSecret: r.dockerConfig,
		Pulls: slices.DeleteFunc(r.images(), func(i evidence.Image) bool { return loadStoreImages != nil && r.onlyForStore(i.Role) }),
	})
	if err != nil {
		return err
	}
	defer func() {
		r.measureHarness()
		if r.Cluster == Kind {
			c.Abandon()
			return
		}
		r.step("clean up the cluster")
		err = errors.Join(err, c.Close())
	}()
	if err := r.inspect(ctx, c.Conn(), r.Cluster); err != nil {
		return err
	}
	r.step("check image pulls and look for other operators")
	readings := c.Controls(ctx)
	if ctx.Err() != nil {
		return fmt.Errorf("stopped: %w", context.Cause(ctx))
	}
	r.record.Preflight = append(r.record.Preflight, readings...)
	if err := preflight.Refusal(r.record.Preflight); err != nil {
		return err
	}
	if err := r.playWatched(ctx, site{
		Cluster: c, conn: c.Conn(), scratch: scratch, floor: leastFloor, shared: c, disposable: r.Cluster == Kind && !r.Keep,
		domain: c.Domain, loadStoreImages: loadStoreImages,
	}); err != nil {
		return err
	}
	// The watcher's last look may have been seconds ago, or have failed.
	intrusion, err := c.Intrusion(ctx)
	if err != nil {
		err = fmt.Errorf("cannot tell whether another operator changed the run's databases: %w", err)
	}
	return errors.Join(intrusion, err)
}
