import numpy as np
import pytest

import clustertrust as ct
from clustertrust.io.fcs.probe import take_probes
from clustertrust.io.fcs.roles import Role, find_roles, is_mass_cytometry
from clustertrust.workflows import fcs
from fcs_files import counts, flowio_file, spillover_text


def names(text):
    return [name.strip() for name in text.replace("\n", "|").split("|") if name.strip()]


ANTIGENS = names("""
    PD-1 | PD1 | PD-L1 | PD 1 | Pd-1 | CS1 | CS-1 | H-2Ld | H2-Ld | H-2Kb | I-A/I-E | I-Ab | IA-IE
    DNA-PKcs | DNA-PK | DNAM-1 | anti-DNA | dsDNA | Bcl-w | BCL-W | Bcl-2 | Bcl6 | BCMA | BCR
    BDCA2 | PI3K | PI16 | PI-9 | PIR-B | LDLR | LDH | LD78 | Livin | DEAD-box | Aquaporin 1 | AQP4
    BAFF-R | CD110 | CD112 | CD114 | CD106 | Ter119 | IR | IRF4 | Ir-1 | CEACAM1 | CE1 | PT1 | pT181
    RhD | Rh | RhoA | BA-1 | PB1 | SN | AR | ID2 | Id3 | AID | BID | SSEA-4 | SS18 | FSP1 | FSCN1
    Timer | TIM-3 | TIGIT | STAT1 | pSTAT5 | Clusterin | MHC class II | HLA class I | Class II
    PC-1 | PCNA | Ki-67 | HLA-A | HLA-H | HLA-A,B,C | Granzyme A | Granzyme-H | Ly-6A/E | Ly49H
    AF6 | APC | Lin | Dump | Lineage | Tetramer | Empty tetramer | GFP | tdTomato | CFSE
    CellTrace Violet | Annexin V | EdU | BrdU | IdU | 127I_IdU | 191Ir_CD45 | 194Pt_CD8 | 198Pt_CD45
    140Ce_CD14 | 106Pd_CD45 | Cd111_CD3 | 209Bi_CD16 | 89Y_CD45 | CD25 BC96 | CD3 Aqua | CD4 AF700
    AF488 | CD8 PerCP-Cy5.5 | TCRγδ | IFN-γ | Vα7.2 | 4-1BB | 2B4 | NK1/1 | F4/80 | Sca-1 | c-Kit
    Gr-1 | B220 | CD16/32 | Caspase-3 | cl. PARP | γH2AX | MitoTracker Green | Side population
    Germinal center | Sortilin | SIRPα | Siglec-H | IgA | IgH | VEGF-A | Factor H | Cyclin A
    Event 1 protein | Cell Tracker | CD45.1 | Class I | EQ-1 antigen | L-selectin | CD62L | HLA-DR
    IL-17A | Background Ly6C | GATA3 | Beadless | 7-4 | CXCR5 | LAP | Helios
    Leiden factor V | PLZF | TOX | CAR-T | Class 2 | FLAG
""")  # noqa: RUF001

STAINS = {
    Role.VIABILITY: """
        L/D | l/d | LD | L_D | L-D | LiveDead | Live/Dead | LIVE/DEAD Fixable Aqua | Live | Dead
        Live Dead Blue | live_dead_NIR | Viability | Viability dye eF780 | L/D Aqua - Viability | PI
        Zombie NIR | ZombieAqua | Ghost Dye Red 780 | Ghost 510 | FVS700 | FVD eFluor 506 | 7-AAD
        7AAD | DAPI | Sytox Blue | ViaKrome 808 | Aqua | Propidium iodide | DRAQ7 | LD Blue | LD-NIR
        Cisplatin | 195Pt | Pt195Di | 194Pt_Cisplatin | 103Rh | 103Rh_Live_Dead | Dump/LD | DAPI-A
        Dump + Viability | Lin/Zombie | dead cells | LD APC-Cy7 | Aqua amine | ViViD | LDaqua
        Viabilité | Live-or-Dye 405 | 103Rh_Intercalator | Phantom Dye | eFluor780 viability
        Via | Fixable Aqua | Fixable Near-IR
    """,
    Role.DUMP: "CD14/CD19/LD | CD14 CD19 Live Dead | CD3_CD19_Zombie | Viability + CD14",
    Role.DNA: """
        DNA1 | DNA-2 | DNA | 191Ir_DNA1 | Ir193Di | 191Ir | DNA1(Ir191)Di | Hoechst | Hoechst 33342
        Hoechst-405 | DRAQ5 | Iridium | Ir intercalator | Cell-ID Ir | DNA content | FxCycle Violet
        DNA_Ir191 | Ir191_DNA | 193Ir_Cell-ID
    """,
    Role.BEAD: """
        140Ce | 140Ce_EQ Beads | Beads | 165Ho_Bead | EQ4 | Ce140Di | beads1 | Counting beads
    """,
    Role.BARCODE: """
        BC3 | 102Pd | Pd110Di | Barcode 1 | 104Pd_BC2 | 89Y_CD45_BC1 | MCB1 | CD45 barcode
    """,
    Role.BACKGROUND: "131Xe | 138Ba | 133Cs | 208Pb | 120Sn | 127I | 190BCKG | BCKG190Di",
    Role.UNSTAINED: "EMPTY | empty_Ir191 | 141Pr_empty | - | --- | blank | Unused | empty2",
    Role.AUTOFLUORESCENCE: "AF | AF-A | Autofluorescence | AutoFluor | AF2 | [AF color 1]-A",
}
DETECTORS = {
    Role.TIME: "Time | TIME | HDR-T | Time (102.40 sec.) | TLSW | Time Stamp",
    Role.FORWARD_SCATTER: """
        FSC | FSC-A | FSCW | FSCArea | FSC.H | FS Lin | FS INT LIN | FS00-H | FSC 488/10-A
        FSC-HLin | FSC PMT-A | Forward Scatter | FSC1-Width | Comp-FSC-A | FS
    """,
    Role.SIDE_SCATTER: """
        SSC-A | SSC-B-H | SS Log | VSSC1-A | Violet SSC-A | SSC (Violet)-A | BSC-A | SS PEAK LIN
        SSCA
    """,
    Role.EVENT_LENGTH: "Event_length | Cell_length | EventLength",
    Role.IMAGE: "Size (FSC) | Radial Moment (SSC (Imaging)) | LightLoss (Violet)-A",
    Role.INSTRUMENT: "HDR-CE | HDR-V | Saturated | DOUBLET | Width | Trigger Pulse Width | Sort",
    Role.RESULT: """
        tsne_1 | tSNE1 | UMAP_2 | umap1 | bh-SNE1 | optsne_1 | Rphenograph_clusterIDs | FlowSOM
        cluster | Original_ID | TrueLabel | label | SampleID | File Number | FileNum | Event #
        Event | cluster_id | FlowSOM_metacluster | confidence | state | OmiqFileIndex | beadDist
        bc_separation_dist | mahalanobis_dist | individual | PCA1 | Leiden | tSNE_of_Live_1 | UMAP_X
    """,
}


def roles(path):
    (file,) = fcs.check_files(path)
    return find_roles(file, take_probes([file])[0])


def misjudged(given, found, role):
    return {name: str(each) for name, each in zip(given, found, strict=False) if each is not role}


def test_no_antigen_is_dropped(tmp_path):
    path = flowio_file(tmp_path / "stains.fcs", ANTIGENS)
    assert misjudged(ANTIGENS, roles(path), Role.MARKER) == {}
    path = flowio_file(tmp_path / "detectors.fcs", [""] * len(ANTIGENS), detectors=ANTIGENS)
    assert misjudged(ANTIGENS, roles(path), Role.MARKER) == {}


@pytest.mark.parametrize("role", STAINS)
def test_roles_by_stain(tmp_path, role):
    stains = names(STAINS[role])
    assert misjudged(stains, roles(flowio_file(tmp_path / "a.fcs", [*stains, "CD3"])), role) == {}


@pytest.mark.parametrize("role", DETECTORS)
def test_roles_by_detector(tmp_path, role):
    detectors = names(DETECTORS[role])
    stains = [""] * len(detectors) + ["CD3"]
    path = flowio_file(tmp_path / "a.fcs", stains, detectors=[*detectors, "FL1-A"])
    assert misjudged(detectors, roles(path), role) == {}


def read(tmp_path, channels, values=None, **keywords):
    """The table of a file whose channels are given as "detector" or "detector:stain"."""
    detectors, _, stains = zip(*(each.partition(":") for each in names(channels)), strict=True)
    path = flowio_file(tmp_path / "a.fcs", list(stains), values, list(detectors), **keywords)
    return ct.read_fcs(path, transform="none")


def test_the_recipe_says_what_was_left_out_and_why(tmp_path):
    cells = read(tmp_path, "Time | FSC-A | FL1-A:CD3 | FL2-A:L/D | FL3-A:CD14/CD19/LD | FL4-A")
    assert list(cells) == ["CD3", "CD14/CD19/LD", "FL4-A"]
    assert cells.attrs["recipe"]["left_out"] == {
        "time": ["Time"],
        "forward scatter": ["FSC-A"],
        "viability": ["L/D"],
    }


def test_a_detector_that_is_named_after_a_dye_may_hold_an_antibody(tmp_path):
    assert list(read(tmp_path, "7-AAD-A:CD69 | DAPI-A | PE-A:CD4")) == ["CD69", "CD4"]
    unnamed = read(tmp_path, "7-AAD-A | DAPI-A | PE-A | Zombie NIR-A")
    assert list(unnamed) == ["7-AAD-A", "DAPI-A", "PE-A"]
    assert list(read(tmp_path, "FL1-A:- | FL2-A:-")) == ["- (FL1-A)", "- (FL2-A)"]


def test_a_dump_channel_on_a_viability_detector_has_that_dye(tmp_path):
    path = flowio_file(tmp_path / "a.fcs", ["Dump", "Dump"], detectors=["Zombie NIR-A", "DAPI-A"])
    assert roles(path) == [Role.DUMP, Role.MARKER]


@pytest.mark.parametrize(
    ("channels", "kept"),
    [
        ("FL1-H:CD3 | FL1-A:CD3 | FL1-W:CD3 | FL2-A:CD4 | FL2-H:CD4", {"CD3": 1, "CD4": 3}),
        ("PE.H | PE.A | APC-Height | APC-Area | FITC-H", {"PE.A": 1, "APC-Area": 3, "FITC-H": 4}),
        ("FL1-H:CD3 | FL1-A | FL2-H:CD4 | FL2-W", {"CD3": 0, "CD4": 2}),
        ("FL1 Lin | FL1 Log | FL2 PEAK LIN | FL2 INT LIN", {"FL1 Log": 1, "FL2 INT LIN": 3}),
        ("FL1-A:CD3 | FL2-A:CD4 | Comp-FL1-A:CD3 | Comp-FL2-A:CD4", {"CD3": 2, "CD4": 3}),
        ("PE-A | <PE-A> | PE-H | APC-A", {"<PE-A>": 1, "APC-A": 3}),
    ],
)
def test_each_stain_is_read_once(tmp_path, channels, kept):
    cells = read(tmp_path, channels)
    assert list(cells) == list(kept)
    np.testing.assert_array_equal(cells, counts(len(names(channels)))[:, list(kept.values())])
    again = ct.read_fcs(tmp_path, recipe=cells.attrs["recipe"])
    np.testing.assert_array_equal(again, cells)


def test_numberings_are_known_by_their_values(tmp_path):
    values, rng = counts(7), np.random.default_rng(0)
    values[:, 3], values[:, 4] = rng.integers(1, 13, 200), np.arange(200)
    values[:, 5:] = rng.integers(0, 9, (200, 2))
    cells = read(tmp_path, "a:CD3 | b:CD4 | c:CD8 | my_groups | row | FL2-A | CD19", values)
    assert list(cells) == ["CD3", "CD4", "CD8", "FL2-A", "CD19"]
    assert read(tmp_path, "Foxp3 | Helios", values[:, 5:]).shape[1] == 2


def test_an_unnamed_isotope_is_left_out_only_if_no_file_has_a_signal_in_it(tmp_path):
    channels = "Er170Di:170Er_CD3 | Pr141Di:141Pr | Nd142Di:142Nd | Nd143Di:143Nd_CD1"
    assert list(read(tmp_path, channels, counts(4) * np.float32([1, 1, 1e-4, 1e-4]))) == [
        *("170Er_CD3", "141Pr", "143Nd_CD1")
    ]
    flowio_file(tmp_path / "b.fcs", ["170Er_CD3", "141Pr", "142Nd", "143Nd_CD1"])
    assert ct.read_fcs(tmp_path).shape[1] == 4


@pytest.mark.parametrize(
    ("detectors", "is_mass"),
    [
        (["CD3_Er170", "CD4_Nd145"], True),
        (["170Er_CD3", "145Nd_CD4"], True),
        (["Cd112", "Cd114", "Ter119", "PD1"], False),
    ],
)
def test_mass_cytometry_is_known_by_its_isotopes(tmp_path, detectors, is_mass):
    (file,) = fcs.check_files(flowio_file(tmp_path / "a.fcs", detectors, detectors=detectors))
    assert is_mass_cytometry(file) is is_mass


def test_an_imaging_sorter_gives_its_unmixed_channels(tmp_path):
    raw = ["UV1 (375)-A", "UV2 (390)-A", "UV3 (420)-A"]
    padded = spillover_text(raw, [[0.9, 0.5, 0.1], [0.2, 0.9, 0.6], [0, 0, 0]])
    channels = f"{' | '.join(raw)} | UV1 (375)-T | Blob | Bin | V500-A:CD4 | PE-A:CD25"
    keywords = {"spill": padded, "p5feature": "MaskSize", "p6type": "Classification"}
    for unmixed in (
        {"bdspectral unmixed": "V500-A,PE-A"},
        {"p7type": "Unmixed Fluorescence", "p8type": "Unmixed_Fluorescence"},
    ):
        cells = read(tmp_path, channels, **keywords, **unmixed)
        assert list(cells) == ["CD4", "CD25"]
        np.testing.assert_array_equal(cells, counts(8)[:, 6:])


def test_spectral_detectors_that_were_never_unmixed_draw_a_warning(tmp_path):
    def detectors(n):
        return " | ".join(f"{laser}{number}-A" for laser in "VB" for number in range(1, n + 1))

    with pytest.warns(UserWarning, match=r"'a\.fcs' are spectral detectors that were never"):
        assert read(tmp_path, detectors(14)).shape[1] == 28
    assert read(tmp_path, detectors(4)).shape[1] == 8
    assert list(read(tmp_path, f"{detectors(14)} | PE-A:CD4 | APC-A")) == ["CD4", "APC-A"]


@pytest.mark.parametrize(
    ("cohort", "n_markers", "left_out"),
    [
        ("Aurora_SDY3080", 31, {"viability": 1, "autofluorescence": 1}),
        ("OMIP021_raw", 13, {"viability": 1, "unstained": 2, "earlier result": 1}),
        ("Vanderbeke_COVID", 24, {"viability": 1, "unstained": 3}),
        ("cytofQC_raw", 32, {"DNA": 2, "bead": 4, "Gaussian parameter": 4, "background": 7}),
    ],
)
def test_real_panels(data_folder, cohort, n_markers, left_out):
    recipe = fcs.plan_reading(fcs.check_files(data_folder / "cohorts" / cohort)).recipe
    assert len(recipe["markers"]) == n_markers
    assert {why: len(recipe["left_out"][why]) for why in left_out} == left_out
