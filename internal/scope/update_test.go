package scope

import (
	"fmt"
	"math/rand"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/maistra/ior-labelsync/internal/kube"
	"github.com/maistra/ior-labelsync/internal/route"
)

func objectsIn(t *testing.T, text string) (objects []*object) {
	each(t, text, func(kind *Kind, d kube.Document) { objects = append(objects, parse(kind, &d, true)) })
	return objects
}

// randomObject returns a new version of one of a few objects, or its deletion.
func randomObject(t *testing.T, random *rand.Rand, names []string) *object {
	pick := func(among ...string) string { return among[random.Intn(len(among))] }
	namespace := pick(names...)
	settings := pick("", "", excluding("x"), "invalid", "gatewayNamespaces: ["+pick(names...)+", "+pick(names...)+"]")
	o := objectsIn(t, pick(
		smcp(namespace, 2020+random.Intn(3), settings, pick("", "", "", wide), pick("", "", "", on, wide, withEnv(OwnPodsOnlyEnvVar+": true"))),
		smcp(namespace, 2020, settings, "", ""),
		memberRoll(namespace, pick(names...)+", "+pick(names...)),
		memberRoll(namespace, pick(names...)),
		labelled(pick("", "mesh: a", memberOfLabel+": "+pick(names...)), namespace),
		labelled(pick("", memberOfLabel+": "+pick(names[:2]...)), namespace),
		lock(namespace, time.Duration(random.Intn(40))*time.Second),
		pick(istio("default", namespace, 2021, settings), strings.SplitAfterN(istio("default", namespace, 2021, "", "mesh: a"), "\n", 3)[2]),
	))[0]
	if random.Intn(3) == 0 {
		return o.id().deletion()
	}
	return o
}

func TestFollowersHearOfExactlyTheNamespacesWhosePlaceChanged(t *testing.T) {
	names := []string{"a", "b", "c", "d", "e", "istio-system"}
	pool, random := make([]*object, 400), rand.New(rand.NewSource(1))
	for i := range pool {
		pool[i] = randomObject(t, random, names)
	}
	for seed := int64(0); seed < 120; seed++ {
		random.Seed(seed)
		flags := []Flags{{}, {}, {AllNamespaces: true}, {MemberRolls: []string{"a/default"}}, {NamespaceSelectors: []string{"mesh=a"}}, {}}[seed%6]
		s, at := New(configOf(t, flags)), now
		read := available{live: true, installed: true, allNamespaces: !flags.AllNamespaces || seed%4 == 0}
		s.put(read, nil, at)
		view := s.For([]route.Kind{route.Istio, route.GatewayAPI}[seed/6%2])
		var heard map[string]Place
		view.Follow(func(changes map[string]Place) { heard = changes })
		for step := 0; step < 40; step++ {
			before, known := map[string]Place{}, s.known()
			for _, namespace := range names {
				before[namespace] = view.place(namespace)
			}
			if at = at.Add(time.Second); flags.MemberRolls != nil && random.Intn(4) == 0 {
				s.SetNamespaces(names[:1+random.Intn(len(names))])
			} else {
				s.put(read, []*object{pool[random.Intn(len(pool))], pool[random.Intn(len(pool))]}[random.Intn(2):], at)
			}
			_, others := heard[metav1.NamespaceAll]
			for _, namespace := range names {
				_, told := heard[namespace]
				if changed := !before[namespace].equal(view.place(namespace)); told != changed && (told || !others || known.Has(namespace)) {
					t.Fatalf("seed %d, step %d: namespace %s changed: %t, and the follower was told: %t", seed, step, namespace, changed, told)
				}
			}
		}
	}
}

func TestOneMoreMeshBearsOnlyOnItsOwnNamespaces(t *testing.T) {
	mesh := func(i int) string {
		own, member := fmt.Sprint("mesh-", i), fmt.Sprint("app-", i)
		return smcp(own, 2020, "", "", "") + memberRoll(own, member) + membersOf(own, member) + lock(own, 0)
	}
	var all strings.Builder
	for i := 0; i < 200; i++ {
		all.WriteString(mesh(i))
	}
	c := find(t, Flags{}, all.String()+istio("default", "three", 2025, "", "mesh: a"))
	affected := c.dependents(c.touchedBy(c.available, objectsIn(t, mesh(200)), now))
	equal(t, []string{"app-200", "mesh-200"}, sets.List(affected))
}
