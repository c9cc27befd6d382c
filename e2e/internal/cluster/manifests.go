package cluster

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// The functions here write manifests for Apply. A metadata argument is more
// fields of metadata, as flow-style YAML.

// NamespaceYAML writes Namespaces.
func NamespaceYAML(names ...string) (text string) {
	for _, name := range names {
		text += "---\n{apiVersion: v1, kind: Namespace, metadata: {name: " + name + "}}\n"
	}
	return text
}

// PodYAML writes a Pod that never runs.
func PodYAML(namespace, name, labels string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Pod, metadata: {namespace: %s, name: %s, labels: {%s}},"+
		" spec: {containers: [{name: main, image: never-pulled}]}}\n", namespace, name, labels)
}

// ServiceYAML writes a Service for the Pods labelled istio=<istio>.
func ServiceYAML(namespace, name, istio string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Service, metadata: {namespace: %s, name: %s}, spec: {selector: {istio: %s},"+
		" ports: [{name: http2, port: 80, targetPort: 8080}, {name: https, port: 443, targetPort: 8443}]}}\n", namespace, name, istio)
}

// BackendPod is the name of the Pod that BackendYAML writes.
const BackendPod = "istio-ingressgateway-0"

// BackendYAML writes an ingress gateway labelled istio=<istio>, and its namespace.
func BackendYAML(namespace, istio string) string {
	return NamespaceYAML(namespace) + PodYAML(namespace, BackendPod, "istio: "+istio) +
		ServiceYAML(namespace, "istio-ingressgateway", istio)
}

// GatewayYAML writes a Gateway with a server for each host. One that starts with https:// has TLS.
func GatewayYAML(namespace, name, istio, metadata string, hosts ...string) string {
	var servers []string
	for i, host := range hosts {
		rest := fmt.Sprintf("port: {name: p%d, number: 80, protocol: HTTP}", i)
		host, tls := strings.CutPrefix(host, "https://")
		if tls {
			rest = fmt.Sprintf("port: {name: p%d, number: 443, protocol: HTTPS}, tls: {mode: SIMPLE, credentialName: cert}", i)
		}
		servers = append(servers, fmt.Sprintf("{hosts: ['%s'], %s}", host, rest))
	}
	return fmt.Sprintf("---\n{apiVersion: networking.istio.io/v1beta1, kind: Gateway, metadata: {namespace: %s, name: %s, %s},"+
		" spec: {selector: {istio: %s}, servers: [%s]}}\n", namespace, name, metadata, istio, strings.Join(servers, ", "))
}

// MemberRollYAML writes the member roll "default", as it is once the operator has configured every member.
func MemberRollYAML(namespace string, members ...string) string {
	return fmt.Sprintf("---\n{apiVersion: maistra.io/v1, kind: ServiceMeshMemberRoll, metadata: {namespace: %s, name: default},"+
		" spec: {members: [%s]}, status: {members: [%[2]s], configuredMembers: [%[2]s]}}\n", namespace, strings.Join(members, ", "))
}

// RouterNamespace is the one in which OpenShift honours an IngressController.
const RouterNamespace = "openshift-ingress-operator"

// IngressControllerYAML writes an IngressController with these fields in its spec.
func IngressControllerYAML(name, spec string) string {
	return fmt.Sprintf("---\n{apiVersion: operator.openshift.io/v1, kind: IngressController, metadata: {namespace: %s, name: %s}, spec: {%s}}\n",
		RouterNamespace, name, spec)
}

// HostRules is the name of the ConfigMap that holds the host rules.
const HostRules = "ior-host-rules"

// HostRulesYAML writes the ConfigMap of host rules. Each rule is YAML in flow style, without its braces.
func HostRulesYAML(namespace string, rules ...string) string {
	text := ""
	for _, rule := range rules {
		text += "- {" + rule + "}\n"
	}
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {namespace: %s, name: %s}, data: {rules.yaml: %q}}\n", namespace, HostRules, text)
}

// OptIn is the metadata by which an Ingress asks for its labels to follow.
const OptIn = "annotations: {route.openshift.io/reconcile-labels: 'true'}, "

// IngressYAML writes an Ingress.
func IngressYAML(namespace, name, metadata string) string {
	return fmt.Sprintf("---\n{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {namespace: %s, name: %s, %s},"+
		" spec: {rules: [{host: %[2]s.%[1]s.example.com}]}}\n", namespace, name, metadata)
}

// RouteControllerManager is a field manager under which to create an IngressRouteYAML.
const RouteControllerManager = "route-controller-manager"

// IngressRouteYAML writes the Route <ingress>-<suffix>, as OpenShift makes it from an Ingress.
func IngressRouteYAML(namespace, ingress, suffix string, uid types.UID, metadata string) string {
	return fmt.Sprintf("---\n{apiVersion: route.openshift.io/v1, kind: Route, metadata: {namespace: %[1]s, name: %[2]s-%[3]s,"+
		" ownerReferences: [{apiVersion: networking.k8s.io/v1, kind: Ingress, name: %[2]s, uid: '%[4]s', controller: true}], %[5]s},"+
		" spec: {host: %[2]s.%[1]s.example.com, path: /%[3]s, to: {kind: Service, name: web}}}\n", namespace, ingress, suffix, uid, metadata)
}
