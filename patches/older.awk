# Given two go.mod files, prints each module that the second requires at an older version than the first.

# rank turns a version into text that sorts as versions do. A release follows its pre-releases.
function rank(version,    part, dash) {
  sub(/\+.*/, "", version)
  split(substr(version, 2), part, /[.-]/)
  dash = index(version, "-")
  return sprintf("v%09d.%09d.%09d%s", part[1], part[2], part[3], dash ? substr(version, dash) : "~")
}

$2 == "(" { block = $1; next }
$1 == ")" { block = ""; next }

{
  if ($1 == "require") { path = $2; version = $3 }
  else if (block == "require") { path = $1; version = $2 }
  else next
  if (version !~ /^v[0-9]/ || path ~ /^\/\//) next

  if (FNR == NR) needed[path] = version
  else if (path in needed && rank(version) < rank(needed[path])) print path " is " version ", older than " needed[path]
}
