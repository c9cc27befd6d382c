# rank turns a version into text that sorts as versions do. A release follows its pre-releases.
function rank(version,    part, dash) {
  sub(/\+.*/, "", version)
  split(substr(version, 2), part, /[.-]/)
  dash = index(version, "-")
  return sprintf("v%09d.%09d.%09d%s", part[1], part[2], part[3], dash ? substr(version, dash) : "~")
}
