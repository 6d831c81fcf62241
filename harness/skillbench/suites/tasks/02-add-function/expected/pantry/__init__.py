from .quantities import QuantityError, format_quantity, parse_quantity
from .recipes import Ingredient, scale

__all__ = ["Ingredient", "QuantityError", "format_quantity", "parse_quantity", "scale"]
