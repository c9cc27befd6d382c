# Each setting comes from the first rule that matches and has it. Write [] for no rules.

# These hosts are on the private router alone, for these addresses.
- hosts: [admin.example.com, "*.internal.example.com"]
  routers: [private]
  labels: {router: private}
  allowlist: [10.0.0.0/8]

# Every host of one team is on the private router.
- namespaces: [payroll]
  routers: [private]
  labels: {router: private}

# Only these two namespaces may have the shop's hosts.
- hosts: [shop.example.com, "*.shop.example.com"]
  owners: [shop, shop-canary]
