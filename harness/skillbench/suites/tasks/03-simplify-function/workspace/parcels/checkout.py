from contextlib import suppress

from .rates import postage

PACKAGING_GRAMS = 120


def options(zone, item_grams, member=False):
    """The services that can carry these items in one box, with their prices."""
    grams = sum(item_grams) + PACKAGING_GRAMS
    offered = {"standard": postage(zone, grams, member=member)}
    with suppress(ValueError):
        offered["express"] = postage(zone, grams, express=True, member=member)
    return offered
