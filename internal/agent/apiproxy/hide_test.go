package apiproxy

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
)

func TestOtherTrialsAreHidden(t *testing.T) {
	inBothFormats(t, func(t *testing.T, contentType string) {
		var all []corev1.Secret
		for _, namespace := range []string{"trial-other", "trial-own", "trial-more", "default"} {
			all = append(all, *secret(namespace, "5"))
			all[len(all)-1].Namespace = namespace
		}
		r := newRig(t, func(w http.ResponseWriter, r *http.Request) {
			if !r.URL.Query().Has("watch") {
				reply(w, r, http.StatusOK, listOf("7", all...))
				return
			}
			send := openWatch(w, r)
			for _, s := range all {
				send("ADDED", &s)
			}
		})
		client, err := typedcore.NewForConfig(&rest.Config{Host: r.front.URL, ContentConfig: rest.ContentConfig{ContentType: contentType}})
		require.NoError(t, err)
		list, err := client.Secrets("").List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		require.Equal(t, "7", list.ResourceVersion)
		require.Equal(t, []corev1.Secret{all[1], all[3]}, list.Items)

		w, err := client.Secrets("").Watch(t.Context(), metav1.ListOptions{ResourceVersion: "1"})
		require.NoError(t, err)
		var seen []string
		for event := range w.ResultChan() {
			seen = append(seen, event.Object.(*corev1.Secret).Namespace)
		}
		require.Equal(t, []string{"trial-own", "default"}, seen)
	})
}
