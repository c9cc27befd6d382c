package input

import (
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/exp/maps"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/policy"
	"github.com/maistra/ior-labelsync/internal/store"
)

// This file reads the controller's own ConfigMaps: the host rules and the store.

// DeployNamespace is where deploy/ runs the controller.
const DeployNamespace = "ior-system"

const nameTheNamespace = "--leader-elect-namespace names the controller's namespace"

// readRules reads the host rules from the controller's namespace.
func (r reader) readRules() error {
	r.ControllerNamespace = r.StoreNamespace
	name := key{Namespace: r.StoreNamespace, Name: policy.HostRulesConfigMap}
	request := r.client.Request(http.MethodGet, kube.ConfigMaps, name.Namespace).Name(name.Name)
	switch found, err := fetch[corev1.ConfigMap](r, request); {
	case apierrors.IsNotFound(err):
	case apierrors.IsForbidden(err):
		r.UnknownRules = fmt.Sprintf("you may not read ConfigMap %s; %s", name, nameTheNamespace)
	case err != nil:
		return fmt.Errorf("get ConfigMap %s: %w", name, err)
	default:
		if r.Rules, err = policy.ParseHostRules(found.Data); err != nil {
			r.UnknownRules = fmt.Sprintf("ConfigMap %s is invalid, so the controller goes by the last valid one, or writes nothing: %v", name, err)
		}
	}
	if r.UnknownRules != "" && (!r.Diagnosis || r.Refused.Len() == 0) {
		r.note("the host rules are not known: %s", r.UnknownRules)
	}
	return nil
}

// readStore reads what the controllers remember of earlier Routes, which new ones start with.
func (r reader) readStore() error {
	request := r.client.Request(http.MethodGet, kube.ConfigMaps, r.StoreNamespace)
	switch found, err := fetch[page[corev1.ConfigMap]](r, request); {
	case err == nil:
		r.setStore(found.Items)
	case !apierrors.IsForbidden(err):
		return fmt.Errorf("list configmaps: %w", err)
	default:
		r.UnknownStore = fmt.Sprintf("you may not list the ConfigMaps in %s; %s", r.StoreNamespace, nameTheNamespace)
		// A diagnosis is about the Routes that exist.
		if !r.Diagnosis && len(r.Gateways)+len(r.APIGateways) > 0 {
			r.note("a new Route may get more than is shown, such as the labels, allowlist and TLS that others gave its host before: %s", r.UnknownStore)
		}
	}
	return nil
}

func (o *Objects) setStore(configMaps []*corev1.ConfigMap) {
	o.Store, o.DamagedStore = store.Read(configMaps)
	for _, damage := range o.DamagedStore {
		o.note("%v", damage)
	}
}

// configMap has host rules.
type configMap struct {
	*corev1.ConfigMap
	file string
}

// addConfigMap keeps the host rules and the store until all the files have been read.
func (d *decoder) addConfigMap(name string, doc []byte) error {
	isRules, isStore := name == policy.HostRulesConfigMap, strings.HasPrefix(name, store.NamePrefix)
	switch decoded, err := kube.Decode[*corev1.ConfigMap](doc); {
	case err != nil && (isRules || isStore):
		return err
	case isRules:
		d.rules = append(d.rules, configMap{decoded, d.file})
	case isStore:
		d.store = append(d.store, decoded)
	case err == nil:
		if misnamed, _ := policy.ParseHostRules(decoded.Data); len(misnamed.List()) > 0 {
			d.note("ConfigMap %.260q in %s has no effect, since host rules count only under the name %s; "+
				"a configMapGenerator needs disableNameSuffixHash", name, d.file, policy.HostRulesConfigMap)
		}
	}
	return nil
}

// chooseRules takes the one ConfigMap of host rules among the files. Copies of it may not differ.
func (d *decoder) chooseRules() (err error) {
	d.ControllerNamespace = kube.Or(d.StoreNamespace, DeployNamespace)
	var chosen configMap
	for _, found := range d.rules {
		switch {
		case d.StoreNamespace != "" && found.Namespace != "" && found.Namespace != d.StoreNamespace:
			d.note("the host rules in %s have no effect, since they are not in namespace %s", found.file, d.StoreNamespace)
		case chosen.ConfigMap != nil && !maps.Equal(chosen.Data, found.Data):
			return fmt.Errorf("there are two ConfigMaps %s that differ, in %s and in %s; leave one out, or name the "+
				"controller's namespace with --leader-elect-namespace", found.Name, chosen.file, found.file)
		default:
			chosen = found
		}
	}
	if chosen.ConfigMap == nil {
		return nil
	}
	d.ControllerNamespace = kube.Or(chosen.Namespace, d.ControllerNamespace)
	if d.Rules, err = policy.ParseHostRules(chosen.Data); err != nil {
		return fmt.Errorf("%s: ConfigMap %s: %w", chosen.file, chosen.Name, err)
	}
	return nil
}

// chooseStore takes the store's ConfigMaps among the files. It leaves out any that a tenant could have planted.
func (d *decoder) chooseStore() {
	chosen := kube.Filter(d.store, func(found *corev1.ConfigMap) bool { return found.Namespace == d.ControllerNamespace })
	if len(chosen) < len(d.store) {
		d.note("the store's ConfigMaps count only in namespace %s, and the others are skipped; %s",
			d.ControllerNamespace, nameTheNamespace)
	}
	if len(chosen) > 0 {
		d.setStore(chosen)
	}
}
