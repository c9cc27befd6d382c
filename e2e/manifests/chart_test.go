package manifests

import (
	"encoding/json"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func helmTemplate(t *testing.T, namespace, values string) (string, error) {
	t.Helper()
	return output(values, tool(t, "helm"), "template", "ior", deploy+"/chart", "--namespace", namespace, "--values", "-")
}

func chart(t *testing.T, namespace, values string) objects {
	t.Helper()
	out, err := helmTemplate(t, namespace, values)
	must(t, err)
	return parse(t, out)
}

// After an edit to deploy/base or deploy/monitoring, make the same edit in deploy/chart.
func TestTheChartRendersWhatKustomizeDoes(t *testing.T) {
	for name, c := range map[string]struct {
		namespace, values, overlay string
		folders                    []string
	}{
		"default":    {"ior-system", "", "", []string{"."}},
		"namespaced": {"ior-system", "namespaces: [istio-system, bookinfo]", "", []string{"namespaced"}},
		"own namespace and image, with monitoring": {
			"routing", "{image: {repository: 'registry.example.com:5000/ior', tag: '1.10'}, monitoring: {enabled: true}}",
			"namespace: routing\nimages: [{name: ior, newName: 'registry.example.com:5000/ior', newTag: '1.10'}]",
			[]string{".", "monitoring"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			want := kustomize(t, c.overlay, c.folders...)
			delete(want, "Namespace /"+c.namespace) // Helm needs it to exist first
			equal(t, want, chart(t, c.namespace, c.values))
		})
	}
}

func TestValuesReachThePodAsText(t *testing.T) {
	const awkward = "no # \"a\": {{ .Release.Name }}\n---\nkind: é"
	digest := "sha256:" + strings.Repeat("0", 64)
	quoted, err := json.Marshal(awkward)
	must(t, err)
	all := chart(t, "123", strings.NewReplacer("TEXT", string(quoted), "DIGEST", digest).Replace(`
image: {repository: registry.example.com/ior, digest: DIGEST, pullPolicy: Always}
imagePullSecrets: [{name: TEXT}]
replicas: 0
resources: {requests: {cpu: 0.5}, limits: {memory: 2Gi}}
nodeSelector: {node-role.kubernetes.io/infra: "", zone: TEXT}
tolerations: [{key: infra, value: TEXT}]
affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: TEXT}]}}
priorityClassName: TEXT
extraArgs: [TEXT, "--revision=$(POD_NAMESPACE)"]
namespaces: ["no", "010"]
monitoring: {enabled: true, labels: {release: TEXT}}`))

	var deployment appsv1.Deployment
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(all["Deployment 123/ior"], &deployment, true))
	pod := deployment.Spec.Template.Spec
	container := pod.Containers[0]
	equal(t, 0, *deployment.Spec.Replicas)
	equal(t, "registry.example.com/ior@"+digest, container.Image)
	equal(t, corev1.PullAlways, container.ImagePullPolicy)
	equal(t, []string{"--namespaces=no,010", awkward, "--revision=$$(POD_NAMESPACE)"}, container.Args[2:])
	equal(t, "500m 2Gi", container.Resources.Requests.Cpu().String()+" "+container.Resources.Limits.Memory().String())
	equal(t, []corev1.LocalObjectReference{{Name: awkward}}, pod.ImagePullSecrets)
	equal(t, map[string]string{"node-role.kubernetes.io/infra": "", "zone": awkward}, pod.NodeSelector)
	equal(t, []corev1.Toleration{{Key: "infra", Value: awkward}}, pod.Tolerations)
	equal(t, awkward, pod.Affinity.PodAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].TopologyKey)
	equal(t, awkward, pod.PriorityClassName)
	equal(t, true, all["RoleBinding no/ior-gateway"] != nil && all["RoleBinding 010/ior-gateway"] != nil)
	for _, key := range []string{"ServiceMonitor 123/ior", "PrometheusRule 123/ior"} {
		labels := all[key]["metadata"].(map[string]any)["labels"]
		equal[any](t, map[string]any{"app.kubernetes.io/name": "ior", "release": awkward}, labels)
	}
}

func TestTheSchemaNamesAMistake(t *testing.T) {
	for values, field := range map[string]string{
		"extraArg: [--workers=2]":                          "extraArg",
		"extraArgs: --workers=2":                           "extraArgs",
		"image: {tag: 1.10}":                               "tag", // YAML reads this as 1.1
		"image: {repository: registry.example.com/ior:v1}": "repository",
		"imagePullSecrets: [login]":                        "imagePullSecrets",
		"monitoring: {enabled: 'false'}":                   "enabled",
		"namespaces: ['a,b']":                              "namespaces",
		"resources: {limit: {memory: 2Gi}}":                "limit",
	} {
		if _, err := helmTemplate(t, "ior-system", values); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v, want an error about %s", values, err, field)
		}
	}
}
