package simulate

import (
	"github.com/maistra/ior-labelsync/cmd/ior/internal/input"
	"github.com/maistra/ior-labelsync/internal/ingress"
	"github.com/maistra/ior-labelsync/internal/route"
)

// shareSurroundings lets each side of a change use the other's routers,
// Namespaces, Services and Pods where it has none. They are often given once, and
// would otherwise read as just added or just removed.
func shareSurroundings(head *input.Objects, base Input) (*input.Objects, *Input) {
	after, before := *head, *base.Objects
	share(&after.Routers, &before.Routers)
	share(&after.Namespaces, &before.Namespaces)
	if !after.Live {
		after.Meshes.AddNamespaces(after.Namespaces)
	}
	before.Meshes.AddNamespaces(before.Namespaces)
	if (len(after.Services) == 0) != (len(before.Services) == 0) {
		share(&after.Services, &before.Services)
		share(&after.Pods, &before.Pods)
	}
	after.Follow(&before)
	before.AppsDomain = after.AppsDomain
	if after.Store == nil {
		after.Store = before.Store
	}
	if before.UnknownRules != "" {
		before.Rules = after.Rules
	}
	base.Objects = &before
	return &after, &base
}

func share[K comparable, V any](a, b *map[K]V) {
	if len(*a) == 0 {
		*a = *b
	} else if len(*b) == 0 {
		*b = *a
	}
}

// standOn starts from the Routes that base leaves, as if they were the cluster's, and applies the change's Route
// manifests to them.
func (r *Run) standOn(base *Run) {
	for _, note := range base.Notes {
		if !r.notes.Has(note) {
			r.Note("--base: %s", note)
		}
	}
	r.Before = base.After
	r.After.created = append(r.After.created, r.Before.created...)
	for _, name := range Sorted(r.Routes) {
		switch declared, old := *r.Routes[name], r.Before.Routes[name]; {
		case old != nil:
			// Applying a manifest keeps the Route's age, and so its claim.
			declared.CreationTimestamp, declared.UID = old.CreationTimestamp, old.UID
			r.After.Routes[name] = &declared
		case wasStored(&declared):
			r.Before.Routes[name] = &declared
		default:
			r.After.create(&declared)
		}
	}
	for name, old := range r.Before.Routes {
		owner, _ := ingress.OwnerOf(old)
		lostIngress := base.Ingresses[owner] != nil && r.Ingresses[owner] == nil
		if r.Routes[name] == nil && !base.assumed.Has(name) && !lostIngress && outlivesManifest(old) {
			r.After.Routes[name] = old
		}
	}
}

// wasStored reports whether r was dumped from a cluster, not written by hand.
func wasStored(r *route.Route) bool { return r.UID != "" || !r.CreationTimestamp.IsZero() }

// outlivesManifest reports whether r stays though the change has no manifest of
// it. A Route that only a manifest declared is pruned with that.
func outlivesManifest(r *route.Route) bool {
	_, ofIngress := ingress.OwnerOf(r)
	return wasStored(r) || ofIngress || route.Generator(r) != "" && !route.IsReleased(r)
}
