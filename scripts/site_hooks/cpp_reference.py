"""The pages of the C++ reference. Doxygen parses the headers, and this writes its XML as Markdown."""

import itertools
import re
import subprocess
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, parse

from families import FAMILIES, require_same

DOXYFILE = Path(__file__).with_name("Doxyfile")
LINE_LENGTH = 80


def cpp_pages(include: Path) -> dict[str, str]:
    compounds = parsed(include)
    items = [each for each in compounds if each.get("kind") in ("class", "struct")]
    for namespace in compounds:
        if namespace.get("kind") == "namespace":
            items += namespace.iter("memberdef")
    items.sort(key=place_of)
    page_of = {header: family.page for family in FAMILIES for header in family.headers.split()}
    require_same({place_of(item)[0] for item in items}, set(page_of))
    urls = {item.attrib["id"]: f"{page_of[place_of(item)[0]]}.md#{name_of(item)}" for item in items}
    files = {place_of(each)[0]: each for each in compounds if each.get("kind") == "file"}

    pages = {}
    index = ["## All names\n", "| Page | Functions and classes |", "|---|---|"]
    for family in FAMILIES:
        parts, links = [family.heading("C++")], {}
        for header in family.headers.split():
            parts += [f"## voxpace/{header}.hpp", description(files[header], urls)]
            declared = [item for item in items if place_of(item)[0] == header]
            for name, overloads in itertools.groupby(declared, name_of):
                parts.append(f"### `{name}` {{#{name}}}")
                for entry in entries(list(overloads)):
                    code = "\n".join(f"{declaration(item)};" for item in entry)
                    parts += [f"```cpp\n{code}\n```", description(entry[0], urls), members(entry[0], urls)]
                    if entry[0].get("kind") in ("function", "class"):
                        links[name] = f"[`{name}`](cpp/{urls[entry[0].attrib['id']]})"
        pages[f"reference/cpp/{family.page}.md"] = "\n\n".join(parts)
        index.append(f"| [{family.title}](cpp/{family.page}.md) | {', '.join(links.values())} |")
    return {"reference/cpp.md": "\n".join(index), **pages}


def parsed(include: Path) -> list[Element]:
    with tempfile.TemporaryDirectory() as folder:
        settings = f'{DOXYFILE.read_text()}OUTPUT_DIRECTORY = "{folder}"\n'
        subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=include, check=True)
        return [each for path in Path(folder).glob("xml/*.xml") for each in parse(path).iter("compounddef")]


def place_of(item: Element) -> tuple[str, int]:
    """The header, as the families name it, and the line."""
    [location] = item.findall("location")
    return location.attrib["file"].removeprefix("voxpace/").removesuffix(".hpp"), int(location.get("line", 0))


def name_of(item: Element) -> str:
    return re.sub("^voxpace::(io::)?", "", item.findtext("name") or item.findtext("compoundname", ""))


def entries(items: list[Element]) -> Iterator[list[Element]]:
    """An overload with no comment shares that of the one before it."""
    entry: list[Element] = []
    for item in items:
        if entry and (description(item, {}) or name_of(item) != name_of(entry[0])):
            yield entry
            entry = []
        entry.append(item)
    if entry:
        yield entry


def members(item: Element, urls: dict[str, str]) -> str:
    """The public members of a class, or those values of an enumeration that have a comment."""
    public = sorted(item.iterfind("sectiondef/memberdef[@prot='public']"), key=place_of)
    values = [value for value in item.iterfind("enumvalue") if description(value, {})]
    rows = []
    for entry in entries(public + values):
        lines = [declaration(each, wrap=False).replace("\n", " ") for each in entry]
        rows += [f'<dt markdown="span">`#!cpp {line}`</dt>' for line in lines]
        rows.append(f'<dd markdown="block">\n{description(entry[0], urls)}\n</dd>')
    return "\n".join(['<dl class="members" markdown>', *rows, "</dl>"]) if rows else ""


def declaration(item: Element, wrap: bool = True) -> str:
    name, kind, type_name = name_of(item), item.get("kind"), code_in(item, "type")
    template = ", ".join(map(parameter, item.iterfind("templateparamlist/param")))
    start = f"template <{template}>\n" if template else ""
    start += "".join(f"{word} " for word in ("static", "explicit") if item.get(word) == "yes")
    match kind:
        case "class" | "struct":
            base = code_in(item, "basecompoundref").removeprefix("voxpace::")
            return f"{start}{kind} {name}" + (f" : public {base}" if base else "")
        case "enum":
            values = ", ".join(map(name_of, item.iterfind("enumvalue")))
            return textwrap.fill(f"enum class {name} {{ {values} }}", LINE_LENGTH, subsequent_indent="    ")
        case "typedef":
            return f"using {name} = {type_name}"
        case "function" | "friend":
            head = f"{type_name} {name}(".lstrip()
            parameters = [parameter(each) for each in item.iterfind("param")]
            tail = ")" + code_in(item, "argsstring").rpartition(")")[2].replace("=", " = ")
            if wrap and len(head + ", ".join(parameters) + tail) > LINE_LENGTH:
                return start + head + ",".join(f"\n    {each}" for each in parameters) + tail
            return start + head + ", ".join(parameters) + tail
    value = code_in(item, "initializer")
    is_computed = "\n" in value
    return f"{start}{type_name} {name} {'' if is_computed else value}".strip()


def parameter(item: Element) -> str:
    default = code_in(item, "defval")
    return f"{code_in(item, 'type')} {code_in(item, 'declname')}".strip() + (default and f" = {default}")


def code_in(item: Element, tag: str) -> str:
    """Spaced as in our source: Doxygen writes `const std::vector< int > &`."""
    text = "".join(piece for each in item.iterfind(tag) for piece in each.itertext())
    return re.sub(r"(?<=[^<]<) | (?=[>&*])", "", text)


def description(item: Element, urls: dict[str, str]) -> str:
    paragraphs = item.findall("briefdescription/para") + item.findall("detaileddescription/para")
    return "\n\n".join(markdown(each, urls).strip() for each in paragraphs)


def markdown(node: Element, urls: dict[str, str]) -> str:
    def escaped(text: str | None) -> str:
        return re.sub(r"[\[\]*_]", r"\\\g<0>", text or "").replace("<", "&lt;")

    plain = "".join(node.itertext())
    match node.tag:
        case "computeroutput":
            return f"`{plain}`"
        case "verbatim":
            return f"\n\n```cpp\n{plain.rstrip()}\n```\n\n"
        case "ref" if node.attrib["refid"] in urls:
            return f"[{escaped(plain)}]({urls[node.attrib['refid']]})"
    return escaped(node.text) + "".join(markdown(child, urls) + escaped(child.tail) for child in node)
