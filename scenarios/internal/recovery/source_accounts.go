package recovery

import (
	"context"
	"errors"
	"fmt"

	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/assay/assay/internal/engine/mongodb"
	"github.com/assay/assay/internal/subject/declaration"
	"github.com/assay/assay/scenarios/internal/steps"
	"github.com/assay/assay/scenarios/sdk"
)

// adoptAccounts has a restored s use the source's passwords, if a restore is declared to bring them. An
// account for which the source's does not work keeps its own, so that the data can still be judged.
func (r *recoveryRun) adoptAccounts(ctx context.Context, s *instance) error {
	if !r.Declares(declaration.RestoreBringsAccounts) {
		return nil
	}
	for own, theirs := range map[*options.Credential]options.Credential{&s.Admin: r.source.Admin, &s.Application: r.source.Application} {
		if theirs.AuthMechanism != mongodb.MechanismX509 && !mongodb.LoginRefused(s.try(ctx, theirs).answer) {
			*own = theirs
		}
	}
	return s.connect(ctx)
}

func (r *recoveryRun) tryBroughtAccounts(ctx context.Context) (string, error) {
	a := &r.accounts
	accounts := append(withPasswords(r.source.Database), a.sourceOnly)
	return fmt.Sprintf("the target accepted %d accounts of the source's; for one whose password changed %d times during the backup it accepted one of those passwords, and no longer its own",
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
	errs := []error{sdk.JudgeRefusal("the target's old password of "+replaced.who, replaced.answer, mongodb.LoginRefused)}
	// Either may have been in force at the moment of the backup.
	inForce := changing[0]
	if inForce.answer != nil && (changing[1].answer == nil || mongodb.LoginRefused(inForce.answer)) {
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
