package engine

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/record"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

// fixture is a term with no workers, so that a test takes each step itself, and a server that answers as the test says.
type fixture struct {
	*term
	t      *testing.T
	clock  *testingclock.FakeClock
	events *record.FakeRecorder

	mu sync.Mutex
	// answer may change a Route before it is stored, or return the status code and the text of an error.
	answer func(sent *route.Route) (code int, text string)
	sent   []*route.Route
	stored *route.Route
	log    []string
}

func newFixture(t *testing.T, cached *route.Route) *fixture {
	f := &fixture{t: t, clock: testingclock.NewFakeClock(start), events: record.NewFakeRecorder(100)}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	client, err := kube.Connect(&rest.Config{Host: server.URL, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	options := Options{
		Client: client,
		Routes: silent{},
		Log:    logr.New(rawLog{funcr.New(func(_, _ string) {}, funcr.Options{}).GetSink(), f}),
	}
	e, err := New(Config{Options: options, Name: "test", Clock: f.clock, OwnerOf: func(*route.Route) (Key, bool) { return owner, true }})
	if err != nil {
		t.Fatal(err)
	}
	f.term = e.beginTerm(nil, f.events)
	t.Cleanup(f.queue.delays.ShutDown)
	t.Cleanup(f.statuses.queue.delays.ShutDown)
	e.Routes.set(cached, true)
	return f
}

// silent is an informer that delivers nothing.
type silent struct{ kube.Informer }

func (silent) OnChange(func(old, now metav1.Object, initial bool)) {}

// rawLog keeps the values of errors unquoted, as some loggers write them.
type rawLog struct {
	logr.LogSink
	f *fixture
}

func (l rawLog) Error(err error, _ string, values ...any) {
	l.f.log = append(l.f.log, fmt.Sprint(err, values))
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	if request.Method == http.MethodGet {
		_ = json.NewEncoder(w).Encode(f.stored)
		return
	}
	r := &route.Route{}
	if err := json.NewDecoder(request.Body).Decode(r); err != nil && request.Method != http.MethodPatch {
		f.t.Error(err)
	}
	f.sent = append(f.sent, r.DeepCopyObject().(*route.Route))
	if code, text := f.answer(r); code != 0 {
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(metav1.Status{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}, Status: metav1.StatusFailure, Code: int32(code), Message: text,
		})
		return
	}
	r.ResourceVersion += "0"
	f.stored = r
	_ = json.NewEncoder(w).Encode(r)
}

// fixed is a Reconciler with one answer.
type fixed Result

func (fixed) Owners() []Key { return nil }

func (result fixed) Reconcile(context.Context, Request) (Result, error) { return Result(result), nil }

// carryOut reconciles the owner once, and returns the Routes that were sent.
func (f *fixture) carryOut(plan route.Plan) []*route.Route {
	f.t.Helper()
	return f.reconcileTo(Result{Object: corev1.ObjectReference{UID: "uid"}, Plan: &plan})
}

func (f *fixture) reconcileTo(result Result) []*route.Route {
	f.t.Helper()
	f.reconciler = fixed(result)
	if err := f.reconcile(context.Background(), Request{Owner: owner}, false); err != nil {
		f.t.Fatal(err)
	}
	return f.takeSent()
}

func (f *fixture) takeSent() []*route.Route {
	f.mu.Lock()
	defer f.mu.Unlock()
	sent := f.sent
	f.sent = nil
	return sent
}

// said returns the log's errors and the Events.
func (f *fixture) said() string {
	lines := f.log
	for len(f.events.Events) > 0 {
		lines = append(lines, <-f.events.Events)
	}
	return strings.Join(lines, " | ")
}

func update(before, after *route.Route) route.Plan {
	return route.Plan{Changes: []route.Change{{Action: route.Update, Cause: route.CauseSync, Host: "h", Before: before, After: after}}}
}
