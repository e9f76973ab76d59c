"""What an exchange among chips costs on the wires between them."""

from .exchange import Exchange, exchange_cost

__all__ = ["Exchange", "exchange_cost"]
