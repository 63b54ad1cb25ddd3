package run

import (
	"bytes"

	"github.com/assay/assay/internal/fixture/monitor"
	"github.com/assay/assay/internal/run/secrets"
	"github.com/assay/assay/internal/subject"
)

// leastSecret is the shortest text that is not part of a password by chance.
const leastSecret = 4

// redacted returns a text of the profile as the profile's copy would show it.
func redacted(s *subject.Subject, text string) string {
	alone := *s
	alone.Files = []subject.File{{Data: []byte(text)}}
	return string(monitor.RedactedInputs(&alone)[0].Data)
}

// redactedValue hides all that a variable gives to a Secret, since a key's name may not say that it holds a password.
func redactedValue(s *subject.Subject, value string) string {
	if len(value) < leastSecret {
		return value
	}
	for _, secret := range s.Secrets {
		for _, data := range secret.Data {
			if bytes.Contains(data, []byte(value)) {
				return secrets.Marker
			}
		}
	}
	return redacted(s, value)
}
