# shellcheck shell=bash
# Completion for runprof and runprof-analyze. The words come from the programs' own --help.

_runprof_offer() {
    mapfile -t COMPREPLY < <(compgen -W "$1" -- "${COMP_WORDS[COMP_CWORD]}")
}

_runprof_options() {
    "$@" --help 2>/dev/null | grep -oE -- '--[a-z][a-z-]+'
}

# Where nothing is offered, bash offers files.
_runprof() {
    local program=${1/#\~/$HOME} valued word=1
    valued=$("$program" --help 2>/dev/null | sed -nE 's/^ +((-.), )?(--[a-z-]+) [A-Z].*/\2 \3/p' | xargs)
    for (( ; word < COMP_CWORD; word++)); do
        if [[ " $valued " == *" ${COMP_WORDS[word]} "* || ${COMP_WORDS[word]} == = ]]; then
            word=$((word + 1))
        elif [[ ${COMP_WORDS[word]} != -* ]]; then
            return
        fi
    done
    if [ "$word" != "$COMP_CWORD" ]; then
        return
    elif [[ ${COMP_WORDS[word]} == -* ]]; then
        _runprof_offer "$(_runprof_options "$program")"
    else
        mapfile -t COMPREPLY < <(compgen -c -- "${COMP_WORDS[word]}")
    fi
}

_runprof_analyze() {
    set -- "${1/#\~/$HOME}"
    if [ "$COMP_CWORD" = 1 ]; then
        _runprof_offer "$("$1" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')"
        return
    fi
    case ${COMP_WORDS[COMP_CWORD - 1]}:${COMP_WORDS[COMP_CWORD]} in
        --format:*) _runprof_offer "text json csv markdown" ;;
        --clock:*) _runprof_offer "cpu wait wall wakeups" ;;
        --by:*) _runprof_offer "$("$1" "${COMP_WORDS[1]}" --help | sed -nE '1s/.*--by ([a-z|]+).*/\1/p' | tr '|' ' ')" ;;
        --chart:*) _runprof_offer "cpu memory io history distribution bars scaling" ;;
        --phase:*) _runprof_offer "startup busy idle" ;;
        --as:*) _runprof_offer "folded flamegraph speedscope pprof trace csv" ;;
        --metric:*) _runprof_offer "$("$1" metrics --format csv | grep -v ',series,' | cut -d, -f1 | tail -n +2)" ;;
        *:-*) _runprof_offer "$(_runprof_options "$1" "${COMP_WORDS[1]}")" ;;
    esac
}

complete -o default -F _runprof runprof
complete -o default -F _runprof_analyze runprof-analyze
