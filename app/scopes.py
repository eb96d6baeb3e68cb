"""What a key may do."""

from enum import StrEnum


class Scope(StrEnum):
    APP = "app"  # record events, ask questions, and edit users and items
    ADMIN = "admin"  # also erase users, and change models and the service's policy
