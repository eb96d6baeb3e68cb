"""How a value is written in a table or a sentence, in the terminal and on a page."""


def as_cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case float():
            return f"{value:.4f}"
        case int():
            return f"{value:,}"
    return str(value)


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent(share: float) -> str:
    """A half goes up, as it does in the dashboard."""
    return f"{int(100 * share + 0.5)}%"
