package tryout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/fixture/database"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	fieldContainer   = "database.container"
	fieldHost        = "database.host"
	fieldPort        = "database.port"
	fieldService     = "database.service"
	fieldCertificate = "database.clientCertificate"
	fieldCA          = "database.ca"
	fieldReplicaSet  = "database.replicaSet"
	fieldApplication = "database.application"
	fieldName        = "database.name"
	fieldAdmin       = "database.admin"
	fieldMetrics     = "database.metrics"

	// lateness is how long a run waits for Secrets and accounts after done.
	lateness = 30 * time.Second
)

// found is the database as far as the profile leads to it.
type found struct {
	*sdk.Database
	faults []database.FieldError
	// late is when a new database must have all its parts.
	late time.Time
	// primary is the pod that took a write, if one did.
	primary string
}

// fault returns why the value of a field, or of one under it, could not be read.
func (db *found) fault(field string) error {
	for _, e := range db.faults {
		if e.Field == field {
			return e.Err
		} else if strings.HasPrefix(e.Field, field+".") {
			return e
		}
	}
	return nil
}

// patiently gives a new database until db.late, and any other one try.
func (db *found) patiently(ctx context.Context, what string, try func() error) (err error) {
	_ = sdk.Await(ctx, what, time.Until(db.late), func(context.Context) error {
		err = try()
		return err
	})
	return err
}

func (t *tryout) fieldOfPods() string {
	if t.Sandbox.Subject.Database.Members != nil {
		return "database.members"
	}
	return "database.pod"
}

// fields tests those under database, in the order in which a client needs them.
func (t *tryout) fields(ctx context.Context, running bool) {
	why := "no pod runs"
	if err := t.Sandbox.Subject.NoData(); err != nil {
		why = strings.TrimPrefix(err.Error(), errors.ErrUnsupported.Error()+": ")
	} else if running {
		why = t.reach(ctx)
	}
	spec := t.Sandbox.Subject.Database
	whole := fieldService
	if t.inReplicaSet() {
		whole = fieldReplicaSet
	}
	rest := []string{t.fieldOfPods(), fieldContainer, t.fieldOfAddress(), fieldCertificate, fieldCA, whole, fieldApplication, fieldName, fieldAdmin, fieldMetrics}
	t.skip(why, slices.DeleteFunc(rest, func(field string) bool {
		return field == fieldCertificate && spec.ClientCertificate == nil || field == fieldMetrics && spec.Metrics == nil
	})...)
}

// reach returns why it went no further.
func (t *tryout) reach(ctx context.Context) string {
	db := &found{}
	if t.fresh {
		db.late = time.Now().Add(lateness)
	}
	_ = db.patiently(ctx, "the database's Secrets", func() error {
		if db.Database, db.faults = database.Find(ctx, t.Sandbox, t.database); len(db.faults) > 0 {
			return db.faults[0]
		}
		return nil
	})
	if !t.pods(ctx, db) {
		return "the members were not found"
	}
	t.container(ctx, db)
	members, why := t.connect(ctx, db)
	if why == "" {
		t.accounts(ctx, db, members)
	}
	t.metrics(ctx, db)
	return why
}

func (t *tryout) pods(ctx context.Context, db *found) bool {
	errs := []error{db.fault("database.pod"), db.fault("database.members")}
	var names []string
	for _, m := range db.Members {
		if m.PodUID == "" {
			errs = append(errs, fmt.Errorf("there is no pod %s", m.Pod))
		} else if slices.Contains(names, m.Pod) {
			errs = append(errs, fmt.Errorf("several members have the pod %s", m.Pod))
		}
		names = append(names, m.Pod)
	}
	if errors.Join(errs...) != nil && len(db.Members) == 0 && t.Sandbox.Subject.Database.Members != nil {
		errs = append(errs, fmt.Errorf("a member's pod must also have the container %s", t.Sandbox.Subject.Database.Container))
	}
	return t.judge(ctx, t.fieldOfPods(), strings.Join(names, ", "), errors.Join(errs...), func() string { return hintPods(t.databasePods()) })
}

func (t *tryout) container(ctx context.Context, db *found) {
	var err error
	if i := slices.IndexFunc(db.Members, func(m sdk.Member) bool { return m.ContainerID == "" }); i >= 0 {
		err = fmt.Errorf("no container %s runs in %s", db.Members[i].Container, db.Members[i].Pod)
	}
	t.judge(ctx, fieldContainer, t.Sandbox.Subject.Database.Container+" runs in each", err, func() string { return hintContainers(t.podOf(db.Members[0])) })
}

func (t *tryout) metrics(ctx context.Context, db *found) {
	if db.Metrics == nil {
		return
	}
	if err := db.fault(fieldMetrics); err != nil {
		t.judge(ctx, fieldMetrics, "", err, func() string { return t.hintSecrets(ctx) })
		return
	}
	members, who := db.Members, "each member"
	if !db.server().Counters().OnReplicas && db.primary != "" {
		members, who = slices.DeleteFunc(slices.Clone(members), func(m sdk.Member) bool { return m.Pod != db.primary }), "the primary"
	}
	for _, m := range members {
		err := db.patiently(ctx, "the metrics", func() error {
			ctx, cancel := context.WithTimeout(ctx, engine.InspectionTimeout)
			defer cancel()
			_, err := db.Inserts(ctx, m)
			return err
		})
		if !t.judge(ctx, fieldMetrics, who+" has "+strings.Join(db.Metrics.Inserts, ", "), err, func() string { return hintContainers(t.podOf(m)) }) {
			return
		}
	}
}
