"""Reads a YAML file into msgspec structs, and refuses anything doubtful with its line."""

import difflib
import types
import typing
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec
import yaml

from workers.common.errors import InputError

MAX_BYTES = 1 << 20
MAX_DEPTH = 16
MAX_NODES = 200_000  # with aliases expanded
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"

T = TypeVar("T")


def load(path: Path, kind: type[T]) -> T:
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
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise InputError(f"{path}, line {_line(event)}: nested more than {MAX_DEPTH} deep")


def _line(item: yaml.Node | yaml.Event) -> int:
    return item.start_mark.line + 1 if item.start_mark else 1


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._nodes = 0

    def read(self, node: yaml.Node, kind: Any, name: str, depth: int) -> Any:
        self._count(node, depth)
        if typing.get_origin(kind) in (typing.Union, types.UnionType):  # only ever "or None"
            return None if node.tag == _NULL else self.read(node, typing.get_args(kind)[0], name, depth)
        bare = typing.get_args(kind)[0] if typing.get_origin(kind) is typing.Annotated else kind
        origin, arguments = typing.get_origin(bare), typing.get_args(bare)
        if isinstance(bare, type) and issubclass(bare, msgspec.Struct):
            return self._struct(node, bare, name, depth)
        if origin is dict:
            return {
                self.read(key, arguments[0], f"a name in {name}", depth + 1): self.read(
                    value, arguments[1], key.value, depth + 1
                )
                for key, value in self._pairs(node, name, depth)
            }
        if origin in (list, tuple):
            if not isinstance(node, yaml.SequenceNode) and node.tag != _NULL:
                self._refuse(node, f"{name} must be a list, as in [a, b]")
            items = node.value if node.tag != _NULL else []
            value: Any = [self.read(item, arguments[0], name, depth + 1) for item in items]
        elif not isinstance(node, yaml.ScalarNode) or node.tag == _NULL:
            self._refuse(node, f"{name} needs a single value")
        else:
            value = _scalar(node.value, bare)
        try:
            return msgspec.convert(value, kind, strict=False)
        except msgspec.ValidationError as error:
            self._refuse(node, f"{name} {_expectation(kind, bare, error)}")

    def _struct(self, node: yaml.Node, kind: type[msgspec.Struct], name: str, depth: int) -> Any:
        fields = {field.name: field for field in msgspec.structs.fields(kind)}
        values = {}
        for key, value in self._pairs(node, name, depth):
            field = key.value.lower()
            if field not in fields:
                near = difflib.get_close_matches(field, fields, 1)
                advice = f"did you mean {near[0]}?" if near else f"it takes {', '.join(fields)}"
                self._refuse(key, f"unknown key {key.value[:40]!r} in {name}; {advice}")
            values[field] = self.read(value, fields[field].type, field, depth + 1)
        for field in fields.keys() - values.keys():
            if fields[field].required:
                self._refuse(node, f"{name} needs a {field}")
        try:
            return kind(**values)
        except ValueError as error:  # from __post_init__, which puts the key at fault first
            blamed = [
                key for key, _ in self._pairs(node, name, depth) if str(error).startswith(key.value.lower())
            ]
            self._refuse(blamed[0] if blamed else node, str(error))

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

    def _count(self, node: yaml.Node, depth: int) -> None:
        self._nodes += 1
        if self._nodes > MAX_NODES or depth > MAX_DEPTH:
            self._refuse(node, "aliases make the file too large or too deep")

    def _refuse(self, node: yaml.Node, cause: str) -> NoReturn:
        raise InputError(f"{self._path}, line {_line(node)}: {cause}")


def _scalar(text: str, kind: Any) -> Any:
    """The setting's type decides what the text means, so that a zone called `no` or `007` stays so."""
    if kind is bool:
        return yaml.constructor.SafeConstructor.bool_values.get(text.lower(), text)
    return text.lower() if typing.get_origin(kind) is typing.Literal else text


def _expectation(kind: Any, bare: Any, error: msgspec.ValidationError) -> str:
    # The value itself is never quoted: it may be a password.
    if typing.get_origin(bare) is typing.Literal:
        return f"must be one of {', '.join(map(str, typing.get_args(bare)))}"
    if description := next((meta.description for meta in getattr(kind, "__metadata__", ())), None):
        return f"must be {description}"
    if "got `str`" in str(error):
        return "must be " + {bool: "true or false", int: "a whole number"}.get(bare, "a number, such as 8.6")
    return f"is wrong: {str(error).replace('`', '').lower()}"


def save(path: Path, value: msgspec.Struct) -> None:
    """Whole or not at all, so that a failure cannot destroy the calibration that was there."""
    draft = path.with_name(path.name + ".part")
    draft.write_text(yaml.safe_dump(msgspec.to_builtins(value), default_flow_style=None, sort_keys=False))
    draft.replace(path)
