package kube

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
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
		client, err := newJSONClient(config, corev1.SchemeGroupVersion.WithResource("services"), "Service", &corev1.Service{})
		if err != nil {
			t.Fatal(err)
		}
		if list, err := client.List(context.Background(), metav1.ListOptions{}); err != nil || len(list.Items) != 1 {
			t.Errorf("got %v, %v; want one Service", list, err)
		}
	}
}
