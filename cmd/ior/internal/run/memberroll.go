package run

import (
	"reflect"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/tools/cache"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/scope"
)

// followMemberRoll calls set with the mesh's namespaces once the roll has been
// read, and whenever it changes. Without the roll, the mesh is its namespace.
func followMemberRoll(stop <-chan struct{}, client dynamic.Interface, name types.NamespacedName, log logr.Logger, set func([]string)) {
	rolls := dynamicinformer.NewFilteredDynamicInformer(client, scope.MemberRolls, name.Namespace, 0, nil, func(o *metav1.ListOptions) {
		o.FieldSelector = fields.OneTermEqualSelector("metadata.name", name.Name).String()
	}).Informer()
	changed := make(chan struct{}, 1)
	notify := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	// This fails only on an informer that has stopped.
	_, _ = rolls.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, obj any) { notify(obj) }})
	go rolls.Run(stop)
	if !kube.WaitUntil(stop, rolls.HasSynced) {
		return
	}

	var last []string
	for {
		members := []string{name.Namespace}
		roll, exists, _ := rolls.GetStore().GetByKey(name.String())
		if exists {
			members = scope.ConfiguredMembers(roll.(*unstructured.Unstructured))
		}
		if !reflect.DeepEqual(members, last) {
			log.Info("Following the member roll", "roll", name.String(), "exists", exists, "namespaces", len(members))
			last = members
		}
		// The rest of the roll may have come to prove that a namespace has left.
		set(members)
		select {
		case <-changed:
		case <-stop:
			return
		}
	}
}
