"""Adapts our docstrings, which are written for `help`, to mkdocstrings."""

import inspect
import re
from typing import Any

import griffe

import voxpace.dask

EXAMPLE = re.compile(r"^>>> .*(\n.+)*", re.MULTILINE)
# Double backticks are code. Single ones name something, which becomes a link if it has an entry.
NAME = re.compile(r"(?<!`)`([\w.]+)`(?!`)")


class Docstrings(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **kwargs: Any) -> None:
        declare_wrappers(pkg)
        mark_up(pkg)


def declare_wrappers(package: griffe.Module) -> None:
    """Some Dask functions are made at run time from their namesakes, so the source has no signature."""
    for name, function in inspect.getmembers(voxpace.dask, inspect.isfunction):
        if package["dask"][name].is_attribute:
            taken = inspect.signature(function)
            parameters = [each for each in package[name].parameters if each.name in taken.parameters]
            package["dask"][name] = griffe.Function(
                name,
                parameters=griffe.Parameters(*parameters),
                returns=taken.return_annotation,
                docstring=griffe.Docstring(function.__doc__ or ""),
            )


def mark_up(item: griffe.Object) -> None:
    def link(match: re.Match[str]) -> str:
        owner = item if item.is_class else item.parent
        scope = f".{owner.name}" if owner and owner.is_class and match[1] in owner.members else ""
        target = f"voxpace{scope}.{match[1].removeprefix('voxpace.')}"
        return f'<autoref identifier="{target}" optional><code>{match[1]}</code></autoref>'

    if item.docstring:
        text = NAME.sub(link, item.docstring.value).replace("Returns:\n", "**Returns:**\n")
        item.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", text)
        # The signature shows the types and defaults, so the list below it need not.
        for section in item.docstring.parsed:
            if isinstance(section, griffe.DocstringSectionParameters):
                for parameter in section.value:
                    parameter.annotation = parameter.value = None
    # A class that wraps a native object comes from a function, and is never constructed by its user.
    if item.is_class and "__init__" in item.members and "native" in item["__init__"].parameters:
        del item["__init__"]
    for member in item.members.values():
        if isinstance(member, griffe.Object):
            mark_up(member)
