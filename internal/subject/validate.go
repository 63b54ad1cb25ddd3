package subject

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
)

// validator collects every fault of a profile, and tries each template on sample values so that none
// fails in the middle of a run.
type validator struct {
	*Subject
	sample Values
	errs   []error
}

// sampleValues stand for those of a run.
func (s *Subject) sampleValues() Values {
	return Values{
		Namespace: "namespace", Companion: "companion", Images: s.Images, Name: "name", Members: 3, Serial: 1, StorageClass: "class",
		Store: Store{Name: "store", Endpoint: "http://s3", Bucket: "bucket", Region: "region", AccessKeyID: "id", SecretAccessKey: "key"},
	}
}

// sampleFor adds an operation's Params.
func (s *Subject) sampleFor(operation string) Values {
	sample := s.sampleValues()
	sample.Params = map[string]string{}
	for _, p := range s.paramsOf(operation) {
		sample.Params[p] = "1"
	}
	return sample
}

func (s *Subject) validate() error {
	v := &validator{Subject: s, sample: s.sampleValues()}
	v.require("name", s.Name)
	v.require("images."+RoleOperator, s.Images[RoleOperator])
	if !s.StandIns && strings.TrimSpace(s.Images[RoleDatabase]) == "" {
		v.note("images."+RoleDatabase, errors.New("is required, unless standIns is true"))
	}
	v.install()
	v.needs()
	v.realContainers()
	v.secrets("install.manifests", s.Manifests)
	v.engine()
	v.database()
	v.declarations()
	_, err := s.WriteOutageLimit(0)
	v.note("maxWriteOutage", err)
	_, err = s.Pause()
	v.note("longestPause", err)
	for _, name := range s.OperationNames() {
		v.operation(name, s.Operations[name])
	}
	v.workloads()
	v.previous()
	return errors.Join(v.errs...)
}

func (v *validator) note(place string, err error) {
	if err != nil {
		v.errs = append(v.errs, fmt.Errorf("%s: %w", v.Describe(place), err))
	}
}

func (v *validator) require(place, value string) {
	if strings.TrimSpace(value) == "" {
		v.note(place, errors.New("is required"))
	}
}

func (v *validator) template(place string, t Template) { v.templateOn(v.sample, place, t) }

// templateOn is for a required template that may use more than the usual values.
func (v *validator) templateOn(sample Values, place string, t Template) {
	v.require(place, string(t))
	_, err := v.Render(t, sample)
	v.note(place, err)
}

func (v *validator) install() {
	in := v.Install
	_, err := v.OperatorDeployment()
	v.note("install", err)
	for _, name := range slices.Sorted(maps.Keys(in.Env)) {
		_, err := v.Render(in.Env[name], v.sample)
		v.note("install.env."+name, err)
	}
	for i, arg := range in.Args {
		_, err := v.Render(arg, v.sample)
		v.note(fmt.Sprintf("install.args[%d]", i), err)
	}
	if faults := validation.IsDNS1123Label(in.Namespace); in.Namespace != "" && len(faults) > 0 {
		v.note("install.namespace", fmt.Errorf("%q is no name of a namespace: %s", in.Namespace, faults[0]))
	}
	for _, name := range in.ServingSecrets {
		if faults := validation.IsDNS1123Subdomain(name); len(faults) > 0 {
			v.note("install.servingSecrets", fmt.Errorf("%q is no name of a Secret: %s", name, faults[0]))
		}
	}
	if !slices.Contains([]string{"", "privileged", "baseline", "restricted"}, in.PodSecurity) {
		v.note("install.podSecurity", fmt.Errorf("%q is not privileged, baseline or restricted", in.PodSecurity))
	}
}

func (v *validator) realContainers() {
	for _, name := range slices.Sorted(maps.Keys(v.RealContainers)) {
		switch place, role := "realContainers."+name, v.RealContainers[name]; {
		case !v.StandIns:
			v.note(place, errors.New("needs standIns: true, without which every container is real"))
		case len(validation.IsDNS1123Label(name)) > 0:
			v.note(place, fmt.Errorf("%q is no name of a container", name))
		case v.Images[role] == "" || role == RoleOperator:
			v.note(place, fmt.Errorf("%q is not the role of an image under images, other than the operator's", role))
		}
	}
}

// secrets collects the Secrets among objects.
func (v *validator) secrets(place string, objects []*unstructured.Unstructured) {
	for _, o := range objects {
		if o.GetKind() == "Secret" {
			secret, err := StoredSecret(o)
			v.note(place+": the Secret "+o.GetName(), err)
			v.Secrets = append(v.Secrets, secret)
		}
	}
}

// StoredSecret returns a Secret as the apiserver would store it. With an error, it is as much as could be read.
func StoredSecret(o *unstructured.Unstructured) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, secret)
	if secret.Data == nil {
		secret.Data = map[string][]byte{}
	}
	for key, value := range secret.StringData {
		secret.Data[key] = []byte(value)
	}
	return secret, err
}

// OperatorDeployment returns a copy of the Deployment that the profile names.
func (s *Subject) OperatorDeployment() (*appsv1.Deployment, error) {
	for _, o := range s.Manifests {
		if !s.IsOperator(o) {
			continue
		}
		d := &appsv1.Deployment{}
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(o.DeepCopy().Object, d); err != nil {
			return nil, fmt.Errorf("the Deployment %q: %w", o.GetName(), err)
		}
		if !slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Name == s.Install.Container }) {
			return nil, fmt.Errorf("the Deployment %q has no container %q", d.Name, s.Install.Container)
		}
		return d, nil
	}
	return nil, fmt.Errorf("the manifests have no Deployment %q", s.Install.Deployment)
}

func (v *validator) operation(name string, o Operation) {
	place, sample := "operations."+name, v.sampleFor(name)
	if err := v.checkOperationName(name); err != nil {
		v.note(place, err)
		return
	}
	empty := true
	for i, t := range []Template{o.Apply, o.Patch, o.Delete} {
		objects, err := v.Objects(t, sample)
		v.note(place+[]string{".apply", ".patch", ".delete"}[i], err)
		v.secrets(place, objects)
		empty = empty && err == nil && len(objects) == 0
	}
	if empty {
		v.note(place, errors.New("give manifests to apply, patch or delete"))
	}
	for _, variable := range slices.Sorted(maps.Keys(o.With)) {
		_, err := v.Referred(o.With[variable], sample)
		v.note(place+".with."+variable, errors.Join(checkVariable(variable), err))
	}
	v.require(place+".done", o.Done)
	if o.Done != "" {
		_, err := o.Condition()
		v.note(place+".done", err)
	}
	_, err := o.Refusals()
	v.note(place+".refused", err)
	_, err = o.Patience()
	v.note(place+".timeout", err)
	_, err = o.IdlePatience()
	v.note(place+".idleTimeout", err)
}
