from .money import format_cents


def render(invoice):
    rows = [f"{line.count} x {line.item}{'*' * line.exempt}: {format_cents(line.cents)}" for line in invoice.lines]
    if invoice.discount:
        rows.append(f"Discount: -{format_cents(invoice.discount)}")
    rows.append(f"Tax: {format_cents(invoice.tax)}")
    rows.append(f"Total: {format_cents(invoice.total)}")
    return "\n".join(rows)
