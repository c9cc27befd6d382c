package e2e

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/maistra/ior-labelsync/e2e/internal/cluster"
)

// webhook puts a mutating webhook, on loopback, in front of the Routes of the Gateway "web".
func (f *fixture) webhook(handler http.Handler) {
	f.Helper()
	var called atomic.Bool
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		called.Store(true)
		handler.ServeHTTP(w, r)
	}))
	f.Cleanup(server.Close)
	configuration := &registrationv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: f.app}, Webhooks: []registrationv1.MutatingWebhook{{
		Name: "routes.example.com",
		ClientConfig: registrationv1.WebhookClientConfig{
			URL: &server.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
			Rule:       registrationv1.Rule{APIGroups: []string{cluster.Route.Group}, APIVersions: []string{"v1"}, Resources: []string{"routes"}},
		}},
		ObjectSelector: metav1.SetAsLabelSelector(map[string]string{"maistra.io/gateway-namespace": f.app, "maistra.io/gateway-name": "web"}),
		SideEffects:    new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
	}}}
	f.must(f.Client.Create(f.Context(), configuration))
	f.Cleanup(func() { f.must(f.Client.Delete(context.Background(), configuration)) })

	probe := forgedYAML(f.edge, cluster.Ref(cluster.Gateway, f.app, "web"), "probe.example.com", "", "to: {kind: Service, name: probe}")
	dryRun := &cluster.Cluster{Client: dryRunClient{f.Client}}
	f.eventually(func() error {
		if err := dryRun.Create(f.Context(), "probe", probe); !called.Load() {
			return errors.Join(errors.New("the webhook is not in effect"), err)
		}
		return nil
	})
}

type dryRunClient struct{ client.WithWatch }

func (c dryRunClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	return c.WithWatch.Create(ctx, object, append(options, client.DryRunAll)...)
}

// reviewing returns a webhook that lets review edit a Route, or deny it with an error.
func reviewing(review func(route *unstructured.Unstructured) error) http.Handler {
	return &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		route := &unstructured.Unstructured{}
		if err := route.UnmarshalJSON(request.Object.Raw); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if err := review(route); err != nil {
			return admission.Denied(err.Error())
		}
		edited, err := json.Marshal(route)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		}
		return admission.PatchResponseFromRaw(request.Object.Raw, edited)
	})}
}

// denyAnnotation quotes the Route's spec in its denial, as policy engines do.
func denyAnnotation(key string) http.Handler {
	return reviewing(func(route *unstructured.Unstructured) error {
		if _, present := route.GetAnnotations()[key]; present {
			return fmt.Errorf("annotation %s is not allowed with %q", key, route.Object["spec"])
		}
		return nil
	})
}

// expectBackoff checks that no Route is written in a loop, and that one Event says why.
func (f *fixture) expectBackoff(gateway *unstructured.Unstructured, reason string, parts ...string) {
	f.Helper()
	// A loop would get a turn at each barrier. Doubling from 250 ms, this many attempts take minutes.
	const barriers, most = 10, 12
	for range barriers {
		f.settle()
	}
	attempts := map[string]int{}
	for _, write := range f.writes() {
		if attempts[write]++; attempts[write] > most {
			f.Fatalf("more than %d times: %s", most, write)
		}
	}
	event := f.waitForReason(gateway, reason, parts...)
	equal[any](f, int64(1), event.Object["count"])
	equal(f, event.GetName(), f.waitForEvent().GetName())
	for line := range strings.Lines(f.ior.Log()) {
		if len(line) > 2000 {
			f.Fatalf("a log line has %d bytes", len(line))
		}
	}
}

func TestAWebhookThatForcesTheWildcardPolicyCausesNoLoop(t *testing.T) {
	f := newFixture(t)
	f.webhook(reviewing(func(route *unstructured.Unstructured) error {
		return unstructured.SetNestedField(route.Object, "None", "spec", "wildcardPolicy")
	}))
	gateway, _ := f.gateway("web", "labels: {public: 'true'}", "*.example.com")
	f.start("")
	f.waitForReason(gateway, "RouteContested")
	route := f.waitForOnlyRoute(gateway, "wildcard.example.com") // the replacement, which came out no better
	f.expectBackoff(gateway, "RouteContested", route.GetName(), "webhook")
	f.label(gateway, "public: 'false'")
	f.waitForLabels(route, "public=false")
}

func TestAWebhookThatStripsALabelIsReported(t *testing.T) {
	f := newFixture(t)
	f.webhook(reviewing(func(route *unstructured.Unstructured) error {
		unstructured.RemoveNestedField(route.Object, "metadata", "labels", "router")
		return nil
	}))
	gateway, route := f.gateway("web", "labels: {team: a, router: private}", "web.example.com")
	f.start("")
	f.expectBackoff(gateway, "RouteContested", route.GetName(), "webhook")
	f.label(gateway, "team: b")
	f.waitForLabels(route, "team=b")
}

func TestAWebhookThatIsDownCausesNoLoop(t *testing.T) {
	f := newFixture(t)
	var recovered atomic.Bool
	allow := reviewing(func(*unstructured.Unstructured) error { return nil })
	f.webhook(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if recovered.Load() {
			allow.ServeHTTP(w, r)
		} else {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	var hosts []string
	for i := range 20 {
		hosts = append(hosts, fmt.Sprintf("host%d.example.com", i))
	}
	gateway, _ := f.gateway("web", "", hosts...)
	f.start("")
	f.expectBackoff(gateway, "RouteRefused", "routes.example.com")

	recovered.Store(true)
	for _, host := range hosts {
		f.waitForLabels(f.route("web", host), "")
	}
}

func (f *fixture) expectNoKeyInEvents() {
	f.Helper()
	events, err := f.List(f.Context(), cluster.Event, f.app)
	f.must(err)
	if text := fmt.Sprint(events); strings.Contains(text, keyMaterial) {
		f.Errorf("an Event shows a private key: %s", text)
	}
}

// Every test checks its controller's log for the key. This one gives it the most chances to be there.
func TestAKeyThatAWebhookQuotesIsNotShown(t *testing.T) {
	f := newFixture(t)
	gateway, route := f.gateway("web", "", "web.example.com")
	f.start("", "-v=10")
	f.expect("create", route)
	f.patch(route, "spec: {tls: {termination: edge, "+certificateAndKey+"}}")
	f.expectNoWrite()
	f.webhook(denyAnnotation("refused"))
	f.patch(gateway, "metadata: {annotations: {refused: 'yes'}}")
	event := f.waitForReason(gateway, "RouteRefused", "is not allowed")
	f.expectNoKeyInEvents()
	f.contains(cluster.Field(event, "message"), "REDACTED")
}
