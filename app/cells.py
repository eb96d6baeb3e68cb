"""How a value is written in a table, in the terminal and on a page."""


def as_cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case float():
            return f"{value:.4f}"
        case int():
            return f"{value:,}"
    return str(value)
