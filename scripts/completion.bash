# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-only
#
# Bash completion for cctrace. Commands and options are read from --help.

# Prints the words that may follow `$1 $2 ... $3`, where $4 is the word begun.
_cctrace_candidates() {
	local program=$1 command=$2 previous=$3 current=$4

	if [[ -z $command ]]; then
		"$program" --help | sed -nE '/^Commands:/,/^Examples:/ s/^  ([a-z-]+)  .*/\1/p'
	elif [[ $command == record && $previous =~ ^(-e|--event)$ ]]; then
		"$program" list "$current*" | awk '{ print $1 }'
	elif [[ $current == -* ]]; then
		"$program" "$command" --help |
			sed -nE '/^Options:/,/^Examples:/ s/^  (-. \[ )?(--[a-z0-9-]+).*/\2/p'
	elif [[ $command == stack || $previous =~ ^(-p|--pid)$ ]]; then
		compgen -G '/proc/[0-9]*' | cut -d/ -f3
	fi 2>/dev/null
}

_cctrace() {
	local line=${COMP_LINE:0:COMP_POINT} words current candidate
	# Not COMP_WORDS, which splits an event's name at its colon.
	read -ra words <<<"$line"
	[[ $line != *[[:space:]] ]] || words+=("")
	current=${words[-1]}
	unset 'words[-1]'

	COMPREPLY=()
	if [[ ${words[-1]} == -- ]]; then
		mapfile -t COMPREPLY < <(compgen -c -- "$current")
	elif [[ " ${words[*]} " != *" -- "* ]]; then
		while read -r candidate; do
			# Readline replaces only what follows the last colon.
			[[ $candidate != "$current"* ]] || COMPREPLY+=("${candidate#"${current%"${current##*:}"}"}")
		done < <(_cctrace_candidates "${words[0]}" "${words[1]-}" "${words[-1]}" "$current")
	fi
}

complete -o default -F _cctrace cctrace
