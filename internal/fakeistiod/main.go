// Command fakeistiod is for the e2e tests. It calls package ior as patches/istio does in a multi-tenant istiod, and is
// built with istiod's dependencies. Of istiod it has only an election and a watch of the member roll.
package main

import (
	"context"
	"flag"
	"os"
	"os/signal"
	"syscall"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"k8s.io/klog/v2"

	"github.com/maistra/ior-labelsync/ior"
)

const (
	memberRoll   = "default"
	lockDuration = 30 * time.Second
)

var namespace = flag.String("namespace", "istio-system", "istiod's namespace")

func main() {
	flag.Parse()
	rest, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		klog.Exit(err)
	}
	// istiod prefers protobuf, which Routes and Gateways do not have.
	rest.ContentType = "application/vnd.kubernetes.protobuf"
	controller, err := ior.New(ior.Config{
		REST: rest, Namespace: *namespace, Revision: "basic", MemberRoll: memberRoll, LockDuration: lockDuration,
	})
	if err != nil {
		klog.Exit(err)
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	go followMembers(ctx, dynamic.NewForConfigOrDie(rest), controller)
	controller.Run(ctx.Done(), func(lockClient kubernetes.Interface, lead func(<-chan struct{})) {
		wait.UntilWithContext(ctx, func(ctx context.Context) { elect(ctx, lockClient, lead) }, time.Second)
	})
}

// followMembers tells the controller of each version of the roll. Like istiod, it starts with an empty list.
func followMembers(ctx context.Context, client dynamic.Interface, controller *ior.Controller) {
	controller.SetNamespaces(nil)
	rolls := schema.GroupVersionResource{Group: "maistra.io", Version: "v1", Resource: "servicemeshmemberrolls"}
	version := ""
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		roll, err := client.Resource(rolls).Namespace(*namespace).Get(ctx, memberRoll, metav1.GetOptions{})
		if err != nil || roll.GetResourceVersion() == version {
			return
		}
		version = roll.GetResourceVersion()
		members, _, _ := unstructured.NestedStringSlice(roll.Object, "status", "configuredMembers")
		controller.SetNamespaces(append(members, *namespace))
	}, 200*time.Millisecond)
}

// elect returns after one term, or once ctx has ended.
func elect(ctx context.Context, client kubernetes.Interface, lead func(<-chan struct{})) {
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: *namespace, Name: "ior-leader"},
			Client:     client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: rand.String(8)},
		},
		LeaseDuration: lockDuration, RenewDeadline: lockDuration / 2, RetryPeriod: time.Second, ReleaseOnCancel: true,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { lead(term.Done()) },
			OnStoppedLeading: func() {},
		},
	})
}
