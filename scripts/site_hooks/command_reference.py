"""The pages of the command's reference, from its --help."""

import html
import re
import subprocess
from pathlib import Path

from mkdocs.structure.files import Files

import voxpace

COMMAND = Path(voxpace.__file__).parent / "bin/voxpace"
GUIDE = r"(tutorials/)?(?!index|contributing|architecture)[\w-]+\.md"


def help_of(*words: str) -> str:
    return subprocess.check_output([COMMAND, *words, "--help"], encoding="utf-8")


def as_lists(options: str) -> str:
    """Each group of options as a heading and a list of definitions, which fits any screen."""
    parts = []
    for heading, rows in re.findall(r"^(\S.*):\n((?: .*\n)+)", options, re.MULTILINE):
        parts += [f"## {heading.replace('Positionals', 'Arguments')}\n", '<dl class="members">']
        # A row is indented by two spaces. Its text follows after two or more, or on further lines.
        for term, text in re.findall(r"^  (\S.*?)(?:  |\n   )(.*(?:\n   .*)*)", rows, re.MULTILINE):
            parts.append(f"<dt><code>{html.escape(term)}</code></dt><dd>{html.escape(text)}</dd>")
        parts.append("</dl>\n")
    return "\n".join(parts)


def command_pages(manual: Files) -> dict[str, str]:
    guides = [page for page in manual.documentation_pages() if re.fullmatch(GUIDE, page.src_uri)]
    pages = {}
    index = ["## All commands\n", "| Command | Purpose |", "|---|---|"]
    for name in re.findall(r"^  ([a-z][\w-]*)  ", help_of(), re.MULTILINE):
        text, _, example = help_of(name).partition("Example:")
        summary, usage, options = text.split("\n", 2)
        uses = [f"[](../../{page.src_uri})" for page in guides if f"\nvoxpace {name} " in page.content_string]
        used_in = f"Used in: {' · '.join(uses)}" if uses else ""
        pages[f"reference/command/{name}.md"] = (
            f"---\ntitle: {name}\n---\n# voxpace {name}\n\n{summary}.\n\n{used_in}\n\n"
            f"```text\n{usage}\n```\n\n## Example\n\n```sh\n{example.strip()}\n```\n\n{as_lists(options)}"
        )
        index.append(f"| [`{name}`](command/{name}.md) | {summary} |")
    return {"reference/command.md": "\n".join(index), **pages}
