WIDTH = 16


def amount_line(cents):
    """One line for the pay station's display."""
    if cents == 0:
        return "NO CHARGE".center(WIDTH)
    return "PAY" + f"${cents / 100:.2f}".rjust(WIDTH - 3)
