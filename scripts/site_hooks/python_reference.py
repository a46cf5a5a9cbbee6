"""The pages of the Python reference. mkdocstrings fills in each `::: name`."""

import inspect
from types import ModuleType

from families import FAMILIES, Family, require_same

import voxpace
import voxpace.dask


def public_names(module: ModuleType) -> set[str]:
    return {name for name, value in vars(module).items() if name[0] != "_" and not inspect.ismodule(value)}


def python_pages() -> dict[str, str]:
    listed = [name for family in FAMILIES for name in family.python.split()]
    require_same(public_names(voxpace), set(listed))
    lazy = sorted(public_names(voxpace.dask), key=listed.index)
    dask = Family("dask", "Dask", guides="dask", python=" ".join(lazy), headers="")

    pages = {}
    index = ["## All names\n", "| Page | Names |", "|---|---|"]
    for family in [*filter(lambda family: family.python, FAMILIES), dask]:
        module = voxpace.dask if family is dask else voxpace
        paths = {name: f"{module.__name__}.{name}" for name in family.python.split()}
        parts = [family.heading("Python")]
        if family is dask:
            parts.append(inspect.cleandoc(module.__doc__ or ""))
        parts += [f"::: {path}" for path in paths.values()]
        pages[f"reference/python/{family.page}.md"] = "\n\n".join(parts)
        links = ", ".join(f"[`{name}`][{path}]" for name, path in paths.items())
        index.append(f"| [{family.title}](python/{family.page}.md) | {links} |")
    return {"reference/python.md": "\n".join(index), **pages}
