from voxpace._core import Array, Context, View

def gaussfit(
    context: Context,
    power: View,
    sigma: float,
    rebin: int,
    integrations: float,
    peak_thresh: float,
    chisq_thresh: float,
    null_thresh: float,
    prefilter: bool,
    power_thresh: float,
    keep: str,
    /,
) -> tuple[dict[str, Array], dict[str, Array], int]: ...
