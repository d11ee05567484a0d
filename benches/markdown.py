"""Tables that are printed a row at a time, since a row can take minutes."""


def row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def table(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def versus(ours: float, theirs: float, how: str = "") -> list[str]:
    """Our figure, theirs with how it was reached, and how many times ours goes into it."""
    ours_cell, theirs_cell = (f"{value:,.{(value < 100) + (value < 10)}f}" for value in (ours, theirs))
    return [ours_cell, f"{theirs_cell} ({how})" if how else theirs_cell, f"{theirs / ours:.2f}x"]
