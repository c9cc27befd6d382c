package manifests

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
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
			out, err := helmTemplate(t, c.namespace, c.values)
			must(t, err)
			equal(t, want, parse(t, strings.ReplaceAll(out, ":"+c.namespace, "")))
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
	equal(t, true, all["RoleBinding no/ior-gateway:123"] != nil && all["RoleBinding 010/ior-gateway:123"] != nil)
	for _, key := range []string{"ServiceMonitor 123/ior", "PrometheusRule 123/ior"} {
		labels := all[key]["metadata"].(map[string]any)["labels"]
		equal[any](t, map[string]any{"app.kubernetes.io/name": "ior", "release": awkward}, labels)
	}
}

func TestTwoReleasesShareNoObject(t *testing.T) {
	for _, values := range []string{"", "namespaces: [istio-system]"} {
		owners := map[string]string{}
		// With a dash before it, "api" would make ior-gateway into ior-gateway-api.
		for _, namespace := range []string{"ior-system", "routing", "api"} {
			all := chart(t, namespace, values)
			for key, object := range all {
				if owners[key] != "" {
					t.Errorf("the releases in %s and %s both have %s", owners[key], namespace, key)
				}
				owners[key] = namespace
				if role, _ := object["roleRef"].(map[string]any); role["kind"] == "ClusterRole" && all["ClusterRole /"+role["name"].(string)] == nil {
					t.Errorf("%s binds %s, which its release lacks", key, role["name"])
				}
			}
		}
	}
}

func TestTheChartRefusesAClusterThatIsTooOld(t *testing.T) {
	for version, fits := range map[string]bool{"v1.20.15": false, "v1.25.16+5c97f5b": true, "v1.31.4-eks": true} {
		_, err := output("", tool(t, "helm"), "template", "ior", deploy+"/chart", "--kube-version", version)
		equal(t, fits, err == nil)
	}
	out, err := output("", tool(t, "helm"), "show", "chart", deploy+"/chart")
	must(t, err)
	equal(t, true, strings.Contains(out, "appVersion: "))
}

func parseRules(t *testing.T, text string) (rules []map[string]any) {
	t.Helper()
	must(t, yaml.UnmarshalStrict([]byte(text), &rules))
	return rules
}

func rulesIn(t *testing.T, all objects) []map[string]any {
	t.Helper()
	var configMap corev1.ConfigMap
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructured(all["ConfigMap routing/ior-host-rules"], &configMap))
	return parseRules(t, configMap.Data["rules.yaml"])
}

func TestTheChartAndKustomizeGiveTheSameRules(t *testing.T) {
	text, err := os.ReadFile(deploy + "/host-rules/rules.yaml")
	must(t, err)
	want := parseRules(t, string(text))
	equal(t, want, rulesIn(t, kustomize(t, "namespace: routing", ".", "host-rules")))
	equal(t, want, rulesIn(t, chart(t, "routing", "hostRules:\n"+string(text))))
}

func TestRulesReachTheConfigMapAsText(t *testing.T) {
	const rules = `[{hosts: ["*", "a # \"b\": {{ .Release.Name }}\n---\nkind: é"], namespaces: ["no", "010", "1e3"],` +
		` owners: [], labels: {"y": "1.10", "on": ""}}]`
	equal(t, parseRules(t, rules), rulesIn(t, chart(t, "routing", "hostRules: "+rules)))
}

func TestTheSchemaNamesAMistake(t *testing.T) {
	for values, field := range map[string]string{
		"extraArg: [--workers=2]":                             "extraArg",
		"extraArgs: --workers=2":                              "extraArgs",
		"hostRules: [{hosts: [a.com], router: [private]}]":    "router",
		"hostRules: [{hosts: [a.com], labels: {public: no}}]": "public",
		"hostRules: [{hosts: [a.com], allowlist: null}]":      "allowlist",
		"hostRules: [{hosts: []}]":                            "hosts",
		"hostRules: [{owners: [shop]}]":                       "hosts",
		"image: {tag: 1.10}":                                  "tag", // YAML reads this as 1.1
		"image: {repository: registry.example.com/ior:v1}":    "repository",
		"imagePullSecrets: [login]":                           "imagePullSecrets",
		"monitoring: {enabled: 'false'}":                      "enabled",
		"namespaces: ['a,b']":                                 "namespaces",
		"resources: {limit: {memory: 2Gi}}":                   "limit",
	} {
		if _, err := helmTemplate(t, "ior-system", values); err == nil || !strings.Contains(err.Error(), field) {
			t.Errorf("%s: got %v, want an error about %s", values, err, field)
		}
	}
}
