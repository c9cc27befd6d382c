-- An Argo CD health check for both Istio's and Gateway API's Gateway. See docs/argocd.md.
-- It needs none of the libraries that Argo CD withholds from a custom check, such as string.

local status = obj.status or {}
local severity = {Healthy = 0, Progressing = 1, Degraded = 2}
local health = {status = "Healthy", message = ""}

-- Argo CD starts a sync wave only once all of the one before is Healthy, and fails the sync on Degraded. So a Gateway
-- whose HTTPRoutes or Pods may come in a later wave has to be Healthy. An internal gateway is meant to have no Route.
local harmless = {NoHosts = true, NoBackend = true, BackendAmbiguous = true, InternalGateway = true}

-- Keeps the first of the worst findings.
local function report(result, message)
  if severity[result] > severity[health.status] then
    health = {status = result, message = message}
  end
end

local function describe(condition)
  return (condition.reason or condition.type) .. ": " .. (condition.message or "")
end

for _, condition in ipairs(status.conditions or {}) do
  if condition.type == "maistra.io/RoutesReady" then
    -- When istiod rewrites the status, it turns this number into a string, or drops it. So does Istio 1.24's CRD.
    local observed = tonumber(condition.observedGeneration or 0)
    if observed ~= 0 and observed ~= obj.metadata.generation then
      report("Progressing", "Waiting for the Routes to follow the latest edit")
    elseif condition.status == "True" then
      health.message = condition.message or ""
    elseif harmless[condition.reason or ""] then
      health.message = describe(condition)
    elseif condition.status == "False" and condition.reason ~= "Pending" then
      report("Degraded", describe(condition))
    else
      report("Progressing", describe(condition))
    end
  end
end

-- A custom check replaces the one that Argo CD has for Gateway API, so this one
-- also judges what the Gateway's own controller says of it and of its listeners.
local function judge(conditions, prefix)
  for _, condition in ipairs(conditions or {}) do
    if (condition.type == "Accepted" or condition.type == "ResolvedRefs") and condition.status == "False" then
      report("Degraded", prefix .. describe(condition))
    elseif condition.type == "Programmed" and condition.status ~= "True" then
      report("Progressing", prefix .. describe(condition))
    end
  end
end

-- Only Gateway API's Gateway has a class.
if obj.spec and obj.spec.gatewayClassName then
  if status.conditions == nil and #(status.listeners or {}) == 0 then
    report("Progressing", "Waiting for the Gateway's controller")
  end
  judge(status.conditions, "")
  for _, listener in ipairs(status.listeners or {}) do
    judge(listener.conditions, "Listener " .. listener.name .. ": ")
  end
end

return health
