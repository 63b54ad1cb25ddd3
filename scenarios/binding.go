package scenarios

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/assay/assay/internal/agent/application"
)

const (
	checkDiscovers      = "binding.discovers-members"
	checkUnboundBlocked = "binding.unbound-blocked"
	checkTrustRefreshed = "binding.trust-refreshed"
	checkRevoked        = "binding.revoked"

	ordersCollection = "orders"
)

func binding() Scenario {
	return Scenario{
		Name:      "binding",
		Summary:   "Applications with only a mounted binding: access, isolation, new trust and revocation",
		Checks:    []string{"members.healthy", checkDiscovers, checkUnboundBlocked, checkTrustRefreshed, checkRevoked},
		Needs:     []string{OpCreate, OpBind},
		NeedsData: true,
		Timeout:   10 * time.Minute,
		Run:       runBinding,
	}
}

func runBinding(ctx context.Context, t *T) error {
	args := Args{Name: "db", Members: 3}

	t.Step("create the database, and prove that the cluster enforces NetworkPolicy")
	proof := inBackground(func() (*canary, error) { return proveEnforcement(ctx, t) })
	db, healthy := createHealthy(ctx, t, args)
	canary, unenforced := proof()
	if !healthy {
		return nil
	}

	t.Step("try the members while nothing is bound")
	const isolation = "an unbound application reaches no member, with or without another's binding, while the bound one reaches each"
	shut := unenforced
	if shut == nil {
		shut = shutByDefault(ctx, t, db, canary)
	}
	if shut != nil {
		t.Check(ctx, checkUnboundBlocked, isolation, func() (string, error) { return "", shut })
	}

	t.Step("bind two applications")
	var first, second *app
	if !t.Check(ctx, checkDiscovers, "from its binding alone the driver finds every member, and writes and reads BSON over verified TLS", func() (string, error) {
		other := inBackground(func() (*app, error) { return bindApplication(ctx, t, args, "second") })
		var err, otherErr error
		first, err = bindApplication(ctx, t, args, "first")
		if second, otherErr = other(); err != nil || otherErr != nil {
			return "", errors.Join(err, otherErr)
		}
		return discoverAndWrite(ctx, first, db)
	}) {
		return nil
	}
	if shut == nil {
		t.Check(ctx, checkUnboundBlocked, isolation, func() (string, error) { return onlyBoundReaches(ctx, db, first, canary.outsider) })
	}

	t.Step("rotate the CA")
	t.Check(ctx, checkTrustRefreshed, "the running application's binding gains the new CA, and with that alone it reads its old data",
		func() (string, error) { return refreshTrust(ctx, t, db, args, first, second) })

	t.Step("remove the first binding")
	t.Check(ctx, checkRevoked,
		"new connections are blocked, open ones are dead, and the old password is refused from a second binding's pod, which still works",
		func() (string, error) { return revoke(ctx, t, db, args, first, second, unenforced) })
	return nil
}

// inBackground starts work, and returns the function that waits for its result.
func inBackground[R any](work func() (R, error)) func() (R, error) {
	result, over := sync.OnceValues(work), make(chan struct{})
	go func() {
		defer close(over)
		// The caller gets the same panic, and there the runner recovers from it.
		defer func() { _ = recover() }()
		_, _ = result()
	}()
	return func() (R, error) {
		// A wait on the lock inside result would stop the clock of a synctest.
		<-over
		return result()
	}
}

func discoverAndWrite(ctx context.Context, a *app, db *Database) (string, error) {
	if err := a.awaitAccess(ctx); err != nil {
		return "", err
	}
	found, err := a.ask(ctx, application.Discover, application.Request{})
	if err != nil {
		return "", fmt.Errorf("%w; the driver saw %v", err, found.Members)
	}
	if err := judgeDiscovery(db.Hosts(), found.Members); err != nil {
		return "", err
	}
	doc, err := everyType(roundTripID)
	if err != nil {
		return "", err
	}
	if err := a.write(ctx, ordersCollection, doc); err != nil {
		return "", judgeOwn("write", err)
	}
	got, err := a.read(ctx, ordersCollection, roundTripID)
	if err != nil {
		return "", judgeOwn("read", err)
	}
	return fmt.Sprintf("it found %v, verified each one's certificate, and read back all %d bytes that it wrote", db.Hosts(), len(doc)), sameBytes(doc, got)
}

func judgeDiscovery(hosts []string, found []application.Member) error {
	var listed []string
	for _, m := range found {
		if m.Kind != "RSPrimary" && m.Kind != "RSSecondary" {
			return Violation("the driver sees %s as %s", m.Host, m.Kind)
		}
		if !m.Verified {
			return Violation("the binding made the driver talk to %s without verified TLS", m.Host)
		}
		listed = append(listed, m.Host)
	}
	if slices.Sort(listed); !slices.Equal(listed, slices.Sorted(slices.Values(hosts))) {
		return Violation("the driver found [%s], not %v", strings.Join(listed, " "), hosts)
	}
	return nil
}
