package runner

import (
	"github.com/assay/assay/internal/fixture"
	"github.com/assay/assay/internal/subject"
)

const (
	// leastSecret is the shortest text that is not part of a password by chance.
	leastSecret = 4
	// probe stands in for a value, and is long enough to be searched for.
	probe = "a0value0of0a0variable"
)

// redacted returns a text of the profile as the profile's copy would show it.
func redacted(s *subject.Subject, text string) string {
	alone := *s
	alone.Files = []subject.File{{Data: []byte(text)}}
	return string(fixture.RedactedInputs(&alone)[0].Data)
}

// redactedValue also hides a secret that is too short to search for in a longer text.
func redactedValue(s *subject.Subject, value string) string {
	if len(value) < leastSecret {
		return value
	}
	probed := *s
	probed.Secrets = nil
	for _, secret := range s.Secrets {
		secret = secret.DeepCopy()
		for key, data := range secret.Data {
			if string(data) == value {
				secret.Data[key] = []byte(probe)
			}
		}
		probed.Secrets = append(probed.Secrets, secret)
	}
	if hidden := redacted(&probed, probe); hidden != probe {
		return hidden
	}
	return redacted(s, value)
}
