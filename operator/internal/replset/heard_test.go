package replset

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestOnlyAServingMemberMustHaveReachedThisOne(t *testing.T) {
	never := time.Unix(0, 0)
	require.Equal(t, []string{"stale"}, unheard([]peer{
		{Address: "self", Self: true, State: "SECONDARY"},
		{Address: "fresh", State: "PRIMARY", Heard: time.Now()},
		{Address: "stale", State: "SECONDARY", Heard: never},
		{Address: "down", State: "(not reachable/healthy)", Heard: never},
		{Address: "joining", State: "STARTUP", Heard: never},
	}))
}
