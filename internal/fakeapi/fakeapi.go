// Package fakeapi is an API server for unit tests. It answers HTTP requests in memory, so that a controller runs on
// the clients and informers that ship. It records the controller's calls, and can fail or delay them.
//
// A test that uses it runs under Run or Subtest.
package fakeapi

import (
	"sort"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/maistra/ior-labelsync/internal/kube"
)

// Unseen is an annotation that keeps an object's events from informers, as if their watch lagged.
const Unseen = "test/unseen"

// API is a fake API server. It names a call as "verb resource namespace/name". The verb of a write to a status is
// update-status, and an informer's calls start with "informer list" or "informer watch".
type API struct {
	t         *testing.T
	resources map[string]schema.GroupVersionResource

	mu sync.Mutex
	storage
	calls, statusWrites, events []string
	ignored                     []string
	failures                    map[string]error
	delays                      map[string]func()
	webhook                     func(*unstructured.Unstructured)
}

// New returns an API that serves Events, and resources, which are given by kind.
func New(t *testing.T, resources map[string]schema.GroupVersionResource) *API {
	return &API{
		t: t, resources: resources, storage: newStorage(), failures: map[string]error{}, delays: map[string]func(){},
	}
}

// REST leads to the API.
func (a *API) REST() *rest.Config {
	return &rest.Config{
		Host: "http://api.invalid", Transport: transport{a}, QPS: -1,
		ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
	}
}

// Fail makes the calls that start with prefix return err, until heal is called.
func (a *API) Fail(prefix string, err error) (heal func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.failures[prefix] = err
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.failures, prefix)
	}
}

// Delay makes the next call with this text wait until wait returns.
func (a *API) Delay(call string, wait func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.delays[call] = wait
}

// Mutate passes the controller's creates and updates through webhook.
func (a *API) Mutate(webhook func(*unstructured.Unstructured)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.webhook = webhook
}

// Ignore leaves the calls on these resources, such as configmaps, out of Calls and Expect.
func (a *API) Ignore(resources ...string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.ignored = append(a.ignored, resources...)
}

func (a *API) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

// Apply creates or replaces the objects in a YAML text, as someone other than the controller.
func (a *API) Apply(text string) {
	a.t.Helper()
	a.must(kube.NewYAMLReader(1).Manifests(strings.NewReader(text), func(doc []byte) error {
		u := &unstructured.Unstructured{}
		a.must(u.UnmarshalJSON(doc))
		a.Put(u)
		return nil
	}))
}

func (a *API) key(kind, namespace, name string) key {
	a.t.Helper()
	resource, served := a.resources[kind]
	if !served {
		a.t.Fatalf("the API does not serve kind %s", kind)
	}
	return key{resource: resource, namespace: namespace, name: name}
}

// Put is Apply for one object. Unlike a real server, it lets an existing object's creationTimestamp change.
func (a *API) Put(u *unstructured.Unstructured) {
	a.t.Helper()
	k := a.key(u.GetKind(), u.GetNamespace(), u.GetName())
	a.mu.Lock()
	defer a.mu.Unlock()
	next := a.stamp(k, u)
	if created := u.GetCreationTimestamp(); !created.IsZero() && a.objects[k] != nil {
		next.SetCreationTimestamp(created)
	}
	a.save(k, next)
}

// Get returns nil if there is no such object.
func (a *API) Get(kind, namespace, name string) *unstructured.Unstructured {
	a.t.Helper()
	k := a.key(kind, namespace, name)
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.objects[k].DeepCopy()
}

// List returns all objects of a kind.
func (a *API) List(kind string) (all []unstructured.Unstructured) {
	a.t.Helper()
	k := a.key(kind, "", "")
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, u := range a.list(everything(k)) {
		all = append(all, *u.DeepCopy())
	}
	return all
}

// Delete deletes an object, as someone other than the controller.
func (a *API) Delete(kind, namespace, name string) {
	a.t.Helper()
	k := a.key(kind, namespace, name)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.objects[k] == nil {
		a.t.Fatalf("there is no %s %s/%s to delete", kind, namespace, name)
	}
	a.save(k, nil)
}

// take waits until a record has n entries and the controller has settled. It then empties the record.
func (a *API) take(record *[]string, n int) []string {
	Eventually(func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		return len(*record) >= n
	})
	Settle()
	a.mu.Lock()
	defer a.mu.Unlock()
	entries := *record
	*record = nil
	return entries
}

// Calls waits for at least n calls, and returns all since the last time. With fewer it fails the test.
// It leaves out informers' calls, Events and StatusWrites.
func (a *API) Calls(n int) []string {
	a.t.Helper()
	calls := a.take(&a.calls, n)
	if len(calls) < n {
		a.t.Fatalf("want at least %d API calls, got %q", n, calls)
	}
	return calls
}

// Expect checks that the next Calls are exactly these.
func (a *API) Expect(calls ...string) {
	a.t.Helper()
	if diff := cmp.Diff(calls, a.take(&a.calls, len(calls))); diff != "" {
		a.t.Fatalf("API calls (-want +got):\n%s", diff)
	}
}

// StatusWrites waits for n writes to a status, and returns all since the last time.
func (a *API) StatusWrites(n int) []string { return a.take(&a.statusWrites, n) }

// ExpectEvents checks that the Events since the last time are exactly these, in any order.
// Each is "type reason kind namespace/name", or "patch" for one that is counted again.
func (a *API) ExpectEvents(want ...string) {
	a.t.Helper()
	got := a.take(&a.events, len(want))
	sort.Strings(want)
	sort.Strings(got)
	if diff := cmp.Diff(want, got); diff != "" {
		a.t.Fatalf("Events (-want +got):\n%s", diff)
	}
}
