package planner

import (
	"fmt"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/integer"

	"github.com/maistra/ior-labelsync/internal/gateway"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// MaxCopiedBytes limits what one Gateway can have copied: the size of its copied labels and annotations, times its hosts.
// Without a limit, one small Gateway could fill the cluster's etcd.
const MaxCopiedBytes = 32 << 20

// MinKeyBytes is the least that a key counts as, since holding it costs more than its text.
const MinKeyBytes = 64

// copier holds what a Gateway offers to its Routes.
type copier struct {
	labels, annotations offer
	syncer              *labelsync.Syncer
	// noNewRoutes is set if it is not known, or too much, what a new Route should have.
	noNewRoutes bool
	allowlist   gatewayList
	// mistakenAllowlist is an annotation of the Gateway's that is meant as an allowlist, and is none.
	mistakenAllowlist string
	warnings          []route.Warning
}

// offer is a Gateway's labels, or its annotations.
type offer struct {
	policy    *labelsync.Policy
	exclusion gateway.Exclusion
	// allowed holds the keys that are to be copied, and withheld the others.
	allowed  map[string]string
	withheld map[string]labelsync.Decision
	// unreadable holds those of allowed whose value a router could not read.
	unreadable sets.Set[string]
	// stopped keeps an existing Route's copies as they are, unless the policy forbids them.
	stopped bool
}

func newOffer(values map[string]string, policy *labelsync.Policy, exclusion gateway.Exclusion) offer {
	o := offer{policy: policy, exclusion: exclusion, stopped: exclusion.Invalid}
	o.allowed, o.withheld = make(map[string]string, len(values)), map[string]labelsync.Decision{}
	for key, value := range values {
		if decision := o.decide(key); decision.Copy {
			o.allowed[key] = value
		} else {
			o.withheld[key] = decision
		}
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

// SizeOf returns what labels or annotations count as, against a limit such as MaxCopiedBytes.
func SizeOf(values map[string]string) (total int) {
	for key, value := range values {
		total += integer.IntMax(len(key)+len(value), MinKeyBytes)
	}
	return total
}

// copiesFor returns the copies that a Route should have, given what it has. The
// caller must not modify them. With stopped, they do not follow the Gateway. held names those that stay only because they are guards.
func (o offer) copiesFor(have map[string]string, copies labelsync.Record, stopped bool, isGuard func(string) bool) (wanted map[string]string, held sets.Set[string]) {
	if !stopped && len(o.withheld) == 0 {
		return o.allowed, nil
	}
	wanted, held = map[string]string{}, sets.New[string]()
	if !stopped {
		wanted = labels.Merge(o.allowed, nil)
	}
	for _, key := range copies.Keys() {
		value, present := have[key]
		switch {
		case !present:
		case stopped && o.decide(key).Copy:
			wanted[key] = value
		case (stopped || o.withholds(key)) && isGuard(key):
			wanted[key] = value
			held.Insert(key)
		}
	}
	return wanted, held
}

// withholds reports whether the Gateway has key, and it is not copied.
func (o offer) withholds(key string) bool {
	_, withheld := o.withheld[key]
	return withheld
}

// newCopier applies the policy and the limit to the Gateway's metadata.
func newCopier(in Input) (c copier) {
	s := in.Source
	if s == nil || s.OptedOut != "" {
		return c
	}
	c.labels = newOffer(s.Labels, in.Policy.Labels(), s.ExcludeLabels)
	c.annotations = newOffer(s.Annotations, in.Policy.Annotations(), s.ExcludeAnnotations)
	c.allowlist, c.mistakenAllowlist = newGatewayList(s.Annotations, c.annotations), mistakenAllowlist(s.Annotations)
	c.syncer = syncerFor(in.Policy.AnnotationsBlock().Include)
	c.labels.stopped = c.labels.stopped || s.FreezeLabels
	c.noNewRoutes = s.ExcludeLabels.Invalid || s.ExcludeAnnotations.Invalid

	c.annotations.unreadable = sets.KeySet(kube.Pick(c.annotations.allowed, func(key string) bool {
		return route.IsRouterAnnotation(key) && !route.IsAllowlist(key) && hasControlCharacter(s.Annotations[key])
	}))
	if c.annotations.unreadable.Len() > 0 {
		c.warnings = warning(route.ReasonInvalidAnnotation, "write it on one line",
			"annotation %s has a line break or a control character, which can stop a router, so it is not copied", some(c.annotations.unreadable))
	}

	routes := len(s.Hosts)
	if s.Invalid {
		routes = len(in.Routes)
	}
	labelBytes := routes * SizeOf(c.labels.allowed)
	if total := labelBytes + routes*SizeOf(c.annotations.allowed); total > MaxCopiedBytes {
		stuck := "annotations"
		c.noNewRoutes, c.annotations.stopped = true, true
		if labelBytes > MaxCopiedBytes {
			stuck, c.labels.stopped = "labels and annotations", true
		}
		remedy := fmt.Sprintf("split the Gateway, or withhold keys with %s or %s", gateway.ExcludeLabelsAnnotation, gateway.ExcludeAnnotationsAnnotation)
		c.warnings = append(c.warnings, noRoute(warning(route.ReasonRefused, remedy, "the Gateway's labels and annotations, copied for each host, "+
			"would pass the limit of %d MiB, so it gets no new Route and its %s do not follow", MaxCopiedBytes>>20, stuck))...)
	}
	return c
}

func hasControlCharacter(text string) bool { return strings.IndexFunc(text, unicode.IsControl) >= 0 }

// defaultSyncer copies all that it is offered but tracking annotations, and never touches our own keys.
var defaultSyncer = newSyncer(nil)

// syncerFor returns a Syncer that also copies the tracking annotations among include.
func syncerFor(include []string) *labelsync.Syncer {
	if lifted := kube.Filter(include, route.IsTrackingAnnotation); len(lifted) > 0 {
		return newSyncer(lifted[:integer.IntMin(len(lifted), labelsync.MaxPatterns-1)])
	}
	return defaultSyncer
}

func newSyncer(trackingAnnotations []string) *labelsync.Syncer {
	// The patterns are our own, or come from a policy that has compiled.
	syncer, _ := labelsync.NewSyncer(labelsync.Options{
		Labels:      labelsync.Rules{Reserved: sets.List(route.OwnLabels), Include: append(labelsync.TrackingLabels(), "*")},
		Annotations: labelsync.Rules{Reserved: sets.List(route.OwnAnnotations), Include: append(trackingAnnotations, "*")},
	})
	return syncer
}
