# shellcheck shell=bash
# Bash completion for crosstalk. Commands, options, choices and scenarios all come from the program itself.

_crosstalk() {
  local program=${1/#\~/$HOME} word=$2 previous=$3 command=${COMP_WORDS[1]} options words='' files=()
  if ((COMP_CWORD == 1)); then
    words="--help --version $("$program" --help 2>/dev/null | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p')"
  else
    # A line for each option, without its description: ",-o,--output DIR" or ",--format table|csv|json".
    options=$("$program" "$command" --help 2>/dev/null |
      sed -nE 's/^ +(-[^ ,]+), +-/  \1,-/; s/^ {1,10}(-[^ ]+( [^ ]+)?).*/,\1/p')
    if [[ $word == -* ]]; then
      words=$(cut -d' ' -f1 <<<"$options" | tr , ' ')
    elif [[ $previous == -* && $options =~ ,"$previous"(,[^[:space:]]*)?\ ([^[:space:]=:]+) ]]; then
      [[ ${BASH_REMATCH[2]} != *\|* ]] || words=${BASH_REMATCH[2]//|/ }
    elif [[ $command == run || $command == plan || $command == list ]]; then
      words=$("$program" list 2>/dev/null | sed -n '2,/^$/s/ .*//p')
      mapfile -t files < <(compgen -f -- "$word")  # not among the words, which compgen would expand
      compopt -o filenames 2>/dev/null
    fi
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  COMPREPLY+=("${files[@]}")
}
complete -o default -F _crosstalk crosstalk
