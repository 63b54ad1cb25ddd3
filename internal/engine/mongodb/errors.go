package mongodb

import (
	"errors"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
)

// LoginRefused says whether the server turned the account down.
func LoginRefused(err error) bool {
	// The driver leaves a refused login in its own, lower-level type.
	handshake, _ := errors.AsType[driver.Error](err)
	// An x509 account that does not exist is said not to, where a password's is only refused.
	const codeUserNotFound = 11
	return handshake.Code == CodeAuthenticationFailed || handshake.Code == codeUserNotFound || HasCode(CodeAuthenticationFailed)(err)
}

// MongoDB's error codes.
const (
	CodeAuthenticationFailed = 18
	CodeUnauthorized         = 13
	CodeNotWritablePrimary   = 10107
)

// HasCode returns a test for one error code of the server.
func HasCode(code int) func(error) bool {
	return func(err error) bool {
		var server mongo.ServerError
		return errors.As(err, &server) && server.HasErrorCode(code)
	}
}
