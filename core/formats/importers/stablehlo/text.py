"""Cuts MLIR text into operations and their regions, in either its custom or its generic form."""

import re
from dataclasses import dataclass, field

from ....errors import SandboxError
from ....limits import MAX_NESTING, MAX_OPS, MAX_RANK
from ....workload.workload import Progress

Type = tuple[tuple[int, ...], str]  # a shape and the name of its elements

_NAME = r"%[\w.$-]++"
_RESULT = rf"{_NAME}(?::\d{{1,6}})?"
# Strings, comments and long literals could hold anything, so they go first.
_OPAQUE = re.compile(r'dense<("[^"]*+"|\[[^>]*+)|"((?:[^"\\\n]++|\\.)*+)"?|//[^\n]*+')
_TOKEN = re.compile(
    r"(?=[\n%{}^rfms])(?:"  # the first characters of all that follows, which makes the scan quick
    rf"(?:\n[ \t]*+(?P<results>{_RESULT}(?:, *+{_RESULT})*+)|(?P<result>{_RESULT}))"
    r'\s*+= *+"?(?P<op>[a-z_][\w.]*+)'
    r"|(?<![^\s{])(?P<bare>(?:(?:func|stablehlo|mhlo)\.)?return\b|func\.func\b|module\b|\^bb)(?!\s*+[=,])"
    r'|\n[ \t]*+"?(?P<effect>(?:func|builtin|stablehlo|mhlo|sdy|check)\.\w++|call\b)(?!"?\s*+[=.,])'
    r"|(?P<open>\{)|(?P<close>\}))"
)
_REGION = re.compile(r'\s*+(?:[%^]|"[\w.]++"\(|[a-z][\w.]*+(?!\s*+[=,}]))')
_TYPE = re.compile(r"tensor<((?:[\d?]++x)*+)(?:!quant\.uniform<)?(\w++)|!\w++\.token")
_USE = re.compile(rf"{_NAME}(?:#\d++)?")
_LONGEST_LITERAL = 2**23
_MOST_OTHER_TEXT, _MOST_TEXT_A_VALUE = 2**22, 2000  # characters, without long literals
_MOST_TOKENS = 12 * MAX_OPS
_MOST_VALUES = 40 * MAX_OPS  # operands and types, over all operations


@dataclass(slots=True)
class Operation:
    kind: str  # without its dialect
    results: list[str]
    position: int
    text: str = ""  # what follows its name, without its regions
    regions: list[list["Operation"]] = field(default_factory=list)

    def operands(self) -> list[str]:
        return _USE.findall(self.text)

    def types(self) -> list[Type]:
        """All that it mentions, of which its results' are the last."""
        return [_type(*match) for match in _TYPE.findall(self.text)]

    def numbers(self, *names: str) -> list[int]:
        """The list or number that the first of `names` is set to, or an empty list."""
        for name in names:
            if match := re.search(rf"\b{name} *= *(?:\[|array<i64:?|dense<\[?)?([-\d, ]*)", self.text):
                return [int(number) for number in re.findall(r"-?\d+", match[1])]
        return []

    def symbol(self, attribute: str = "") -> str:
        match = re.search(rf'{attribute} *= *@?"?([\w.$-]+)', self.text) if attribute else None
        match = match or re.search(r'@"?([\w.$-]+)', self.text)
        return match[1] if match else ""


@dataclass(eq=False)
class Module:
    operations: list[Operation]
    literals: list[str]  # `dense<#3>` stands for the fourth; those too long to keep are empty


def parse(text: str, progress: Progress) -> Module:
    literals: list[str] = []
    if "func.func" not in text:
        return Module([], literals)
    if text.count("= stablehlo.") + text.count("return") > 2 * MAX_OPS:
        raise _too_large()
    if text.count('"') + text.count("//") + text.count("dense<") > _MOST_TOKENS * 2:
        raise _too_large()

    def tamed(match: re.Match[str]) -> str:
        if match[1] is None:
            return "" if match[2] is None else '"' + re.sub(r"[^\w.$/\[\]'-]", "_", match[2][:200]) + '"'
        if match[1][0] == "[" and len(match[1]) < 100:
            return match[0]
        literals.append(match[1] if len(match[1]) <= _LONGEST_LITERAL else "")
        return f"dense<#{len(literals) - 1}"

    text = "\n" + _OPAQUE.sub(tamed, text)
    if text.count("{") + text.count("}") > _MOST_TOKENS or text.count("%") + text.count("<") > _MOST_VALUES:
        raise _too_large()
    if len(text) > _MOST_OTHER_TEXT + _MOST_TEXT_A_VALUE * text.count("%"):
        raise SandboxError("most of it is not StableHLO")
    return Module(_operations(text, progress), literals)


def _operations(text: str, progress: Progress) -> list[Operation]:
    top: list[Operation] = [Operation("start", [], 0)]
    regions, braces = [top], list[bool]()  # whether each open brace began a region
    pieces: list[list[str]] = [[]]  # of the latest operation's text, at each depth
    start = ops = 0
    for count, token in enumerate(_TOKEN.finditer(text)):
        if count % 4096 == 0:
            progress(token.start() / len(text))
        if token["open"]:
            braces.append(bool(_REGION.match(text, token.end())))
            if len(braces) > 3 * MAX_NESTING or len(regions) > MAX_NESTING:
                raise SandboxError(f"it is nested deeper than the limit of {MAX_NESTING} levels")
        elif token["close"] and not braces:
            raise SandboxError(
                f"line {text.count(chr(10), 0, token.start())} closes a brace that is not open"
            )
        is_region = braces.pop() if token["close"] else not braces or braces[-1]
        if not is_region:
            continue
        pieces[-1].append(text[start : token.start()])
        start = token.end()
        if token["open"]:
            regions[-1][-1].regions.append(inner := [Operation("start", [], start)])
            regions.append(inner)
            pieces.append([])
            continue
        regions[-1][-1].text = "".join(pieces.pop())
        if token["close"]:
            del regions.pop()[0]
            continue
        kind = (token["op"] or token["bare"] or token["effect"]).rpartition(".")[2]
        regions[-1].append(Operation(kind, _results(token["results"] or token["result"] or ""), start))
        pieces.append([])
        ops += len(regions[-1][-1].results) > 0
        if ops > MAX_OPS or count > _MOST_TOKENS or len(regions[-1]) > 2 * MAX_OPS:
            raise _too_large()
    if braces:
        raise SandboxError("it is cut short: a brace is never closed")
    top[-1].text = "".join([*pieces[0], text[start:]])
    return top[1:]


def _results(names: str) -> list[str]:
    results = []
    for each in filter(None, names.replace(" ", "").split(",")):
        name, _, count = each.partition(":")
        if int(count or 0) > 4096:
            raise _too_large()
        results += [f"{name}#{index}" for index in range(int(count))] if count and count != "1" else [name]
    return results


def _type(sizes: str, element: str) -> Type:
    if "?" in sizes:
        raise SandboxError("it has dynamic shapes; lower or export the function with concrete ones")
    if len(sizes) > 21 * MAX_RANK:
        raise SandboxError(f"a tensor has more than {MAX_RANK} axes, or is far too large")
    return tuple(map(int, sizes.split("x")[:-1])), element or "i1"


def _too_large() -> SandboxError:
    return SandboxError(f"it is larger than the limit of {MAX_OPS:,} ops allows")
