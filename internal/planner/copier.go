package planner

import (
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
	// noNewRoutes is set if it is not known, or too much, what a new Route should have.
	noNewRoutes bool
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

// merge brings a Route's map in step. It also returns the copies that it removed
// only because they are now withheld. A Route that is yet to be made is never frozen.
func (o offer) merge(have map[string]string, copies labelsync.Record, exists bool) (_ labelsync.Result, withheld []string) {
	wanted, frozen := o.allowed, o.frozen && exists
	if frozen {
		wanted = map[string]string{}
		for _, key := range copies.Keys() {
			if value, ok := have[key]; ok && o.decide(key).Copy {
				wanted[key] = value
			}
		}
	}
	result := labelsync.Merge(wanted, have, copies, nil)
	for _, change := range result.Changes {
		if _, offered := o.withheld[change.Key]; change.Op == labelsync.Removed && (offered || frozen) {
			withheld = append(withheld, change.Key)
		}
	}
	return result, withheld
}

// startCopying applies the policy and the limit to the Gateway's metadata.
func (p *planner) startCopying(hosts, routes int) {
	s, c := p.Source, &p.copier
	c.labels = newOffer(s.Labels, p.Policy.Labels(), s.ExcludeLabels)
	c.annotations = newOffer(s.Annotations, p.Policy.Annotations(), s.ExcludeAnnotations)
	p.result.Withheld, p.result.WithheldAnnotations = c.labels.withheld, c.annotations.withheld
	c.labels.frozen = c.labels.frozen || s.FreezeLabels
	// The garbage collector deletes the Routes that such a Gateway owns, and waits for them to stay away.
	collected := p.names.gatewayAPI && s.DeletionTimestamp != nil
	c.noNewRoutes = s.ExcludeLabels.Invalid || s.ExcludeAnnotations.Invalid || collected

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
		p.warn(route.ReasonRefused, "the Gateway's labels and annotations, copied for each host, would pass the limit of %d MiB, so it gets no new Route and "+
			"its %s do not follow; split the Gateway, or withhold keys with %s or %s",
			MaxCopiedBytes>>20, stuck, gateway.ExcludeLabelsAnnotation, gateway.ExcludeAnnotationsAnnotation)
	}
}
