package explain

import (
	"golang.org/x/exp/slices"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// This file says why a host has no Route, or no source.

const checkController = "check that `ior run`, or IOR in istiod, is running for this namespace, " +
	"and read its log and the Gateway's Events"

func (e *explainer) whyNoRoute(t *trace) *finding {
	plan := t.plan
	switch w, found := kube.Find(t.warnings, func(w route.Warning) bool { return w.NoRoute }); {
	case found && isManaged(plan):
		return faultOf(w)
	case plan.Skipped != "":
		remedy := "check the mesh's control plane and the flags that limit the scope"
		if e.Meshes.State(plan.Ref.Namespace) != scope.Member {
			remedy = e.Meshes.HowToJoin(plan.Ref.Namespace)
		}
		return failed(reasonOutOfScope, "the controller does not serve %s, because %s", plan.Ref, plan.Skipped).advise("%s", remedy)
	case plan.Ingress != nil:
		return e.whyNoIngressRoute(t)
	case plan.Gateway.OptedOut != "":
		return failed("OptedOut", "%s is opted out of Routes: %s", plan.Ref, plan.Gateway.OptedOut).
			advise(`annotate the Gateway with %s: "true", or write the Route yourself`, gateway.ManageRouteAnnotation)
	case t.planned != nil && !e.planIsBlind():
		return failed(reasonNoRoute, "the controller has not made Route %s", t.planned.Key()).advise(checkController)
	case len(t.warnings) > 0:
		// A condition does not mark the warning that is the cause, but gives it first.
		return faultOf(t.warnings[0])
	case t.server == nil && plan.Ref.Group != "" && e.mayHide("", "Gateway"):
		return forbidden("you may not list all the routes that could give %s a host", plan.Ref)
	case t.server == nil:
		return failed(route.ReasonNoHosts, "%s has no host", plan.Ref).
			advise("give a server or listener a host, or attach a route that has one")
	case t.server.Unconfirmed:
		return failed(route.ReasonHostNotAccepted, "no status says yet that the Gateway has accepted the host").
			advise("check that the Gateway's class has a controller")
	}
	return failed(reasonNoRoute, "%s has no Route for the host", plan.Ref).
		advise("if it or the host's last Route is being deleted, wait until that is gone; otherwise " + checkController)
}

func (e *explainer) whyNoIngressRoute(t *trace) *finding {
	ref := t.plan.Ref
	switch {
	case t.Host == "":
		return failed(route.ReasonNoHosts, "%s has no rule with a host", ref).advise("give a rule a host")
	case e.Live && !e.WasRead(ref.Namespace, route.Resource):
		return forbidden("you may not list the Routes in %s", ref.Namespace)
	case t.refusal != nil:
		return failed(reasonNoRoute, "OpenShift makes no Route from %s for %s, because %s", ref, t.Address, t.refusal.Message).
			advise("%s", t.refusal.Remedy)
	}
	return failed(reasonNoRoute, "OpenShift has made no Route from %s for %s", ref, t.Address).
		advise("check that each Secret in spec.tls exists and is of the type kubernetes.io/tls, and read the Ingress's Events")
}

func (e *explainer) noObject(s Subject) *finding {
	if e.mayHide(s.Namespace, s.Kind) {
		return forbidden("there is no %s in what you may list", s)
	}
	return failed(reasonNotFound, "there is no %s%s", s, e.where()).advise("check its name and namespace")
}

// noSource also points out a wildcard that Istio would match, and a router does not.
func (e *explainer) noSource(host string, all []*trace) *finding {
	if e.mayHide("", "Gateway", "Ingress", "Route") {
		return forbidden("no Gateway, Ingress or Route that you may list has this host")
	}
	f := failed(reasonNotFound, "no Gateway, Ingress or Route%s has this host", e.where()).
		advise("add it to the hosts of a Gateway's server, or check its spelling")
	for _, t := range all {
		if t.server != nil && gateway.Covers(gateway.Hostname(t.server.Name), host) {
			f.advise("add it to the hosts of a Gateway's server; the host %q of %s does not give it a Route", t.server.Name, t.plan.Ref)
		}
	}
	return f
}

func forbidden(cause string, args ...any) *finding {
	return cannotTell(reasonForbidden, cause, args...).
		advise("name your namespace with -n, or ask someone who may list these in every namespace")
}

// mayHide reports whether one of kinds may be in namespace, or for "" in any, where it could not be read.
func (e *explainer) mayHide(namespace string, kinds ...string) bool {
	kindOf := map[string]string{
		route.Resource.Group: "Route", ingress.Resource.Group: "Ingress", gateway.IstioResource.Group: "Gateway", gatewayapi.Group: "Gateway",
	}
	for resource := range e.Refused {
		if slices.Contains(kinds, kindOf[resource.Group]) && (namespace == "" || !e.Knows(namespace, resource)) {
			return true
		}
	}
	return false
}
