package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/rest"
)

// Call is one request to the API server.
type Call struct {
	Verb, Resource, Namespace, Name string
	Subresource                     string
	// Labels are those of the object that is created or updated.
	Labels map[string]string
	// Paged is set on a list that asks for a limited number of objects.
	Paged bool
}

// Writes reports whether the call can change anything.
func (c Call) Writes() bool { return c.Verb != "get" && c.Verb != "list" && c.Verb != "watch" }

// Fault is what a Proxy does to a call: nothing, one of the constants, or an HTTP status to answer with.
type Fault int

// The faults that are no status.
const (
	Pass Fault = iota
	// LoseRequest hangs up without passing the call on, and LoseResponse after it.
	LoseRequest
	LoseResponse
)

// Proxy stands between a controller and the API server, on loopback.
type Proxy struct {
	server *httptest.Server

	mu      sync.Mutex
	watches context.Context
	drop    context.CancelFunc
}

var reasons = map[Fault]metav1.StatusReason{
	http.StatusConflict: metav1.StatusReasonConflict, http.StatusTooManyRequests: metav1.StatusReasonTooManyRequests,
	http.StatusInternalServerError: metav1.StatusReasonInternalError, http.StatusGatewayTimeout: metav1.StatusReasonTimeout,
	http.StatusForbidden: metav1.StatusReasonForbidden,
}

// NewProxy forwards calls with the credentials in config, unless intercept says otherwise.
func NewProxy(config *rest.Config, intercept func(Call) Fault) (*Proxy, error) {
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, err
	}
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.FlushInterval, forward.ErrorLog = -1, log.New(io.Discard, "", 0)
	if forward.Transport, err = rest.TransportFor(config); err != nil {
		return nil, err
	}
	p := &Proxy{}
	p.watches, p.drop = context.WithCancel(context.Background())
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call := parseCall(r)
		switch fault := intercept(call); fault {
		case Pass:
			if call.Verb == "watch" {
				ctx, cancel := context.WithCancel(r.Context())
				defer cancel()
				p.mu.Lock()
				defer context.AfterFunc(p.watches, cancel)()
				p.mu.Unlock()
				r = r.WithContext(ctx)
			}
			forward.ServeHTTP(w, r)
		case LoseResponse, LoseRequest:
			if fault == LoseResponse && call.Verb != "watch" {
				forward.ServeHTTP(httptest.NewRecorder(), r)
			}
			panic(http.ErrAbortHandler)
		default:
			w.Header().Set("Content-Type", "application/json")
			if fault == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "0")
			}
			w.WriteHeader(int(fault))
			_ = json.NewEncoder(w).Encode(metav1.Status{ // the caller may have gone
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
				Status:   metav1.StatusFailure, Code: int32(fault), Reason: reasons[fault], Message: "injected fault",
			})
		}
	}))
	return p, nil
}

var requestInfo = request.RequestInfoFactory{APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api")}

func parseCall(r *http.Request) Call {
	info, _ := requestInfo.NewRequestInfo(r) // on an error it holds what could be read
	call := Call{Verb: info.Verb, Resource: info.Resource, Subresource: info.Subresource, Namespace: info.Namespace, Name: info.Name}
	call.Paged = r.URL.Query().Has("limit")
	body, _ := io.ReadAll(r.Body) // the server refuses a body that was cut short
	r.Body = io.NopCloser(bytes.NewReader(body))
	var object metav1.PartialObjectMetadata
	if json.Unmarshal(body, &object) == nil && object.Name != "" {
		call.Name, call.Labels = object.Name, object.Labels
	}
	return call
}

// Config leads to the proxy.
func (p *Proxy) Config() *rest.Config { return &rest.Config{Host: p.server.URL} }

// DropWatches cuts every open watch.
func (p *Proxy) DropWatches() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.drop()
	p.watches, p.drop = context.WithCancel(context.Background())
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.server.CloseClientConnections()
	p.server.Close()
}
