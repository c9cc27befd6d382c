package gatewayapi

import (
	"fmt"

	"golang.org/x/exp/slices"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// standing is what a status allows a hostname. If several statuses apply, the strictest, which is the greatest, decides.
type standing int

const (
	// accepted gives a host its first Route.
	accepted standing = iota
	// unproven lets a host keep the Route that it has, but gives it none.
	unproven
	// refused takes the host away.
	refused
)

// verdict is a standing, and the objection that is behind it if there is one.
type verdict struct {
	standing          standing
	objection, remedy string
}

// and returns the verdict on what needs both v and other.
func (v verdict) and(other verdict) verdict {
	if other.standing > v.standing || other.standing == v.standing && v.objection == "" {
		return other
	}
	return v
}

type condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason"`
	ObservedGeneration int64                  `json:"observedGeneration"`
}

type conditions []condition

func (all conditions) find(kind string, status metav1.ConditionStatus) *condition {
	if i := slices.IndexFunc(all, func(c condition) bool { return c.Type == kind && c.Status == status }); i >= 0 {
		return &all[i]
	}
	return nil
}

// verdict returns the verdict that the condition causes. It quotes the reason and not the message, which can name another
// team's objects.
func (c *condition) verdict(s standing, subject string, holder Object) verdict {
	return verdict{
		standing:  s,
		objection: fmt.Sprintf("%s has the condition %s=%s (%.64q)", subject, c.Type, c.Status, c.Reason),
		remedy:    fmt.Sprintf("see the status of %s, and correct what it names", holder),
	}
}

// acceptance judges a route or a ListenerSet. Accepted=True counts even if it predates the last edit, or if another
// revision of istiod says False. Accepted=False proves nothing if it predates the last edit.
func (all conditions) acceptance(of Object, generation int64) verdict {
	if all.find("Accepted", metav1.ConditionTrue) != nil {
		return verdict{}
	}
	c := all.find("Accepted", metav1.ConditionFalse)
	if c == nil || c.ObservedGeneration != 0 && c.ObservedGeneration < generation {
		return verdict{standing: unproven}
	}
	return c.verdict(refused, of.String(), of)
}

// ofListener judges a listener, which is accepted until its status objects. Only Accepted=False refuses it: a
// certificate that is missing for a while must not take a host's TLS away.
func (all conditions) ofListener(l *listenerSpec, generation int64) verdict {
	if c := all.find("Accepted", metav1.ConditionFalse); c != nil {
		return c.verdict(all.acceptance(l.Owner, generation).standing, l.String(), l.Owner)
	}
	if all.find("Programmed", metav1.ConditionTrue) != nil {
		return verdict{}
	}
	unresolved := all.find("ResolvedRefs", metav1.ConditionFalse)
	if unresolved != nil && unresolved.Reason == "InvalidRouteKinds" {
		unresolved = nil // its other kinds are served
	}
	c := kube.Or(all.find("Conflicted", metav1.ConditionTrue), unresolved, all.find("Programmed", metav1.ConditionFalse))
	if c != nil {
		return c.verdict(unproven, l.String(), l.Owner)
	}
	return verdict{}
}
