"""Write a MathML formula that carries no TeX as one line of plain text, such as `(a+b)/2` or `√(x^2+1)`."""

import re

from selectolax.lexbor import LexborNode

_MAX_DEPTH = 50
"""Elements nested deeper than this are read as plain text, so that the recursion is bounded."""

_UNSHOWN_TAGS = ("annotation", "annotation-xml", "mphantom", "mprescripts")
_INVISIBLE_OPERATORS = re.compile("[\u2061-\u2064]")
# A number, a name or one sign, which needs no brackets as an operand. `2a` and `-1` do need them.
_SINGLE_TERM = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+|.")
_SCRIPT_SIGNS = {
    "msub": "_",
    "munder": "_",
    "msup": "^",
    "mover": "^",
    "msubsup": "_^",
    "munderover": "_^",
}
_PRIMES = ("′", "″", "‴", "'")
_ZERO_LENGTH = re.compile(r"0+(?:\.0*)?[a-z%]*")
_OPENING_BRACKETS = "([{"
_CLOSING_BRACKETS = ")]}"


def mathml_to_text(math: LexborNode) -> str:
    """Return a `<math>` element as plain text, with brackets wherever its layout did the grouping."""
    return " ".join(_write(math, 0).split())


def _write(element: LexborNode, depth: int) -> str:
    tag = element.tag or ""
    if tag in _UNSHOWN_TAGS:
        return ""
    children = [child for child in element.iter() if child.is_element_node]
    if tag == "mspace":
        return " "
    if tag == "mtext":
        return element.text()
    if not children or depth > _MAX_DEPTH:
        return _INVISIBLE_OPERATORS.sub(" ", element.text().strip())

    parts = [_write(child, depth + 1) for child in children]
    match tag, parts:
        case "mfrac", [above, below] if _has_no_bar(element):
            return f"{above}, {below}"
        case "mfrac", [numerator, denominator]:
            return f"{_operand(numerator, children[0])}/{_operand(denominator, children[1])}"
        case "msqrt", _:
            return f"√{_group(_join_row(parts, children))}"
        case "mroot", [base, index]:
            return f"{_group(base)}^(1/{_group(index)})"
        case _, [base, *scripts] if tag in _SCRIPT_SIGNS:
            return _attach_scripts(base, scripts, _SCRIPT_SIGNS[tag])
        case "mfenced", _:
            attributes = element.attributes
            return (
                f"{attributes.get('open', '(') or ''}{', '.join(parts)}{attributes.get('close', ')') or ''}"
            )
        case "mtable", _:
            return "; ".join(parts)
        case "mtr" | "mlabeledtr", _:
            return ", ".join(parts)
    return _join_row(parts, children)


def _join_row(parts: list[str], elements: list[LexborNode]) -> str:
    """Join the texts of neighbouring elements, so that `1 ½` does not read as `11/2`, nor `x² y` as `x^2y`."""
    row = []
    for index, part in enumerate(parts):
        tag = _layout_tag(elements[index])
        follows_operand = index > 0 and _ends_operand(parts[index - 1])
        precedes_operand = index + 1 < len(parts) and _starts_operand(parts[index + 1])
        if tag == "mfrac" and follows_operand:
            row.append(" ")
        if tag == "mfrac" and precedes_operand:
            row.append(f"({part})")
        elif (tag in _SCRIPT_SIGNS or tag in ("msqrt", "mroot")) and precedes_operand:
            row.append(f"{part} ")
        else:
            row.append(part)
    return "".join(row)


def _layout_tag(element: LexborNode) -> str:
    """Return an element's tag, or that of its only child if it just wraps one, as an `<mrow>` often does."""
    while element.tag in ("mrow", "mstyle", "mpadded"):
        children = [child for child in element.iter() if child.is_element_node]
        if len(children) != 1:
            break
        element = children[0]
    return element.tag or ""


def _starts_operand(text: str) -> bool:
    return text[:1].isalnum() or text.startswith(("(", "√"))


def _ends_operand(text: str) -> bool:
    return text[-1:].isalnum() or text.endswith(")")


def _has_no_bar(fraction: LexborNode) -> bool:
    """Return whether an `<mfrac>` only stacks its two parts, as in a binomial coefficient."""
    return bool(_ZERO_LENGTH.fullmatch(fraction.attrs.get("linethickness") or ""))


def _operand(text: str, element: LexborNode) -> str:
    """Return one side of a fraction, in brackets unless it binds tighter than the slash."""
    tag = _layout_tag(element)
    if tag in _SCRIPT_SIGNS or tag in ("msqrt", "mroot"):
        return text
    if tag == "mrow" and text.isalpha():  # `ab` is a product here, and not a name.
        return f"({text})"
    return _group(text)


def _attach_scripts(base: str, scripts: list[str], signs: str) -> str:
    """Write a base with its subscript or superscript, or both: `x_i^2`."""
    text = _group(base)
    for sign, script in zip(signs, scripts, strict=False):
        if script in _PRIMES:
            text += script
        elif script:
            text += sign + _group(script)
    return text


def _group(text: str) -> str:
    """Return a text in brackets, unless it is a single term or is in brackets already."""
    text = text.strip()
    if not text or _SINGLE_TERM.fullmatch(text) or _is_bracketed(text):
        return text
    return f"({text})"


def _is_bracketed(text: str) -> bool:
    """Return whether one pair of brackets encloses a whole text, as in `(a+b)` but not in `(a)+(b)`."""
    open_count = 0
    for character in text[:-1]:
        if character in _OPENING_BRACKETS:
            open_count += 1
        elif character in _CLOSING_BRACKETS:
            open_count -= 1
        if open_count <= 0:
            return False
    return text[-1] in _CLOSING_BRACKETS
