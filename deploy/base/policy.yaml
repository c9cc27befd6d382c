# The copyLabels block. These are the defaults.
enabled: true
include: []
exclude: []
