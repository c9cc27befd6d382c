# Given two go.sum files, prints the second with the lines of the first that it lacks, each where the go command puts it.
# It needs rank.awk.

function order(line,    field, goMod) {
  split(line, field, " ")
  goMod = sub(/\/go\.mod$/, "", field[2])
  return field[1] " " rank(field[2]) " " goMod
}

function emit(line) {
  if (!seen[line]++) print line
}

!NF { next }
FILENAME == ARGV[1] { ours[++count] = $0; next }

{
  while (done < count && order(ours[done + 1]) < order($0)) emit(ours[++done])
  emit($0)
}

END { while (done < count) emit(ours[++done]) }
