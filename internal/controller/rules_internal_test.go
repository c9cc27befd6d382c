package controller

import "github.com/maistra/ior-labelsync/internal/policy"

// HostRules returns the last valid rules, for the tests outside the package.
func (c *Controller) HostRules() (rules *policy.HostRules, known bool) {
	rules = c.wiring.rules.current.Load()
	return rules, rules != nil
}
