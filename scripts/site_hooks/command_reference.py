"""The pages of the command's reference, from its --help."""

import re
import subprocess
from pathlib import Path

import voxpace

COMMAND = Path(voxpace.__file__).parent / "bin/voxpace"


def help_of(*words: str) -> str:
    return subprocess.check_output([COMMAND, *words, "--help"], encoding="utf-8")


def command_pages() -> dict[str, str]:
    pages = {}
    index = ["## All commands\n", "| Command | Purpose |", "|---|---|"]
    for name in re.findall(r"^  ([a-z][\w-]*)  ", help_of(), re.MULTILINE):
        summary, _, rest = help_of(name).partition("\n")
        options, _, example = rest.partition("Example:")
        pages[f"reference/command/{name}.md"] = (
            f"---\ntitle: {name}\n---\n# voxpace {name}\n\n{summary}.\n\n"
            f"```sh\n{example.strip()}\n```\n\n```text\n{options.strip()}\n```\n"
        )
        index.append(f"| [`{name}`](command/{name}.md) | {summary} |")
    return {"reference/command.md": "\n".join(index), **pages}
