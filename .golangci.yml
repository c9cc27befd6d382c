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
          files: ["**/internal/{informer,live,managed,multimap,yamltext}/*.go", "!$test"]
          deny: &ours
          - pkg: github.com/maistra/ior-labelsync
            desc: it is not in a lower layer; see docs/architecture.md
        types:
          list-mode: lax
          files: ["**/pkg/{controller,copylabels,route}/*.go", "!$test"]
          deny: *ours
          allow:
          - github.com/maistra/ior-labelsync/internal/informer
          - github.com/maistra/ior-labelsync/internal/yamltext
          - github.com/maistra/ior-labelsync/pkg/labelsync
        planning:
          list-mode: lax
          files: ["**/internal/{annotation,backend,routegen,routemeta,routers,source,source/istio}/*.go", "!$test"]
          deny:
          - pkg: github.com/maistra/ior-labelsync
            desc: it is not in a lower layer; see docs/architecture.md
          - pkg: k8s.io/client-go
            desc: planning makes no request
          allow:
          - github.com/maistra/ior-labelsync/internal/annotation
          - github.com/maistra/ior-labelsync/internal/backend
          - github.com/maistra/ior-labelsync/internal/informer
          - github.com/maistra/ior-labelsync/internal/managed
          - github.com/maistra/ior-labelsync/internal/multimap
          - github.com/maistra/ior-labelsync/internal/routemeta
          - github.com/maistra/ior-labelsync/internal/routers
          - github.com/maistra/ior-labelsync/internal/source
          - github.com/maistra/ior-labelsync/internal/yamltext
          - github.com/maistra/ior-labelsync/pkg/copylabels
          - github.com/maistra/ior-labelsync/pkg/labelsync
          - github.com/maistra/ior-labelsync/pkg/route
        machinery:
          list-mode: lax
          files: ["**/internal/{engine,memberroll,mesh,mirror,watch}/*.go", "!$test"]
          deny:
          - pkg: github.com/maistra/ior-labelsync/internal/generator
            desc: the engine does not call a controller
          - pkg: github.com/maistra/ior-labelsync/internal/ingresssync
            desc: the engine does not call a controller
          - pkg: github.com/maistra/ior-labelsync/internal/routegen
            desc: the engine carries plans out, and makes none
        internal:
          list-mode: lax
          files: ["**/internal/**", "!**/cmd/**", "!**/e2e/**", "!$test"]
          deny:
          - pkg: github.com/maistra/ior-labelsync/ior
            desc: it stands on internal/
          - pkg: github.com/maistra/ior-labelsync/pkg/ingress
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
