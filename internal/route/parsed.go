package route

import (
	"encoding/json"

	routev1 "github.com/openshift/api/route/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Parsed is what has been read from a Route's spec and status. Each half counts only while the Route has the very bytes
// that it was read from, so a copy of the Route can be given another spec or status.
type Parsed struct {
	specFrom, statusFrom *byte
	spec                 routev1.RouteSpec
	admissions           []Admission
}

// maxParsedSpec keeps a certificate from being held twice.
const maxParsedSpec = 1 << 10

// Parse sets r.Parsed, which spares SpecOf and AdmissionsOf their decoding.
func Parse(r *Route) {
	p := &Parsed{statusFrom: startOf(r.Status), admissions: AdmissionsOf(r)}
	if len(r.Spec) <= maxParsedSpec {
		p.specFrom, p.spec = startOf(r.Spec), SpecOf(r)
		p.spec.To.Kind, p.spec.To.Name = kube.Intern(p.spec.To.Kind), kube.Intern(p.spec.To.Name)
	}
	r.Parsed = p
}

// Digest readies r for a cache. It parses r, and cuts the status down to what AdmissionsOf reads, which most Routes then
// share. Such a status must never be written.
func Digest(r *Route) {
	Parse(r)
	if len(r.Parsed.admissions) == 0 {
		return
	}
	text, _ := json.Marshal(routev1.RouteStatus{Ingress: kube.Map(r.Parsed.admissions, Admission.entry)}) // it holds strings and times
	r.Status = kube.InternBytes(text)
	r.Parsed.statusFrom = startOf(r.Status)
}

func (a Admission) entry() routev1.RouteIngress {
	entry := routev1.RouteIngress{RouterName: a.Router}
	if a.Rejection != nil {
		entry.Conditions = append(entry.Conditions, *a.Rejection)
	} else if a.Admitted {
		entry.Conditions = append(entry.Conditions, routev1.RouteIngressCondition{Type: routev1.RouteAdmitted, Status: corev1.ConditionTrue})
	}
	return entry
}

// StatusKeeping returns r's status with the entries of some routers only. It edits the JSON, so that they keep every
// field. It reports false if the status is not as OpenShift has it.
func StatusKeeping(r *Route, keep func(router string) bool) (json.RawMessage, bool) {
	admissions := AdmissionsOf(r)
	var status map[string]json.RawMessage
	var entries []json.RawMessage
	if json.Unmarshal(r.Status, &status) != nil || json.Unmarshal(status["ingress"], &entries) != nil || len(entries) != len(admissions) {
		return nil, false
	}
	kept := []json.RawMessage{}
	for i, entry := range entries {
		if keep(admissions[i].Router) {
			kept = append(kept, entry)
		}
	}
	status["ingress"], _ = json.Marshal(kept) // it is all JSON that was just read
	text, _ := json.Marshal(status)
	return text, true
}

func startOf(text json.RawMessage) *byte {
	if len(text) == 0 {
		return nil
	}
	return &text[0]
}

// SpecOf reads r's spec. A field that does not fit its type stays empty. Do not modify what the result points to.
func SpecOf(r *Route) routev1.RouteSpec {
	if r.Parsed != nil && r.Parsed.specFrom != nil && r.Parsed.specFrom == startOf(r.Spec) {
		return r.Parsed.spec
	}
	var spec routev1.RouteSpec
	_ = json.Unmarshal(r.Spec, &spec)
	return spec
}

// Admission is what one router's entry in a Route's status says. It may say neither yes nor no.
type Admission struct {
	Router    string
	Admitted  bool
	Rejection *routev1.RouteIngressCondition
}

// AdmissionsOf has an Admission for each entry of r's status, in order. Do not modify the result.
func AdmissionsOf(r *Route) []Admission {
	if r.Parsed != nil && r.Parsed.statusFrom == startOf(r.Status) {
		return r.Parsed.admissions
	}
	entries := StatusOf(r).Ingress
	admissions := make([]Admission, len(entries))
	for i, entry := range entries {
		a := Admission{Router: kube.Intern(entry.RouterName), Rejection: Rejection(entry)}
		for _, condition := range entry.Conditions {
			if condition.Type == routev1.RouteAdmitted && condition.Status == corev1.ConditionTrue {
				a.Admitted = a.Rejection == nil
			}
		}
		admissions[i] = a
	}
	return admissions
}
