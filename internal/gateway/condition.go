package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	routev1 "github.com/openshift/api/route/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// RoutesReady is the type of the status condition that tells a Gateway's team about its Routes, which they may not be
// allowed to read. It is true if every host has an admitted Route and no warning stands.
const RoutesReady = "maistra.io/RoutesReady"

// The reasons of RoutesReady, besides those of warnings.
const (
	// ReasonAdmitted is the one reason of a true condition.
	ReasonAdmitted = "Admitted"
	// ReasonPending says that a host is waiting for its Route, or the Route for a router's verdict.
	ReasonPending = "Pending"
	// ReasonNoRouter says that no router selects one of the Routes.
	ReasonNoRouter = "NoRouter"
)

// MaxConditionBytes limits the message of RoutesReady. Every istiod is sent every Gateway.
const MaxConditionBytes = 4096

// Condition returns RoutesReady from the Gateway's status, or nil. Its ObservedGeneration is 0 if an istiod that
// predates the field has rewritten the status.
func (s *Source) Condition() *metav1.Condition {
	if !bytes.Contains(s.Status, []byte(RoutesReady)) {
		return nil
	}
	var status struct{ Conditions []json.RawMessage }
	_ = json.Unmarshal(s.Status, &status) // what does not fit holds no condition
	for _, raw := range status.Conditions {
		var c struct {
			metav1.Condition
			// Istio writes a 64-bit number as a string.
			ObservedGeneration json.Number `json:"observedGeneration"`
		}
		if json.Unmarshal(raw, &c) == nil && c.Type == RoutesReady {
			c.Condition.ObservedGeneration, _ = c.ObservedGeneration.Int64()
			return &c.Condition
		}
	}
	return nil
}

// StatusWith returns the Gateway's status with condition as its RoutesReady, or with none for nil. Whatever others
// have written there stays, in its order.
func (s *Source) StatusWith(condition *metav1.Condition) (json.RawMessage, error) {
	status, statusErr := DecodeField[map[string]json.RawMessage]("status", s.Status)
	old, conditionsErr := DecodeField[[]json.RawMessage]("status.conditions", status["conditions"])
	if err := errors.Join(statusErr, conditionsErr); err != nil {
		return nil, err
	}
	if status == nil {
		status = map[string]json.RawMessage{}
	}

	var ours, conditions []json.RawMessage
	if condition != nil {
		raw, _ := json.Marshal(condition) // it holds strings, a number and a time
		ours = append(ours, raw)
	}
	for _, raw := range old {
		var c struct{ Type string }
		if json.Unmarshal(raw, &c) == nil && c.Type == RoutesReady {
			conditions, ours = append(conditions, ours...), nil
		} else {
			conditions = append(conditions, raw)
		}
	}
	conditions = append(conditions, ours...)
	delete(status, "conditions")
	if len(conditions) > 0 {
		status["conditions"], _ = json.Marshal(conditions) // it is all JSON
	}
	return json.Marshal(status)
}

// Readiness is the message of RoutesReady. As text, it gives the warnings, and then a line for each Route:
//
//	warning NoBackend new.example.com: no Service leads to ...
//	remedy check that ...
//	host new.example.com: route=none warnings=NoBackend
//	host shop.example.com: routers=default,private tls=passthrough http=Redirect allowlist
//	and 212 more
type Readiness struct {
	// Warnings name their hosts as Hosts does.
	Warnings []route.Warning
	// Hosts has two entries for a host that has a Route for each scheme.
	Hosts []HostReadiness
	// Omitted counts the warnings and hosts that did not fit in MaxConditionBytes.
	Omitted int
}

// HostReadiness is how one Route serves its host.
type HostReadiness struct {
	// Host is the name that a client asks for, or "*." and a domain.
	Host string
	// NoRoute is set if the host has none. Only Warnings is then filled in.
	NoRoute bool
	// Routers have admitted the Route.
	Routers []string
	// TLS is empty for plain HTTP.
	TLS routev1.TLSTerminationType
	// HTTP is what a Route with TLS does with plain HTTP. It is empty if it serves none.
	HTTP routev1.InsecureEdgeTerminationPolicyType
	// Allowlist is set if the Route takes some addresses only.
	Allowlist bool
	// Warnings are the reasons of those that stand for this host, or for all.
	Warnings []string
}

const (
	warningPrefix = "warning "
	remedyPrefix  = "remedy "
	hostPrefix    = "host "
	omittedFormat = "and %d more"
	none          = "none"
)

func (h HostReadiness) String() string {
	words := []string{"routers=" + kube.Or(strings.Join(h.Routers, ","), none), "tls=" + kube.Or(string(h.TLS), none)}
	if h.NoRoute {
		words = []string{"route=" + none}
	}
	if h.HTTP != "" {
		words = append(words, "http="+string(h.HTTP))
	}
	if h.Allowlist {
		words = append(words, "allowlist")
	}
	if len(h.Warnings) > 0 {
		words = append(words, "warnings="+strings.Join(h.Warnings, ","))
	}
	return h.Host + ": " + strings.Join(words, " ")
}

// String gives the warnings half of the room at most, and the rest to the first hosts.
func (r Readiness) String() string {
	const roomForOmitted = 32
	var lines []string
	size, omitted := 0, r.Omitted
	add := func(line string, limit int) (fits bool) {
		if size+len(line) >= limit {
			omitted++
			return false
		}
		lines, size = append(lines, line), size+len(line)+1
		return true
	}
	for _, warning := range r.Warnings {
		line := route.Printable(strings.TrimSpace(warningPrefix+warning.Reason+" "+warning.Host) + ": " + warning.Message)
		if warning.Remedy != "" {
			line += "\n" + remedyPrefix + route.Printable(warning.Remedy)
		}
		add(line, MaxConditionBytes/2)
	}
	for i, host := range r.Hosts {
		if !add(hostPrefix+route.Printable(host.String()), MaxConditionBytes-roomForOmitted) {
			omitted += len(r.Hosts) - i - 1
			break
		}
	}
	if omitted > 0 {
		lines = append(lines, fmt.Sprintf(omittedFormat, omitted))
	}
	return strings.Join(lines, "\n")
}

// ParseReadiness reads the message of RoutesReady. It skips the lines and words that a later release may add.
func ParseReadiness(message string) (r Readiness) {
	for _, line := range strings.Split(message, "\n") {
		if warning, ok := strings.CutPrefix(line, warningPrefix); ok {
			subject, text, _ := strings.Cut(warning, ": ")
			reason, host, _ := strings.Cut(subject, " ")
			r.Warnings = append(r.Warnings, route.Warning{Reason: reason, Host: host, Message: text})
		} else if remedy, ok := strings.CutPrefix(line, remedyPrefix); ok && len(r.Warnings) > 0 {
			r.Warnings[len(r.Warnings)-1].Remedy = remedy
		} else if host, ok := strings.CutPrefix(line, hostPrefix); ok {
			r.Hosts = append(r.Hosts, parseHostReadiness(host))
		} else {
			_, _ = fmt.Sscanf(line, omittedFormat, &r.Omitted)
		}
	}
	return r
}

func parseHostReadiness(line string) HostReadiness {
	host, rest, _ := strings.Cut(line, ": ")
	h := HostReadiness{Host: host}
	for _, word := range strings.Fields(rest) {
		switch name, value, _ := strings.Cut(word, "="); {
		case name == "route":
			h.NoRoute = value == none
		case name == "warnings":
			h.Warnings = strings.Split(value, ",")
		case value == none:
		case name == "routers":
			h.Routers = strings.Split(value, ",")
		case name == "tls":
			h.TLS = routev1.TLSTerminationType(value)
		case name == "http":
			h.HTTP = routev1.InsecureEdgeTerminationPolicyType(value)
		case name == "allowlist":
			h.Allowlist = true
		}
	}
	return h
}
