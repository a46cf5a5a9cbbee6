"""The pages of the command's reference, from its --help."""

import re
import subprocess
from pathlib import Path

from mkdocs.structure.files import Files

import voxpace

COMMAND = Path(voxpace.__file__).parent / "bin/voxpace"
GUIDE = r"(tutorials/)?(?!index|contributing|architecture)[\w-]+\.md"


def help_of(*words: str) -> str:
    return subprocess.check_output([COMMAND, *words, "--help"], encoding="utf-8")


def command_pages(manual: Files) -> dict[str, str]:
    guides = [page for page in manual.documentation_pages() if re.fullmatch(GUIDE, page.src_uri)]
    pages = {}
    index = ["## All commands\n", "| Command | Purpose |", "|---|---|"]
    for name in re.findall(r"^  ([a-z][\w-]*)  ", help_of(), re.MULTILINE):
        summary, _, rest = help_of(name).partition("\n")
        options, _, example = rest.partition("Example:")
        uses = [f"[](../../{page.src_uri})" for page in guides if f"\nvoxpace {name} " in page.content_string]
        used_in = f"Used in: {' · '.join(uses)}" if uses else ""
        pages[f"reference/command/{name}.md"] = (
            f"---\ntitle: {name}\n---\n# voxpace {name}\n\n{summary}.\n\n{used_in}\n\n"
            f"```sh\n{example.strip()}\n```\n\n```text\n{options.strip()}\n```\n"
        )
        index.append(f"| [`{name}`](command/{name}.md) | {summary} |")
    return {"reference/command.md": "\n".join(index), **pages}
