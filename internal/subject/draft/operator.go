package draft

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/assay/assay/internal/subject"
)

const (
	theNamespace     = "{{ .Namespace }}"
	theOperatorImage = "{{ .Images.operator }}"
)

var (
	operatorName = regexp.MustCompile(`operator|controller|manager`)
	helperName   = regexp.MustCompile(`proxy|webhook|exporter|metrics|cert-manager`)
	namespaceEnv = regexp.MustCompile(`(?i)(WATCH(ED)?|SCOPE|TARGET)_?NAMESPACES?$|NAMESPACES?_TO_WATCH$`)
	ownEnv       = regexp.MustCompile(`(?i)POD|OPERATOR|CONTROLLER|MY_|SYSTEM|LEADER|^NAMESPACE$`)
	namespaceArg = regexp.MustCompile(`^--?((watch(ed)?|target)-?)?namespaces?(-to-watch)?(=|$)`)
)

func (d *Draft) findOperator(manifests []*unstructured.Unstructured) error {
	deployments := ofKind(manifests, "Deployment")
	if len(deployments) == 0 {
		return errors.New("the manifests have no Deployment; add the file that runs the operator")
	}
	found, err := choose(d, "deployment", d.options.Deployment, deployments, (*unstructured.Unstructured).GetName)
	if err != nil {
		return err
	}
	var deployment appsv1.Deployment
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &deployment); err != nil {
		return fmt.Errorf("the %s: %w", describe(found), err)
	}
	pod := deployment.Spec.Template.Spec
	if len(pod.Containers) == 0 {
		return fmt.Errorf("the %s has no container", describe(found))
	}
	c, err := choose(d, "container", d.options.Container, pod.Containers, func(c corev1.Container) string { return c.Name })
	if err != nil {
		return err
	}
	d.Name = cmp.Or(d.options.Name, deployment.Name)
	d.Install.Deployment, d.Install.Container, d.Install.Env = deployment.Name, c.Name, map[string]subject.Template{}
	if d.container = c; deployment.Namespace != "default" {
		d.home = deployment.Namespace
	}
	d.about(placement, func() { d.confine(c) })
	d.noteAccess(manifests, pod)
	d.serveWebhooks(manifests, pod, c)
	if err := d.findImage(c); err != nil {
		return err
	}
	return d.addImages()
}

// addImages takes the user's, each as the profile names it.
func (d *Draft) addImages() error {
	images := map[string]string{}
	maps.Copy(images, d.options.Images)
	d.RealContainers = map[string]string{}
	for container, source := range d.options.Real {
		images["real-"+container], d.RealContainers[container] = source, "real-"+container
	}
	for role, source := range images {
		if _, err := os.Stat(source); err == nil {
			if source, err = d.fromProfile(source); err != nil {
				return err
			}
		}
		d.Images[role] = source
	}
	return nil
}

// choose takes what the user named, or the only candidate, or the only one that is named like an operator.
func choose[T any](d *Draft, what, named string, candidates []T, name func(T) string) (chosen T, err error) {
	likely := filter(candidates, func(t T) bool {
		if named != "" {
			return name(t) == named
		}
		return len(candidates) == 1 || operatorName.MatchString(name(t)) && !helperName.MatchString(name(t))
	})
	switch {
	case len(likely) == 0 && named != "":
		return chosen, fmt.Errorf("--%s %s: there is no such %s, only %s", what, named, what, list(candidates, name))
	case len(likely) != 1:
		return chosen, fmt.Errorf("the operator's %s could be any of %s; name it with --%s", what, list(candidates, name), what)
	case named == "" && len(candidates) > 1:
		d.guess("install."+what, "by its name, %s is the operator among %s (--%s)", name(likely[0]), list(candidates, name), what)
	}
	return likely[0], nil
}

func (d *Draft) findImage(c corev1.Container) (err error) {
	image := cmp.Or(d.options.OperatorImage, c.Image)
	if image == "" {
		return fmt.Errorf("the container %s has no image; give one with --operator-image", c.Name)
	}
	if _, missing := os.Stat(d.options.OperatorImage); missing == nil {
		image, err = d.fromProfile(image)
	} else if d.options.OperatorImage == "" && !strings.Contains(image, "/") {
		d.toDo("images.operator", "%q looks like a placeholder; give the image to qualify (--operator-image)", image)
	}
	d.Images = map[string]string{subject.RoleOperator: image}
	// Operators that put their own program into database pods are told which image they are.
	for _, env := range c.Env {
		if env.Value == c.Image && strings.Contains(env.Name, "IMAGE") {
			d.Install.Env[env.Name] = theOperatorImage
		}
	}
	return err
}

// confine looks for the setting that keeps the operator to one namespace.
func (d *Draft) confine(c corev1.Container) {
	in := &d.Install
	in.Namespaced = true
	envs := filter(c.Env, func(e corev1.EnvVar) bool { return namespaceEnv.MatchString(e.Name) })
	arg := slices.IndexFunc(c.Args, namespaceArg.MatchString)
	switch {
	case d.options.NamespaceEnv != "":
		in.Env[d.options.NamespaceEnv] = theNamespace
	case len(envs) == 1 && isOwnNamespace(envs[0]):
		in.ShareNamespace = true
		d.guess("install.namespaced", "%s keeps the operator to its own namespace, so it runs beside its databases (--namespace-env)", envs[0].Name)
	case len(envs) == 1:
		in.Env[envs[0].Name] = theNamespace
		d.guess("install.namespaced", "%s keeps the operator to one namespace (--namespace-env)", envs[0].Name)
	case arg >= 0 && (strings.Contains(c.Args[arg], "=") || arg+1 < len(c.Args)):
		for _, a := range c.Args {
			in.Args = append(in.Args, subject.Template(escape(a)))
		}
		flag, _, joined := strings.Cut(c.Args[arg], "=")
		if joined {
			in.Args[arg] = subject.Template(flag + "=" + theNamespace)
		} else {
			in.Args[arg+1] = theNamespace
		}
		d.guess("install.namespaced", "%s keeps the operator to one namespace, and is not its own (--namespace-env)", flag)
	default:
		in.Namespaced = false
		// Beside its databases, it finds them whether or not such a variable confines it.
		if i := slices.IndexFunc(c.Env, func(e corev1.EnvVar) bool { return isOwnNamespace(e) && !ownEnv.MatchString(e.Name) }); i >= 0 {
			in.ShareNamespace = true
			d.guess("install.namespaced", "%s may keep the operator to its own namespace, so it runs beside its databases", c.Env[i].Name)
		}
		d.toDo("install.namespaced", "the manifests show no one way to keep the operator to one namespace, so it acts on the whole cluster "+
			"and scenarios take turns; if a variable does that, name it (--namespace-env)")
	}
}

func isOwnNamespace(e corev1.EnvVar) bool {
	return e.ValueFrom != nil && e.ValueFrom.FieldRef != nil && e.ValueFrom.FieldRef.FieldPath == "metadata.namespace"
}

// noteAccess speaks up before a run does, where missing access would look like an operator that hangs.
func (d *Draft) noteAccess(manifests []*unstructured.Unstructured, pod corev1.PodSpec) {
	account := cmp.Or(pod.ServiceAccountName, pod.DeprecatedServiceAccount, "default")
	if account != "default" && !has(manifests, "ServiceAccount", account) {
		d.toDo("install.manifests", "add the file with the operator's ServiceAccount %s", account)
	}
	if len(ofKind(manifests, "RoleBinding", "ClusterRoleBinding")) == 0 {
		d.toDo("install.manifests", "add the files with the operator's roles and their bindings")
	}
}

// serveWebhooks finds the Secret that the user's own tools would have filled with a certificate.
func (d *Draft) serveWebhooks(manifests []*unstructured.Unstructured, pod corev1.PodSpec, c corev1.Container) {
	if len(ofKind(manifests, "ValidatingWebhookConfiguration", "MutatingWebhookConfiguration")) == 0 || len(ofKind(manifests, "Certificate")) > 0 {
		return
	}
	for _, v := range pod.Volumes {
		mounted := slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name })
		if v.Secret == nil || !mounted {
			continue
		}
		// One that the manifests bring is empty, or is for the namespace that they name.
		brought := filter(ofKind(manifests, "Secret"), func(o *unstructured.Unstructured) bool { return o.GetName() == v.Secret.SecretName })
		if len(brought) == 0 && (v.Secret.Optional == nil || !*v.Secret.Optional) || len(brought) > 0 && (path{"data", corev1.TLSCertKey}).get(brought[0].Object) != nil {
			d.Install.ServingSecrets = append(d.Install.ServingSecrets, v.Secret.SecretName)
			d.guess("install.servingSecrets", "the Secret %s is to hold the webhooks' certificate, which Assay makes", v.Secret.SecretName)
		}
	}
	if len(d.Install.ServingSecrets) == 0 {
		d.toDo("install.manifests", "the webhooks have no certificate here; unless the operator makes its own, name its Secret in install.servingSecrets")
	}
}

func has(objects []*unstructured.Unstructured, kind, name string) bool {
	return slices.ContainsFunc(ofKind(objects, kind), func(o *unstructured.Unstructured) bool { return o.GetName() == name })
}
