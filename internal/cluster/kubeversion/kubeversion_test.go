package kubeversion

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestVersionsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{"v1.31.4-eks-2d5f260": "1.31", "1.30": "1.30", "v1.29+k3s1": "1.29", "1.3": "1.3", "latest": "", "1.31x": ""} {
		assert.Equal(t, want, Minor(text), text)
	}
	assert.NoError(t, Check("1.30"))
	assert.ErrorContains(t, Check("v1.30.3"), "as 1.30")
	assert.ErrorContains(t, Check("1.3"), "give 1.24, 1.29")
}
