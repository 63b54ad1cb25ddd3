package recovery

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assay/assay/internal/engine"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

const (
	passwordPace = 100 * time.Millisecond
	// leastChanges is how often the password must change during the backup, whose dump is only a part of it.
	leastChanges = 5
)

// testAccounts holds the accounts that the scenario makes itself. Source and target both have one
// named auditor, so that a replayed change of its password would find something to change.
type testAccounts struct {
	// auditors are the passwords that the source's has in turn.
	auditors           [2]sdk.Account
	sourceOnly, target sdk.Account
	// listed are the target's accounts before the restore.
	listed  []string
	changes int
	broken  error
}

func newAccount(name string) sdk.Account {
	return sdk.Account{Username: name, Password: rand.Text(), AuthSource: "admin"}
}

func (r *recoveryRun) prepareAccounts(ctx context.Context) (err error) {
	a := &r.accounts
	a.auditors = [2]sdk.Account{newAccount("auditor"), newAccount("auditor")}
	a.sourceOnly, a.target = newAccount("source-only"), newAccount("auditor")
	err = errors.Join(r.source.data.CreateReader(ctx, a.auditors[0]), r.source.data.CreateReader(ctx, a.sourceOnly))
	// If there is no target yet, the spare shows which accounts a new database has.
	unrestored := r.spare
	if !r.creates() {
		unrestored, err = r.target, errors.Join(err, r.target.data.CreateReader(ctx, a.target))
	}
	if err != nil {
		return fmt.Errorf("making accounts: %w", err)
	}
	a.listed, err = unrestored.data.Accounts(ctx)
	return err
}

// changePasswords does so again and again until done is closed, since no one can tell when the dump is made.
func (r *recoveryRun) changePasswords(ctx context.Context, done <-chan struct{}) (changes int, err error) {
	for pace := time.Tick(passwordPace); ; changes++ {
		select {
		case <-done:
			return changes, nil
		case <-pace:
		}
		if err := r.source.data.ChangeReader(ctx, r.accounts.auditors[(changes+1)%2]); err != nil {
			return changes, fmt.Errorf("changing a password: %w", err)
		}
	}
}

// login is the answer to a read by one account.
type login struct {
	who    string
	answer error
}

// accountFindings are the logins that must be refused and accepted on the target, and the controls on the source.
type accountFindings struct {
	foreign, own, controls []login
	// source and target are the accounts that each lists now.
	source, target []string
	// shared says that an account of the source's was not tried, since the target rightly has it too.
	shared bool
	// doubt is what went wrong in finding these.
	doubt error
}

func (s *instance) try(ctx context.Context, account sdk.Account) login {
	return login{account.Username, s.data.ReadAs(ctx, account)}
}

func (r *recoveryRun) checkAccounts(ctx context.Context) {
	try := r.tryAccounts
	if r.Declares(declaration.RestoreBringsAccounts) {
		try = r.tryBroughtAccounts
	}
	r.Judge(ctx, checkCredentialsKept, func() (string, error) { return try(ctx) })
}

func (r *recoveryRun) tryAccounts(ctx context.Context) (string, error) {
	try := func(s *instance, account sdk.Account) login { return s.try(ctx, account) }
	// The operator may take a moment to let its application account in again.
	err := steps.Settle(ctx, "the target to accept its application account", sdk.Patience, func(context.Context) error {
		return judgeServed(try(r.target, r.target.Application).answer)
	})
	a, distinct := &r.accounts, onlyOf(r.source.Database, r.target.Database)
	f := accountFindings{shared: len(distinct) < len(withPasswords(r.source.Database))}
	for _, account := range append(distinct, a.sourceOnly, a.auditors[a.changes%2]) {
		f.foreign, f.controls = append(f.foreign, try(r.target, account)), append(f.controls, try(r.source, account))
	}
	f.foreign = append(f.foreign, try(r.target, a.auditors[(a.changes+1)%2]))
	if f.own = []login{try(r.target, r.target.Admin)}; !r.creates() {
		f.own = append(f.own, try(r.target, a.target))
	}
	var sourceErr, targetErr error
	f.source, sourceErr = r.source.data.Accounts(ctx)
	f.target, targetErr = r.target.data.Accounts(ctx)
	f.doubt = errors.Join(err, sourceErr, targetErr)
	return fmt.Sprintf("a password changed %d times during the backup; the target refused %d logins of the source's, accepted its own %d, and lists no account that it gained",
		a.changes, len(f.foreign), 1+len(f.own)), a.judge(f)
}

// onlyOf returns the source's accounts but those that the target had too before the restore, as it does
// when a profile gives every database the same Secret.
func onlyOf(source, target *sdk.Database) []sdk.Account {
	return slices.DeleteFunc(withPasswords(source), func(a sdk.Account) bool {
		return slices.ContainsFunc([]sdk.Account{target.Admin, target.Application}, func(b sdk.Account) bool {
			return a.Username == b.Username && a.Password == b.Password && a.AuthSource == b.AuthSource
		})
	})
}

// withPasswords leaves out x509 accounts, whose coming across shows in the target's list alone.
func withPasswords(db *sdk.Database) []sdk.Account {
	return slices.DeleteFunc([]sdk.Account{db.Admin, db.Application}, func(a sdk.Account) bool { return a.Password == "" })
}

func (a *testAccounts) judge(f accountFindings) error {
	errs := []error{a.broken, f.doubt}
	for _, l := range f.foreign {
		errs = append(errs, sdk.JudgeRefusal("the source's account "+l.who, l.answer, loginRefused))
	}
	for _, l := range f.own {
		if err := judgeServed(l.answer); err != nil {
			errs = append(errs, fmt.Errorf("the target's own account %s: %w", l.who, err))
		}
	}
	for _, l := range f.controls {
		if l.answer != nil {
			errs = append(errs, fmt.Errorf("the control, %s on the source, failed: %w", l.who, l.answer))
		}
	}
	for _, name := range f.target {
		if slices.Contains(f.source, name) && !slices.Contains(a.listed, name) {
			errs = append(errs, sdk.Violation("the target has gained the source's account %s%s", name, steps.UnlessDeclared(declaration.RestoreBringsAccounts)))
		}
	}
	if a.changes < leastChanges {
		errs = append(errs, fmt.Errorf("the password changed only %d times during the backup", a.changes))
	}
	if err := errors.Join(errs...); err != nil || !f.shared {
		return err
	}
	return fmt.Errorf("%w: source and target had an account with the same password from the start, so its coming across could not be seen", errors.ErrUnsupported)
}

var (
	loginRefused = engine.Refused(engine.LoginRefused)
	shutOut      = engine.Refused(engine.LoginRefused, engine.Forbidden)
)

// judgeServed is for an account that must work.
func judgeServed(answer error) error {
	if shutOut(answer) {
		return sdk.Violation("an account that worked before is shut out: %w", answer)
	}
	return answer
}

// adoptAccounts has a restored s use the source's passwords, if a restore is declared to bring them. An
// account for which the source's does not work keeps its own, so that the data can still be judged.
func (r *recoveryRun) adoptAccounts(ctx context.Context, s, source *instance) error {
	if !r.Declares(declaration.RestoreBringsAccounts) {
		return nil
	}
	for own, theirs := range map[*sdk.Account]sdk.Account{&s.Admin: source.Admin, &s.Application: source.Application} {
		// After a rebuild the operator may put the passwords of its own Secrets in force.
		if steps.RestoreRebuilds(r.T) && !loginRefused(s.try(ctx, *own).answer) {
			continue
		}
		if theirs.Password != "" && !loginRefused(s.try(ctx, theirs).answer) {
			*own = theirs
		}
	}
	return s.connect(ctx)
}

func (r *recoveryRun) tryBroughtAccounts(ctx context.Context) (string, error) {
	a := &r.accounts
	accounts := append(withPasswords(r.source.Database), a.sourceOnly)
	if steps.RestoreRebuilds(r.T) {
		if control := r.source.try(ctx, a.sourceOnly); control.answer != nil {
			return "", fmt.Errorf("the control, %s on the source, failed: %w", control.who, control.answer)
		}
		// The operator may have given the accounts that it manages the passwords in the target's own Secrets.
		accounts = []sdk.Account{r.target.Admin, r.target.Application, a.sourceOnly}
	}
	return fmt.Sprintf("the target accepted %d accounts of the source's; for one whose password changed %d times during the backup it accepted one of those passwords, and no other",
			len(accounts), a.changes),
		steps.Settle(ctx, "the target to accept the source's accounts", sdk.Patience, func(ctx context.Context) error {
			var brought []login
			for _, account := range accounts {
				brought = append(brought, r.target.try(ctx, account))
			}
			changing := [2]login{r.target.try(ctx, a.auditors[0]), r.target.try(ctx, a.auditors[1])}
			return errors.Join(a.broken, judgeBrought(brought, changing, r.target.try(ctx, a.target)))
		})
}

// judgeBrought is given the target's answers to the source's accounts, to both passwords of the one
// that kept changing, and to the password that the target had for that one.
func judgeBrought(brought []login, changing [2]login, replaced login) error {
	errs := []error{sdk.JudgeRefusal("the target's old password of "+replaced.who, replaced.answer, loginRefused)}
	// Either may have been in force at the moment of the backup.
	inForce := changing[0]
	if inForce.answer != nil && (changing[1].answer == nil || loginRefused(inForce.answer)) {
		inForce = changing[1]
	}
	for _, l := range append(brought, inForce) {
		if shutOut(l.answer) {
			errs = append(errs, sdk.Violation("the source's account %s did not come across: %w", l.who, l.answer))
		} else {
			errs = append(errs, l.answer)
		}
	}
	return errors.Join(errs...)
}
