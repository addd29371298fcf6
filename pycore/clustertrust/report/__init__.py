"""An audit as one web page, which needs no other file and runs no script."""

import os
from importlib.resources import files
from pathlib import Path

from clustertrust.io.atomic import atomic_path
from clustertrust.plot.tables import SIGNIFICANT, AuditTables
from clustertrust.report import pictures, prose, tables


def write_page(report: AuditTables, path: str | os.PathLike[str], title: str, mode: int) -> Path:
    """Write the page, whole or not at all. `mode` limits its permissions."""
    import jinja2

    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(files(__name__).joinpath("page.html").read_text("utf-8"))
    target = Path(path).expanduser()
    with atomic_path(target, mode) as temporary:
        page = template.render(
            title=title,
            note=report.note,
            figures=prose.headline_figures(report),
            findings=prose.findings(report),
            cleanup=prose.cleanup(report),
            alignment=prose.alignment(report),
            comparison=report.comparison,
            significant=SIGNIFICANT,
            methods=prose.methods(report),
            min_confidence=report.settings["min_confidence"],
            confidence_is_rank=report.settings.get("confidence_is_rank", False),
            has_cake="median_cake" in report.clusters,
            n_markers=len(report.markers),
            most_markers=tables.MOST_MARKERS,
            n_previewed=len(report.preview),
            tables=tables.page_tables(report),
            pictures=pictures.page_pictures(report),
        )
        # A file's name may hold bytes that are no text.
        temporary.write_text(page, "utf-8", errors="backslashreplace")
    return target
