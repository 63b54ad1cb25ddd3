// Command cache is an operator of another make than ours, for a database that does not exist. It has
// webhooks, a lease that it never gives up, and pods that no cluster could run.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr/funcr"
	crdv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

const admitted = "admitted"

func main() {
	group := flag.String("group", "", "the API group of Cache")
	namespace := flag.String("namespace", "", "the only namespace to watch")
	careless := flag.Bool("careless", false, "believe the cache when it says that a Cache is being deleted")
	forgetful := flag.Bool("forgetful", false, "make the first Cache that is deleted again")
	flag.Parse()
	if image := os.Getenv("OWN_IMAGE"); !strings.Contains(image, "@sha256:") {
		log.Fatalf("OWN_IMAGE is %s, and not pinned", image)
	}
	ctrl.SetLogger(funcr.New(func(_, line string) { log.Print(line) }, funcr.Options{}))
	options := ctrl.Options{
		LeaderElection: true, LeaderElectionID: "cache", LeaseDuration: new(time.Hour),
		Client: client.Options{Cache: &client.CacheOptions{Unstructured: true}},
	}
	if *namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{*namespace: {}}
	}
	mgr, err := manager.New(ctrl.GetConfigOrDie(), options)
	if err != nil {
		log.Fatal(err)
	}
	mgr.GetWebhookServer().Register("/admit", &admission.Webhook{Handler: admission.HandlerFunc(admit)})
	mgr.GetWebhookServer().Register("/convert", http.HandlerFunc(convert))
	r := &reconciler{Client: mgr.GetClient(), live: mgr.GetAPIReader(), careless: *careless, forgetful: *forgetful, kind: schema.GroupVersionKind{Group: *group, Version: "v1", Kind: "Cache"}}
	if err := ctrl.NewControllerManagedBy(mgr).For(r.empty()).Complete(r); err != nil {
		log.Fatal(err)
	}
	if err := mgr.Start(ctrl.SetupSignalHandler()); err != nil {
		log.Fatal(err)
	}
}

// admit marks a new Cache. Only a marked one gets pods.
func admit(_ context.Context, request admission.Request) admission.Response {
	var o unstructured.Unstructured
	if request.Operation != "CREATE" || o.UnmarshalJSON(request.Object.Raw) != nil {
		return admission.Allowed("")
	}
	o.SetAnnotations(map[string]string{admitted: "true"})
	marked, err := o.MarshalJSON()
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(request.Object.Raw, marked)
}

func convert(w http.ResponseWriter, r *http.Request) {
	var review crdv1.ConversionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	review.Response = &crdv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
	for _, raw := range review.Request.Objects {
		o := &unstructured.Unstructured{}
		if err := o.UnmarshalJSON(raw.Raw); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		o.SetAPIVersion(review.Request.DesiredAPIVersion)
		review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: o})
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(review)
}
