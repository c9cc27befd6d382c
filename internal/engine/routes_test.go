package engine

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/maistra/ior-labelsync/pkg/route"
)

func TestAnOwnerWaitsForTheLastOfItsWritesToARoute(t *testing.T) {
	version := func(uid types.UID) *route.Route {
		return &route.Route{ObjectMeta: metav1.ObjectMeta{Name: "route", UID: uid}}
	}
	old := version("old")
	update := route.Change{Action: route.Update, Before: old, After: version("old")}
	remove := route.Change{Action: route.Delete, Before: old}
	create := route.Change{Action: route.Create, After: version("")}
	terminating := version("old")
	terminating.DeletionTimestamp = &metav1.Time{}

	for name, c := range map[string]struct {
		writes []route.Change
		events []*route.Route // nil for a deletion
	}{
		"update, delete":         {[]route.Change{update, remove}, []*route.Route{version("old"), nil}},
		"delete, create":         {[]route.Change{remove, create}, []*route.Route{nil, version("new")}},
		"update, delete, create": {[]route.Change{update, remove, create}, []*route.Route{version("old"), nil, version("new")}},
		"delete, finalizer":      {[]route.Change{remove}, []*route.Route{terminating}},
		"delete, relist":         {[]route.Change{remove}, []*route.Route{version("new")}},
	} {
		owner := Key{Name: "owner"}
		cache := newRouteCache(func(*route.Route) (Key, bool) { return owner, true })
		cache.set(old)
		for _, write := range c.writes {
			cache.expect(owner, write)
		}
		for i, event := range c.events {
			cache.replace(old.Key(), event)
			if _, wait := cache.current(owner); (wait > 0) != (i < len(c.events)-1) {
				t.Errorf("%s: after event %d the owner waits for %v", name, i, wait)
			}
		}
	}
}

func TestAnEditDuringAReconcileIsKeptForTheNext(t *testing.T) {
	owner, planned, edited := Key{Name: "owner"}, &route.Route{}, &route.Route{}
	cache := newRouteCache(func(*route.Route) (Key, bool) { return owner, true })
	cache.setLeading(true)
	cache.set(planned)
	cache.set(edited)
	if early := cache.takeDisturbed(owner, []route.Change{{Before: planned}}); len(early) > 0 {
		t.Error("a plan from before the edit took it")
	}
	if was := cache.takeDisturbed(owner, []route.Change{{Before: edited}})[Key{}]; was != planned {
		t.Errorf("the next plan was given %p, want the Route as it was, %p", was, planned)
	}
}
