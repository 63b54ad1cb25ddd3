package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/cluster/kind"
	"github.com/assay/assay/internal/cluster/toolchain"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/fixture/sandbox"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
	"github.com/assay/assay/scenarios/sdk"
	"golang.org/x/sync/errgroup"
)

// prepare installs what is missing, and verifies each image and resolves it to its digests once.
func (r *runner) prepare(ctx context.Context) error {
	sources := map[string]string{}
	for role, source := range r.Subject.Sources() {
		sources[role] = r.Subject.Locate(role, source)
	}
	if !r.upgradesEngine() {
		delete(sources, evidence.RoleOlderDatabase)
	}
	sources[sandbox.RoleAgent] = subject.BuiltinPrefix + string(image.Agent)
	if _, stores := r.Subject.Operations[scenarios.OpStore]; stores && sources[fixture.RoleS3] == "" {
		sources[fixture.RoleS3] = subject.BuiltinPrefix + string(image.S3)
	}
	if r.OperatorImage != "" {
		sources[subject.RoleOperator] = r.OperatorImage
	}
	if r.Subject.HasPrevious() && len(r.Scenarios) > 0 {
		maps.Copy(sources, r.Subject.PreviousSources())
	}

	if r.needsNoStore() {
		maps.DeleteFunc(sources, func(role, source string) bool {
			return slices.Contains(catalog.StoreRoles(), role) && strings.HasPrefix(source, subject.BuiltinPrefix) &&
				(r.Subject.Images[role] == "" || r.Subject.OnlyForStore(role))
		})
	}

	if err := r.openCache(ctx); err != nil {
		return err
	}
	roles := slices.Sorted(maps.Keys(sources))
	pins := make([]image.Pin, len(roles))
	group, pinning := errgroup.WithContext(ctx)
	for i, role := range roles {
		group.Go(func() (err error) {
			if pins[i], err = r.pin(pinning, sources[role]); err != nil {
				return fmt.Errorf("the %s image: %w", role, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	r.pins = map[string]image.Pin{}
	for i, role := range roles {
		r.pins[role] = pins[i]
	}
	if err := cmp.Or(r.matchProvenance(), r.matchPrevious()); err != nil {
		return err
	}
	for _, role := range roles {
		placed, err := r.place(ctx, role)
		if err != nil {
			return fmt.Errorf("the %s image: %w", role, err)
		}
		r.pins[role] = placed
	}
	return nil
}

// upgradesEngine says whether a scenario will use the older engine's image.
func (r *runner) upgradesEngine() bool {
	_, changesImage := r.Subject.Operations[sdk.OpChangeImage]
	return changesImage && slices.ContainsFunc(r.Scenarios, func(s scenarios.Scenario) bool {
		return s.UsesOlderDatabase && fixture.Unsupported(r.Subject, s) == nil
	})
}

// needsNoStore says that the run has only built-in scenarios, none of which makes a backup.
func (r *runner) needsNoStore() bool {
	return r.BuiltinOnly && !slices.ContainsFunc(r.Scenarios, func(s scenarios.Scenario) bool { return !catalog.Storeless(s.Name) })
}

// openCache installs the lab's programs only for a run that starts one.
func (r *runner) openCache(ctx context.Context) error {
	cache, err := toolchain.CacheDir()
	if err == nil && r.OnLab() && r.Lab == "" {
		r.tools, err = toolchain.EnsureFor(ctx, r.Subject.Kubernetes, r.display)
	}
	if err == nil {
		r.store, err = image.Open(cache)
	}
	return err
}

// place gives an image the reference by which the nodes get it. Its digests stay the same.
func (r *runner) place(ctx context.Context, role string) (image.Pin, error) {
	switch {
	case r.Cluster == Kind:
		return kind.Rename(role, r.pins[role])
	case r.Cluster != Attach || r.Registry+r.Repository == "":
		return r.pins[role], nil
	}
	repo, err := image.RepositoryUnder(r.Registry, role)
	if r.Repository != "" {
		repo, err = image.ParseRepository(r.Repository)
	}
	if err != nil {
		return image.Pin{}, InputError{err}
	}
	_, _ = fmt.Fprintf(r.display, "pushing the %s image to %s\n", role, repo)
	return r.store.Push(ctx, r.pins[role], repo)
}

func (r *runner) pin(ctx context.Context, source string) (image.Pin, error) {
	name, builtin := strings.CutPrefix(source, subject.BuiltinPrefix)
	if !builtin {
		pin, err := r.store.Import(ctx, source)
		if errors.As(err, new(image.SourceError)) {
			err = InputError{err}
		}
		return pin, err
	}
	if !slices.Contains(image.Roles(), image.Role(name)) {
		return image.Pin{}, InputError{fmt.Errorf("there is no %s; the built-in images are %v", source, image.Roles())}
	}
	return r.store.Builtin(ctx, image.Role(name), image.Sources{BinDir: r.BinDir, Progress: r.display})
}

func (r *runner) images() []evidence.Image {
	var images []evidence.Image
	for _, role := range slices.Sorted(maps.Keys(r.pins)) {
		images = append(images, r.image(role))
	}
	return images
}

func (r *runner) image(role string) evidence.Image {
	pin := r.pins[role]
	return evidence.Image{Role: role, Reference: pin.Reference, Index: pin.Index, Manifest: pin.Manifest, Config: pin.Config}
}

// matchProvenance refuses another image's record before the attempt begins.
func (r *runner) matchProvenance() error {
	if r.Provenance == nil {
		return nil
	}
	pin := r.pins[subject.RoleOperator]
	if err := r.Provenance.Describes(evidence.Image{Manifest: pin.Manifest, Config: pin.Config}); err != nil {
		return InputError{fmt.Errorf("the provenance record %w; set --operator-image to the archive that 'assay patch' wrote with that record", err)}
	}
	return nil
}

func (r *runner) sealProvenance() error {
	if r.Provenance == nil {
		return nil
	}
	data, err := r.Provenance.Encode()
	if err != nil {
		return fmt.Errorf("the provenance record %w", err)
	}
	r.record.Provenance = r.Provenance
	return r.writer.WriteFile(evidence.ProvenanceFile, data)
}
