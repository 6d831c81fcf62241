from .money import format_cents


def render(invoice):
    rows = [f"{line.count} x {line.item}{'*' * line.exempt}: {format_cents(line.cents)}" for line in invoice.lines]
    rows.append(f"Tax: {format_cents(invoice.tax)}")
    rows.append(f"Total: {format_cents(invoice.total)}")
    return "\n".join(rows)
