"""Model versions, fits and live item effects."""
