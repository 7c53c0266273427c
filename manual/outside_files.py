"""A MkDocs hook that adds to the site each file outside docs/ that a page links to.

On GitHub, a link such as ../CHANGELOG.md works as it is. The site holds only docs/, so it gets a
copy of the file under source/. A link to a file that does not exist is left for MkDocs to report.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
_LINK = re.compile(r"(?<=\]\()[\w./-]+(?=[#)])")


def _target(link: str, page: str) -> Path:
    """Where a link on a page of the site leads in the repository."""
    origin = page.removeprefix("source/") if page.startswith("source/") else f"docs/{page}"
    return ROOT / posixpath.normpath(posixpath.join(posixpath.dirname(origin), link))


def _place_in_the_site(path: Path) -> str:
    if path.is_relative_to(ROOT / "docs"):
        return path.relative_to(ROOT / "docs").as_posix()
    ending = "/index.md" if path.is_dir() else "" if path.suffix == ".md" else ".md"
    return f"source/{path.relative_to(ROOT).as_posix()}{ending}"


def _as_a_page(path: Path) -> str:
    title = f"# {path.relative_to(ROOT).as_posix()}\n\n"
    if path.is_dir():
        names = sorted(each.name for each in path.glob("[!.]*") if each.is_file())
        return title + "".join(f"- [{name}]({name})\n" for name in names)
    text = path.read_text(encoding="utf-8")
    return text if path.suffix == ".md" else f"{title}````{path.suffix[1:]}\n{text}\n````\n"


def on_files(files: Files, config: MkDocsConfig) -> Files:
    unread = list(files.documentation_pages())
    while unread:
        page = unread.pop()
        for link in _LINK.findall(page.content_string):
            path = _target(link, page.src_uri)
            if path.exists() and not files.get_file_from_path(place := _place_in_the_site(path)):
                copy = File.generated(
                    config, place, content=_as_a_page(path), inclusion=InclusionLevel.NOT_IN_NAV
                )
                files.append(copy)
                unread.append(copy)
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    here = page.file.src_uri
    if here.startswith("source/"):
        page.meta["search"] = {"exclude": True}

    def within_the_site(link: re.Match[str]) -> str:
        path = _target(link[0], here)
        if not path.exists():
            return link[0]
        return posixpath.relpath(_place_in_the_site(path), posixpath.dirname(here) or ".")

    return _LINK.sub(within_the_site, markdown)
