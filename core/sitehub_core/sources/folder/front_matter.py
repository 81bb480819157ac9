"""The fields at the top of a Markdown file, read as their author meant them even when they are broken.

Every value is text, so `no`, `1.10` and `12:30` stay as typed.
"""

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import chain, islice, pairwise
from typing import Any

from sitehub_core.content.events import outside_code
from sitehub_core.sources.flags import NO, is_hiding_flag, plain_value
from sitehub_core.text.decoding import decode, normalised

_FieldList = list[tuple[str, tuple[str, ...]]]
"""Names in order, repeats included, each with the texts of its scalar or list.

A name inside another of YAML's is a path: `hero.name`, `features.0.title`."""

MAX_FRONT_MATTER_CHARS = 64 * 1024

_OPENING = re.compile(
    r"(?:\s|<!--.{0,500}?-->)*+(-{3,}+|\+{3}|—{1,3})[ \t]*+(ya?ml|json|toml)?[^\S\n]*\n", re.S
)
_CLOSING = re.compile(r"^(?: ?-{3,}+|\.{3}|\+{3}|—{1,3})[^\S\n]*+$\n?", re.M)
_KEY = re.compile(r"""^["']?([^\W\d][\w-]{0,40})["']?[ \t]*+[:：=][^\S\n]*+""", re.M)
# Unlike `注意：` or `https://`, this is not prose between two rules.
_SURE_KEY = re.compile(r"""^[^\S\n]{0,8}["']?(?:[A-Za-z][\w-]*+["']? *+[:：=](?!//)|\w++: )""", re.M)
# Lines that are a field or go on with one, and the blank lines between them.
_FIELD_LINES = re.compile(
    r"""(?:\n*+["']?[A-Za-z][\w-]*+["']? *+[:：=](?!//).*+\n?(?:(?:[ \t]|- ).*+\n?)*+)++"""
)
_DRAFT = r"""[^\S\n]{0,20}["']?draft["']? *+[:：=]\s?\s?["']?(?:true|yes|on|1)\b"""
_DRAFT_LINE = re.compile(f"^{_DRAFT}", re.M | re.I)
_DRAFT_IN_HEAD = re.compile(f'(?:^|[{{]|",){_DRAFT}', re.M | re.I)
_SEPARATORS = re.compile(r"[,，、;；]")
_MISPLACED_WITHIN = 4096
_LOCKS = ("keys", "password", "passwords", "passwd", "密码")
_MAX_DEPTH = 20
_MAX_VALUES = 200
_MAX_PATH_CHARS = 80
_NULLS = frozenset({"", "~", "null", "Null", "NULL"})


@dataclass(frozen=True, slots=True)
class FrontMatter:
    """The fields at the top of a page, and whether they hide it."""

    fields: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """Each value as the texts in it. Names are in lower case, without `_` and `-`."""
    hidden_by: str = ""
    """The field that makes it a draft, or locks it."""
    problem: str = ""

    @property
    def hidden(self) -> bool:
        return bool(self.hidden_by)

    def text(self, *names: str) -> str:
        """The first of these fields that has a value, on one line."""
        values = next(filter(None, map(self.fields.get, names)), ())
        return " ".join(" ".join(values).split())

    def labels(self, *names: str) -> tuple[str, ...]:
        """All of these fields, whether they are lists or separated by commas."""
        values = (value for name in names for value in self.fields.get(name, ()))
        labels = (label.strip() for value in values for label in _SEPARATORS.split(value))
        return tuple(dict.fromkeys(filter(None, labels)))

    def denies(self, name: str) -> bool:
        return self.text(name).lower() in NO


def split_front_matter(text: str) -> tuple[FrontMatter, str]:
    """The front matter and the body. Never raises: what it had to work around is in `problem`."""
    head, body, problem = _locate(text)
    fields, fault = _read(head)
    hidden = (
        _hides(fields)
        or _hidden_by_misplaced_fields(body)
        or ("draft" if _DRAFT_IN_HEAD.search(head) else "")
    )
    return FrontMatter(dict(fields), hidden, problem or fault), body.lstrip("\n")


def front_matter_text(text: str) -> str:
    """The front matter as it is written, without parsing it."""
    return _locate(text)[0]


def detected_front_matter(data: bytes) -> FrontMatter:
    """Whatever `encoding` says, and even of a file that is not text, so that a draft is always known as one."""
    head = data[:MAX_FRONT_MATTER_CHARS]
    try:
        text = decode(head)
    except UnicodeError:
        text = normalised(head.decode(errors="ignore"))
    return split_front_matter(text)[0]


def _locate(text: str) -> tuple[str, str, str]:
    opening = _OPENING.match(text)
    start = opening.end() if opening else 0
    closing = _CLOSING.search(text, start) if opening else None
    run = _FIELD_LINES.match(text, start)
    if closing and not (run and _runs_into_prose(text[run.end() : closing.start()])):
        head = text[start : closing.start()]
        if not head.strip() or _SURE_KEY.search(head) or head.lstrip().startswith("{"):
            return head, text[closing.end() :], ""
    if run and opening:
        return run[0], text[run.end() :], "the front matter has no closing ---"
    if run and (closing := _CLOSING.match(text, run.end())) and re.search(r"(?im)^(title|date) *:", run[0]):
        return run[0], text[closing.end() :], ""  # Hexo allows this.
    return "", text, ""


def _runs_into_prose(rest: str) -> bool:
    """Whether the `---` after `rest` is a rule in the body, because the front matter was never closed."""
    lines = [line for line in rest.split("\n") if line and line[0] not in "# \t-"]
    return rest.startswith("\n") and bool(lines) and not any(map(_FIELD_LINES.match, lines))


def _dedent(head: str) -> str:
    indent = re.match(r"\n*([^\S\n]*)", head)
    return re.sub(f"(?m)^{indent[1]}", "", head) if indent and 0 < len(indent[1]) < 9 else head


def _read(head: str) -> tuple[_FieldList, str]:
    if not head.strip():
        return [], ""
    head = _dedent(head)
    if len(head) > MAX_FRONT_MATTER_CHARS:
        starts = ((name, (value[:100].strip(),)) for name, value in _entries(head))
        fields: _FieldList = list(islice((start for start in starts if _hides([start])), 1))
        return fields, "the front matter is over 64 KB and was not read; shorten it"
    # YAML takes the ` #3` of `title: 周刊 #3` for a comment, which no author means.
    quoted = re.sub(r"(?m)^(title: +)([^\s'\"|>\[].* #\d.*)$", r"\1|-\n  \2", head)
    try:
        return _read_yaml(quoted), ""
    except ValueError as error:
        try:
            return _read_toml(head), ""
        except ValueError:
            fields = [(name, _lenient_value(value)) for name, value in _entries(head)]
            return fields, f"the front matter is not valid YAML ({error}), so it was read field by field"


def _entries(head: str) -> Iterable[tuple[str, str]]:
    for key, following in pairwise(chain(_KEY.finditer(head), [None])):
        if key:
            yield _field_name(key[1]), head[key.end() : following.start() if following else None]


def _lenient_value(value: str) -> tuple[str, ...]:
    first_line = value.partition("\n")[0].strip()
    for attempt in (value.replace("\t", "  "), first_line):
        try:
            return _read_yaml(f"key: {attempt}")[0][1]
        except ValueError:
            continue
    if len(first_line) > 1 and first_line[0] in "'\"" and first_line[0] not in first_line[1:-1]:
        first_line = first_line.strip(first_line[0])
    return (first_line,) if first_line else ()


def _hides(fields: _FieldList) -> str:
    """The field that does. Any mention counts, so that a key given twice cannot publish a draft."""
    for name, values in fields:
        said = plain_value(values)
        if (
            is_hiding_flag(name, values)
            or (name == "build.render" and said in ("never", "link", "false"))  # Hugo's.
            or (name in _LOCKS and said and said != "false")
            or (name == "status" and said in ("draft", "private", "草稿"))
        ):
            return name
    return ""


def _hidden_by_misplaced_fields(body: str) -> str:
    """Fields that a stray `---` or a line above them left in the body still hide the page."""
    top = body[:_MISPLACED_WITHIN]
    if not re.search(r"(?im)^\W*(draft|keys|password|private|publish)", top):
        return ""
    prose = outside_code(top)
    fenced = (run for run in _FIELD_LINES.finditer(prose) if _CLOSING.match(prose, run.end()))
    return (
        "draft"
        if _DRAFT_LINE.search(prose)
        else next(filter(None, (_hides(_read(run[0])[0]) for run in fenced)), "")
    )


def _field_name(key: str) -> str:
    """`pubDate`, `pub_date` and `Pub-Date` are one field."""
    return key.strip().lower().replace("_", "").replace("-", "")


def _read_yaml(text: str) -> _FieldList:
    """Raises `ValueError`. It reads nodes and builds no objects, so an alias is never expanded."""
    import yaml

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(text, loader):  # Composing recurses in C, so it comes after this check.
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:
                raise ValueError("it is nested too deeply")
        root = yaml.compose(text, loader)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise ValueError(f"see line {mark.line + 2}" if mark else "it holds a control character") from None
    if not isinstance(root, yaml.MappingNode):
        raise ValueError("a space must follow each colon")
    pairs = [pair for pair in _pairs(root) if pair[0].id == "scalar"]
    if any("：" in key.value for key, _ in pairs):
        raise ValueError("a colon is full-width")
    fields: _FieldList = []
    seen: set[int] = set()
    for key, value in pairs:
        name = _field_name(key.value)
        fields += [(name, _texts(value)), *_inner_fields(name, value, seen)]
    return fields


def _inner_fields(path: str, node: Any, seen: set[int]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each node is read once, however many aliases lead to it."""
    if node.id == "scalar" or len(path) > _MAX_PATH_CHARS:
        return
    is_list = node.id == "sequence"
    for place, member in enumerate(node.value[:_MAX_VALUES]):
        key, child = (str(place), member) if is_list else (member[0].value, member[1])
        if isinstance(key, str) and id(child) not in seen:
            seen.add(id(child))
            name = f"{path}.{_field_name(key[:_MAX_PATH_CHARS])}"
            if not is_list:
                yield name, _texts(child)
            yield from _inner_fields(name, child, seen)


def _pairs(mapping: Any) -> Iterator[tuple[Any, Any]]:
    merged = next((value for key, value in mapping.value if key.value == "<<"), None)
    if merged is not None and merged.id == "mapping":
        yield from merged.value
    yield from mapping.value


def _texts(node: Any) -> tuple[str, ...]:
    """A scalar, or the scalars of a list and of the lists directly in it."""
    nodes = [node]
    for _ in range(2):
        opened: list[Any] = []
        for each in nodes:
            opened += each.value[: _MAX_VALUES - len(opened)] if each.id == "sequence" else [each]
            if len(opened) >= _MAX_VALUES:
                break
        nodes = opened
    scalars = (each for each in nodes if each.id == "scalar")
    texts = (each.value for each in scalars if each.value and (each.style or each.value not in _NULLS))
    return tuple(dict.fromkeys(texts))


def _read_toml(text: str) -> _FieldList:
    """Raises `ValueError`."""
    if text.count("[") + text.count("{") + text.count(".") > 1000:
        raise ValueError("it is nested too deeply")
    try:
        table = tomllib.loads(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    for key, value in list(table.items()):
        if isinstance(value, dict):
            table |= {f"{key}.{inner}": each for inner, each in value.items()}
    lists = ((key, value if isinstance(value, list) else [value]) for key, value in table.items())
    return [
        (_field_name(key), tuple(str(each) for each in values if not isinstance(each, list | dict)))
        for key, values in lists
    ]
