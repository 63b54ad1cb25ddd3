package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assay/assay/evidence"
)

// LeftoversFile is the name, inside a scenario's folder, of what remained after its deletes.
const LeftoversFile = "leftovers.json"

// secretsKept is the declaration under which Secrets may outlive their database.
const secretsKept = "secrets-kept"

var nothingLeft = evidence.Definition{
	ID:       "delete.nothing-left",
	Suite:    2,
	Expected: "nothing that was made for a deleted database remains, unless a policy retains it",
	Manual: "When the scenario's own steps are over, Assay deletes the databases that still exist. Of every database that was deleted, no " +
		"object of any kind then remains that refers to it by an owner, by its UID, or by its name. Claims and backups may stay " +
		"if their policy retains them, and so may Secrets beside them, which may be needed to use that data. Events, and what the profile or " +
		"Assay made, do not count. The check is skipped if the profile has no `delete`.",
	Declaration:        secretsKept,
	ExpectedIfDeclared: "nothing but Secrets remains of a deleted database, unless a policy retains it",
	Recording:          LeftoversFile,
}

// Leftovers is the record of a scenario's deletes.
type Leftovers struct {
	// Looks has one entry for each fixture, and another from just before its namespace was deleted, if it was.
	Looks []Look `json:"looks,omitempty"`
	// Unsupported says why the profile lets Assay delete no database.
	Unsupported string `json:"unsupported,omitempty"`
	// SecretsKept says that the profile declares secrets-kept.
	SecretsKept bool `json:"secretsKept,omitempty"`
}

// Look is what one fixture held once its deletes had had their time.
type Look struct {
	Namespace string `json:"namespace"`
	// Kinds is the number of kinds that were watched.
	Kinds     int               `json:"kinds"`
	Databases []DeletedDatabase `json:"databases,omitempty"`
	Objects   []RemainingObject `json:"objects,omitempty"`
	// Seconds is how long Assay waited for them to go, and Sick why the cluster or the host may have been slow.
	Seconds int    `json:"seconds"`
	Sick    string `json:"sick,omitempty"`
	// Gaps say why a database was not deleted, or an object may be missing.
	Gaps []string `json:"gaps,omitempty"`
}

// DeletedDatabase is a database whose delete was asked for.
type DeletedDatabase struct {
	Name string `json:"name"`
	UID  string `json:"uid"`
	// Made is the number of objects that were ever made for it.
	Made int `json:"made"`
	// KeepsClaims and KeepsBackups are its policies.
	KeepsClaims  bool `json:"keepsClaims,omitempty"`
	KeepsBackups bool `json:"keepsBackups,omitempty"`
	// Finalized says that it had a finalizer, by whose removal the operator said that it had finished.
	Finalized bool `json:"finalized,omitempty"`
}

// Class sorts objects by the policy that may retain them.
type Class string

// The classes. Any other object has none.
const (
	Claim  Class = "claim"
	Backup Class = "backup"
	Secret Class = "secret"
)

// RemainingObject is an object that still exists.
type RemainingObject struct {
	Object string `json:"object"`
	UID    string `json:"uid"`
	Class  Class  `json:"class,omitempty"`
	// Given says that Assay made it, for the profile or for the scenario.
	Given bool `json:"given,omitempty"`
	// For has the UIDs of the databases that it was made for, and Refers those of its owners and of what else it names by UID.
	For    []string `json:"for,omitempty"`
	Refers []string `json:"refers,omitempty"`
	// Leaving says that it is being deleted, or that all of its owners are gone.
	Leaving bool `json:"leaving,omitempty"`
}

// Leftover is an object that should have gone with its database.
type Leftover struct {
	RemainingObject
	Of DeletedDatabase
}

// Sort returns the objects of the deleted databases that must yet go, and the names of those that may stay.
func (l Look) Sort(secretsKept bool) (left []Leftover, retained []string) {
	s := sorter{Look: l, secretsKept: secretsKept}
	for _, o := range l.Objects {
		if db, ok := l.database(o.UID); ok {
			left = append(left, Leftover{o, db})
			continue
		}
		switch of := l.onlyFor(o); {
		case o.Given || len(of) == 0 || s.ofStuck(of):
		case s.retained(o):
			retained = append(retained, o.Object)
		// A policy that deletes backups also reaches those of a plan that is still there.
		case o.Class == Backup || !s.held(o, map[string]bool{}):
			left = append(left, Leftover{o, of[len(of)-1]})
		}
	}
	return left, retained
}

func (l Look) database(uid string) (DeletedDatabase, bool) {
	if i := slices.IndexFunc(l.Databases, func(db DeletedDatabase) bool { return db.UID == uid }); i >= 0 {
		return l.Databases[i], true
	}
	return DeletedDatabase{}, false
}

// onlyFor returns the databases that an object was made for, unless one of them was not deleted.
func (l Look) onlyFor(o RemainingObject) (of []DeletedDatabase) {
	for _, uid := range o.For {
		db, deleted := l.database(uid)
		if !deleted {
			return nil
		}
		of = append(of, db)
	}
	return of
}

type sorter struct {
	Look
	secretsKept bool
}

func (s sorter) any(matches func(RemainingObject) bool) bool {
	return slices.ContainsFunc(s.Objects, matches)
}

// ofStuck says that a database's own resource is still there, which is then all that needs to be said.
func (s sorter) ofStuck(of []DeletedDatabase) bool {
	return slices.ContainsFunc(of, func(db DeletedDatabase) bool {
		return s.any(func(o RemainingObject) bool { return o.UID == db.UID })
	})
}

func (s sorter) retained(o RemainingObject) bool {
	return slices.ContainsFunc(s.onlyFor(o), func(db DeletedDatabase) bool {
		if o.Class != Secret {
			return db.keeps(o.Class)
		}
		// Retained data may be of no use without its passwords and keys.
		return s.secretsKept || s.any(func(data RemainingObject) bool { return db.keeps(data.Class) && slices.Contains(data.For, db.UID) })
	})
}

func (db DeletedDatabase) keeps(c Class) bool {
	return c == Claim && db.KeepsClaims || c == Backup && db.KeepsBackups
}

// held says whether an object belongs to another that may stay, such as a binding or a retained backup. What
// Assay made for no database, such as the operator's Deployment, holds nothing.
func (s sorter) held(o RemainingObject, visited map[string]bool) bool {
	visited[o.UID] = true
	return s.any(func(holder RemainingObject) bool {
		return !visited[holder.UID] && slices.Contains(o.Refers, holder.UID) &&
			(holder.Given && len(holder.For) > 0 || s.retained(holder) || s.held(holder, visited))
	})
}

// NothingLeft judges whether the deleted databases took with them all that was made for them.
func NothingLeft(r Leftovers) evidence.Check {
	d := nothingLeft
	if r.SecretsKept {
		d.Expected = d.ExpectedIfDeclared + " (declared: " + d.Declaration + ")"
	}
	if r.Unsupported != "" {
		return d.Result(evidence.Skipped, r.Unsupported)
	}
	var f findings
	if len(r.Looks) == 0 {
		f.doubts = append(f.doubts, "the scenario ended before it had a namespace")
	}
	made, kinds := map[string]int{}, 0
	var retained []string
	for _, l := range r.Looks {
		left, kept := l.Sort(r.SecretsKept)
		f.doubts, retained, kinds = append(f.doubts, l.Gaps...), append(retained, kept...), max(kinds, l.Kinds)
		for _, db := range l.Databases {
			made[db.UID] = db.Made
		}
		for _, o := range left {
			if l.Sick != "" && (o.Leaving || !o.Of.Finalized) {
				f.doubts = append(f.doubts, fmt.Sprintf("%s, but %s", o.describe(l.Seconds), l.Sick))
			} else {
				f.violations = append(f.violations, o.describe(l.Seconds))
			}
		}
	}
	return f.check(d, tellDeletes(made, kinds, retained))
}

func (o Leftover) describe(seconds int) string {
	switch {
	case o.UID == o.Of.UID:
		return fmt.Sprintf("%s is still there, %d s after its delete", o.Object, seconds)
	case o.Leaving:
		return fmt.Sprintf("%s of the deleted database %s is on its way out, but still there after %d s", o.Object, o.Of.Name, seconds)
	}
	return fmt.Sprintf("%s is left of the deleted database %s, and in %d s nothing began to delete it", o.Object, o.Of.Name, seconds)
}

func tellDeletes(made map[string]int, kinds int, retained []string) string {
	if len(made) == 0 {
		return "the scenario had no database to delete"
	}
	total := 0
	for _, n := range made {
		total += n
	}
	text := fmt.Sprintf("databases deleted: %d; among %d kinds, none of the %d objects made for them is left", len(made), kinds, total)
	if slices.Sort(retained); len(retained) > 0 {
		text += ", apart from what is retained: " + strings.Join(Abridged(slices.Compact(retained), 8), ", ")
	}
	return text
}
