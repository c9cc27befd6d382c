package fakeapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
)

// request is an HTTP request in Kubernetes' terms.
type request struct {
	*http.Request
	selection
	verb string
	body []byte
}

func (r *request) String() string {
	return strings.TrimSuffix(fmt.Sprintf("%s %s %s/%s", r.verb, r.resource.Resource, r.namespace, r.name), "/")
}

func parse(in *http.Request) (r *request, err error) {
	r = &request{Request: in}
	// The path is /api/VERSION or /apis/GROUP/VERSION, then [namespaces/NAMESPACE/]RESOURCE[/NAME[/status]].
	path := strings.Split(strings.Replace(in.URL.Path, "/api/", "/apis//", 1), "/")
	path = append(path, make([]string, 8)...)[2:]
	r.resource.Group, r.resource.Version, path = path[0], path[1], path[2:]
	if path[0] == "namespaces" && path[2] != "" {
		r.namespace, path = path[1], path[2:]
	}
	r.resource.Resource, r.name = path[0], path[1]

	query := in.URL.Query()
	switch {
	case in.Method == http.MethodPost:
		r.verb = "create"
	case in.Method != http.MethodGet && path[2] == "status":
		r.verb = "update-status"
	case in.Method == http.MethodPut:
		r.verb = "update"
	case in.Method != http.MethodGet || r.name != "":
		r.verb = strings.ToLower(in.Method)
	case query.Has("watch"):
		r.verb = "informer watch"
	case query.Has("limit"):
		// Only an informer lists in pages.
		r.verb = "informer list"
	default:
		r.verb = "list"
	}
	if r.labels, err = labels.Parse(query.Get("labelSelector")); err != nil {
		return nil, err
	}
	if r.fields, err = fields.ParseSelector(query.Get("fieldSelector")); err != nil || in.Body == nil {
		return r, err
	}
	r.body, err = io.ReadAll(in.Body)
	if r.verb == "create" {
		var object struct{ Metadata struct{ Name string } }
		err = errors.Join(err, json.Unmarshal(r.body, &object))
		r.name = object.Metadata.Name
	}
	return r, errors.Join(err, in.Body.Close())
}

type transport struct{ *API }

// RoundTrip answers an error of Kubernetes' with its Status. Any other stands for a broken connection.
func (t transport) RoundTrip(in *http.Request) (*http.Response, error) {
	response := &http.Response{
		Request: in, StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}},
	}
	r, err := parse(in)
	if err == nil {
		response.Body, err = t.serve(r)
	}
	var failure apierrors.APIStatus
	if errors.As(err, &failure) {
		status := failure.Status()
		status.APIVersion, status.Kind, response.StatusCode = "v1", "Status", int(status.Code)
		response.Body, err = encode(status, nil)
	}
	if err != nil {
		return nil, err
	}
	return response, nil
}

func encode[T any](value T, err error) (io.ReadCloser, error) {
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(value)
	return io.NopCloser(bytes.NewReader(text)), err
}

func (a *API) serve(r *request) (io.ReadCloser, error) {
	// As with a real connection, a request whose context has ended is not sent.
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	call := r.String()
	if wait := a.delays[call]; wait != nil {
		delete(a.delays, call)
		a.mu.Unlock()
		wait()
		a.mu.Lock()
	}
	a.record(r)
	for prefix, err := range a.failures {
		if strings.HasPrefix(call, prefix) {
			return nil, err
		}
	}
	return a.answer(r)
}

func (a *API) record(r *request) {
	switch {
	case strings.HasPrefix(r.verb, "informer"), r.resource.Resource == "", sets.New(a.ignored...).Has(r.resource.Resource):
	case r.resource.Resource == "events":
		a.events = append(a.events, describeEvent(r))
	case r.verb == "update-status":
		a.statusWrites = append(a.statusWrites, r.String())
	default:
		a.calls = append(a.calls, r.String())
	}
}
