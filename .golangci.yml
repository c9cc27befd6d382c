version: "2"
linters:
  default: standard
  enable:
  - bodyclose
  - errorlint
  - gocritic
  - misspell
  - nilerr
  - revive
  - unconvert
formatters:
  enable:
  - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
