package simulate

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	"golang.org/x/exp/slices"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/planner"
	"github.com/maistra/ior-labelsync/internal/route"
)

// This file models OpenShift's route-controller-manager, which makes the Routes of an Ingress, and then plans their labels.

const (
	classAnnotation = "kubernetes.io/ingress.class"
	// classController is in the IngressClasses whose Ingresses get Routes.
	classController = "openshift.io/ingress-to-route"
)

// IngressPath is one path of a rule of an Ingress.
type IngressPath struct {
	Address
	// Refusal says why OpenShift makes no Route for it. If it is nil, spec is that Route's.
	Refusal *route.Warning
	spec    routev1.RouteSpec
}

func refusal(remedy, format string, args ...any) *route.Warning {
	return &route.Warning{Message: fmt.Sprintf(format, args...), Remedy: remedy}
}

// PathsOf returns what OpenShift makes of each path of in that has a host.
func (r *Run) PathsOf(in *networkingv1.Ingress) (paths []IngressPath) {
	otherClass := r.classRefusal(in)
	for _, rule := range in.Spec.Rules {
		if rule.Host == "" {
			continue
		}
		if rule.HTTP == nil || len(rule.HTTP.Paths) == 0 {
			paths = append(paths, IngressPath{
				Address: Address{Host: rule.Host},
				Refusal: refusal("give the rule a path, since OpenShift does not use defaultBackend", "its rule has no path"),
			})
			continue
		}
		for _, path := range rule.HTTP.Paths {
			p := IngressPath{Address: Address{Host: rule.Host, Path: path.Path}, Refusal: otherClass}
			if otherClass == nil {
				p.spec, p.Refusal = r.specFor(in, rule.Host, path)
			}
			paths = append(paths, p)
		}
	}
	return paths
}

// classRefusal is nil if in is OpenShift's to serve.
func (r *Run) classRefusal(in *networkingv1.Ingress) *route.Warning {
	name, setting := r.classOf(in)
	const remedy = "use the class openshift-default, or ask the controller of this class about the host"
	switch class := r.IngressClasses[name]; {
	case setting == "", class != nil && class.Spec.Controller == classController:
		return nil
	case class == nil && r.Live && r.WasRead("", input.IngressClasses):
		return refusal(remedy, "%s names the class %.64q, which does not exist", setting, name)
	case class == nil && strings.HasPrefix(name, "openshift-"):
		return nil // OpenShift names each router's class so
	case class == nil && !r.Live:
		r.Note("an IngressClass that is not among the inputs is taken to be OpenShift's only if its name starts with openshift-")
	}
	return refusal(remedy, "%s gives it to the controller of the class %.64q", setting, name)
}

// classOf also says which setting names the class. That is "" if in has none.
func (r *Run) classOf(in *networkingv1.Ingress) (name, setting string) {
	if name, annotated := in.Annotations[classAnnotation]; annotated {
		return name, "the annotation " + classAnnotation
	}
	if name := in.Spec.IngressClassName; name != nil {
		return *name, "spec.ingressClassName"
	}
	// The API server gives a new Ingress the default class.
	for _, class := range r.IngressClasses {
		isDefault := class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true"
		if isDefault && in.UID == "" && (name == "" || class.Name < name) {
			name, setting = class.Name, "the cluster's default"
		}
	}
	return name, setting
}

func (r *Run) specFor(in *networkingv1.Ingress, host string, path networkingv1.HTTPIngressPath) (spec routev1.RouteSpec, refused *route.Warning) {
	backend := path.Backend.Service
	if backend == nil || backend.Name == "" {
		return spec, refusal("name a Service as the backend", "its backend is not a Service")
	}
	if path.PathType != nil && *path.PathType == networkingv1.PathTypeExact {
		return spec, refusal("use the path type Prefix or ImplementationSpecific", "its path type is Exact")
	}
	spec = routev1.RouteSpec{Host: host, Path: path.Path, To: routev1.RouteTargetReference{Kind: "Service", Name: backend.Name}}
	if domain, wildcard := strings.CutPrefix(host, "*."); wildcard {
		spec.Host, spec.WildcardPolicy = route.WildcardPrefix+domain, routev1.WildcardPolicySubdomain
	}
	port, refused := r.portFor(in.Namespace, backend)
	if refused != nil {
		return spec, refused
	} else if port != "" {
		spec.Port = &routev1.RoutePort{TargetPort: intstr.FromString(port)}
	}
	spec.TLS, refused = r.tlsFor(in, host)
	if spec.TLS != nil && spec.TLS.Termination == routev1.TLSTerminationPassthrough && spec.Path != "" {
		// The controller tries, and the API server refuses.
		return spec, refusal("use an empty path, of the type ImplementationSpecific",
			"a passthrough Route cannot have a path, not even /")
	}
	return spec, refused
}

// portFor returns the name of the Service's port, which may be "".
func (r *Run) portFor(namespace string, backend *networkingv1.IngressServiceBackend) (string, *route.Warning) {
	name, wanted := key{Namespace: namespace, Name: backend.Name}, backend.Port
	service := r.Services[name]
	if service == nil && r.Knows(namespace, kube.Services) {
		return "", refusal("create the Service, or correct the backend", "Service %s does not exist", name)
	} else if service == nil {
		return wanted.Name, nil
	}
	for _, port := range service.Spec.Ports {
		if wanted.Name != "" && port.Name == wanted.Name || wanted.Name == "" && port.Port == wanted.Number {
			return port.Name, nil
		}
	}
	return "", refusal("name one of the Service's ports, not its targetPort", "Service %s does not have the backend's port", name)
}

func (r *Run) tlsFor(in *networkingv1.Ingress, host string) (*routev1.TLSConfig, *route.Warning) {
	tls := &routev1.TLSConfig{Termination: routev1.TLSTerminationEdge,
		InsecureEdgeTerminationPolicy: routev1.InsecureEdgeTerminationPolicyRedirect}
	// An empty entry asks for the router's certificate, for every host.
	wanted := slices.ContainsFunc(in.Spec.TLS, func(e networkingv1.IngressTLS) bool { return len(e.Hosts) == 0 && e.SecretName == "" })
	switch termination := routev1.TLSTerminationType(in.Annotations[gateway.TerminationAnnotation]); termination {
	case routev1.TLSTerminationEdge, routev1.TLSTerminationReencrypt, routev1.TLSTerminationPassthrough:
		tls.Termination, wanted = termination, true
	}
	entry, listed := kube.Find(in.Spec.TLS, func(e networkingv1.IngressTLS) bool { return slices.Contains(e.Hosts, host) })
	secret := key{Namespace: in.Namespace, Name: entry.SecretName}
	switch isTLS, known := r.TLSSecrets[secret]; {
	case !listed && !wanted:
		return nil, nil
	case !listed:
		return tls, nil
	case secret.Name == "":
		return nil, refusal("name a Secret, or for the router's certificate write the entry as {}",
			"spec.tls lists the host without a secretName")
	case known && !isTLS:
		return nil, refusal("give the Secret that type", "Secret %s is not of the type kubernetes.io/tls", secret)
	case !known && !r.Live:
		r.Note("a Secret that an Ingress names, and that is not among the inputs, is assumed to hold its certificate")
	}
	if tls.Termination != routev1.TLSTerminationPassthrough {
		tls.Certificate = "<from Secret " + secret.Name + ">"
	}
	return tls, nil
}

// convertIngresses gives each Ingress among the files the Routes that OpenShift would leave it with.
func (r *Run) convertIngresses() {
	owned, before := byIngress(r.After.Routes), byIngress(r.Before.Routes)
	for _, name := range Sorted(r.Ingresses) {
		in := r.Ingresses[name]
		switch {
		case len(owned[name]) > 0 && (in.UID != "" || len(in.Spec.Rules) == 0):
			// It was dumped together with its Routes, or it is not the whole Ingress.
		case r.classRefusal(in) != nil:
			// OpenShift leaves the Routes that it had made.
			for _, old := range before[name] {
				r.After.Routes[old.Key()] = old
			}
		case len(owned[name]) > 0:
			r.convert(in, owned[name])
		default:
			r.convert(in, before[name])
		}
	}
}

// convert replaces existing with the Routes for in's paths. One that stays keeps its labels, which OpenShift copies once.
func (r *Run) convert(in *networkingv1.Ingress, existing []*route.Route) {
	owners := []metav1.OwnerReference{*metav1.NewControllerRef(in, networkingv1.SchemeGroupVersion.WithKind("Ingress"))}
	byAddress := map[Address]*route.Route{}
	for _, old := range existing {
		byAddress[AddressOf(r.After.Routers, old)], owners = old, old.OwnerReferences
		delete(r.After.Routes, old.Key())
	}
	for _, path := range r.PathsOf(in) {
		if path.Refusal != nil || !r.budget.spend(planner.SizeOf(in.Labels)+planner.SizeOf(in.Annotations)) {
			continue
		}
		if old := byAddress[path.Address]; old != nil {
			updated := *old
			updated.Annotations, updated.Spec = in.Annotations, updatedSpec(route.SpecOf(old), path.spec)
			r.After.Routes[old.Key()] = &updated
			continue
		}
		hash := sha256.Sum256([]byte(path.String()))
		made := &route.Route{ObjectMeta: metav1.ObjectMeta{
			Namespace: in.Namespace, Name: fmt.Sprintf("%s-%x", in.Name, hash[:4]),
			Labels: in.Labels, Annotations: in.Annotations, OwnerReferences: owners,
		}}
		made.ManagedFields = ingress.AsGenerated(in.Labels)
		made.SetGroupVersionKind(route.Resource.GroupVersion().WithKind("Route"))
		made.Spec = updatedSpec(routev1.RouteSpec{}, path.spec)
		r.Note("assuming the Routes that OpenShift makes from an Ingress, where they are not among the inputs; the real ones have other names")
		r.assumed.Insert(made.Key())
		r.After.create(made)
	}
}

// updatedSpec returns wanted, with what OpenShift keeps of old, and with old's certificate for that of the Secret.
func updatedSpec(old, wanted routev1.RouteSpec) json.RawMessage {
	wanted.To.Weight = old.To.Weight
	if old.TLS != nil && wanted.TLS != nil {
		tls := *old.TLS
		tls.Termination = wanted.TLS.Termination
		if wanted.TLS.Certificate == "" || tls.Certificate == "" {
			tls.Certificate, tls.Key = wanted.TLS.Certificate, ""
		}
		wanted.TLS = &tls
	}
	spec, _ := json.Marshal(wanted) // it holds only strings and numbers
	return spec
}

// byIngress returns the Routes of each Ingress, by name.
func byIngress(routes map[key]*route.Route) map[key][]*route.Route {
	owned := map[key][]*route.Route{}
	for _, name := range Sorted(routes) {
		if owner, ok := ingress.OwnerOf(routes[name]); ok {
			owned[owner] = append(owned[owner], routes[name])
		}
	}
	return owned
}

func (r *Run) planIngresses() {
	owned := byIngress(r.After.Routes)
	for _, name := range Sorted(r.Ingresses) {
		p := &Plan{Ref: Ref{Kind: "Ingress", Namespace: name.Namespace, Name: name.Name}, Ingress: r.Ingresses[name]}
		if !r.Scope.ReachesIngresses(name.Namespace) {
			p.Skipped = fmt.Sprintf("namespace %s is out of scope", name.Namespace)
			r.add(p)
			continue
		}
		meta, routes := p.Ingress.ObjectMeta, owned[name]
		if !r.budget.allows(len(routes) * planner.SizeOf(meta.Labels)) {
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
		p.Plan = ingress.Plan(&meta, routes, r.watchedRouters())
		r.budget.spendOn(p.Changes)
		if optedIn, _ := route.BoolAnnotation(meta.Annotations, route.ReconcileLabelsAnnotation, false); !optedIn {
			meta.Annotations = map[string]string{route.ReconcileLabelsAnnotation: "true"}
			p.IfOptedIn = ingress.Plan(&meta, routes, r.watchedRouters()).Changes
			r.budget.spendOn(p.IfOptedIn)
		}
		r.add(p)
	}
}
