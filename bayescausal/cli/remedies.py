"""The library's messages name its keywords. Here they are spelled as flags."""

import ast
import re
import shlex

_NAMED = "lags|groups|time|series|columns|exclude|clusters|weights|counts"
_KEYWORD = re.compile(rf"(?<=[ (])(?:(confounders)=False|(cycles)=True|({_NAMED}|noise|bootstrap)= ?)")
_MENTION = re.compile(rf"(?<=levels in )`(types)`|`({_NAMED}|types|missing|sheet|censored|hidden)`")
_LISTS = re.compile(r"""\b(missing|types|censored)=(\{(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^'"{}])*\})""")


def with_flags(message: str) -> str:
    message = _KEYWORD.sub(_keyword, message)
    message = _MENTION.sub(lambda match: "--levels" if match[1] else f"--{match[2]}", message)
    return _LISTS.sub(_lists, message)


def _keyword(match: re.Match[str]) -> str:
    off, on, valued = match.groups()
    return f"--no-{off}" if off else f"--{on}" if on else f"--{valued} "


def _lists(match: re.Match[str]) -> str:
    try:
        lists = ast.literal_eval(match[2])
        if not all(isinstance(items, list | tuple) for items in lists.values()):
            return match[0]
        words = [
            f"{_protected(name, '=')}={','.join(_protected(str(item), ',') for item in items)}"
            for name, items in lists.items()
        ]
    except (ValueError, SyntaxError, TypeError, AttributeError):  # a cell or a name may hold any text
        return match[0]
    return " ".join(f"--{'levels' if match[1] == 'types' else match[1]} {shlex.quote(word)}" for word in words)


def _protected(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if separator in text else text
