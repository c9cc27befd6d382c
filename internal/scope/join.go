package scope

import (
	"fmt"
	"strings"
)

// ControlPlaneNamespace returns istiod's namespace for the oldest mesh that a namespace is in, or "" if that is not known.
func (s *Set) ControlPlaneNamespace(namespace string) string {
	if meshes := s.meshesOf(namespace); len(meshes) > 0 {
		return meshes[0].Namespace
	}
	return ""
}

// HowToJoin says how a namespace that is in no mesh could join one of the first few.
func (s *Set) HowToJoin(namespace string) string {
	var ways []string
	for _, m := range s.Meshes {
		switch {
		case len(ways) == 3:
		case len(m.selectors) > 0:
			ways = append(ways, fmt.Sprintf("label it to match the discovery selector %s of %s", m.selectors[0], m))
		case !m.isIstio():
			ways = append(ways, fmt.Sprintf("add it to the ServiceMeshMemberRoll in %s, or give it a ServiceMeshMember for %s", m.Namespace, m))
		}
	}
	if len(ways) == 0 {
		ways = []string{"add it to a ServiceMeshMemberRoll, give it a ServiceMeshMember, or label it to match the mesh's discovery selectors"}
	}
	return "have namespace " + namespace + " join a mesh: " + strings.Join(ways, "; or ")
}
