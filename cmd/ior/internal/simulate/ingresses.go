package simulate

import (
	"fmt"
	"sort"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	for _, routes := range owned {
		routes := routes
		sort.Slice(routes, func(i, j int) bool { return routes[i].Name < routes[j].Name })
	}
	return owned
}

func (r *Run) planIngresses() {
	owned := byIngress(r.routes)
	for _, name := range Sorted(r.Ingresses) {
		p := &Plan{Ref: Ref{Kind: "Ingress", Namespace: name.Namespace, Name: name.Name}, Ingress: r.Ingresses[name]}
		if !r.Scope.ReachesIngresses(name.Namespace) {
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
		p.Plan = ingress.Plan(&meta, routes, r.watchedRouters())
		r.budget.spendOn(p.Changes...)
		if optedIn, _ := route.BoolAnnotation(meta.Annotations, route.ReconcileLabelsAnnotation, false); !optedIn {
			meta.Annotations = map[string]string{route.ReconcileLabelsAnnotation: "true"}
			p.IfOptedIn = ingress.Plan(&meta, routes, r.watchedRouters()).Changes
			r.budget.spendOn(p.IfOptedIn...)
		}
		r.add(p)
	}
}
