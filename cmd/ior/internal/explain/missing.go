package explain

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/gatewayapi"
	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// This file says why a host has no Route, or no source.

const checkController = "check that `ior run`, or IOR in istiod, is running for this namespace, " +
	"and read its log and the Gateway's Events"

func (e *explainer) whyNoRoute(t *trace) *fault {
	plan := t.plan
	for _, w := range t.warnings {
		if w.NoRoute && isManaged(plan) {
			return faultOf(w)
		}
	}
	switch {
	case plan.Skipped != "":
		remedy := "check the mesh's control plane and the flags that limit the scope"
		if e.Meshes.State(plan.Ref.Namespace) != scope.Member {
			remedy = e.Meshes.HowToJoin(plan.Ref.Namespace)
		}
		return &fault{reason: reasonOutOfScope, cause: fmt.Sprintf("the controller does not serve %s, because %s", plan.Ref, plan.Skipped), remedy: remedy}
	case plan.Ingress != nil:
		return e.whyNoIngressRoute(t)
	case plan.Gateway.OptedOut != "":
		return &fault{
			reason: reasonOptedOut,
			cause:  fmt.Sprintf("%s is opted out of Routes: %s", plan.Ref, plan.Gateway.OptedOut),
			remedy: fmt.Sprintf(`annotate the Gateway with %s: "true", or write the Route yourself`,
				gateway.ManageRouteAnnotation),
		}
	case t.planned != nil && !e.planIsBlind():
		return &fault{
			reason: reasonNoRoute,
			cause:  fmt.Sprintf("the controller has not made Route %s", t.planned.Key()),
			remedy: checkController,
		}
	case len(t.warnings) > 0:
		// A condition does not mark the warning that is the cause, but gives it first.
		return faultOf(t.warnings[0])
	case t.server == nil && plan.Ref.Group != "" && e.mayHide("", "Gateway"):
		return forbidden(fmt.Sprintf("you may not list all the routes that could give %s a host", plan.Ref))
	case t.server == nil:
		return &fault{
			reason: route.ReasonNoHosts,
			cause:  fmt.Sprintf("%s has no host", plan.Ref),
			remedy: "give a server or listener a host, or attach a route that has one",
		}
	case t.server.Unconfirmed:
		return &fault{
			reason: route.ReasonHostNotAccepted,
			cause:  "no status says yet that the Gateway has accepted the host",
			remedy: "check that the Gateway's class has a controller",
		}
	}
	return &fault{
		reason: reasonNoRoute,
		cause:  fmt.Sprintf("%s has no Route for the host", plan.Ref),
		remedy: "if it or the host's last Route is being deleted, wait until that is gone; otherwise " + checkController,
	}
}

func (e *explainer) whyNoIngressRoute(t *trace) *fault {
	in := t.plan.Ingress
	switch {
	case t.Host == "":
		return &fault{
			reason: route.ReasonNoHosts,
			cause:  fmt.Sprintf("%s has no rule with a host", t.plan.Ref),
			remedy: "give a rule a host",
		}
	case e.Live && !e.WasRead(in.Namespace, route.Resource):
		return forbidden("you may not list the Routes in " + in.Namespace)
	case t.refusal != nil:
		return &fault{
			reason: reasonNoRoute,
			remedy: t.refusal.Remedy,
			cause: fmt.Sprintf("OpenShift makes no Route from %s for %s, because %s", t.plan.Ref, t.Address,
				t.refusal.Message),
		}
	}
	return &fault{
		reason: reasonNoRoute,
		cause:  fmt.Sprintf("OpenShift has made no Route from %s for %s", t.plan.Ref, t.Address),
		remedy: "check that each Secret in spec.tls exists and is of the type kubernetes.io/tls, and read the Ingress's Events",
	}
}

func forbidden(cause string) *fault {
	return &fault{
		reason:  reasonForbidden,
		unknown: true,
		cause:   cause,
		remedy:  "name your namespace with -n, or ask someone who may list these in every namespace",
	}
}

// where ends a sentence about something that was not found.
func (e *explainer) where() string {
	if !e.Live {
		return " among the inputs"
	}
	return ""
}

// mayHide reports whether one of kinds may be in namespace, or for "" in any, where it could not be read.
func (e *explainer) mayHide(namespace string, kinds ...string) bool {
	for resource := range e.Refused {
		kind := "Gateway" // or what attaches to one
		switch {
		case resource == route.Resource:
			kind = "Route"
		case resource == ingress.Resource:
			kind = "Ingress"
		case resource != gateway.IstioResource && resource.Group != gatewayapi.Group:
			continue
		}
		if sets.New(kinds...).Has(kind) && (namespace == "" || !e.Knows(namespace, resource)) {
			return true
		}
	}
	return false
}

func (e *explainer) noObject(s Subject) *fault {
	if e.mayHide(s.Namespace, s.Kind) {
		return forbidden(fmt.Sprintf("there is no %s in what you may list", s))
	}
	return &fault{
		reason: reasonNotFound,
		cause:  "there is no " + s.String() + e.where(),
		remedy: "check its name and namespace",
	}
}

// noSource also points out a wildcard that Istio would match, and a router does not.
func (e *explainer) noSource(host string, all []*trace) *fault {
	if e.mayHide("", "Gateway", "Ingress", "Route") {
		return forbidden("no Gateway, Ingress or Route that you may list has this host")
	}
	f := &fault{
		reason: reasonNotFound,
		cause:  "no Gateway, Ingress or Route" + e.where() + " has this host",
		remedy: "add it to the hosts of a Gateway's server, or check its spelling",
	}
	for _, t := range all {
		if t.server != nil && gateway.Covers(gateway.Hostname(t.server.Name), host) {
			f.remedy = fmt.Sprintf("add it to the hosts of a Gateway's server; the host %q of %s does not give it a Route", t.server.Name, t.plan.Ref)
		}
	}
	return f
}
