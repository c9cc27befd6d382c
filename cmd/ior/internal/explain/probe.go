package explain

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"golang.org/x/exp/slices"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/workqueue"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// ProbeTimeout limits each request of a probe. They are all sent at once.
const ProbeTimeout = 5 * time.Second

// Responder is who answered a probe.
type Responder string

// The responders, in the order in which a request passes them.
const (
	Nobody      Responder = "nobody"
	Router      Responder = "router"
	Gateway     Responder = "gateway"
	Application Responder = "application"
)

// Reply is what came of one request through one router.
type Reply struct {
	Router string `json:"router"`
	// Address and AnsweredBy are empty if the router's address is not known, so that nothing was sent.
	Address    string    `json:"address,omitempty"`
	AnsweredBy Responder `json:"answeredBy,omitempty"`
	Status     int       `json:"status,omitempty"`
	Detail     string    `json:"detail"`
	// Serves is set if the request was passed on, or redirected. ShouldServe is what the objects say of that.
	Serves      bool `json:"serves"`
	ShouldServe bool `json:"shouldServe"`

	// from is our own end of the connection, and closed is set if the other end closed it without a word.
	from   netip.Addr
	closed bool
}

// Probe sends one GET through each router. addresses gives HOST:PORT by router, in place of the router's own name.
func (x *Explanation) Probe(ctx context.Context, addresses map[string]string) error {
	t := x.traces[0]
	host, path := kube.Or(x.subject.Host, t.Host), kube.Or(x.subject.Path, t.Path)
	if host == "" || strings.ContainsAny(host, "*<") {
		return errors.New("--probe needs a host that a client could ask for; name one, or a URL")
	}
	scheme, port := "http", "80"
	if x.subject.Scheme == "https" || x.subject.Scheme == "" && t.TLS != "" {
		scheme, port = "https", "443"
	}
	if path == "" && len(t.taking) > 0 && t.taking[0].kind != byRegex {
		path = t.taking[0].path
	}
	path = "/" + strings.TrimPrefix(path, "/")

	routers, given := sets.KeySet(x.state.Routers.Routers), sets.KeySet(addresses)
	for _, a := range t.answers {
		routers.Insert(a.Router)
	}
	if unknown := sets.List(given.Difference(routers)); len(unknown) > 0 && !x.state.RoutersAssumed() && !x.state.Routers.Incomplete {
		return fmt.Errorf("--probe-address: there is no router %.100q; there is %s", unknown[0], route.Some(sets.List(routers)))
	}
	for _, name := range sets.List(routers.Union(given)) {
		address := kube.Or(addresses[name], x.addressOf(name, port))
		x.replies = append(x.replies, Reply{Router: name, Address: address, Detail: "give its address with --probe-address"})
	}
	if !slices.ContainsFunc(x.replies, func(r Reply) bool { return r.Address != "" }) {
		return errors.New("--probe: no router's address is known; give one with --probe-address ROUTER=HOST:PORT")
	}
	workqueue.ParallelizeUntil(ctx, len(x.replies), len(x.replies), func(i int) {
		if reply := &x.replies[i]; reply.Address != "" {
			reply.send(ctx, scheme+"://"+host+path)
			x.compare(reply, simulate.Request{Secure: scheme == "https", Path: path})
		}
	})
	return ctx.Err()
}

// addressOf returns a port at the name that OpenShift gives a router in DNS, or "" if that is not known.
func (x *Explanation) addressOf(router, port string) string {
	if domain := x.state.Routers.Routers[router].Domain; domain != "" {
		return net.JoinHostPort("router-"+router+"."+domain, port)
	}
	if r := x.traces[0].route; r != nil && x.Live {
		if entry, _ := statusEntry(r, router); entry.RouterCanonicalHostname != "" {
			return net.JoinHostPort(entry.RouterCanonicalHostname, port)
		}
	}
	return ""
}

// send asks r.Address for url. It uses no proxy, follows no redirect and reads no body.
func (r *Reply) send(ctx context.Context, url string) {
	ctx, cancel := context.WithTimeout(ctx, ProbeTimeout)
	defer cancel()
	r.AnsweredBy = Nobody
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	var connection net.Conn
	if err == nil {
		connection, err = (&net.Dialer{}).DialContext(ctx, "tcp", r.Address)
	}
	if err != nil {
		r.Detail = err.Error()
		return
	}
	defer func() { _ = connection.Close() }()
	r.from = connection.LocalAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	request.Header.Set("User-Agent", "ior-explain")
	transport := &http.Transport{
		DialContext: func(context.Context, string, string) (net.Conn, error) { return connection, nil },
		// The probe sends nothing secret, and asks only who answers. A router that lacks the host shows another's certificate.
		TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	var failure *net.OpError
	switch {
	case err == nil:
		_ = response.Body.Close()
		r.read(response)
	case ctx.Err() != nil:
		r.Detail = "no answer within " + ProbeTimeout.String()
	case errors.As(err, &failure) && failure.Op == "remote error" &&
		(strings.Contains(err.Error(), "certificate") || strings.Contains(err.Error(), "handshake")):
		r.AnsweredBy, r.Detail = Gateway, "it asks for a client certificate: "+failure.Err.Error()
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || failure != nil || strings.Contains(err.Error(), "closed"):
		r.AnsweredBy, r.Detail, r.closed = Router, "the connection was closed", true
	default:
		r.Detail = fmt.Sprintf("%.200v", err)
	}
}

// read tells the responders apart. Envoy names itself in Server, and says how long the application took if it has asked one.
// HAProxy's own answers have no Server and no Date.
func (r *Reply) read(response *http.Response) {
	header, status := response.Header, response.StatusCode
	r.Status, r.Detail = status, strings.TrimSpace(fmt.Sprintf("%d %s", status, http.StatusText(status)))
	redirect := status/100 == 3
	bare := header.Get("Server") == "" && (header.Get("Date") == "" || strings.Contains(header.Get("Cache-Control"), "no-cache"))
	switch {
	case header.Get("X-Envoy-Upstream-Service-Time") != "" || status < 300:
		r.AnsweredBy, r.Serves = Application, true
	case strings.Contains(header.Get("Server"), "envoy"):
		r.AnsweredBy, r.Serves = Gateway, status != http.StatusNotFound && status < 500
	case header.Get("Server") == "" && status == http.StatusServiceUnavailable, bare && (status > 500 || redirect):
		r.AnsweredBy, r.Serves = Router, redirect
	default:
		r.AnsweredBy, r.Serves = Application, true
	}
	if redirect {
		r.Detail += fmt.Sprintf(", to %.200s", header.Get("Location"))
		r.Serves = header.Get("Location") != response.Request.URL.String()
	}
}

// compare sets what a router should have done: serve the request if it has admitted a Route of the subject for it, which
// the host's rule lets it have and whose allowlist has our address.
func (x *Explanation) compare(r *Reply, request simulate.Request) {
	admitted := kube.Filter(admittedBy(r.Router, x.sameHost()), func(t *trace) bool { return x.ruleAllows(t, r.Router) })
	i, redirected := simulate.Choose(exposuresOf(admitted), request)
	if r.ShouldServe = i >= 0; i < 0 {
		// The gateway's 404 still shows that this router lets requests in.
		r.Serves = r.Serves || r.AnsweredBy == Gateway
		return
	}
	t := admitted[i]
	if r.AnsweredBy == Gateway && r.Status == 0 {
		r.Serves = t.answering == nil || t.answering.isMutual()
	}
	own, _ := route.ParseAllowlist(r.from.String())
	listed := t.Allowlist.Covers(own) && !t.restricted
	switch {
	case r.closed && !listed:
		r.ShouldServe = false
		r.Detail = fmt.Sprintf("the connection was closed, as the allowlist does for an address that it lacks; ours is %s", r.from)
	case r.Serves && !listed && !t.restricted && !redirected:
		// Behind NAT, the router sees another address than ours.
		r.ShouldServe, r.Detail = r.from.IsPrivate(), r.Detail+fmt.Sprintf(", though the allowlist lacks our address %s", r.from)
	}
}

// ruleAllows reports whether the host rules let t's host be on a router.
func (x *Explanation) ruleAllows(t *trace, router string) bool {
	var owner string
	if t.plan != nil {
		owner = t.plan.Ref.Namespace
	} else {
		owner = t.route.Namespace
	}
	allowed := x.Rules.For(t.Host, owner).Routers
	return allowed == nil || allowed.Has(router)
}

// ProbeFailed reports whether a router that should serve the host did not, or one that should not did.
func (x *Explanation) ProbeFailed() bool {
	return slices.ContainsFunc(x.replies, func(r Reply) bool { return r.Serves != r.ShouldServe })
}

func (r Reply) describe() item {
	text := fmt.Sprintf("%s answered at %s: %s", r.AnsweredBy, r.Address, r.Detail)
	if r.Address == "" {
		text = "not probed: " + r.Detail
	} else if r.AnsweredBy != Nobody {
		text = "the " + text
	}
	if r.Serves && !r.ShouldServe {
		text += "; this router should not serve the host"
	} else if r.ShouldServe && !r.Serves {
		text += "; this router should serve the host"
	}
	return item{r.Router, text}
}
