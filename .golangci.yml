version: "2"
linters:
  default: standard
  enable:
  - bodyclose
  - depguard
  - errorlint
  - gocritic
  - misspell
  - nilerr
  - revive
  - unconvert
  settings:
    # Imports run one way. docs/architecture.md shows the layers that these rules keep.
    depguard:
      rules:
        library:
          list-mode: strict
          files: ["**/pkg/labelsync/*.go", "!$test"]
          allow: [$gostd]
        helpers:
          list-mode: lax
          files: ["**/internal/kube/*.go", "!$test"]
          deny:
          - pkg: github.com/maistra/ior-labelsync
            desc: it is not in a lower layer; see docs/architecture.md
        planning:
          list-mode: lax
          files: ["**/internal/{gateway,planner,policy,route,routers}/*.go", "!$test"]
          deny:
          - pkg: github.com/maistra/ior-labelsync
            desc: it is not in a lower layer; see docs/architecture.md
          - pkg: k8s.io/client-go
            desc: planning makes no request
          allow:
          - github.com/maistra/ior-labelsync/internal/gateway
          - github.com/maistra/ior-labelsync/internal/kube
          - github.com/maistra/ior-labelsync/internal/policy
          - github.com/maistra/ior-labelsync/internal/route
          - github.com/maistra/ior-labelsync/internal/routers
          - github.com/maistra/ior-labelsync/pkg/labelsync
        machinery:
          list-mode: lax
          files: ["**/internal/{engine,scope,store}/*.go", "!$test"]
          deny:
          - pkg: github.com/maistra/ior-labelsync
            desc: it is not in a lower layer; see docs/architecture.md
          allow:
          - github.com/maistra/ior-labelsync/internal/kube
          - github.com/maistra/ior-labelsync/internal/planner
          - github.com/maistra/ior-labelsync/internal/policy
          - github.com/maistra/ior-labelsync/internal/route
          - github.com/maistra/ior-labelsync/internal/routers
          - github.com/maistra/ior-labelsync/pkg/labelsync
        internal:
          list-mode: lax
          files: ["**/internal/**", "!**/cmd/**", "!**/e2e/**", "!**/fakeistiod/**", "!$test"]
          deny:
          - pkg: github.com/maistra/ior-labelsync/ior
            desc: it stands on internal/
        shipped:
          list-mode: lax
          files: ["!$test"]
          deny:
          - pkg: github.com/maistra/ior-labelsync/internal/fakeapi
            desc: it is for tests
          - pkg: github.com/maistra/xns-informer
            desc: it does not compile with a current client-go
formatters:
  enable:
  - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
