"""Matching the names that a user types with the names in a file."""

import re
import unicodedata
from collections.abc import Sequence
from difflib import get_close_matches
from functools import lru_cache

from drn.records.logs.terms import LogError

_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]\s*$")
_remembered = lru_cache(maxsize=2**14)  # each cell of a row is compared with each name


@_remembered
def plain(name: str) -> str:
    """Reduce a name to what is left when case and spacing do not count."""
    return re.sub(r"[\s_\ufeff]+", "", unicodedata.normalize("NFKC", name).casefold())


def unit_of(name: str) -> str:
    """Return the unit in brackets at the end of a name, or an empty string."""
    found = _UNIT.search(name)
    return found[1].strip() if found else ""


@_remembered
def bare(name: str) -> str:
    """Reduce a name as `plain` does, without a comment mark before it or a unit after it."""
    return plain(_UNIT.sub("", name)).lstrip("#%")


def matches(name: str, header: Sequence[str]) -> list[int]:
    """Return the positions in `header` of the closest kind of match with `name`."""
    for wanted, form in ((name.strip(), str.strip), (plain(name), plain), (plain(name), bare)):
        if found := [i for i, cell in enumerate(header) if form(cell) == wanted]:
            return found
    return []


def locate(name: str, header: Sequence[str], where: str) -> int:
    """Return the position of the one column called `name`. `where` names the header in errors."""
    found = matches(name, header)
    if len(found) > 1:
        places = " and ".join(f"{i + 1} ({header[i].strip()!r})" for i in found)
        raise LogError(f"{where}: duplicate name {name!r} in columns {places}; rename one")
    if found:
        return found[0]
    known = {plain(cell): cell.strip() for cell in header if cell.strip()}
    nearest = get_close_matches(plain(name), known, n=1, cutoff=0.5)
    nearest = nearest or [key for key in known if plain(name) in key]
    hint = f" Did you mean {known[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(repr(cell[:40]) for cell in list(known.values())[:30])
    raise LogError(f"{where}: no column {name!r}.{hint} The columns are {listed}")
