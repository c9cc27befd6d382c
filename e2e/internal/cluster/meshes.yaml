# Stand-ins for the CRDs of the Service Mesh 2 operator, without this project's patches, and of the Sail operator.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemeshcontrolplanes.maistra.io}
spec:
  group: maistra.io
  scope: Namespaced
  names: {kind: ServiceMeshControlPlane, plural: servicemeshcontrolplanes, shortNames: [smcp]}
  versions:
  - name: v2
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: &spec
            type: object
            properties:
              version: {type: string}
              mode: {type: string, enum: [MultiTenant, ClusterWide]}
              profiles: {type: array, items: {type: string}}
              techPreview: &anything {type: object, x-kubernetes-preserve-unknown-fields: true}
              meshConfig: *anything
              runtime: *anything
              gateways:
                type: object
                properties:
                  enabled: {type: boolean}
                  ingress: *anything
                  openshiftRoute:
                    type: object
                    properties:
                      enabled: {type: boolean}
          status:
            type: object
            properties:
              observedGeneration: {type: integer}
              appliedSpec: *spec
              appliedValues: *anything
              conditions: {type: array, items: *anything}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: servicemeshmemberrolls.maistra.io}
spec:
  group: maistra.io
  scope: Namespaced
  names: {kind: ServiceMeshMemberRoll, plural: servicemeshmemberrolls, shortNames: [smmr]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              members: &names {type: array, nullable: true, items: {type: string}}
              memberSelectors: {type: array, nullable: true, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
          status:
            type: object
            properties:
              observedGeneration: {type: integer}
              members: *names
              configuredMembers: *names
              pendingMembers: *names
              terminatingMembers: *names
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: istios.sailoperator.io}
spec:
  group: sailoperator.io
  scope: Cluster
  names: {kind: Istio, plural: istios}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [namespace, version]
            properties:
              namespace: {type: string}
              version: {type: string}
              values: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: istiorevisions.sailoperator.io}
spec:
  group: sailoperator.io
  scope: Cluster
  names: {kind: IstioRevision, plural: istiorevisions}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [namespace, version]
            properties:
              namespace: {type: string}
              version: {type: string}
              values: {type: object, x-kubernetes-preserve-unknown-fields: true}
          status: {type: object, x-kubernetes-preserve-unknown-fields: true}
