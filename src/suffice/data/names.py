"""Matching names as people retype them."""

import unicodedata
from collections.abc import Collection, Iterable

from suffice.errors import unknown


def tidy(name: str) -> str:
    """The name without surrounding spaces, and with its accents composed."""
    return unicodedata.normalize("NFC", name.strip())


def folded(name: str) -> str:
    """What names that differ only in spaces, accent form, width and case have in common."""
    return unicodedata.normalize("NFKC", name.strip().casefold())


def match_names(wanted: Iterable[str], available: Iterable[str]) -> dict[str, str]:
    """`{wanted name: available name}`, in the order wanted; a name with no match is left out.

    The closest spelling wins: exact, then tidied, then case-folded. No available name is used
    twice, and a spelling that several of them share matches none.
    """
    wanted = list(wanted)
    free = dict.fromkeys(available if wanted else ())
    found: dict[str, str] = {}
    for spelling in (str, tidy, folded):
        if len(found) == len(wanted):
            break
        candidates: dict[str, list[str]] = {}
        for name in free:
            candidates.setdefault(spelling(name), []).append(name)
        for name in wanted:
            if name not in found and len(candidates.get(spelling(name), ())) == 1:
                [found[name]] = candidates.pop(spelling(name))
                del free[found[name]]
    return {name: found[name] for name in wanted if name in found}


def require_names(wanted: Collection[str], available: Collection[str]) -> dict[str, str]:
    """`match_names`, with an error for the first wanted column that has no match."""
    found = match_names(wanted, available)
    for name in wanted:
        if name not in found:
            raise unknown("column", name, available)
    return found


def find_names(wanted: Collection[str], available: Collection[str]) -> list[str]:
    return list(require_names(wanted, available).values())
