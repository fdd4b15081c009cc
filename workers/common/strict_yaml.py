"""Reads a YAML file into msgspec structs, and refuses anything doubtful with its line."""

import difflib
import types
import typing
from collections.abc import Collection
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import yaml

from gaitid.workers.common.errors import InputError
from gaitid.workers.common.files import atomic_write

MAX_BYTES = 1 << 20
MAX_DEPTH = 16
MAX_NODES = 200_000  # with aliases expanded
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_MISSING = "Object missing required field "


class BadSetting(ValueError):
    """For a struct's `__post_init__`. `place` is the keys and list indexes that lead from it to the fault."""

    def __init__(self, cause: str, *place: str | int) -> None:
        super().__init__(cause)
        self.place = place


def load[T](path: Path, kind: type[T]) -> T:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES >> 20} MB")
    try:
        _refuse_deep_nesting(data, path)
        root = yaml.compose(data, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        line = (error.problem_mark.line if error.problem_mark else 0) + 1
        hint = (
            " (indent with spaces, not tabs)" if b"\t" in b"".join(data.splitlines()[line - 1 : line]) else ""
        )
        raise InputError(f"{path}, line {line}: {error.problem}{hint}") from error
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error
    return _Reader(path).read(root or yaml.MappingNode("", []), kind, "the file", 0)


def _refuse_deep_nesting(data: bytes, path: Path) -> None:
    # Before composing, which recurses in C and would crash on it.
    depth = 0
    for event in yaml.parse(data, yaml.CSafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            depth += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            depth -= 1
        if depth > MAX_DEPTH:
            raise InputError(f"{path}, line {_line(event)}: nested more than {MAX_DEPTH} deep")


def _line(item: yaml.Node | yaml.Event) -> int:
    return item.start_mark.line + 1 if item.start_mark else 1


class _Reader:
    """Hands each node to `msgspec.convert` as what its setting's type expects, so that a refusal has its line."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._nodes = 0

    def read(self, node: yaml.Node, kind: Any, name: str, depth: int) -> Any:
        self._count(node, depth)
        if typing.get_origin(kind) in (typing.Union, types.UnionType):  # only ever "or None"
            return None if node.tag == _NULL else self.read(node, typing.get_args(kind)[0], name, depth)
        bare = typing.get_args(kind)[0] if typing.get_origin(kind) is typing.Annotated else kind
        try:
            return msgspec.convert(self._plain(node, bare, name, depth + 1), kind, strict=False)
        except msgspec.ValidationError as error:
            cause = str(error)
            if isinstance(error.__cause__, BadSetting):
                self._refuse(self._node_at(node, error.__cause__.place, depth), cause)
            # From __post_init__, which puts the key at fault first.
            if isinstance(error.__cause__, ValueError):
                blamed = (
                    key for key, _ in self._pairs(node, name, depth) if cause.startswith(key.value.lower())
                )
                self._refuse(next(blamed, node), cause)
            self._refuse(node, f"{name} {_expectation(kind, bare, cause)}")

    def _plain(self, node: yaml.Node, kind: Any, name: str, depth: int) -> Any:
        origin, arguments = typing.get_origin(kind), typing.get_args(kind)
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct):
            types_of = {field.name: field.type for field in msgspec.structs.fields(kind)}
            pairs = [
                (self._field(key, types_of, name), value) for key, value in self._pairs(node, name, depth)
            ]
            return {field: self.read(value, types_of[field], field, depth) for field, value in pairs}
        if origin is dict:
            return {
                self.read(key, arguments[0], f"a name in {name}", depth): self.read(
                    value, arguments[1], key.value, depth
                )
                for key, value in self._pairs(node, name, depth)
            }
        if origin is list and node.tag != _NULL and _is_one_item(node, kind):
            return [self.read(node, arguments[0], name, depth)]  # one item, given without its list
        if origin in (list, tuple):
            if not isinstance(node, yaml.SequenceNode) and node.tag != _NULL:
                self._refuse(node, f"{name} must be a list, as in [a, b]")
            return [self.read(item, arguments[0], name, depth) for item in node.value if node.tag != _NULL]
        if not isinstance(node, yaml.ScalarNode) or node.tag == _NULL:
            self._refuse(node, f"{name} needs a single value")
        return _scalar(node.value, kind)

    def _field(self, key: yaml.Node, fields: Collection[str], name: str) -> str:
        if (field := key.value.lower()) not in fields:
            near = difflib.get_close_matches(field, fields, 1)
            advice = f"did you mean {near[0]}?" if near else f"it takes {', '.join(fields)}"
            self._refuse(key, f"unknown key {key.value[:40]!r} in {name}; {advice}")
        return str(field)

    def _pairs(self, node: yaml.Node, name: str, depth: int) -> list[tuple[yaml.Node, yaml.Node]]:
        self._count(node, depth)
        if node.tag == _NULL:
            return []
        if not isinstance(node, yaml.MappingNode):
            self._refuse(node, f"{name} must be made of `key: value` lines")
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        own = {}
        for key, value in node.value:
            self._count(key, depth)
            if key.tag == _MERGE:
                for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    merged |= {pair[0].value.lower(): pair for pair in self._pairs(source, name, depth + 1)}
            elif not isinstance(key, yaml.ScalarNode):
                self._refuse(key, f"a key in {name} must be a word")
            elif key.value.lower() in own:
                self._refuse(key, f"{key.value[:40]!r} is given twice in {name}")
            else:
                own[key.value.lower()] = key, value
        return list((merged | own).values())

    def _node_at(self, node: yaml.Node, place: tuple[str | int, ...], depth: int) -> yaml.Node:
        for step in place:
            if isinstance(step, str):
                node = next(
                    value
                    for key, value in self._pairs(node, step, depth)
                    if key.value.lower() == step.lower()
                )
            elif isinstance(node, yaml.SequenceNode):  # or else its one item was given without a list
                node = node.value[step]
        return node

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            self._refuse(node, "aliases make the file too large or too deep")

    def _refuse(self, node: yaml.Node, cause: str) -> NoReturn:
        raise InputError(f"{self._path}, line {_line(node)}: {cause}")


def _is_one_item(node: yaml.Node, kind: Any) -> bool:
    """As one polygon or one zone may be given. One number or one point is a mistake, and is reported as such."""
    item = typing.get_args(kind)[0]
    return (
        item not in (int, float)
        and typing.get_origin(item) is not tuple
        and _nesting(node) == _nesting_of(item)
    )


def _nesting(node: yaml.Node) -> int:
    """How many lists deep its first item lies. An empty list fits any depth, so has none that can be compared."""
    depth = 0
    while isinstance(node, yaml.SequenceNode) and depth < MAX_DEPTH:
        if not node.value:
            return -1
        node, depth = node.value[0], depth + 1
    return depth


def _nesting_of(kind: Any) -> int:
    origin = typing.get_origin(kind)
    if origin not in (typing.Annotated, list, tuple):
        return 0
    inner = _nesting_of(typing.get_args(kind)[0])
    return inner if origin is typing.Annotated else inner + 1


def _scalar(text: str, kind: Any) -> Any:
    """The setting's type decides what the text means, so that a zone called `no` or `007` stays so."""
    if kind is bool:
        return yaml.constructor.SafeConstructor.bool_values.get(text.lower(), text)
    return text.lower() if typing.get_origin(kind) is typing.Literal else text


def _expectation(kind: Any, bare: Any, cause: str) -> str:
    # The value itself is never quoted: it may be a password.
    if typing.get_origin(bare) is typing.Literal:
        return f"must be one of {', '.join(map(str, typing.get_args(bare)))}"
    if description := next((meta.description for meta in getattr(kind, "__metadata__", ())), None):
        return f"must be {description}"
    if cause.startswith(_MISSING):
        return f"needs a {cause.removeprefix(_MISSING).strip('`')}"
    if "got `str`" in cause:
        return "must be " + {bool: "true or false", int: "a whole number"}.get(bare, "a number, such as 8.6")
    return f"is wrong: {cause.replace('`', '').lower()}"


def save(path: Path, value: msgspec.Struct) -> None:
    text = yaml.safe_dump(msgspec.to_builtins(value), default_flow_style=None, sort_keys=False)
    with atomic_write(path) as file:
        file.write(text.encode())
