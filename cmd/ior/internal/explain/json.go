package explain

import (
	"fmt"
	"io"

	routev1 "github.com/openshift/api/route/v1"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/route"
)

// Answer is the output of `ior explain -o json`. Programs read it: add to its
// fields and values, and never rename or remove one.
type Answer struct {
	Subject string `json:"subject"`
	Judgement
	// Hosts has an entry for each Route that bears on the subject, or is missing. The one that decides is first.
	Hosts []Host   `json:"hosts"`
	Notes []string `json:"notes"`
}

// Judgement is a verdict and, unless that is Served, its grounds.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
	Cause   string  `json:"cause,omitempty"`
	Remedy  string  `json:"remedy,omitempty"`
}

// Host is the way of one host through one Route.
type Host struct {
	Host string `json:"host"`
	Path string `json:"path,omitempty"`
	Judgement
	Source *simulate.Ref `json:"source,omitempty"`
	// Route and Service are absent if there is no Route, or if FromCondition is set because it may not be read.
	Route         string `json:"route,omitempty"`
	Service       string `json:"service,omitempty"`
	FromCondition bool   `json:"fromCondition,omitempty"`

	TLS       routev1.TLSTerminationType                `json:"tls,omitempty"`
	Insecure  routev1.InsecureEdgeTerminationPolicyType `json:"insecure,omitempty"`
	Allowlist []string                                  `json:"allowlist,omitempty"`
	Routers   []simulate.Answer                         `json:"routers"`
	Warnings  []Warning                                 `json:"warnings,omitempty"`
}

// Warning is one of the controller's.
type Warning struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

func judgementOf(f *fault) Judgement {
	if f == nil {
		return Judgement{Verdict: Served}
	}
	return Judgement{Verdict: f.verdict(), Reason: f.reason, Cause: f.cause, Remedy: f.remedy}
}

// WriteJSON prints the explanation as an Answer.
func (x *Explanation) WriteJSON(w io.Writer) error {
	answer := Answer{Subject: x.subject.String(), Judgement: judgementOf(x.traces[0].fault), Hosts: []Host{},
		Notes: x.AllNotes()}
	for _, t := range x.traces {
		if t.Host != "" && (t.plan != nil || t.route != nil) {
			answer.Hosts = append(answer.Hosts, hostOf(t))
		}
	}
	text, err := JSON(answer, "")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s\n", text)
	}
	return err
}

func hostOf(t *trace) Host {
	h := Host{
		Host: t.Host, Path: t.Path, Judgement: judgementOf(t.fault), FromCondition: t.reported,
		Routers: append([]simulate.Answer{}, t.answers...),
	}
	if t.plan != nil {
		h.Source = &t.plan.Ref
	}
	if t.route != nil {
		h.Route, h.Service = t.route.Key().String(), route.ServiceOf(t.route).String()
	}
	if t.route != nil || t.reported {
		h.TLS, h.Insecure, h.Allowlist = t.TLS, t.Insecure, t.Allowlist.Strings()
	}
	for _, w := range t.warnings {
		h.Warnings = append(h.Warnings, Warning{Reason: w.Reason, Message: w.Message, Remedy: w.Remedy})
	}
	return h
}
