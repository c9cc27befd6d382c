package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
)

// istiod's config prefers protobuf, in which Services and OpenShift's Routes are served.
func TestJSONClientAsksForJSONWhateverTheConfigPrefers(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if accept := r.Header.Get("Accept"); !strings.HasPrefix(accept, runtime.ContentTypeJSON) {
			t.Errorf("Accept is %q", accept)
		}
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_, _ = fmt.Fprint(w, `{"apiVersion": "v1", "kind": "ServiceList", "items": [{"metadata": {"name": "a"}}]}`)
	}))
	defer server.Close()

	for _, content := range []rest.ContentConfig{
		{AcceptContentTypes: runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON},
		{ContentType: runtime.ContentTypeProtobuf},
	} {
		config := &rest.Config{Host: server.URL, ContentConfig: content}
		if list, err := servicesAt(t, config).List(context.Background(), metav1.ListOptions{}); err != nil || len(list.Items) != 1 {
			t.Errorf("got %v, %v; want one Service", list, err)
		}
	}
}

func servicesAt(tb testing.TB, config *rest.Config) *jsonClient[*Document] {
	api := &API{Kind: "Service", Resource: "services", Versions: []string{"v1"}}
	connection, err := Connect(config)
	if err != nil {
		tb.Fatal(err)
	}
	return &jsonClient[*Document]{connection: connection, api: api, served: Services}
}

func serving(tb testing.TB, body string) *jsonClient[*Document] {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		_, _ = fmt.Fprint(w, body)
	}))
	tb.Cleanup(server.Close)
	return servicesAt(tb, &rest.Config{Host: server.URL, QPS: -1})
}

func watchEvent(kind, fields string) string {
	return `{"type":"` + kind + `","object":{"apiVersion":"v1",` + fields + "}}\n"
}

func TestAWatchDeliversObjectsAndErrors(t *testing.T) {
	added := watchEvent("ADDED", `"kind":"Service","metadata":{"name":"a"},"spec":{"x":"`+strings.Repeat("y", 1<<20)+`"}`)
	for rest, want := range map[string]string{
		"": "ADDED a",
		watchEvent("ERROR", `"kind":"Status","status":"Failure","reason":"Expired","code":410`): "ADDED a ERROR 410",
		watchEvent("DELETED", `"kind":"Service","metadata":7`):                                  "ADDED a ERROR 500",
		`{"type":"DELETED"}` + "\n":          "ADDED a ERROR 500",
		`{"type":"DELETED","object":{"metad`: "ADDED a",
	} {
		w, err := serving(t, added+rest).Watch(context.Background(), metav1.ListOptions{})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for event := range w.ResultChan() {
			switch object := event.Object.(type) {
			case *Document:
				got = append(got, string(event.Type), object.Name)
			case *metav1.Status:
				got = append(got, string(event.Type), fmt.Sprint(object.Code))
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("after %q: got %q, want %q", rest, got, want)
		}
	}
}

func TestAnotherKindIsNoEmptyList(t *testing.T) {
	if _, err := serving(t, `{"apiVersion":"v1","kind":"Status","status":"Success"}`).List(context.Background(), metav1.ListOptions{}); err == nil {
		t.Error("it was taken for one")
	}
}

func BenchmarkWatchEvent(b *testing.B) {
	fields := `"kind":"Service","metadata":{"name":"a"},"spec":[` + strings.Repeat(`{"some":"field"},`, 150) + "{}]"
	w, err := serving(b, strings.Repeat(watchEvent("ADDED", fields), b.N)).Watch(context.Background(), metav1.ListOptions{})
	if err != nil {
		b.Fatal(err)
	}
	b.ResetTimer()
	for i := 0; i < b.N; i++ {
		<-w.ResultChan()
	}
}
