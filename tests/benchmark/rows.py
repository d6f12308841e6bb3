"""Lines of the table."""

from statistics import median


def row(measure, ours, theirs, result, target, met):
    return f"| {measure} | {ours} | {theirs} | {result} | {target} | {'met' if met else 'MISSED'} |"


def milliseconds(seconds):
    return f"{seconds * 1000:,.{0 if seconds > 0.02 else 1}f} ms"


def time_ratio(measure, pairs, other, at_most):
    ours, theirs = map(median, zip(*pairs, strict=True))
    compared = f"{milliseconds(theirs)}, {other}"
    return row(
        measure,
        milliseconds(ours),
        compared,
        f"{ours / theirs:.2f}×",
        f"≤ {at_most}×",
        ours <= at_most * theirs,
    )


def time_limit(measure, times, at_most):
    ours = median(times)
    return row(
        measure,
        milliseconds(ours),
        "",
        f"slowest {milliseconds(max(times))}",
        f"≤ {at_most} s",
        ours <= at_most,
    )
