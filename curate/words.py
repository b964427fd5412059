"""Numbers with the words that agree with them."""


def counted(number: int, one: str, many: str | None = None) -> str:
    """As in "1 photo" and "1,200 photos". Give `many` where more changes than a final s."""
    return f"1 {one}" if number == 1 else f"{number:,} {many or one + 's'}"
