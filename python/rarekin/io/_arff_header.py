"""The header of an ARFF or KEEL file."""

import re
from collections import Counter
from dataclasses import dataclass, field

from rarekin._core import split_arff_list
from rarekin.io._source import MAX_COLUMNS

_KEYWORD = re.compile(r"@(\w+)\s*(.*)", re.DOTALL)
_QUOTED_NAME = re.compile(r"""'(?:[^'\\]++|\\.)*+'|"(?:[^"\\]++|\\.)*+\"""")
# KEEL does not quote names, so a name is whatever comes before the type.
_TYPE = re.compile(
    r"\{|\s(?:(numeric|real|integer|string|relational)\s*(?:$|[\[(%])|(date)(?:\s|$))",
    re.IGNORECASE,
)


@dataclass
class Attribute:
    name: str
    numeric: bool = False
    categories: dict[str, int] | None = None
    """The position of each declared value, if the attribute is nominal."""


@dataclass
class Header:
    """The declarations above `@data`."""

    attributes: list[Attribute] = field(default_factory=list)
    relational: Attribute | None = None
    """The attribute whose values are bags."""
    inner: list[Attribute] = field(default_factory=list)
    """The attributes of a bag's instances."""
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    is_complete: bool = False
    _in_relational: bool = False

    def read_line(self, line: str) -> None:
        """Take in the header's next line."""
        line = line.strip()
        if not line or line.startswith(("%", "#")):
            return
        match = _KEYWORD.match(line)
        keyword, rest = (match[1].lower(), match[2]) if match else ("", "")
        if keyword == "attribute":
            self._add_attribute(rest)
        elif keyword in ("input", "inputs"):
            self.inputs += filter(None, split_arff_list(rest))
        elif keyword in ("output", "outputs"):
            self.outputs += filter(None, split_arff_list(rest))
        elif keyword == "end" and self._in_relational:
            self._in_relational = False
        elif keyword == "data":
            self._finish(rest)
        elif keyword != "relation":
            raise ValueError(f"expected @attribute or @data, but found {line[:40]!r}")

    def _add_attribute(self, declaration: str) -> None:
        if len(self.attributes) + len(self.inner) == MAX_COLUMNS:
            raise ValueError(f"the attributes pass the limit of {MAX_COLUMNS:,}")
        if quoted := _QUOTED_NAME.match(declaration):
            declaration = " " + declaration[quoted.end() :]
        kind = _TYPE.search(declaration)
        if kind is None or not (quoted or kind.start()):
            raise ValueError(
                "an attribute needs a name and then a type: numeric, real, integer, string, date, "
                "relational or {a, b}"
            )
        name = split_arff_list(quoted[0])[0] if quoted else declaration[: kind.start()].strip()
        type_name = (kind[1] or "").lower()
        attribute = Attribute(name, numeric=type_name in ("numeric", "real", "integer"))
        if kind[0] == "{":
            values = dict.fromkeys(split_arff_list(declaration[kind.start() :]))
            attribute.categories = {value: position for position, value in enumerate(values)}
        (self.inner if self._in_relational else self.attributes).append(attribute)
        if type_name == "relational":
            if self.relational:
                raise ValueError("only one relational attribute can be read")
            self.relational, self._in_relational = attribute, True

    def _finish(self, rest: str) -> None:
        if rest and not rest.startswith("%"):
            raise ValueError("the rows must start on the line below @data")
        if self._in_relational:
            raise ValueError("the relational attribute has no @end")
        if not self.attributes or (self.relational and not self.inner):
            raise ValueError("no attributes are declared above @data")
        names = Counter(attribute.name for attribute in self.attributes)
        if self.relational and names.pop(self.relational.name) > 1:
            raise ValueError(f"several attributes are called {self.relational.name[:60]!r}")
        declared = {*names, *(attribute.name for attribute in self.inner)}
        if self.relational:
            self.inputs.clear()  # Every attribute of a bag is an input.
        # Some of KEEL's own files repeat a type after a name here.
        self.inputs = [n if n in declared else _TYPE.split(n)[0].strip() for n in self.inputs]
        if len(self.outputs) > 1:
            raise ValueError("@outputs names several attributes, and a model predicts only one")
        for name in self.inputs + self.outputs:
            if name not in declared:
                raise ValueError(f"@inputs or @outputs names {name[:60]!r}, which is no column")
        self.is_complete = True
