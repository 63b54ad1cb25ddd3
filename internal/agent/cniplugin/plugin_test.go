package cniplugin

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPluginNeedsAPodWithOneAddress(t *testing.T) {
	const result, args = `{"ips": [{"address": "1.0.0.7/24"}]}`, "IgnoreUnknown=1;K8S_POD_NAMESPACE=a;K8S_POD_UID=u"
	var r Report
	passed, err := r.describe(strings.NewReader(`{"prevResult": `+result+`}`), args)
	require.NoError(t, err)
	assert.JSONEq(t, result, string(passed))
	assert.Equal(t, Report{Namespace: "a", UID: "u", IP: netip.MustParseAddr("1.0.0.7")}, r)

	_, err = new(Report).describe(strings.NewReader(`{"prevResult": {}}`), args)
	require.ErrorContains(t, err, "want a pod with one address")
	_, err = new(Report).describe(strings.NewReader(`{"prevResult": `+result+`}`), "")
	require.ErrorContains(t, err, "want a pod with one address")
}
