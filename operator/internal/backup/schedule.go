package backup

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the operator's image has no zone files

	"github.com/robfig/cron/v3"

	"github.com/assay/assay/operator/api/v1alpha1"
)

// keptFailures is how many of a plan's failed backups stay, for their messages and logs.
const keptFailures = 3

// nextRun is the first time on a schedule that is later than after.
func nextRun(schedule string, after time.Time) (time.Time, error) {
	// The parser panics on a time zone with nothing after it.
	if schedule = strings.TrimSpace(schedule); strings.Contains(schedule, "TZ=") && !strings.Contains(schedule, " ") {
		return time.Time{}, errors.New("a time zone must be followed by a schedule")
	}
	parsed, err := cron.ParseStandard(schedule)
	if err != nil {
		return time.Time{}, err
	}
	// The parser would take any shorter interval, even a negative one, for a second.
	if _, interval, found := strings.Cut(schedule, "@every "); found {
		if d, _ := time.ParseDuration(interval); d < time.Second {
			return time.Time{}, errors.New("the interval must be at least 1s")
		}
	}
	next := parsed.Next(after.UTC())
	if next.IsZero() {
		return next, errors.New("that day never comes")
	}
	return next, nil
}

// history is a plan's backups that are not being deleted, each list newest first.
type history struct{ good, failed, unfinished []*v1alpha1.MongoDBBackup }

func historyOf(backups []v1alpha1.MongoDBBackup) (h history) {
	slices.SortFunc(backups, func(a, b v1alpha1.MongoDBBackup) int {
		return cmp.Or(b.CreationTimestamp.Compare(a.CreationTimestamp.Time), cmp.Compare(b.Name, a.Name))
	})
	for i := range backups {
		switch b := &backups[i]; {
		case !b.DeletionTimestamp.IsZero():
		case b.Status.Phase == v1alpha1.Completed:
			h.good = append(h.good, b)
		case b.Status.Phase == v1alpha1.Failed:
			h.failed = append(h.failed, b)
		default:
			h.unfinished = append(h.unfinished, b)
		}
	}
	return h
}

// expired returns the backups to prune, which never include the newest good one, and the
// time at which another will be too old, if one will.
func (h history) expired(spec v1alpha1.MongoDBBackupPlanSpec, now time.Time) (prune []*v1alpha1.MongoDBBackup, next time.Time) {
	for i, b := range h.good {
		switch {
		case i == 0:
		case i >= int(spec.Keep):
			prune = append(prune, b)
		case spec.MaxAge == nil:
		case b.Status.CompletedAt.Add(spec.MaxAge.Duration).After(now):
			next = b.Status.CompletedAt.Add(spec.MaxAge.Duration)
		default:
			prune = append(prune, b)
		}
	}
	return append(prune, h.failed[min(keptFailures, len(h.failed)):]...), next
}
