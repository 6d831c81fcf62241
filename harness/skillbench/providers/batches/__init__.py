"""The providers' half-price batch APIs, behind one protocol."""

from skillbench.core.experiment import Model
from skillbench.providers.batches.base import BatchApi
from skillbench.providers.catalog import access_to
from skillbench.providers.connect import setting_up


def open_batches(model: Model) -> BatchApi:
    with setting_up(model):
        if model.provider == "anthropic":
            from skillbench.providers.batches.anthropic import AnthropicBatches

            return AnthropicBatches(model, access_to(model))
        from skillbench.providers.batches.openai import OpenAIBatches

        return OpenAIBatches(model, access_to(model))
