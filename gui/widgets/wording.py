"""How parts and figures are put into words."""

from ...core.reports.titles import choice_title as choice_title
from ...core.reports.titles import part_details as part_details
from ...core.reports.titles import part_title as part_title
from ...core.reports.titles import titled as titled


def in_sentence(text: str) -> str:
    """Without its opening capital, unless that belongs to a name such as SparseCore or DRAM."""
    return text[:1].lower() + text[1:] if text.partition(" ")[0][1:].islower() else text


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def change(new: float, old: float) -> str:
    """From `old` to `new`: a percentage, or a factor once it has doubled."""
    if not old:
        return "new" if new else "same"
    ratio = new / old
    if abs(ratio - 1) < 5e-4:
        return "same"
    return f"×{ratio:,.1f}" if ratio >= 2 else ("+" if ratio > 1 else "−") + percent(abs(ratio - 1))


def change_in_points(new: float, old: float) -> str:
    """From one share to another."""
    points = 100 * (new - old)
    text = f"{points:+.{0 if abs(points) >= 10 else 1}f} pt".replace("-", "−")
    return "same" if abs(points) < 0.05 else text
