package credentials

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// renewals is more than one, since the first may still belong to the database's creation.
const renewals = 2

// watch follows the certificates that a database's members present.
type watch struct {
	// first is the bundle of the first look.
	first   []byte
	members map[string]*history
	looks   int
	// invalid and distrusted are the first violations of their kinds.
	invalid, distrusted error
}

// history is what one member has presented.
type history struct {
	chain steps.Chain
	// bundle was published when the member was last seen.
	bundle []byte
	// renewals counts the certificates that ended later than the one before.
	renewals int
}

// sighting is one member's chain, with the bundles that were published just before and just after the handshake.
type sighting struct {
	member sdk.Member
	// address has the name for which the chain must be valid.
	address       string
	chain         steps.Chain
	before, after []byte
	at            time.Time
}

// look shakes hands with every member. Its error names those that are away, as they may be for a restart.
func (w *watch) look(ctx context.Context, f sdk.Fixture, args sdk.Args) error {
	db, err := f.Database(ctx, args)
	if err != nil {
		return err
	}
	w.follow(db.Hosts())
	server, seen := engines.Of(db), make([]sighting, len(db.Members))
	away := db.EachMember(func(i int, m sdk.Member) error {
		chain, err := server.Handshake(ctx, m, db.CA)
		if refused, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
			chain, err = refused.UnverifiedCertificates, nil
		}
		seen[i] = sighting{member: m, address: server.CertifiedAddress(m), chain: chain, before: db.CA, at: time.Now()}
		return err
	})
	after, err := f.Database(ctx, args)
	if err != nil {
		return err
	}
	for _, s := range seen {
		if s.after = after.CA; len(s.chain) > 0 {
			w.note(s)
		}
	}
	return away
}

// follow hands the history of a member that has gone to one that has come under a new name.
func (w *watch) follow(hosts []string) {
	come := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return w.members[host] != nil })
	for _, host := range slices.Sorted(maps.Keys(w.members)) {
		if len(come) > 0 && !slices.Contains(hosts, host) {
			w.members[come[0]], come = w.members[host], come[1:]
			delete(w.members, host)
		}
	}
}

func (w *watch) note(s sighting) {
	if w.looks++; w.members == nil {
		w.first, w.members = s.before, map[string]*history{}
	}
	host := s.member.Host
	if err := judgeChain(s.chain, s.before, s.address, s.at); err != nil && judgeChain(s.chain, s.after, s.address, s.at) != nil {
		w.invalid = cmp.Or(w.invalid, fmt.Errorf("%s: %w", s.member.Pod, err))
	}
	h := w.members[host]
	if h == nil {
		h = &history{chain: s.chain}
		w.members[host] = h
	}
	if !s.chain[0].Equal(h.chain[0]) {
		if err := judgeTrust(s.chain, w.first, h.bundle, s.address, s.at); err != nil {
			w.distrusted = cmp.Or(w.distrusted, fmt.Errorf("%s: %w", s.member.Pod, err))
		}
	}
	if s.chain[0].NotAfter.After(h.chain[0].NotAfter) {
		h.renewals++
	}
	h.chain, h.bundle = s.chain, s.after
}

// renewed returns nil once every member that was seen has been renewed n times.
func (w *watch) renewed(n int) (err error) {
	for _, host := range slices.Sorted(maps.Keys(w.members)) {
		if h := w.members[host]; h.renewals < n {
			err = errors.Join(err, fmt.Errorf("%s presents a certificate that still ends at %s", host, h.chain[0].NotAfter.Format(time.RFC3339)))
		}
	}
	return err
}

func (w *watch) begin(ctx context.Context, f sdk.Fixture, args sdk.Args) error {
	return sdk.Await(ctx, "every member's certificate", sdk.Patience, func(ctx context.Context) error { return w.look(ctx, f, args) })
}

func testOrdinaryChains(ctx context.Context, t *sdk.T, args sdk.Args) {
	t.Judge(ctx, checkChainValid, func() (string, error) {
		var w watch
		err := w.begin(ctx, t, args)
		return fmt.Sprintf("the chains of %d members of an ordinary database are valid to their ends", len(w.members)), errors.Join(w.invalid, err)
	})
}

func testRenewals(ctx context.Context, t *sdk.T) {
	t.Step("create a database with short-lived certificates")
	args := sdk.Args{Name: "brief", Members: members, DeleteVolumes: true}
	db, err := t.Provide(ctx, sdk.OpCreateShortLived, args)
	if errors.Is(err, errors.ErrUnsupported) {
		t.Abandon(ctx, err, checkRenewed, checkTrustKept)
		return
	}
	// It would never come to rest. The clean-up judges whether it goes.
	defer func() { _, _ = t.Start(ctx, sdk.OpDelete, args) }()

	t.Step("wait for two renewals")
	var w watch
	t.Judge(ctx, checkRenewed, func() (string, error) {
		if err != nil {
			return "", err
		}
		return w.awaitRenewals(ctx, t, args, db)
	})
	if w.looks > 0 {
		t.Judge(ctx, checkChainValid, func() (string, error) {
			return fmt.Sprintf("so are the short-lived ones, in %d handshakes", w.looks), w.invalid
		})
	}
	t.Judge(ctx, checkTrustKept, func() (string, error) {
		if w.distrusted == nil && (w.looks == 0 || w.renewed(1) != nil) {
			return "", errors.New("not every member was seen to be renewed")
		}
		return fmt.Sprintf("the earlier bundle verified each renewed certificate of %d members", len(w.members)), w.distrusted
	})
}

func (w *watch) awaitRenewals(ctx context.Context, t *sdk.T, args sdk.Args, db *sdk.Database) (string, error) {
	if err := w.begin(ctx, t, args); err != nil {
		return "", err
	}
	began := time.Now()
	for n := 1; n <= renewals; n++ {
		what := fmt.Sprintf("renewal %d of %d to reach every member", n, renewals)
		if err := sdk.Await(ctx, what, db.RenewalTimeout, func(ctx context.Context) error {
			away := w.look(ctx, t, args)
			return cmp.Or(w.renewed(n), away)
		}); err != nil {
			return "", err
		}
	}
	observed := fmt.Sprintf("each of %d members was renewed %d times in %s, and then replicated a write", len(w.members), renewals, time.Since(began).Round(time.Second))
	return observed, serves(ctx, t, args)
}

// serves takes the trust and the client certificate anew for each try, since the renewals go on.
func serves(ctx context.Context, t *sdk.T, args sdk.Args) error {
	return sdk.Await(ctx, "the renewed members to serve a client", 4*sdk.Patience, func(ctx context.Context) error {
		db, err := t.Database(ctx, args)
		if err != nil {
			return err
		}
		server := engines.Of(db)
		if _, err := server.AwaitHealthy(ctx, sdk.Patience); err != nil {
			return err
		}
		if err := server.WriteEveryType(ctx); err != nil {
			return err
		}
		return server.EveryTypeIntact(ctx)
	})
}
