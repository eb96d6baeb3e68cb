"""The queue followed into the future: forecasts and expected exam scores."""
