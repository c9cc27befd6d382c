package cluster

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"path/filepath"

	routev1 "github.com/openshift/api/route/v1"
	"github.com/openshift/library-go/pkg/route/defaulting"
	"github.com/openshift/library-go/pkg/route/hostassignment"
	"github.com/openshift/library-go/pkg/route/validation"
	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// admissionOptions sends each write of a Route to server.
func admissionOptions(server *httptest.Server) envtest.WebhookInstallOptions {
	at := netip.MustParseAddrPort(server.Listener.Addr().String())
	webhooks := []*registrationv1.MutatingWebhookConfiguration{{
		ObjectMeta: metav1.ObjectMeta{Name: "openshift-routes"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name:         "routes.route.openshift.io",
			ClientConfig: registrationv1.WebhookClientConfig{Service: &registrationv1.ServiceReference{Path: new("routes")}},
			Rules: []registrationv1.RuleWithOperations{{
				Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
				Rule:       registrationv1.Rule{APIGroups: []string{Route.Group}, APIVersions: []string{"v1"}, Resources: []string{"routes"}},
			}},
			SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"}, TimeoutSeconds: new(int32(30)),
		}},
	}}
	return envtest.WebhookInstallOptions{LocalServingHost: at.Addr().String(), LocalServingPort: int(at.Port()), MutatingWebhooks: webhooks}
}

// serveAdmission puts OpenShift's own defaulting, host assignment and validation in front of Routes.
func (c *Cluster) serveAdmission() error {
	clients, err := kubernetes.NewForConfig(c.Config)
	if err != nil {
		return err
	}
	hosts, err := hostassignment.NewSimpleAllocationPlugin("apps.example.com")
	if err != nil {
		return err
	}
	dir := c.env.WebhookInstallOptions.LocalServingCertDir
	certificate, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if err != nil {
		return err
	}
	c.admission.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	c.admission.Config.Handler = &admission.Webhook{Handler: routeAdmission{clients, hosts}}
	c.admission.Config.ErrorLog = log.New(io.Discard, "", 0)
	c.admission.StartTLS()
	return nil
}

type routeAdmission struct {
	clients kubernetes.Interface
	hosts   hostassignment.HostnameGenerator
}

func (a routeAdmission) Handle(ctx context.Context, req admission.Request) admission.Response {
	ctx = request.WithUser(request.WithNamespace(ctx, req.Namespace), &user.DefaultInfo{Name: req.UserInfo.Username, Groups: req.UserInfo.Groups})
	var route, old routev1.Route
	if err := json.Unmarshal(req.Object.Raw, &route); err != nil {
		return admission.Errored(http.StatusBadRequest, err)
	}
	// Patching from this, not from the request, leaves alone what the type lacks.
	before, err := json.Marshal(route)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	defaulting.SetDefaults_RouteSpec(&route.Spec)
	defaulting.SetDefaults_RouteTargetReference(&route.Spec.To)
	if route.Spec.TLS != nil {
		defaulting.SetDefaults_TLSConfig(route.Spec.TLS)
	}

	var errs field.ErrorList
	reviews, secrets := a.clients.AuthorizationV1().SubjectAccessReviews(), a.clients.CoreV1()
	if req.Operation == admissionv1.Create {
		errs = hostassignment.AllocateHost(ctx, &route, reviews, a.hosts)
		errs = append(errs, validation.ValidateRoute(ctx, &route, reviews, secrets)...)
	} else {
		if err := json.Unmarshal(req.OldObject.Raw, &old); err != nil {
			return admission.Errored(http.StatusBadRequest, err)
		}
		if route.Spec.Host == "" {
			route.Spec.Host = old.Spec.Host // OpenShift ignores an attempt to clear it
		}
		errs = hostassignment.ValidateHostUpdate(ctx, &route, &old, reviews)
		errs = append(errs, validation.ValidateRouteUpdate(ctx, &route, &old, reviews, secrets)...)
	}
	if len(errs) > 0 {
		status := apierrors.NewInvalid(Route.GroupKind(), route.Name, errs).Status()
		return admission.Response{AdmissionResponse: admissionv1.AdmissionResponse{Result: &status}}
	}
	after, err := json.Marshal(route)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	return admission.PatchResponseFromRaw(before, after)
}
