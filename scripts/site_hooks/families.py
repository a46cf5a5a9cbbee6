"""How the references are cut into pages. The site fails to build if a public name or header is on none."""

from dataclasses import dataclass

from mkdocs.exceptions import PluginError


@dataclass(frozen=True)
class Family:
    """A page of the Python reference and its twin for C++. Spaces part the items of each list."""

    page: str
    title: str
    guides: str
    python: str
    headers: str

    def heading(self, language: str) -> str:
        """The top of its page. The hooks fill in the text of each link."""
        guides = " · ".join(f"[](../../{guide}.md)" for guide in self.guides.split())
        return f"---\ntitle: {self.title}\n---\n# {self.title} in {language}\n\nGuides: {guides}\n"


FAMILIES = [
    Family(
        "filter",
        "Filter",
        guides="gaussian features morphology median",
        python="""gaussian gaussian_halo gradient_magnitude laplace hessian_eigenvalues peaks
            minimum_filter maximum_filter opening closing top_hat median_filter""",
        headers="gaussian features peaks morphology median neighbourhood border",
    ),
    Family(
        "segment",
        "Segment",
        guides="segment threshold components filter-labels distance",
        python="""segment Segmentation watershed threshold histogram quantiles compare label fill_holes
            filter_labels distance expand_labels""",
        headers="segment watershed histogram compare components filter_labels distance",
    ),
    Family(
        "measure",
        "Measure",
        guides="labels minmax",
        python="""label_stats flatten label_sums Labels minmax
            label_stats_partial LabelTallies label_sums_partial LabelSubtotals""",
        headers="label_stats label_sums labels table minmax",
    ),
    Family("flow", "Motion", guides="flow", python="segment_flow SegmentFlow segment_costs", headers="flow"),
    Family(
        "diff",
        "Diff and undo",
        guides="diff",
        python="changes diff Patch History Step compile_diff_kernels",
        headers="changes patch history",
    ),
    Family(
        "gaussfit", "Pulse search", guides="gaussfit", python="gaussfit GaussFitResult", headers="gaussfit"
    ),
    Family("arrays", "Arrays", guides="python cpp", python="to_device Array", headers="array dims dtype"),
    Family(
        "devices",
        "Devices and pacing",
        guides="pacing",
        python="Context Run devices Device device_problems release_cached_memory Pacer Launch",
        headers="context device pacer version",
    ),
    Family(
        "errors",
        "Errors",
        guides="pacing",
        python="DeviceError OutOfMemory FileError Cancelled",
        headers="error",
    ),
    Family(
        "files", "Files", guides="files", python="", headers="io/image io/look io/units io/flo io/filterbank"
    ),
]


def require_same(public: set[str], listed: set[str]) -> None:
    if public != listed:
        raise PluginError(
            f"{__file__} lacks {sorted(public - listed)}, and has too many: {sorted(listed - public)}"
        )
