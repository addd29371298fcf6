"""How marker names are compared."""

import re
import unicodedata


def marker_key(name: str) -> str:
    """What stays of a name when case and separators are ignored: HLA-DR is hla_dr."""
    return re.sub(r"[\s_.-]", "", unicodedata.normalize("NFKC", name).casefold())
