from .money import fmt


def render(invoice):
    rows = [f"{line.count} x {line.item}: {fmt(line.cents)}" for line in invoice.lines]
    rows.append(f"Tax: {fmt(invoice.tax)}")
    rows.append(f"Total: {fmt(invoice.total)}")
    return "\n".join(rows)
