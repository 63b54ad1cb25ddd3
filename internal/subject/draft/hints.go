package draft

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/assay/assay/internal/cluster/kube"
)

var (
	accountKey = regexp.MustCompile(`(?i)pass(word|wd)?$|user(name)?$`)
	caKey      = regexp.MustCompile(`(?i)(^|[._-])(ca|root)[\w-]*\.(crt|pem|cert)$`)
)

// describeAccess names what looks like the accounts, the CA and the endpoint, for the day when the database is real.
func (l *learner) describeAccess() {
	var accounts, authorities, endpoints []string
	state := l.up[0].State
	for _, o := range ofKind(state.Objects, "Secret", "ConfigMap") {
		data, _ := o.Object["data"].(map[string]any)
		keys, name := slices.Sorted(maps.Keys(data)), l.first.template(o.GetName())
		if found := filter(keys, accountKey.MatchString); o.GetKind() == "Secret" && len(found) > 0 {
			accounts = append(accounts, fmt.Sprintf("%s (%s)", name, strings.Join(found, ", ")))
		}
		for _, key := range filter(keys, caKey.MatchString) {
			authorities = append(authorities, fmt.Sprintf("the %s %s (%s)", o.GetKind(), name, key))
		}
	}
	for _, service := range ofKind(state.Objects, "Service") {
		var ports []string
		leaves(path{"spec", "ports"}.get(service.Object), nil, func(at path, value any) {
			if len(at) > 0 && at.last() == "port" {
				ports = append(ports, fmt.Sprint(value))
			}
		})
		if len(ports) > 0 {
			endpoints = append(endpoints, fmt.Sprintf("%s (%s)", l.first.template(service.GetName()), strings.Join(ports, ", ")))
		}
	}
	for _, hint := range []struct {
		words string
		found []string
	}{{"these Secrets look like accounts", accounts}, {"the CA looks to be in", authorities}, {"clients may connect to these Services and ports", endpoints}} {
		if len(hint.found) > 0 {
			l.guess("database.access", "%s: %s", hint.words, strings.Join(hint.found, "; "))
		}
	}
}

// describeLimits warns of what the operator asked for and the lab cannot give.
func (l *learner) describeLimits() {
	warn := func(format string, args ...any) {
		l.Lacking = append(l.Lacking, Note{"standIns", l.first.general(fmt.Sprintf(format, args...))})
	}
	state := l.up[0].State
	if err := l.base.Unserved(l.Kubernetes); err != nil {
		warn("%v", err)
	}
	for _, kind := range filter(l.first.Missing, isCustom) {
		warn("the operator asks for the kind %s of %s, which no lab has", kind.Kind, kind.GroupVersion())
	}
	for _, o := range state.Objects {
		switch {
		case o.GetKind() == "Ingress" || o.GetKind() == "Service" && (path{"spec", "type"}).get(o.Object) == "LoadBalancer":
			warn("the %s gets no external address", describe(o))
		case o.GetKind() == "PersistentVolumeClaim" && (path{"status", "phase"}).get(o.Object) == "Pending":
			warn("the claim %s got no volume; a lab has one class, and makes a volume for a claim's first pod", o.GetName())
		}
	}
	if stuck := filter(state.pods(), func(pod *unstructured.Unstructured) bool { return !kube.HasCondition(pod, "Ready") }); len(stuck) > 0 {
		warn("these pods did not become ready: %s", list(stuck, (*unstructured.Unstructured).GetName))
	}
	if state.Complaint != "" {
		warn("no stand-in answers, and no other network can be reached, which may explain %s", state.Complaint)
	}
	if len(l.first.Forbidden) > 0 {
		l.toDo("install.manifests", "the operator lacked the rights to %s", l.first.general(strings.Join(l.first.Forbidden, ", ")))
	}
}
