# The copyLabels block of the east mesh. These are the defaults.
enabled: true
include: []
exclude: []
