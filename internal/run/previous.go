package run

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
	"github.com/assay/assay/internal/check/catalog"
	"github.com/assay/assay/internal/cluster/lab"
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/fixture/install"
	"github.com/assay/assay/internal/run/preflight"
	"github.com/assay/assay/internal/subject"
	"github.com/assay/assay/scenarios"
)

// withoutUpgrade drops from a whole suite what needs a previous release that the run lacks. In any other
// list such a scenario was asked for, and stays.
func (o Options) withoutUpgrade(list []scenarios.Scenario) []scenarios.Scenario {
	lacks := func(s catalog.Scenario) bool {
		return !slices.ContainsFunc(list, func(given scenarios.Scenario) bool { return given.Name == s.Name })
	}
	if o.Subject.HasPrevious() || slices.ContainsFunc(catalog.Suite(o.Subject.EngineName(), o.Suite, nil), lacks) {
		return list
	}
	return slices.DeleteFunc(slices.Clone(list), func(s scenarios.Scenario) bool { return s.NeedsPrevious && s.Suite > 0 })
}

// matchPrevious refuses an upgrade that would change nothing. The config's digest also finds a copy that is compressed otherwise.
func (r *runner) matchPrevious() error {
	if previous, ok := r.pins[evidence.RolePrevious]; ok && previous.Config == r.pins[subject.RoleOperator].Config {
		return InputError{fmt.Errorf("the previous image is the candidate itself (%s), so there is no upgrade to test; give the last release's image, or none", previous.Manifest)}
	}
	return nil
}

// swapsCRDs says that a scenario starts with other CRDs than those that all others need.
func (o Options) swapsCRDs(s scenarios.Scenario) bool {
	return s.NeedsPrevious && fixture.Unsupported(o.Subject, s) == nil && len(o.Subject.PreviousCRDs()) > 0
}

// takeCluster joins the other users of a running lab or, if the run must change CRDs, sees that it has none.
func (r *runner) takeCluster(ctx context.Context) []evidence.Reading {
	if !slices.ContainsFunc(r.Scenarios, r.swapsCRDs) {
		r.joinLab(ctx)
		return nil
	}
	var err error
	switch {
	case r.Cluster == Attach:
		err = errors.New("Assay never changes a CRD on an attached cluster") //nolint:staticcheck // It starts with a name.
	case r.Lab == "":
		return nil
	default:
		err = r.reserveLab(ctx)
	}
	var names []string
	for _, crd := range r.Subject.PreviousCRDs() {
		names = append(names, crd.GetName())
	}
	required := "a cluster to itself, to install the previous release's " + strings.Join(names, ", ")
	return []evidence.Reading{preflight.Reading("own-crds", required, "no other run and no object uses them", err)}
}

// reserveLab leaves it to the opening of the lab to say why that cannot be read.
func (r *runner) reserveLab(ctx context.Context) (err error) {
	conn, unread := connectRunning(r.Options)
	if unread != nil {
		return nil //nolint:nilerr // See above.
	}
	if r.labLock, err = lab.Reserve(r.Lab); err != nil {
		return err
	}
	return install.NewCRDSwap(conn, r.Subject).Unused(ctx)
}

// joinLab also ends a reservation. It drops the error of a lab that is not there, or of a run that was stopped.
func (r *runner) joinLab(ctx context.Context) {
	r.leaveLab()
	if r.Lab != "" && lab.CheckName(r.Lab) == nil {
		r.labLock, _ = lab.Join(ctx, r.Lab)
	}
}

func (r *runner) leaveLab() {
	if r.labLock != nil {
		_ = r.labLock.Close()
	}
}

// withPreviousCRDs has start begin a scenario under the previous release's CRDs, and returns once the
// candidate's are back. The channel that start returns is closed when the scenario has ended.
func (r *runner) withPreviousCRDs(ctx context.Context, shared fixture.Run, start func(*fixture.Run) <-chan struct{}) error {
	shared.CRDs = install.NewCRDSwap(shared.Conn, r.Subject)
	r.display.Note("", "no other scenario starts while the previous release's CRDs are installed")
	if err := shared.CRDs.Lower(ctx); err != nil {
		return errors.Join(fmt.Errorf("installing the previous release's CRDs: %w", err), shared.CRDs.Restore(ctx))
	}
	select {
	case <-shared.CRDs.Back():
	case <-start(&shared):
	}
	return shared.CRDs.Restore(ctx)
}

// upgradeNotTested says what the run leaves open about upgrades.
func upgradeNotTested(run evidence.Run, results []evidence.Scenario) []string {
	_, given := run.Image(evidence.RolePrevious)
	i := slices.IndexFunc(results, func(s evidence.Scenario) bool { return s.Scenario == catalog.Upgrade && s.Verdict != evidence.Skipped })
	switch {
	case !given:
		return []string{"an upgrade of the operator: no upgrade was tested, since the run had no previous release (see --previous-image)"}
	case i < 0:
		return []string{"an upgrade of the operator: no upgrade was tested, since the scenario upgrade did not run"}
	case !evidence.HasPreviousManifests(results[i].Inputs.Before):
		return []string{"an upgrade of the CRDs, RBAC and Deployment, since the profile has no previous.manifests and only the image changed"}
	}
	return nil
}
