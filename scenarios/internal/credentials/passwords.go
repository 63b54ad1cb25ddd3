package credentials

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/engine/engines"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// changePatience starts when the profile calls a change done, which may be as soon as a Secret is written.
const changePatience = time.Minute

// account is one whose password a profile may be able to change.
type account struct {
	operation string
	of        func(*sdk.Database) sdk.Account
	// use is a request that needs the account's rights.
	use engine.Request
}

var (
	application   = account{sdk.OpChangePassword, func(db *sdk.Database) sdk.Account { return db.Application }, engine.Read}
	administrator = account{sdk.OpChangeAdminPassword, func(db *sdk.Database) sdk.Account { return db.Admin }, engine.Administer}
)

// change is the change of one account's password, with the checks for its two halves.
type change struct {
	*sdk.T
	account
	args              sdk.Args
	accepted, refused sdk.Check

	old sdk.Account
	// db is the database as last seen.
	db *sdk.Database
}

// test makes the change, and says whether it took effect.
func (c *change) test(ctx context.Context) bool {
	if err := c.request(ctx); err != nil {
		c.Abandon(ctx, err, c.accepted, c.refused)
		return false
	}
	return c.judge(ctx)
}

func (c *change) request(ctx context.Context) (err error) {
	if c.db, err = c.Database(ctx, c.args); err != nil {
		return err
	}
	if c.old = c.of(c.db); c.old.Password == "" {
		return fmt.Errorf("%w: the account logs in with a certificate", errors.ErrUnsupported)
	}
	if c.Supports(c.operation) {
		if err := c.control(ctx); err != nil {
			return err
		}
	}
	args := c.args
	args.Params = map[string]string{"password": rand.Text()}
	return c.Do(ctx, c.operation, args)
}

// control also gives the application something to read, since a table that is not there takes no rights.
func (c *change) control(ctx context.Context) error {
	if c.use == engine.Read {
		if err := sdk.Await(ctx, "a write before the change", sdk.Patience, func(ctx context.Context) error {
			return engines.Of(c.db).Try(ctx, engine.Client{Account: c.old}, engine.Write)
		}); err != nil {
			return sdk.Inconclusive(err)
		}
	}
	if err := errors.Join(c.logins(ctx, c.old)...); err != nil {
		return fmt.Errorf("the control, a login before the change, failed: %w", err)
	}
	return nil
}

// logins returns each member's answer to a new connection.
func (c *change) logins(ctx context.Context, as sdk.Account) []error {
	answers := make([]error, len(c.db.Members))
	_ = c.db.EachMember(func(i int, m sdk.Member) error {
		answers[i] = engines.Of(c.db).Try(ctx, engine.Client{Host: m.Host, Account: as}, c.use)
		return nil
	})
	return answers
}

// judge waits for both halves of the change, and records each under its own check.
func (c *change) judge(ctx context.Context) bool {
	var accepted, refused error
	err := steps.Settle(ctx, "the changed password to take effect", changePatience, func(ctx context.Context) error {
		accepted, refused = c.look(ctx)
		return errors.Join(accepted, refused)
	})
	// The stall lets the recorder ask whether the host was to blame.
	outcome := func(half error) error {
		if stall, ok := errors.AsType[*sdk.Stall](err); ok && sdk.IsViolation(half) {
			return &sdk.Stall{For: stall.For, Last: half.Error(), Since: stall.Since, Waited: stall.Waited}
		} else if half != nil {
			return errors.New(half.Error())
		}
		return nil
	}
	c.Judge(ctx, c.accepted, func() (string, error) {
		return fmt.Sprintf("each of %d members accepts the new password", len(c.db.Members)), outcome(accepted)
	})
	c.Judge(ctx, c.refused, func() (string, error) {
		return fmt.Sprintf("each of %d members answers the old password with %s", len(c.db.Members), engines.Of(c.db).Answer(engine.LoginRefused)), outcome(refused)
	})
	return err == nil
}

// look takes the new password from where applications do, since an operator may choose its own.
func (c *change) look(ctx context.Context) (accepted, refused error) {
	db, err := c.Database(ctx, c.args)
	if err != nil {
		return err, err
	}
	c.db = db
	now := c.of(db)
	if now.Password == c.old.Password {
		return sdk.Violation("the account's Secret holds the old password, so the change was undone or never made"), errors.New("there is no new password")
	}
	return judgeLogins(db.Members, c.logins(ctx, now), c.logins(ctx, c.old))
}

func judgeLogins(members []sdk.Member, withNew, withOld []error) (accepted, refused error) {
	loginRefused, forbidden := engine.Refused(engine.LoginRefused), engine.Refused(engine.Forbidden)
	for i, m := range members {
		switch err := withNew[i]; {
		case loginRefused(err):
			accepted = errors.Join(accepted, sdk.Violation("%s refuses the new password", m.Pod))
		case forbidden(err):
			accepted = errors.Join(accepted, sdk.Violation("on %s the account has lost its rights: %w", m.Pod, err))
		case err != nil:
			accepted = errors.Join(accepted, fmt.Errorf("%s: %w", m.Pod, err))
		}
		answer := withOld[i]
		if forbidden(answer) {
			answer = nil // it got past the login
		}
		err := sdk.JudgeRefusal("on "+m.Pod+" the old password", answer, loginRefused)
		if err == nil && withNew[i] != nil {
			err = fmt.Errorf("on %s the control, a login with the new password, failed too", m.Pod)
		}
		refused = errors.Join(refused, err)
	}
	return accepted, refused
}
