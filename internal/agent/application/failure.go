package application

import (
	"errors"

	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/x/mongo/driver"
)

// explain keeps of an error what a check needs to tell one refusal from another.
func explain(err error) *Failure {
	if err == nil {
		return nil
	}
	failure := &Failure{Cause: Other, Code: serverCode(err), Message: err.Error()}
	switch {
	case failure.Code != 0:
		failure.Cause = Refused
	case errors.Is(err, mongo.ErrNoDocuments):
		failure.Cause = Absent
	case untrusted(err):
		failure.Cause = Untrusted
	}
	return failure
}

func serverCode(err error) int32 {
	if server, ok := errors.AsType[mongo.ServerError](err); ok {
		for _, code := range server.ErrorCodes() {
			if code != 0 {
				return int32(code)
			}
		}
	}
	// The driver leaves a refused login in its own, lower-level type.
	handshake, _ := errors.AsType[driver.Error](err)
	return handshake.Code
}
