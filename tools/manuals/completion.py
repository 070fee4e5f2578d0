# SPDX-License-Identifier: GPL-2.0
"""Completion for bash, zsh and fish: subcommands, options, fixed values, and otherwise files."""

import re
import shlex
from collections.abc import Iterable, Iterator
from string import Template

from .model import Command, Entry

# Where it offers nothing, bash completes the names of files.
BASH = Template("""\
$function() {
	local typed=$${COMP_LINE:0:COMP_POINT} current=$$2 command=$name
	local words word options valued commands value_of='' choices=''

	# COMP_WORDS is also split at = and :.
	# shellcheck disable=SC2162 # a backslash keeps a name in one piece
	read -a words <<<"$$typed"
	[[ $$typed == *[^\\\\][[:space:]] ]] && words+=('')
	${function}_describe
	for word in "$${words[@]:1:$${#words[@]}-2}"; do
		if [[ $$value_of ]]; then
			value_of=
		elif [[ " $$valued " == *" $$word "* ]]; then
			value_of=$$word
		elif [[ " $$commands " == *" $$word "* ]]; then
			command+=" $$word"
			${function}_describe
		elif [[ $$word != -* ]]; then
			$after_argument
		fi
	done
	[[ ! $$value_of && $${words[-1]} == --*=* ]] && value_of=$${words[-1]%%=*}
	case "$$command/$$value_of" in
$choices
	*/) [[ $$current == -* ]] && choices=$$options || choices=$$commands ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$$choices" -- "$$current")
}

${function}_describe() {
	case $$command in
$descriptions
	esac
}

complete -o default -F $function $name
""")


def function_name(command: Command) -> str:
    return "_" + re.sub(r"\W", "_", command.name)


def as_one_word(words: Iterable[str]) -> str:
    return shlex.quote(" ".join(words))


def valued_flags(command: Command) -> list[str]:
    return [flag for entry in command.options if entry.needs_value for flag in entry.flags]


def bash(program: Command) -> str:
    descriptions, choices = [], []
    for command in program.walk():
        flags = [flag for entry in command.options for flag in entry.flags]
        descriptions += [
            f"\t{shlex.quote(command.name)})",
            f"\t\toptions={as_one_word(flags)}",
            f"\t\tvalued={as_one_word(valued_flags(command))}",
            f"\t\tcommands={as_one_word(each.word for each in command.subcommands)}",
            "\t\t;;",
        ]
        choices += [
            f"\t{shlex.quote(f'{command.name}/{flag}')}) choices={as_one_word(entry.choices)} ;;"
            for entry in command.options
            for flag in entry.flags
            if entry.choices
        ]
    return BASH.substitute(
        function=function_name(program),
        name=program.name,
        after_argument="return" if program.options_come_first else ":",
        choices="\n".join(choices),
        descriptions="\n".join(descriptions),
    )


def zsh_text(text: str) -> str:
    return re.sub(r"([][\\:])", r"\\\1", text)


def zsh_specifications(entry: Entry) -> Iterator[str]:
    action = f"({' '.join(entry.choices)})" if entry.choices else "_files"
    for flag in entry.flags:
        if entry.needs_value:
            joint = "=" if flag.startswith("--") else "+"
            yield f"*{flag}{joint}[{zsh_text(entry.help)}]:{zsh_text(entry.value.strip())}:{action}"
        else:
            yield f"{flag}[{zsh_text(entry.help)}]"


def zsh_function(command: Command) -> Iterator[str]:
    specifications = [each for entry in command.options for each in zsh_specifications(entry)]
    if command.subcommands:
        listed = (f"{each.word}\\:{shlex.quote(each.summary)}" for each in command.subcommands)
        specifications += [f"1:command:(({' '.join(listed)}))", "*::argument:->rest"]
    elif command.options_come_first:
        specifications += ["(-)1:image:_files", "*::argument:_default"]
    else:
        specifications += ["*:file:_files"]
    yield f"{function_name(command)}() {{"
    yield "\tlocal context state state_descr line opt_args"
    yield " \\\n\t\t".join(["\t_arguments", *map(shlex.quote, specifications)])
    if command.subcommands:
        yield '\t[[ $state == rest ]] || return\n\tcase "$line[1]" in'
        yield from (f"\t{each.word}) {function_name(each)} ;;" for each in command.subcommands)
        yield "\tesac"
    yield "}\n"


def zsh(program: Command) -> str:
    functions = [line for command in program.walk() for line in zsh_function(command)]
    return "\n".join([f"#compdef {program.name}\n", *functions, f'{function_name(program)} "$@"\n'])


def fish_quote(text: str) -> str:
    return "'" + re.sub(r"(['\\])", r"\\\1", text) + "'"


def fish_lines(program: Command, command: Command) -> Iterator[str]:
    tests = [f"__fish_seen_subcommand_from {word}" for word in command.name.split()[1:]]
    if words := " ".join(each.word for each in command.subcommands):
        tests.append(f"not __fish_seen_subcommand_from {words}")
    start = f"complete -c {program.name}" + (
        f" -n {fish_quote('; and '.join(tests))}" * bool(tests)
    )
    for each in command.subcommands:
        yield f"{start} -f -a {each.word} -d {fish_quote(each.summary)}"
    for entry in command.options:
        flags = [f"-l {flag[2:]}" if flag[1] == "-" else f"-s {flag[1:]}" for flag in entry.flags]
        if entry.needs_value:
            flags.append(f"-x -a {fish_quote(' '.join(entry.choices))}" if entry.choices else "-r")
        yield f"{start} {' '.join(flags)} -d {fish_quote(entry.help)}"


def fish(program: Command) -> str:
    return "".join(f"{line}\n" for each in program.walk() for line in fish_lines(program, each))
