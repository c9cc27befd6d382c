package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Backdate makes a Route an hour old. No request to the API server can, so it writes to etcd. Nothing else may be writing the Route.
func (c *Cluster) Backdate(ctx context.Context, ref *unstructured.Unstructured) error {
	route, err := c.Get(ctx, ref)
	if err != nil {
		return err
	}
	route.SetCreationTimestamp(metav1.NewTime(time.Now().Add(-time.Hour)))
	route.SetResourceVersion("")
	value, err := route.MarshalJSON()
	if err != nil {
		return err
	}
	key := fmt.Appendf(nil, "/registry/%s/routes/%s/%s", Route.Group, ref.GetNamespace(), ref.GetName())
	body, err := json.Marshal(map[string][]byte{"key": key, "value": value})
	if err != nil {
		return err
	}
	response, err := http.Post(c.env.ControlPlane.Etcd.URL.JoinPath("v3/kv/put").String(), "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body) // the status says enough without it
		return fmt.Errorf("etcd: %s: %s", response.Status, text)
	}
	return nil
}
