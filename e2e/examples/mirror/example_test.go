package main

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// This is the call that the manual quotes.
func Example() {
	ctx, client := context.Background(), fake.NewClientBuilder().Build()
	parent := &corev1.Service{}
	child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "settings"}}

	syncer, err := labelsync.NewSyncer(labelsync.Options{
		Labels: labelsync.Rules{Reserved: []string{"app"}}, // your operator's own keys
	})
	if err != nil {
		log.Fatal(err)
	}

	parent.Labels = map[string]string{"team": "a", "app": "shop", "app.kubernetes.io/instance": "shop"}
	result, err := controllerutil.CreateOrUpdate(ctx, client, child, func() error {
		metav1.SetMetaDataLabel(&child.ObjectMeta, "app", "cache")
		syncer.Sync(parent, child)
		return nil
	})
	fmt.Println(result, child.Labels, err)
	// Output: created map[app:cache team:a] <nil>
}
