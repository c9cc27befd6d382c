package explain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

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
	// Probes has each router's reply, with --probe.
	Probes []Reply `json:"probes,omitempty"`
}

// Judgement is a verdict and, unless that is Served, its grounds.
type Judgement struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason,omitempty"`
	Cause   string  `json:"cause,omitempty"`
	Remedy  string  `json:"remedy,omitempty"`
	// Rule is the host rule, as YAML, that would end an ExposureHeld.
	Rule string `json:"rule,omitempty"`
}

// Verdict is about a cluster as it is, or about files as the controllers would leave them.
type Verdict string

// The verdicts.
const (
	Served    Verdict = "Served"
	NotServed Verdict = "NotServed"
	Unknown   Verdict = "Unknown"
)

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
	Routers   []simulate.Verdict                        `json:"routers"`
	Warnings  []Warning                                 `json:"warnings,omitempty"`

	// Hops ends with the one that fails, if one does.
	Hops []Hop `json:"hops,omitempty"`
	// Server answers for the host, and Takers have its rules for it. Each is absent if it is not known.
	Server *Server `json:"server,omitempty"`
	Takers []Taker `json:"takers,omitempty"`
}

// Hop is one step of a request's way.
type Hop struct {
	Name   string `json:"name"`
	Result Result `json:"result"`
	Detail string `json:"detail"`
}

// Result is what the check of a Hop has found.
type Result string

// The results.
const (
	Passed     Result = "Passed"
	Failed     Result = "Failed"
	NotChecked Result = "NotChecked"
)

// Server is a server of an Istio Gateway, or a listener of a Gateway API Gateway.
type Server struct {
	Gateway simulate.Ref `json:"gateway"`
	Port    uint32       `json:"port"`
	// TLSMode is in Istio's words, and is empty for plain text.
	TLSMode                   string `json:"tlsMode,omitempty"`
	RequiresClientCertificate bool   `json:"requiresClientCertificate,omitempty"`
}

// Taker is a VirtualService, or a route of Gateway API, that takes some of a host's requests.
type Taker struct {
	simulate.Ref
	// Paths has "/login" for a path, "/api*" for a prefix, "~" before a regular expression, and "*" for every path.
	Paths []string `json:"paths"`
}

// Warning is something wrong that does not decide the verdict.
type Warning struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
	Rule    string `json:"rule,omitempty"`
}

// WriteJSON prints the explanation as an Answer.
func (x *Explanation) WriteJSON(w io.Writer) error {
	answer := Answer{Subject: x.subject.String(), Judgement: x.traces[0].Judgement, Hosts: []Host{},
		Notes: x.AllNotes(), Probes: x.replies}
	for _, t := range x.traces {
		if t.Host != "" && t.exists() {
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
		Host: t.Host, Path: t.Path, Judgement: t.Judgement, FromCondition: t.reported,
		Routers: append([]simulate.Verdict{}, t.answers...), Hops: t.hops, Takers: t.takers,
	}
	if s := t.answering; s != nil {
		h.Server = &Server{Gateway: s.Gateway, Port: s.Port, TLSMode: s.TLSMode, RequiresClientCertificate: s.isMutual()}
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
		h.Warnings = append(h.Warnings, Warning{Reason: w.Reason, Message: w.Message, Remedy: w.Remedy, Rule: w.Rule})
	}
	return h
}

// JSON returns value as indented JSON, each line but the first after prefix. It escapes the control and format
// characters that encoding/json leaves raw, so that what users wrote cannot drive a terminal or reorder a line.
func JSON(value any, prefix string) ([]byte, error) {
	text, err := json.MarshalIndent(value, prefix, "  ")
	if err != nil || bytes.IndexFunc(text, isHidden) < 0 {
		return text, err
	}
	var escaped []byte
	for _, r := range string(text) {
		if !isHidden(r) {
			escaped = utf8.AppendRune(escaped, r)
			continue
		}
		for _, unit := range utf16.Encode([]rune{r}) {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped, nil
}

// isHidden reports whether r is a control or format character beyond ASCII.
func isHidden(r rune) bool { return r > '~' && !strconv.IsGraphic(r) }
