// Package fakeapi is for tests. It adds UIDs, resource versions, failures and a
// record of calls to client-go's fake dynamic client.
package fakeapi

import (
	"context"
	"fmt"
	"os"
	goruntime "runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/fake"

	"github.com/maistra/ior-labelsync/internal/yamltext"
)

// Unseen is an annotation that keeps an object's events from informers, as if their watch lagged.
const Unseen = "test/unseen"

// RunWithoutLeaks is a TestMain that fails if a goroutine outlives the tests.
func RunWithoutLeaks(m *testing.M) {
	code := m.Run()
	// The fake's own filter stays blocked if a watch stops with an event in hand.
	leaks := func() error {
		return goleak.Find(goleak.IgnoreTopFunction("k8s.io/apimachinery/pkg/watch.(*filteredWatch).loop"))
	}
	// A work queue's timer takes longer to end than goleak waits.
	if code == 0 && !Eventually(func() bool { return leaks() == nil }) {
		fmt.Println(leaks())
		code = 1
	}
	os.Exit(code)
}

// API is a fake API server.
type API struct {
	t         *testing.T
	store     *fake.FakeDynamicClient
	resources map[string]schema.GroupVersionResource

	mu       sync.Mutex
	version  int
	calls    []string
	failures map[string]error
	delays   map[string]func()
	webhook  func(*unstructured.Unstructured)
}

// New returns an API that serves resources, given by kind.
func New(t *testing.T, resources map[string]schema.GroupVersionResource) *API {
	lists := map[schema.GroupVersionResource]string{}
	for kind, resource := range resources {
		lists[resource] = kind + "List"
	}
	return &API{
		t: t, resources: resources, failures: map[string]error{}, delays: map[string]func(){},
		version: 1000, // later than the versions that test data names
		store:   fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), lists),
	}
}

// Client returns a client whose calls Expect checks.
func (a *API) Client() dynamic.Interface { return &client{api: a, recorded: true} }

// InformerClient returns a client whose calls are not recorded.
func (a *API) InformerClient() dynamic.Interface { return &client{api: a} }

// Fail makes the calls that start with prefix return err, until heal is called.
// An informer's calls start with "informer ".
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

// stamp sets what a server would on the next version of old, which is nil for a new object.
func (a *API) stamp(u, old *unstructured.Unstructured) *unstructured.Unstructured {
	a.version++
	u = u.DeepCopy()
	u.SetResourceVersion(strconv.Itoa(a.version))
	if old == nil {
		if u.GetUID() == "" {
			u.SetUID(types.UID(fmt.Sprint("uid-", a.version)))
		}
		u.SetCreationTimestamp(metav1.Unix(int64(a.version), 0))
		return u
	}
	u.SetUID(old.GetUID())
	u.SetCreationTimestamp(old.GetCreationTimestamp())
	if len(u.GetManagedFields()) == 0 {
		u.SetManagedFields(old.GetManagedFields())
	}
	return u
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
	a.must(yamltext.NewReader(1).Manifests(strings.NewReader(text), func(doc []byte) error {
		u := &unstructured.Unstructured{}
		a.must(u.UnmarshalJSON(doc))
		a.Put(u)
		return nil
	}))
}

// Put is Apply for one object.
func (a *API) Put(u *unstructured.Unstructured) {
	a.t.Helper()
	old := a.Get(u.GetKind(), u.GetNamespace(), u.GetName())
	a.mu.Lock()
	defer a.mu.Unlock()
	if tracker, resource := a.store.Tracker(), a.resources[u.GetKind()]; old == nil {
		a.must(tracker.Create(resource, a.stamp(u, nil), u.GetNamespace()))
	} else {
		a.must(tracker.Update(resource, a.stamp(u, old), u.GetNamespace()))
	}
}

// Get returns nil if there is no such object.
func (a *API) Get(kind, namespace, name string) *unstructured.Unstructured {
	u, _ := a.store.Resource(a.resources[kind]).Namespace(namespace).Get(context.Background(), name, metav1.GetOptions{})
	return u
}

// List returns all objects of a kind.
func (a *API) List(kind string) []unstructured.Unstructured {
	a.t.Helper()
	list, err := a.store.Resource(a.resources[kind]).List(context.Background(), metav1.ListOptions{})
	a.must(err)
	return list.Items
}

// Delete deletes an object, as someone other than the controller.
func (a *API) Delete(kind, namespace, name string) {
	a.t.Helper()
	a.mu.Lock()
	defer a.mu.Unlock()
	a.must(a.store.Tracker().Delete(a.resources[kind], namespace, name))
}

// pause lets the controller see earlier edits, and make a call that it should
// not. One that comes later fails the next Expect. Many short sleeps, unlike a
// long one, stretch when the machine is busy.
func pause() {
	for i := 0; i < 40; i++ {
		time.Sleep(time.Millisecond)
		goruntime.Gosched()
	}
}

// Calls waits for at least n calls, and returns all since the last time. With fewer it fails the test.
func (a *API) Calls(n int) []string {
	a.t.Helper()
	enough := Eventually(func() bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		return len(a.calls) >= n
	})
	pause()
	a.mu.Lock()
	defer a.mu.Unlock()
	calls := a.calls
	if a.calls = nil; !enough {
		a.t.Fatalf("want at least %d API calls, got %q", n, calls)
	}
	return calls
}

// Expect checks that the controller's next calls are exactly these, each as
// "verb resource namespace/name".
func (a *API) Expect(calls ...string) {
	a.t.Helper()
	if diff := cmp.Diff(calls, a.Calls(len(calls))); diff != "" {
		a.t.Fatalf("API calls (-want +got):\n%s", diff)
	}
}

// Eventually reports whether condition comes to hold, within a generous time.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
