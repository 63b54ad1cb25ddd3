package postgres

import (
	"errors"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/assay/assay/internal/engine"
)

// PostgreSQL's SQLSTATE codes.
const (
	codeUniqueViolation       = "23505"
	codeReadOnly              = "25006"
	codeInvalidAuthorization  = "28000"
	codeInvalidPassword       = "28P01"
	codeUnknownDatabase       = "3D000"
	codeInsufficientPrivilege = "42501"
	codeDuplicateObject       = "42710"
	codeUndefinedTable        = "42P01"
	codeDuplicateTable        = "42P07"
	codeLockNotAvailable      = "55P03"
	codeCannotConnectNow      = "57P03"
)

func hasCode(err error, codes ...string) bool {
	server, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, server.Code)
}

// sorted returns the driver's error as an *engine.Refusal, if it is one.
func sorted(err error) error {
	switch {
	case hasCode(err, codeInvalidPassword, codeInvalidAuthorization):
		return &engine.Refusal{Reason: engine.LoginRefused, Err: err}
	case hasCode(err, codeInsufficientPrivilege):
		return &engine.Refusal{Reason: engine.Forbidden, Err: err}
	case hasCode(err, codeReadOnly):
		return &engine.Refusal{Reason: engine.NotPrimary, Err: err}
	}
	return err
}

// Answer returns PostgreSQL's name for a refusal.
func (Engine) Answer(reason engine.Reason) string {
	return map[engine.Reason]string{
		engine.NeedsTLS: "a rejection by pg_hba.conf", engine.LoginRefused: "an authentication failure", engine.Forbidden: "insufficient_privilege",
		engine.NotPrimary: "read_only_sql_transaction", engine.Unreplicated: "a wait for synchronous replication",
	}[reason]
}
