def percent_of(cents, percent):
    return (cents * percent + 50) // 100


def format_cents(cents):
    return f"${cents / 100:,.2f}"
