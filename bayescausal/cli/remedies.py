"""The library's messages name its keywords. Here they are spelled as flags."""

import ast
import re
import shlex

_KEYWORD = re.compile(
    r"(?<=[ (])(?:(confounders)=False|(cycles)=True|(lags|groups|time|series|columns|exclude|noise|bootstrap)= ?)"
)
_MENTION = re.compile(r"(?<=levels in )`(types)`|`(types|missing|sheet|time|series|groups|lags|columns|exclude)`")
_LISTS = re.compile(r"""\b(missing|types)=(\{(?:'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[^'"{}])*\})""")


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
        words = [
            f"{_protected(name, '=')}={','.join(_protected(str(item), ',') for item in items)}"
            for name, items in lists.items()
        ]
    except (ValueError, SyntaxError, TypeError, AttributeError):  # a cell or a name may hold any text
        return match[0]
    return " ".join(f"--{'levels' if match[1] == 'types' else 'missing'} {shlex.quote(word)}" for word in words)


def _protected(text: str, separator: str) -> str:
    return '"' + text.replace('"', '""') + '"' if separator in text else text
