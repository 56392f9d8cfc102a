# shellcheck shell=bash
# Completes wipecast and wipecast-broker from what their --help prints.

_wipecast() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 help commands word kind="" words=""
    COMPREPLY=()
    help=$("$program" --help 2>/dev/null) || return
    commands=$(sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z-]*\).*/\1/p' <<<"$help")
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word && $'\n'$commands$'\n' == *$'\n'"$word"$'\n'* ]]; then
            help=$("$program" "$word" --help 2>/dev/null)
            commands=
            break
        fi
    done

    if [[ $previous =~ ^--[a-z-]+$ ]]; then
        kind=$(sed -n "s/^  $previous \([^ =]\+\).*/\1/p" <<<"$help")
    fi
    if [[ $kind == FILE || $kind == STORE ]]; then
        compopt -o default 2>/dev/null
        return 0
    elif [[ $kind ]]; then
        words=$(tr '|' '\n' <<<"$kind" | grep -x '[a-z]\+') # Capitals are a placeholder.
    elif [[ $current != -* && $commands ]]; then
        words=$commands
    elif [[ $current == -* || $program == *-broker ]]; then
        words=$(sed -n 's/^  \(-[a-z],\)\?\(--[a-z-]\+\).*/\2/p' <<<"$help")
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _wipecast wipecast wipecast-broker
