package controller

import "github.com/maistra/ior-labelsync/internal/policy"

// HostRules is hostRules, for the tests outside the package.
func (c *Controller) HostRules() (*policy.HostRules, bool) { return c.hostRules() }
