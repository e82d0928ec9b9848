"""Shares as text. Rounding never turns "nearly all" into "all", nor "a few" into "none"."""

_ROUNDING_ERROR = 1e-9


def percent_text(share: float, digits: int = 1) -> str:
    """With more than `digits` decimals where it takes them: 299 of 300 is at least "99.7%"."""
    return f"{share_text(share, digits, whole=100)}%"


def share_text(share: float, digits: int, whole: int = 1) -> str:
    """As a part of `whole`, with no sign after it."""
    if _ROUNDING_ERROR < share < 1 - _ROUNDING_ERROR:
        while round(whole * float(share), digits) in (0, whole):
            digits += 1
    return f"{whole * share:z.{digits}f}"
