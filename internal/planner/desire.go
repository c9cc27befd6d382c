package planner

import (
	"fmt"

	routev1 "github.com/openshift/api/route/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// desire returns a row for each host and scheme of the Gateway, and then for each Route that is left over.
// The rows of one host are next to each other.
func desire(v *view) []row {
	d := &desirer{view: v, taken: sets.New(kube.Map(v.Routes, (*route.Route).Key)...)}
	hosts := v.hosts()
	assigned, spare := v.names.assign(hosts, v.placement.atHome(v.Routes))
	deleted, _ := v.names.assign(hosts, v.placement.atHome(v.Deleted))
	unseen, _ := v.names.assign(hosts, v.placement.atHome(v.Unseen))
	for _, h := range hosts {
		h.routes, h.deleted = assigned[h], deleted[h]
		if len(h.routes) == 0 && len(unseen[h]) > 0 {
			d.add(row{host: h, returns: unseen[h], held: true})
		} else {
			d.addHost(h)
		}
	}
	for _, r := range spare {
		d.addSpare(r)
	}
	return d.rows
}

// hosts returns those that are to have Routes.
func (v *view) hosts() (hosts []*host) {
	if v.Source == nil || v.Source.OptedOut != "" {
		return nil
	}
	for _, from := range v.Source.Hosts {
		h := newHost(from, v.Gateway.Namespace)
		h.rule = v.Rules.For(h.hostname(), v.Gateway.Namespace)
		hosts = append(hosts, h)
	}
	return hosts
}

// desirer collects the rows.
type desirer struct {
	*view
	rows []row
	// taken holds the names of the Gateway's Routes, and of those that the rows so far give it.
	taken sets.Set[key]
}

func (d *desirer) add(r row) {
	if r.have != nil && route.IsReleased(r.have) {
		r = row{host: r.host, have: r.have, state: leftAlone, cause: route.CauseReleased, reason: "it has been released"}
	}
	d.rows = append(d.rows, r)
}

// addSpare adds a Route that none of the Gateway's hosts has.
func (d *desirer) addSpare(have *route.Route) {
	r := row{host: recordedHost(have), have: have}
	r.id, r.rule = route.HostOf(have), d.Rules.For(hostnameOf(have), d.Gateway.Namespace)
	switch s := d.Source; {
	case s == nil:
		r.state, r.cause, r.reason = dropped, route.CauseSourceGone, "its Gateway is gone"
	case s.OptedOut != "":
		r.state, r.cause, r.reason = leftAlone, route.CauseOptedOut, s.OptedOut
	case s.Invalid:
		r.state, r.cause, r.reason = stranded, route.CauseInvalidSource, "the Gateway's spec cannot be read"
	case s.Unread.MayHave(r.Name):
		r.state, r.cause, r.reason = stranded, route.CauseInvalidSource, "its host may come from an object that cannot be listed"
		r.warn(route.ReasonHostsUnknown, "grant the right to list and watch them, or delete the Route",
			"Route %s stays, because host %.300q may come from %s, which cannot be listed", have.Key(), r.Name, s.Unread.Why)
	default:
		r.state, r.cause, r.reason = dropped, route.CauseHostGone, "the Gateway no longer has its host"
	}
	d.add(r)
}

// addHost shares a host's Routes out between its plain server and its TLS one.
func (d *desirer) addHost(h *host) {
	if cause, remedy := d.names.refusal(h); cause != "" || allReleased(h.routes) {
		if !allReleased(h.routes) {
			refused := row{host: h}
			refused.hold(route.ReasonRefused, remedy, "%s", cause)
			d.add(refused)
		}
		for _, have := range h.routes {
			d.add(row{host: h, have: have})
		}
		return
	}

	first, routes := len(d.rows), append(d.givenUpByTeam(h), h.routes...)
	plain, secure := byScheme(routes)
	switch {
	case h.AlsoTLS != nil && !h.generated && !d.endsTLS(h, plain):
		d.addBothSchemes(h, plain, secure)
	case len(plain) == 0 || len(secure) == 0 || route.SpecOf(plain[0]).Path != route.RootPath:
		d.addScheme(h, routes, h.deleted)
	case h.Protocol.NeedsTLS():
		d.addScheme(h, secure, h.deleted)
		d.drop(h, plain, "its host no longer has a plain server")
	default:
		d.addScheme(h, plain, h.deleted)
		d.drop(h, secure, "its host no longer needs a Route for TLS")
	}

	// Of the deleted Routes, only those that a row brings back count when the host's guards are worked out.
	var awaited []*route.Route
	for _, r := range d.rows[first:] {
		awaited = append(awaited, r.returns...)
	}
	for _, r := range d.rows[first:] {
		r.deleted = awaited
	}
}

func (d *desirer) drop(h *host, routes []*route.Route, reason string) {
	for _, have := range kube.Filter(routes, d.isOwn) {
		d.add(row{host: h, have: have, state: dropped, cause: route.CauseHostGone, reason: reason})
	}
}

// addBothSchemes adds the plain Route first, because its path makes room for the other.
// A host that was handed over to Git, or is limited to one path, gets no further Route.
func (d *desirer) addBothSchemes(h *host, plain, secure []*route.Route) {
	twin := h.tlsTwin()
	h.hasTwin = true
	deletedPlain, deletedSecure := byScheme(h.deleted)
	if len(plain) > 0 || !allReleased(secure) {
		d.addScheme(h, plain, deletedPlain)
	}
	switch {
	case len(secure) == 0 && len(plain) > 0 && route.LimitingPath(route.SpecOf(plain[0])) != "":
		shadowed := row{host: twin, held: true}
		shadowed.warn(route.ReasonServerShadowed, "remove spec.path from the Route",
			"the TLS server of host %q gets no Route, because Route %s limits the host to one path", h.Name, plain[0].Key())
		d.add(shadowed)
	case len(secure) > 0 || !allReleased(plain):
		d.addScheme(twin, secure, deletedSecure)
	}
}

// addScheme gives one scheme of a host its Route. It follows those that there are where it can,
// replaces those that it cannot, and otherwise makes one.
func (d *desirer) addScheme(h *host, routes, deleted []*route.Route) {
	routes, duplicates, proven := d.takeOver(routes)
	if len(routes) == 0 {
		r := row{host: h, returns: deleted}
		if proven && (!h.Unconfirmed || len(deleted) > 0) && !wouldLoseTLS(h, deleted) {
			r.service = d.serviceForNew(&r)
		}
		d.addNew(r)
		return
	}

	var successor *row
	served := false
	for _, have := range routes {
		r := row{host: h, have: have, absorbs: duplicates}
		if !route.IsReleased(have) {
			r.service = d.serviceFor(&r)
		}
		if r.service != nil && (r.service.Namespace != have.Namespace || needsOtherWildcardPolicy(&r)) {
			free := !d.Unproven && d.mayLeave(&r)
			if free && have.DeletionTimestamp == nil {
				r.state = obsolete
			}
			if free && successor == nil {
				successor = &row{host: h, service: r.service, replaces: have}
			}
			r.service, r.misplaced = nil, true
		} else {
			served = served || have.DeletionTimestamp == nil && !route.IsReleased(have)
		}
		d.add(r)
	}
	if successor != nil && !served {
		d.addNew(*successor)
	}
	for _, have := range duplicates {
		d.add(row{host: h, have: have, state: duplicate})
	}
}

// addNew adds the row of a Route that is to be made, with the first of the host's names that is free.
func (d *desirer) addNew(r row) {
	if r.held = r.service == nil || d.copier.noNewRoutes; r.held {
		d.add(r)
		return
	}
	holder := d.claimName(&r)
	switch {
	case holder == nil && r.generated && len(r.name.Name+"-"+r.name.Namespace) > validation.DNS1123LabelMaxLength:
		r.hold(route.ReasonRefused, "name a host instead", "namespace %s leaves no room for a generated host", r.name.Namespace)
	case holder == nil:
		d.taken.Insert(r.name)
	case d.isOwn(holder):
		r.held = true // it appeared after Routes was read, and the next plan will have it
	case route.Generator(holder) == d.Kind.Generator && (teamOf(holder) == "" || holder.Labels[route.GatewayNameLabel] == ""):
		r = row{host: r.host, have: holder, service: r.service} // it is ours, but has lost the labels that name its Gateway
	default:
		remedy := fmt.Sprintf("delete that Route or rename the Gateway, or if it is the Route for this host, label it %s=%s to keep it", route.GeneratedByLabel, route.Released)
		r.hold(route.ReasonNameTaken, remedy, "%s exists and was not generated from this Gateway", holder.Key())
	}
	d.add(r)
}

// claimName sets r.name, and returns the Route that is in the way if there is one. A Route keeps its name when it passes
// to another Gateway, so the name of such a Route is passed over.
func (d *desirer) claimName(r *row) (holder *route.Route) {
	first := 0
	if r.isTwin {
		first = 1
	}
	for n := first; n < maxNames; n++ {
		r.name = key{Namespace: r.service.Namespace, Name: d.names.nth(r.service.Namespace, r.host, n)}
		if d.taken.Has(r.name) {
			continue
		}
		if holder = d.Cluster.Route(r.name); holder == nil {
			return nil
		}
		owner, named := route.GatewayOf(holder, d.Kind.Generator)
		if passedOn := named && owner != d.Gateway && (owner.Namespace == d.Gateway.Namespace || route.HostOf(holder) == r.id); !passedOn {
			return holder
		}
	}
	r.held = true
	return holder
}

// endsTLS reports whether the router ends TLS for h's plain Route. That Route then has both schemes.
func (v *view) endsTLS(h *host, plain []*route.Route) bool {
	var termination routev1.TLSTerminationType
	r := &row{host: h, returns: h.deleted}
	if len(plain) > 0 {
		have, foreign := terminationOf(plain[0], route.SpecOf(plain[0]))
		if termination = v.wantedTermination(h, have, foreign); foreign {
			termination = have
		}
	} else if service := v.serviceForNew(r); service != nil {
		r.name.Namespace = service.Namespace
		if termination = v.inherited(r).Termination; termination != routev1.TLSTerminationEdge {
			termination = v.wantedTermination(h, "", false)
		}
	}
	return termination == routev1.TLSTerminationEdge
}

// wouldLoseTLS reports whether a doubt about the host would bring its deleted Route back without TLS.
func wouldLoseTLS(h *host, deleted []*route.Route) bool {
	_, secure := byScheme(deleted)
	return len(secure) > 0 && h.Doubt.TLS && !h.Protocol.NeedsTLS()
}

// byScheme tells the Routes that carry TLS to the gateway from the others.
func byScheme(routes []*route.Route) (plain, secure []*route.Route) {
	for _, r := range routes {
		if carriesTLS(route.SpecOf(r)) {
			secure = append(secure, r)
		} else {
			plain = append(plain, r)
		}
	}
	return plain, secure
}

// allReleased reports whether there are Routes, and each of them is released.
func allReleased(routes []*route.Route) bool {
	return len(routes) > 0 && len(kube.Filter(routes, route.IsReleased)) == len(routes)
}
