package upgrade

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/sdk"
)

// keptFiles first gives an old member a pod of the candidate's making, since the upgrade may have replaced none.
func (u *upgradeRun) keptFiles(ctx context.Context) (string, error) {
	if err := u.Settle(ctx); err != nil {
		return "", sdk.Inconclusive(err)
	}
	old := u.oldMembers()
	if len(old) == 0 {
		return "", fmt.Errorf("%w: the candidate replaced every member by one with another host name", errors.ErrUnsupported)
	}
	secondaries := slices.DeleteFunc(old, func(m sdk.Member) bool { return m == u.Primary })
	if len(secondaries) == 0 {
		return "", errors.New("no secondary is left of the previous release's members")
	}
	// A deposed primary may have good reason to start from a copy, which would show nothing.
	if others := slices.DeleteFunc(slices.Clone(secondaries), func(m sdk.Member) bool { return m.Host == u.firstPrimary }); len(others) > 0 {
		secondaries = others
	}
	if !slices.ContainsFunc(secondaries, u.hasNewPod) {
		deletion, err := u.Faults.DeletePod(ctx, u.DB, secondaries[0])
		if err != nil {
			return "", err
		}
		if err := sdk.Under(ctx, func() error { return u.Clients.AwaitAttempts(ctx) }, deletion); err != nil {
			return "", err
		}
		if err := u.Settle(ctx); err != nil {
			return "", err
		}
	}
	return u.judgeFiles(ctx)
}

func (u *upgradeRun) judgeFiles(ctx context.Context) (string, error) {
	old := *u.DB
	if old.Members = u.oldMembers(); !slices.ContainsFunc(old.Members, u.hasNewPod) {
		return "", fmt.Errorf("%w: the candidate replaced the deleted member by one with another host name", errors.ErrUnsupported)
	}
	excused, err := engines.Of(&old).KeptFiles(ctx, u.marks)
	if err != nil {
		return "", err
	}
	kept := slices.DeleteFunc(old.Members, func(m sdk.Member) bool { return slices.Contains(excused, m.Pod) })
	renewed := slices.DeleteFunc(slices.Clone(kept), func(m sdk.Member) bool { return !u.hasNewPod(m) })
	if len(renewed) == 0 {
		return "", fmt.Errorf("only the deposed primary %v has a new pod, and it runs on a new copy", excused)
	}
	return fmt.Sprintf("%v run on the files that they had under the previous release, %v in new pods", sdk.PodNames(kept), sdk.PodNames(renewed)), nil
}

// oldMembers are the present members that the previous release had too.
func (u *upgradeRun) oldMembers() []sdk.Member {
	return slices.DeleteFunc(slices.Clone(u.DB.Members), func(m sdk.Member) bool { return !slices.Contains(u.old.Hosts(), m.Host) })
}

func (u *upgradeRun) hasNewPod(m sdk.Member) bool {
	return !slices.ContainsFunc(u.old.Members, func(old sdk.Member) bool { return old.PodUID == m.PodUID })
}
