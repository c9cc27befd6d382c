package planner

import (
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// MaxCopiedBytes limits what one Gateway can have copied: the size of its copied
// labels and annotations, times its hosts. A key counts as at least minKeyBytes.
// Without a limit, one small Gateway could fill the cluster's etcd.
const (
	MaxCopiedBytes = 32 << 20
	minKeyBytes    = 64
)

// copier holds what a Gateway offers to its Routes.
type copier struct {
	labels, annotations offer
	syncer              *labelsync.Syncer
	// noNewRoutes is set if it is not known, or too much, what a new Route should have.
	noNewRoutes bool
	// keepGuards keeps even the guards that the Gateway has dropped.
	keepGuards bool
}

// offer is a Gateway's labels, or its annotations.
type offer struct {
	policy    *labelsync.Policy
	exclusion gateway.Exclusion
	// allowed holds the keys that are to be copied, and withheld the others.
	allowed  map[string]string
	withheld map[string]labelsync.Decision
	// frozen keeps an existing Route's copies as they are, unless the policy forbids them.
	frozen bool
}

func newOffer(values map[string]string, policy *labelsync.Policy, exclusion gateway.Exclusion) offer {
	o := offer{policy: policy, exclusion: exclusion, allowed: make(map[string]string, len(values)), frozen: exclusion.Invalid}
	for key, value := range values {
		decision := o.decide(key)
		if decision.Copy {
			o.allowed[key] = value
			continue
		}
		if o.withheld == nil {
			o.withheld = map[string]labelsync.Decision{}
		}
		o.withheld[key] = decision
	}
	return o
}

func (o offer) decide(key string) labelsync.Decision {
	decision := o.policy.Decide(key)
	if own := o.exclusion.Policy.Decide(key); decision.Copy && !own.Copy {
		return labelsync.Decision{Rule: route.RuleExcludedByGateway, Pattern: own.Pattern}
	}
	return decision
}

func (o offer) bytes() (total int) {
	for key, value := range o.allowed {
		if size := len(key) + len(value); size > minKeyBytes {
			total += size
		} else {
			total += minKeyBytes
		}
	}
	return total
}

// copiesFor returns the copies that a Route should have, given what it has. The
// caller must not modify them. held names those that stay only because they are guards.
func (o offer) copiesFor(have map[string]string, copies labelsync.Record, frozen bool, isGuard func(string) bool) (wanted map[string]string, held sets.Set[string]) {
	frozen = frozen && o.frozen
	if !frozen && len(o.withheld) == 0 {
		return o.allowed, nil
	}
	wanted, held = map[string]string{}, sets.New[string]()
	if !frozen {
		wanted = labels.Merge(o.allowed, nil)
	}
	for _, key := range copies.Keys() {
		value, present := have[key]
		switch {
		case !present:
		case frozen && o.decide(key).Copy:
			wanted[key] = value
		case (frozen || o.withholds(key)) && isGuard(key):
			wanted[key] = value
			held.Insert(key)
		}
	}
	return wanted, held
}

// withholds reports whether the Gateway has key, and it is not copied. The allowlist may have changed its name.
func (o offer) withholds(key string) bool {
	has := func(key string) bool {
		_, withheld := o.withheld[key]
		return withheld
	}
	renamed := route.IsAllowlist(key) && !route.HasAllowlist(o.allowed) && (has(route.AllowlistAnnotation) || has(route.WhitelistAnnotation))
	return has(key) || renamed
}

// startCopying applies the policy and the limit to the Gateway's metadata.
func (p *planner) startCopying(hosts, routes int) {
	s, c := p.Source, &p.copier
	c.labels = newOffer(s.Labels, p.Policy.Labels(), s.ExcludeLabels)
	c.annotations = newOffer(s.Annotations, p.Policy.Annotations(), s.ExcludeAnnotations)
	c.syncer = syncerFor(p.Policy.AnnotationsBlock().Include)
	p.result.Withheld, p.result.WithheldAnnotations = c.labels.withheld, c.annotations.withheld
	c.labels.frozen = c.labels.frozen || s.FreezeLabels
	c.noNewRoutes = s.ExcludeLabels.Invalid || s.ExcludeAnnotations.Invalid

	if s.Invalid {
		hosts = routes
	}
	labelBytes := hosts * c.labels.bytes()
	if total := labelBytes + hosts*c.annotations.bytes(); total > MaxCopiedBytes {
		stuck := "annotations"
		c.noNewRoutes, c.annotations.frozen = true, true
		if labelBytes > MaxCopiedBytes {
			stuck, c.labels.frozen = "labels and annotations", true
		}
		remedy := fmt.Sprintf("split the Gateway, or withhold keys with %s or %s", gateway.ExcludeLabelsAnnotation, gateway.ExcludeAnnotationsAnnotation)
		p.warn(nil, route.ReasonRefused, remedy, "the Gateway's labels and annotations, copied for each host, would pass the limit of %d MiB, "+
			"so it gets no new Route and its %s do not follow", MaxCopiedBytes>>20, stuck)
	}
}

// defaultSyncer copies all that it is offered but tracking annotations, and never touches our own keys.
var defaultSyncer = newSyncer(nil)

// syncerFor returns a Syncer that also copies the tracking annotations among include.
func syncerFor(include []string) *labelsync.Syncer {
	var lifted []string
	for _, key := range include {
		if route.IsTrackingAnnotation(key) && len(lifted) < labelsync.MaxPatterns-1 {
			lifted = append(lifted, key)
		}
	}
	if len(lifted) == 0 {
		return defaultSyncer
	}
	return newSyncer(lifted)
}

func newSyncer(trackingAnnotations []string) *labelsync.Syncer {
	// The patterns are our own, or come from a policy that has compiled.
	syncer, _ := labelsync.NewSyncer(labelsync.Options{
		Labels:      labelsync.Rules{Reserved: sets.List(route.OwnLabels), Include: append(labelsync.TrackingLabels(), "*")},
		Annotations: labelsync.Rules{Reserved: sets.List(route.OwnAnnotations), Include: append(trackingAnnotations, "*")},
	})
	return syncer
}

// copyMetadata brings the copies on r, which startMetadata has prepared, in step
// with the Gateway. Without frozen, it is a new Route whose copies cannot be frozen.
// complete is false if some annotation had no room.
func (p *planner) copyMetadata(r *route.Route, h *host, frozen bool) (_ route.Copies, complete bool) {
	c, copies := &p.copier, p.copiesOn(r)
	var parent metav1.ObjectMeta
	var heldLabels, heldAnnotations sets.Set[string]
	parent.Labels, heldLabels = c.labels.copiesFor(r.Labels, copies.Labels, frozen, p.isGuardOf(h.id(p.Gateway)))
	parent.Annotations, heldAnnotations = c.annotations.copiesFor(r.Annotations, copies.Annotations, frozen, route.IsAllowlist)
	if c.keepGuards {
		parent.Labels = labels.Merge(route.Foreign(r.Labels, nil, func(key string) bool {
			return copies.Labels.Has(key) && p.Routers.IsGuard(key)
		}), parent.Labels)
	}
	p.warnHeld(h, r, heldLabels, heldAnnotations)

	conflicts := sets.New[string]()
	if rival := rivalAllowlist(parent.Annotations, r.Annotations, copies.Annotations); rival != "" {
		parent.Annotations = route.Foreign(parent.Annotations, []string{rival}, func(string) bool { return true })
		conflicts.Insert("annotation " + otherAllowlist(rival))
	}
	result := c.syncer.Sync(&parent, r)
	for _, conflict := range result.Conflicts {
		conflicts.Insert(conflict.Field[:len(conflict.Field)-1] + " " + conflict.Key)
	}
	if conflicts.Len() > 0 {
		// The values are left out, since the Gateway's owner may not be allowed to read the Route.
		p.warn(h, route.ReasonKeyConflict, "remove it from the Route to let the Gateway's value apply",
			"someone else has set %s on Route %s, so the Gateway's value is not copied", some(conflicts), r.Key())
	}
	return p.copiesOn(r), len(result.Warnings) == 0
}

// kept returns those of r's copies that a new Route for host would not get.
func (p *planner) kept(r *route.Route, host string, copies route.Copies) route.Kept {
	c := &p.copier
	k := route.Kept{Frozen: p.Source.FreezeLabels}
	wanted, held := c.labels.copiesFor(r.Labels, copies.Labels, true, p.isGuardOf(host))
	k.KeptLabels = route.Foreign(wanted, nil, func(key string) bool { return k.Frozen || held.Has(key) })
	for _, key := range sets.List(held) {
		if p.Routers.SelectsBy(key) || p.wasGuard(host, key) {
			k.Guards = append(k.Guards, key)
		}
	}
	wanted, held = c.annotations.copiesFor(r.Annotations, copies.Annotations, false, route.IsAllowlist)
	k.KeptAnnotations = route.Foreign(wanted, nil, held.Has)
	return k
}
