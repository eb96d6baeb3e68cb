"""The dashboard: static files that call the API. No build step and nothing from outside."""
