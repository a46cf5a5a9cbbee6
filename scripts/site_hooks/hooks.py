"""What MkDocs calls: adds the pages that are made from the code, and fills in the menu's patterns."""

import fnmatch
import re
from pathlib import Path
from typing import Any

from command_reference import command_pages
from cpp_reference import cpp_pages
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from python_reference import python_pages

ROOT = Path(__file__).parents[2]
# Most who search want a guide or a Python function.
SEARCH_BOOSTS = {
    "internals/*": 0.1,
    "benchmarks/*": 0.1,
    "reference/cpp/*": 0.3,
    "reference/python/dask.md": 0.3,
}


def on_files(files: Files, config: MkDocsConfig) -> None:
    changelog = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").replace("](docs/", "](")
    made = {
        "changelog.md": changelog,
        **python_pages(),
        **cpp_pages(ROOT / "include"),
        **command_pages(files),
    }
    for path, text in made.items():
        # An overview is written by hand, and ends with a list that is made here.
        if written := files.get_file_from_path(path):
            written.content_string += f"\n{text}"
        else:
            files.append(File.generated(config, path, content=with_link_titles(text, files)))
    pages = [file.src_uri for file in files.documentation_pages()]
    config.nav = expanded(config.nav, [page for page in pages if repr(page) not in repr(config.nav)])


def on_page_markdown(markdown: str, page: Page, **kwargs: Any) -> None:
    """Ranks the page among search results."""
    for pattern, boost in SEARCH_BOOSTS.items():
        if fnmatch.fnmatch(page.file.src_uri, pattern):
            page.meta["search"] = {"boost": boost}


def with_link_titles(text: str, files: Files) -> str:
    """Gives each link of the form `[](../../guide.md)` the guide's title as its text."""

    def link(match: re.Match[str]) -> str:
        guide = files.src_uris[match[1]].content_string
        return f"[{guide.splitlines()[0].removeprefix('# ')}](../../{match[1]})"

    return re.sub(r"\[\]\(\.\./\.\./(.+?)\)", link, text)


def expanded(menu: Any, unlisted: list[str]) -> list[Any]:
    entries: list[Any] = []
    for entry in menu:
        if isinstance(entry, str):
            entries += fnmatch.filter(unlisted, entry) if "*" in entry else [entry]
            continue
        [(title, target)] = entry.items()
        if content := target if isinstance(target, str) else expanded(target, unlisted):
            entries.append({title: content})
    return entries
