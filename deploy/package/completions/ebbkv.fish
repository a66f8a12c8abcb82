# The program knows its commands and flags. Where it offers nothing, files are completed.
function __ebbkv_offers
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    $words[1] complete -- $words[2..] "$current" 2>/dev/null | string match -r '.+'
end
complete -c ebbkv -n '__ebbkv_offers >/dev/null' -f -a '(__ebbkv_offers)'
