# The copyLabels block of the west mesh. These are the defaults.
enabled: true
include: []
exclude: []
