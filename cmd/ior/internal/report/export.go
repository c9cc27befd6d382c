package report

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/exp/maps"
	yamlv3 "gopkg.in/yaml.v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/maistra/ior-labelsync/cmd/ior/internal/simulate"
	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
	"github.com/maistra/ior-labelsync/pkg/labelsync"
)

// Manifests returns a manifest for each Route that a Gateway has once run's
// plans are carried out. It notes on run what it leaves out. Applying a manifest
// releases the Route: it keeps its UID, and the controller leaves it alone.
func Manifests(run *simulate.Run) []*route.Route {
	var manifests []*route.Route
	var unpinned, altered []string
	for _, plan := range run.Plans {
		if plan.Ingress != nil {
			run.Note("the Routes of an Ingress are OpenShift's to manage, and are not exported")
			continue
		}
		for _, warning := range plan.Warnings {
			run.Note("%s: %s: %s", warning.Reason, plan.Ref, warning.String())
		}
		for _, change := range plan.Changes {
			if change.Cause == route.CauseSourceGone {
				run.Note("a Route whose Gateway was not found is not exported")
			}
			r := change.After
			if r == nil || r != run.After.Routes[r.Key()] || r.DeletionTimestamp != nil {
				continue
			}
			manifest, secret, unfit := release(r)
			manifests = append(manifests, manifest)
			if len(unfit) > 0 {
				run.Note("the manifest of Route %s leaves out the annotations that kustomize would refuse or change (%s); "+
					"applying it keeps them, but a Route that is made anew from it lacks them", r.Key(), route.Some(unfit))
			}
			if len(secret) > 0 {
				run.Note("the manifest of Route %s leaves out its key and certificates (%s); applying it keeps them, but a Route that is made anew from it lacks them",
					r.Key(), strings.Join(secret, ", "))
			}
			if spec := route.SpecOf(r); spec.Host == "" && spec.Subdomain == "" {
				unpinned = append(unpinned, r.Key().String())
			}
			if before := run.Before.Routes[r.Key()]; before == nil && run.Live || before != nil && differ(before, manifest) {
				altered = append(altered, r.Key().String())
			}
		}
	}
	if len(unpinned) > 0 {
		run.Note("OpenShift has not yet generated a host for Route %s, so none is pinned; export from the cluster to get it", route.Some(unpinned))
	}
	if len(altered) > 0 {
		run.Note("Route %s is exported as the controller would make it, which is not as it is now; "+
			"check that the policy and flags are the controller's, and see `ior plan`", route.Some(altered))
	}
	if len(manifests) == 0 {
		run.Note("no Gateway has a Route to export")
	}
	return manifests
}

// differ reports whether manifest says anything else than the manifest of r would.
func differ(r, manifest *route.Route) bool {
	now, _, _ := release(r)
	return !maps.Equal(now.Labels, manifest.Labels) || !maps.Equal(now.Annotations, manifest.Annotations) || !bytes.Equal(now.Spec, manifest.Spec)
}

var (
	// A tool sets its own tracking keys, and another's would have that one claim the Route.
	exportedLabels = labelsync.MustCompile(labelsync.Rules{
		Reserved: []string{route.GatewayVersionLabel}, Tracking: labelsync.TrackingLabels(),
	})
	exportedAnnotations = labelsync.MustCompile(labelsync.Rules{
		Reserved: []string{route.HostGeneratedAnnotation, route.CopiedLabelsAnnotation, route.CopiedAnnotationsAnnotation,
			route.ReplacesAnnotation, route.RuleKeysAnnotation, route.SharedGuardsAnnotation},
		Tracking: labelsync.TrackingAnnotations(),
	})
	tlsMaterial = sets.New("key", "certificate", "caCertificate", "destinationCACertificate")
)

// release returns r's manifest. It names what that leaves out: keys and certificates, and annotations that would not
// survive kustomize.
func release(r *route.Route) (manifest *route.Route, secret, unfit []string) {
	spec := route.EditSpec(r.Spec)
	for _, field := range kube.Filter(spec.Fields("tls"), tlsMaterial.Has) {
		spec.Remove("tls", field)
		secret = append(secret, "spec.tls."+field)
	}
	exported := kube.Pick(r.Labels, func(key string) bool { return exportedLabels.Decide(key).Copy })
	manifest = &route.Route{TypeMeta: r.TypeMeta, Spec: spec.JSON(), ObjectMeta: metav1.ObjectMeta{
		Namespace: r.Namespace, Name: r.Name, Annotations: map[string]string{},
		Labels: labels.Merge(exported, labels.Set{route.GeneratedByLabel: route.Released}),
	}}
	mayHoldKey := sets.New(secretAnnotations(r)...)
	for _, key := range kube.SortedKeys(r.Annotations) {
		switch value := r.Annotations[key]; {
		case !exportedAnnotations.Decide(key).Copy:
		case mayHoldKey.Has(key):
			secret = append(secret, "annotation "+key)
		case !survivesKustomize(key, value):
			unfit = append(unfit, key)
		default:
			manifest.Annotations[key] = value
		}
	}
	return manifest, secret, unfit
}

var (
	// Kustomize takes these annotations as orders. One drops its object from the output, and a sync then prunes it.
	kustomizeKey = regexp.MustCompile(`^([^/]*\.)?config\.(kubernetes|k8s)\.io/`)
	// Kustomize reads its own JSON as YAML, which refuses these characters or takes them for line ends. Nor can it
	// read back several lines that start with a tab.
	lostValue = regexp.MustCompile(`[\x7f-\x9f\x{2028}\x{2029}\x{fffe}\x{ffff}]|^\t.*\n`)
)

// survivesKustomize reports whether an annotation comes out of `kustomize build` as it went in.
func survivesKustomize(key, value string) bool {
	// However a file quotes it, kustomize writes the key again without quotes, and fails if it is then a number or such.
	plain := yamlv3.Node{Kind: yamlv3.ScalarNode, Value: key}
	return plain.ShortTag() == "!!str" && !kustomizeKey.MatchString(key) && !lostValue.MatchString(value)
}

const kustomizationFile = "kustomization.yaml"

// header marks a kustomization that a later export may replace.
const header = "# Written by ior export, which replaces this file when it is run again.\n"

type kustomization struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	Resources  []string `json:"resources"`
}

// WriteFolder writes NAMESPACE_NAME.yaml for each manifest, and a kustomization that lists them. It removes nothing:
// the files of an earlier export stay listed, or a sync would prune their Routes.
//
// Names come from manifests, and the folder from a Git checkout, so neither is trusted to lead where it seems to.
func WriteFolder(dir string, manifests []*route.Route) error {
	names := kube.Map(manifests, func(r *route.Route) string { return r.Namespace + "_" + r.Name + ".yaml" })
	for _, name := range append(names, kustomizationFile) {
		if err := checkFile(dir, name); err != nil {
			return err
		}
	}
	files, err := listedIn(filepath.Join(dir, kustomizationFile))
	if err != nil {
		return err
	}

	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for i, manifest := range manifests {
		var text bytes.Buffer
		if err := WriteManifests(&text, manifest); err != nil {
			return err
		}
		if err := replaceFile(dir, names[i], text.Bytes()); err != nil {
			return err
		}
	}
	text, err := yaml.Marshal(kustomization{
		APIVersion: "kustomize.config.k8s.io/v1beta1",
		Kind:       "Kustomization",
		Resources:  sets.List(files.Insert(names...)),
	})
	if err != nil {
		return err
	}
	return replaceFile(dir, kustomizationFile, append([]byte(header), text...))
}

// checkFile makes sure that name is that of a regular file in dir itself, or of none.
func checkFile(dir, name string) error {
	if filepath.Base(name) != name {
		return fmt.Errorf("%q is not a file name; check the namespace of that Route's Service", name)
	}
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !info.Mode().IsRegular():
		return fmt.Errorf("%s is a link, or otherwise not a regular file; remove it, or export to another folder", path)
	}
	return err
}

// replaceFile writes a new file and renames it, which follows no link and leaves no file half written.
func replaceFile(dir, name string, text []byte) error {
	temporary := filepath.Join(dir, ".ior-export-"+rand.String(8))
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary) }()
	_, err = file.Write(text)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return os.Rename(temporary, filepath.Join(dir, name))
}

// listedIn returns the files of an earlier export that still exist. It refuses a
// kustomization that holds anyone else's work.
func listedIn(path string) (sets.Set[string], error) {
	files := sets.New[string]()
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return files, nil
	} else if err != nil {
		return nil, err
	}
	var earlier kustomization
	if !bytes.Contains(text, bytes.TrimSpace([]byte(header))) || yaml.UnmarshalStrict(text, &earlier) != nil {
		return nil, fmt.Errorf("%s was written or edited by someone else, and would be lost; export to a folder of its own", path)
	}
	for _, name := range earlier.Resources {
		if _, err := os.Stat(filepath.Join(filepath.Dir(path), name)); err == nil {
			files.Insert(name)
		}
	}
	return files, nil
}
