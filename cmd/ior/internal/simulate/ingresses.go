package simulate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/route"
)

func byIngress(routes map[key]*route.Route) map[key][]*route.Route {
	owned := map[key][]*route.Route{}
	for _, r := range routes {
		if owner, ok := ingress.OwnerOf(r); ok {
			owned[owner] = append(owned[owner], r)
		}
	}
	return owned
}

func (r *Run) planIngresses() {
	owned := byIngress(r.routes)
	for _, name := range Sorted(r.Ingresses) {
		p := &Plan{Ref: Ref{Kind: "Ingress", Namespace: name.Namespace, Name: name.Name}, Ingress: r.Ingresses[name]}
		if !r.Scope.Contains(name.Namespace) {
			p.Skipped = fmt.Sprintf("namespace %s is out of scope", name.Namespace)
			r.add(p)
			continue
		}
		meta, routes := p.Ingress.ObjectMeta, owned[name]
		if !r.budget.allows(len(routes) * sizeOf(meta.Labels)) {
			return
		}
		if meta.UID == "" {
			// A manifest has no UID, and stands for the Ingress that made the newest Route.
			var newest metav1.Time
			for _, r := range routes {
				if uid := metav1.GetControllerOfNoCopy(r).UID; newest.Before(&r.CreationTimestamp) || newest.Equal(&r.CreationTimestamp) && uid > meta.UID {
					newest, meta.UID = r.CreationTimestamp, uid
				}
			}
		}
		p.Plan = ingress.Plan(&meta, routes)
		if optedIn, _ := route.BoolAnnotation(meta.Annotations, route.ReconcileLabelsAnnotation, false); !optedIn {
			meta.Annotations = map[string]string{route.ReconcileLabelsAnnotation: "true"}
			p.IfOptedIn = ingress.Plan(&meta, routes).Changes
			r.budget.spendOn(p.IfOptedIn...)
		}
		r.add(p)
	}
}

// assumeIngressRoutes adds the Routes that OpenShift would make from each Ingress
// that has none among the files. One that exists already keeps its labels, as
// OpenShift copies them only once.
func (r *Run) assumeIngressRoutes() {
	owned := byIngress(r.After.Routes)
	for _, name := range Sorted(r.Ingresses) {
		if len(owned[name]) > 0 || r.Knows(name.Namespace, route.Resource) {
			continue
		}
		routes := routesFrom(r.Ingresses[name])
		if !r.budget.spend(len(routes) * sizeOf(r.Ingresses[name].Labels)) {
			return
		}
		for _, made := range routes {
			r.Note("assuming a Route for each host and path of an Ingress that has none among the inputs; OpenShift gives the real ones other names")
			r.assumed.Insert(made.Key())
			if old := r.Before.Routes[made.Key()]; old != nil {
				made.Labels = old.Labels
				r.After.Routes[made.Key()] = made
			} else {
				r.After.create(made)
			}
		}
	}
}

// routesFrom returns as much of an Ingress's Routes as decides where they are served.
func routesFrom(in *networkingv1.Ingress) (routes []*route.Route) {
	if class := in.Spec.IngressClassName; class != nil && !strings.HasPrefix(*class, "openshift-") {
		return nil // OpenShift names each router's class so, and leaves the others to their controllers
	}
	secure := sets.New[string]()
	for _, tls := range in.Spec.TLS {
		secure.Insert(tls.Hosts...)
	}
	for _, rule := range in.Spec.Rules {
		if rule.Host == "" || rule.HTTP == nil {
			continue
		}
		for _, path := range rule.HTTP.Paths {
			if path.Backend.Service == nil {
				continue
			}
			spec := routev1.RouteSpec{Host: rule.Host, Path: path.Path, To: routev1.RouteTargetReference{Kind: "Service", Name: path.Backend.Service.Name}}
			if domain, wildcard := strings.CutPrefix(rule.Host, "*."); wildcard {
				spec.Host, spec.WildcardPolicy = "wildcard."+domain, routev1.WildcardPolicySubdomain
			}
			if termination := in.Annotations[gateway.TerminationAnnotation]; termination != "" {
				spec.TLS = &routev1.TLSConfig{Termination: routev1.TLSTerminationType(termination)}
			} else if secure.Has(rule.Host) {
				spec.TLS = &routev1.TLSConfig{Termination: routev1.TLSTerminationEdge}
			}
			hash := sha256.Sum256([]byte(rule.Host + path.Path))
			made := &route.Route{ObjectMeta: metav1.ObjectMeta{
				Namespace: in.Namespace, Name: fmt.Sprintf("%s-%x", in.Name, hash[:4]), Labels: in.Labels,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(in, networkingv1.SchemeGroupVersion.WithKind("Ingress"))},
			}}
			made.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route"))
			made.Spec, _ = json.Marshal(spec) // it holds only strings
			routes = append(routes, made)
		}
	}
	return routes
}
