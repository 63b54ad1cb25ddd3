package runner

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/image"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/internal/toolchain"
	"github.com/assay/assay/scenarios"
)

// toolbox is the installed programs and the run's images, by role.
type toolbox struct {
	tools *toolchain.Tools
	store *image.Store
	pins  map[string]image.Pin
}

// prepare installs what is missing, and verifies each image and resolves it to its digests once.
func (r *runner) prepare(ctx context.Context) (err error) {
	sources := map[string]string{}
	for role, source := range r.Subject.Sources() {
		// A profile names files relative to itself.
		if _, err := os.Stat(r.Subject.Path(source)); err == nil {
			source = r.Subject.Path(source)
		}
		sources[role] = source
	}
	sources[fixture.RoleAgent] = subject.BuiltinPrefix + string(image.Agent)
	if _, stores := r.Subject.Operations[scenarios.OpStore]; stores && sources[fixture.RoleS3] == "" {
		sources[fixture.RoleS3] = subject.BuiltinPrefix + string(image.S3)
	}
	if r.OperatorImage != "" {
		sources[subject.RoleOperator] = r.OperatorImage
	}

	if r.tools, err = toolchain.Ensure(ctx, r.Progress); err != nil {
		return err
	}
	if r.store, err = image.Open(r.tools.Cache); err != nil {
		return err
	}
	roles := slices.Sorted(maps.Keys(sources))
	pins := make([]image.Pin, len(roles))
	group, ctx := errgroup.WithContext(ctx)
	for i, role := range roles {
		group.Go(func() (err error) {
			if pins[i], err = r.pin(ctx, sources[role]); err != nil {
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
	return r.matchProvenance()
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
	return r.store.Builtin(ctx, image.Role(name), image.Sources{Tools: r.tools, BinDir: r.BinDir})
}

func (t toolbox) images() []evidence.Image {
	var images []evidence.Image
	for _, role := range slices.Sorted(maps.Keys(t.pins)) {
		pin := t.pins[role]
		images = append(images, evidence.Image{Role: role, Reference: pin.Reference, Index: pin.Index, Manifest: pin.Manifest, Config: pin.Config})
	}
	return images
}
