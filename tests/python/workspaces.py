"""Small FlowJo workspaces for tests, of rectangles on linear axes."""

from urllib.parse import quote
from xml.sax.saxutils import quoteattr

from clustertrust.io.fcs.header import check_files

STANDARD = "http://www.isac-net.org/std/Gating-ML/v2.0"


def gate(name, limits, *children, count=-1, kind="RectangleGate"):
    """A population whose `limits` are a dict of (low, high) by detector."""
    dimensions = "".join(
        f'<gating:dimension gating:min="{low}" gating:max="{high}">'
        f'<data-type:fcs-dimension data-type:name="{detector}"/></gating:dimension>'
        for detector, (low, high) in limits.items()
    )
    return (
        f'<Population name={quoteattr(name)} owningGroup="" count="{count}">'
        f'<Gate gating:id="ID1"><gating:{kind} eventsInside="1">{dimensions}</gating:{kind}></Gate>'
        f"<Subpopulations>{''.join(children)}</Subpopulations></Population>"
    )


def write_workspace(path, gates_by_file):
    """A workspace that has each of these FCS files, with its list of gates."""
    samples = []
    for number, (location, gates) in enumerate(gates_by_file.items()):
        (file,) = check_files(location)
        axes = "".join(
            '<transforms:linear transforms:minRange="0" transforms:maxRange="262144" gain="1">'
            f'<data-type:parameter data-type:name="{channel.detector}"/></transforms:linear>'
            for channel in file.channels
        )
        keywords = "".join(
            f"<Keyword name={quoteattr(name)} value={quoteattr(value)}/>"
            for name, value in file.spelt_keywords.items()
        )
        samples.append(
            f'<Sample><DataSet uri="file:/D:{quote(str(location))}" sampleID="{number}"/>'
            f"<Transformations>{axes}</Transformations><Keywords>{keywords}</Keywords>"
            f'<SampleNode name={quoteattr(location.name)} sampleID="{number}">'
            f"<Subpopulations>{''.join(gates)}</Subpopulations></SampleNode></Sample>"
        )
    path.write_text(
        f'<Workspace xmlns:gating="{STANDARD}/gating" xmlns:data-type="{STANDARD}/datatypes" '
        f'xmlns:transforms="{STANDARD}/transformations" flowJoVersion="10.10.0"><Groups/>'
        f"<SampleList>{''.join(samples)}</SampleList></Workspace>"
    )
    return path
