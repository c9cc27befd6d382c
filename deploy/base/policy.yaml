# Which of a Gateway's labels and annotations reach its Routes; see docs/policy.md. These are the defaults.
copyLabels:
  enabled: true
  include: []
  exclude: []
copyAnnotations:
  enabled: true
  include: []
  exclude: []
