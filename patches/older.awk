# Given two go.mod files, prints each module that the second requires at an older version than the first.
# It needs rank.awk.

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
