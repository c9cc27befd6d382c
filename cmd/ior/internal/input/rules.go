package input

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	routestore "github.com/maistra/ior-labelsync/internal/store"
)

// DeployNamespace is where deploy/ runs the controller.
const DeployNamespace = "ior-system"

const nameTheNamespace = "--leader-elect-namespace names the controller's namespace"

// readRules reads the host rules from the controller's namespace.
func (r reader) readRules(ctx context.Context) error {
	r.ControllerNamespace = r.StoreNamespace
	name := key{Namespace: r.StoreNamespace, Name: policy.HostRulesConfigMap}
	found, err := r.Dynamic.Resource(kube.ConfigMaps).Namespace(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil
	case apierrors.IsForbidden(err):
		r.UnknownRules = fmt.Sprintf("you may not read ConfigMap %s; %s", name, nameTheNamespace)
	case err != nil:
		return fmt.Errorf("get ConfigMap %s: %w", name, err)
	default:
		data, _, _ := unstructured.NestedStringMap(found.Object, "data") // the API server stores only strings there
		if r.Rules, err = policy.ParseHostRules(data); err != nil {
			r.UnknownRules = fmt.Sprintf("ConfigMap %s is invalid, so the controller goes by the last valid one, or writes nothing: %v", name, err)
		}
	}
	if r.UnknownRules != "" && (!r.Diagnosis || r.Refused.Len() == 0) {
		r.note("the host rules are not known: %s", r.UnknownRules)
	}
	return nil
}

// configMap has host rules.
type configMap struct {
	*corev1.ConfigMap
	file string
}

// addConfigMap keeps the host rules and the store until all the files have been read.
func (d *decoder) addConfigMap(name string, doc []byte) error {
	isRules, isStore := name == policy.HostRulesConfigMap, strings.HasPrefix(name, routestore.NamePrefix)
	switch decoded, err := kube.Decode[*corev1.ConfigMap](doc); {
	case err != nil && (isRules || isStore):
		return fmt.Errorf("ConfigMap %.260q: %w", name, err)
	case isRules:
		d.rules = append(d.rules, configMap{decoded, d.file})
	case isStore:
		d.store = append(d.store, decoded)
	case err == nil:
		if misnamed, _ := policy.ParseHostRules(decoded.Data); len(misnamed.List()) > 0 {
			d.objects.note("ConfigMap %.260q in %s has no effect, since host rules count only under the name %s; "+
				"a configMapGenerator needs disableNameSuffixHash", name, d.file, policy.HostRulesConfigMap)
		}
	}
	return nil
}

// chooseRules takes the one ConfigMap of host rules among the files. Copies of it may not differ.
func (d *decoder) chooseRules() (err error) {
	o := d.objects
	var chosen configMap
	for _, found := range d.rules {
		switch {
		case d.StoreNamespace != "" && found.Namespace != "" && found.Namespace != d.StoreNamespace:
			o.note("the host rules in %s have no effect, since they are not in namespace %s", found.file, d.StoreNamespace)
		case chosen.ConfigMap != nil && !reflect.DeepEqual(chosen.Data, found.Data):
			return fmt.Errorf("there are two ConfigMaps %s that differ, in %s and in %s; leave one out, or name the "+
				"controller's namespace with --leader-elect-namespace", found.Name, chosen.file, found.file)
		default:
			chosen = found
		}
	}
	if o.ControllerNamespace = d.StoreNamespace; o.ControllerNamespace == "" {
		o.ControllerNamespace = DeployNamespace
	}
	if chosen.ConfigMap == nil {
		return nil
	}
	if chosen.Namespace != "" {
		o.ControllerNamespace = chosen.Namespace
	}
	if o.Rules, err = policy.ParseHostRules(chosen.Data); err != nil {
		return fmt.Errorf("%s: ConfigMap %s: %w", chosen.file, chosen.Name, err)
	}
	return nil
}
