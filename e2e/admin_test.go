package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// admin acts on a cluster, and fails the test on an error.
type admin struct {
	*testing.T
	*cluster.Cluster
}

func (a admin) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func equal[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

func (a admin) contains(text, part string) {
	a.Helper()
	if !strings.Contains(text, part) {
		a.Fatalf("%q is not in:\n%s", part, text)
	}
}

func (a admin) read(path string) string {
	a.Helper()
	text, err := os.ReadFile(path)
	a.must(err)
	return string(text)
}

func (a admin) apply(text string) {
	a.Helper()
	a.must(a.Apply(a.Context(), text))
}

func (a admin) patch(ref *unstructured.Unstructured, patch string) {
	a.Helper()
	a.must(a.Patch(a.Context(), ref.DeepCopy(), patch))
}

func (a admin) label(ref *unstructured.Unstructured, labels string) {
	a.Helper()
	a.patch(ref, "metadata: {labels: {"+labels+"}}")
}

func (a admin) delete(ref *unstructured.Unstructured) {
	a.Helper()
	a.must(a.Client.Delete(a.Context(), ref))
}

func (a admin) get(ref *unstructured.Unstructured) *unstructured.Unstructured {
	a.Helper()
	u, err := a.Get(a.Context(), ref)
	a.must(err)
	return u
}

func (a admin) kubectl(stdin string, args ...string) string {
	a.Helper()
	out, err := a.Kubectl(a.Context(), stdin, args...)
	a.must(err)
	return out
}

func (a admin) eventually(check func() error) {
	a.Helper()
	a.must(cluster.Eventually(a.Context(), time.Minute, check))
}

// waitForLabels waits until a Route has these labels, besides maistra.io/*, and returns it.
func (a admin) waitForLabels(ref *unstructured.Unstructured, want string) (route *unstructured.Unstructured) {
	a.Helper()
	a.eventually(func() (err error) {
		if route, err = a.Get(a.Context(), ref); err == nil && cluster.Labels(route) != want {
			err = fmt.Errorf("%s has labels %q, want %q", ref.GetName(), cluster.Labels(route), want)
		}
		return err
	})
	return route
}

// waitForField waits until a string within an object has a value, and returns the object.
func (a admin) waitForField(ref *unstructured.Unstructured, path, want string) (object *unstructured.Unstructured) {
	a.Helper()
	a.eventually(func() (err error) {
		if object, err = a.Get(a.Context(), ref); err == nil && cluster.Field(object, path) != want {
			err = fmt.Errorf("%s of %s is %q, want %q", path, ref.GetName(), cluster.Field(object, path), want)
		}
		return err
	})
	return object
}

// events returns the Events about a Gateway or an Ingress that have a reason.
func (a admin) events(source *unstructured.Unstructured, reason string) []unstructured.Unstructured {
	a.Helper()
	events, err := a.List(a.Context(), cluster.Event, source.GetNamespace())
	a.must(err)
	return slices.DeleteFunc(events, func(event unstructured.Unstructured) bool {
		return cluster.Field(&event, "reason") != reason || cluster.Field(&event, "involvedObject.name") != source.GetName() ||
			cluster.Field(&event, "involvedObject.kind") != source.GetKind()
	})
}

// waitForReason waits for an Event about source that has a reason, and a message with all of parts.
func (a admin) waitForReason(source *unstructured.Unstructured, reason string, parts ...string) (found *unstructured.Unstructured) {
	a.Helper()
	a.eventually(func() error {
		var messages []string
		for _, event := range a.events(source, reason) {
			message := cluster.Field(&event, "message")
			if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(message, part) }) {
				found = &event
				return nil
			}
			messages = append(messages, message)
		}
		return fmt.Errorf("%s has no %s Event that says %q, only %q", source.GetName(), reason, parts, messages)
	})
	return found
}

func (a admin) waitUntilGone(ref *unstructured.Unstructured) {
	a.Helper()
	a.eventually(func() error {
		routes, err := a.List(a.Context(), cluster.Route, ref.GetNamespace())
		if slices.ContainsFunc(routes, func(r unstructured.Unstructured) bool { return r.GetName() == ref.GetName() }) {
			return fmt.Errorf("%s still exists", ref.GetName())
		}
		return err
	})
}

// exposeIngress applies an Ingress, and makes a Route for each suffix as OpenShift would.
func (a admin) exposeIngress(namespace, name, metadata string, suffixes ...string) *unstructured.Unstructured {
	a.Helper()
	a.apply(cluster.IngressYAML(namespace, name, metadata))
	ingress := a.get(cluster.Ref(cluster.Ingress, namespace, name))
	for _, suffix := range suffixes {
		a.must(a.Create(a.Context(), cluster.RouteControllerManager, cluster.IngressRouteYAML(namespace, name, suffix, ingress.GetUID(), metadata)))
	}
	return ingress
}

// managed is the metadata by which a Gateway API Gateway asks for Routes.
const managed = "annotations: {maistra.io/manageRoute: 'true'}, "

// apiGateway applies a Gateway API Gateway, and the Service that Istio would make for it.
func (a admin) apiGateway(namespace, name, metadata string, listeners ...string) *unstructured.Unstructured {
	a.Helper()
	a.apply(fmt.Sprintf(`---
{apiVersion: v1, kind: Service, metadata: {namespace: %[1]s, name: %[2]s-istio, labels: {gateway.networking.k8s.io/gateway-name: %[2]s}},
  spec: {selector: {gateway.networking.k8s.io/gateway-name: %[2]s},
    ports: [{name: status-port, port: 15021}, {name: port-80, port: 80}, {name: port-443, port: 443}, {name: port-9443, port: 9443}]}}
---
{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {namespace: %[1]s, name: %[2]s, %[3]s},
  spec: {gatewayClassName: istio, listeners: [%[4]s]}}`, namespace, name, metadata, strings.Join(listeners, ", ")))
	return cluster.Ref(cluster.APIGateway, namespace, name)
}

// apiRoute returns the Route for a host of a Gateway API Gateway.
func apiRoute(namespace, gateway, host string) *unstructured.Unstructured {
	return cluster.Ref(cluster.Route, namespace, strings.TrimPrefix(cluster.RouteName(namespace, gateway, host), namespace+"-")+"-gw")
}

// keyMaterial is the secret part of each private key that a test puts in a Route.
const keyMaterial = "bm90LWEtcmVhbC1rZXktYnV0LWtlZXAtaXQtc2VjcmV0"

// certificateAndKey are fields of a Route's spec.tls.
const certificateAndKey = `certificate: CERT, key: "-----BEGIN PRIVATE KEY-----\n` + keyMaterial + `\n-----END PRIVATE KEY-----\n"`

// stopAtEnd also checks that the process logged no key, and shows its log if the test fails.
func (a admin) stopAtEnd(p *cluster.Process) {
	a.Cleanup(func() {
		if err := p.Stop(); err != nil {
			a.Errorf("ior run did not stop cleanly: %v", err)
		}
		if strings.Contains(p.Log(), keyMaterial) {
			a.Error("the log shows a private key")
		}
		if a.Failed() {
			a.Log(p.Log())
		}
	})
}
