#compdef ebbkv
# The program knows its commands and flags. Where it offers nothing, files are completed.
local -a offered=(${(f)"$($words[1] complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
if (($#offered)); then compadd -a offered; else _files; fi
